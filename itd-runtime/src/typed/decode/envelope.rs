//! Telling whether a reply is wrapped in its envelope.
//!
//! A server may put new keys beside the envelope, and a bare value may have a key of the same name.
//! Where the value's own keys are tells the two apart.

use std::collections::BTreeMap;

use serde::Deserializer;
use serde::de::{self, DeserializeOwned, Visitor};
use serde_json::value::RawValue;

use super::Places;
use crate::Reply;

type Entries<'a> = BTreeMap<String, &'a RawValue>;

/// The keys of a model. `None` for any other type.
type Keys = Option<&'static [&'static str]>;

pub(super) enum Wrapping<'a> {
    Bare,
    Wrapped,
    /// The value has keys inside the envelope and beside it, as in `{"success":true,"data":{…}}`.
    /// These are all of them; the inner ones win.
    Both(Entries<'a>),
}

impl Places {
    pub(super) fn wrapping<'a, T: DeserializeOwned>(
        self,
        reply: &'a Reply,
        envelope: &str,
    ) -> Wrapping<'a> {
        let mut outer: Entries<'a> = serde_json::from_slice(reply.mended()).unwrap_or_default();
        let Some(inner) = outer.remove(envelope) else { return Wrapping::Bare };
        let keys = keys_of::<T>();
        let is_own_key = keys.is_some_and(|keys| keys.contains(&envelope));
        let may_be_bare = |place: &&str| match place.split('.').next() {
            Some("") | None => is_own_key || may_be_whole(&outer, inner, keys),
            Some(first) => first == envelope || outer.contains_key(first),
        };
        if !self.places.iter().any(may_be_bare) || !matches!(self.read::<T>(reply, ""), Ok(Some(_)))
        {
            return Wrapping::Wrapped;
        }
        // A model with only optional fields fits any object, so fitting proves nothing.
        let fits_anything = self.places == [""] && from_empty_object::<T>().is_some();
        let inner: Entries<'a> = serde_json::from_str(inner.get()).unwrap_or_default();
        if fits_anything && !is_own_key && has_any(&inner, keys) {
            outer.extend(inner);
            return Wrapping::Both(outer);
        }
        Wrapping::Bare
    }
}

/// Whether a reply with the entries `beside` an envelope that holds `inner` may be the value itself.
fn may_be_whole(beside: &Entries<'_>, inner: &RawValue, keys: Keys) -> bool {
    let may_wrap_model = keys.is_some() && (inner.get().starts_with('{') || inner.get() == "null");
    if may_wrap_model { has_any(beside, keys) } else { !beside.is_empty() }
}

fn has_any(entries: &Entries<'_>, keys: Keys) -> bool {
    keys.into_iter().flatten().any(|key| entries.contains_key(*key))
}

pub(super) fn from_empty_object<T: DeserializeOwned>() -> Option<T> {
    serde_json::from_str("{}").ok()
}

/// Asks `T` to read a value, only to hear which keys it wants.
fn keys_of<T: DeserializeOwned>() -> Keys {
    struct Probe<'a>(&'a mut Keys);

    impl<'de> Deserializer<'de> for Probe<'_> {
        type Error = de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(de::Error::custom("only a probe"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &'static str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = Some(fields);
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut fields = None;
    let _ = T::deserialize(Probe(&mut fields));
    fields
}
