//! Finding one value in a reply.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Key, ignore_scalars, join, mismatch, read_at, text};
use crate::{Error, Reply};

/// Where a reply may hold its value.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Places {
    pub(super) places: &'static [&'static str],
    pub(super) envelope: Option<&'static str>,
    fields: Option<&'static [&'static str]>,
}

impl Places {
    /// The whole reply.
    pub const BODY: Self = Self::new(&[""]);

    /// The first of these that is there and not `null`. Each is a chain of keys joined by dots;
    /// the empty one is the whole reply.
    pub const fn new(places: &'static [&'static str]) -> Self {
        Self { places, envelope: None, fields: None }
    }

    /// Allows the reply to be wrapped in an object with this key.
    pub const fn envelope(mut self, key: &'static str) -> Self {
        self.envelope = Some(key);
        self
    }

    /// Names the keys of a model that also keeps unknown ones, as its type does not tell them.
    pub const fn fields(mut self, keys: &'static [&'static str]) -> Self {
        self.fields = Some(keys);
        self
    }

    /// Reads the value. An empty reply will do for a type that needs no field.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Decode`](crate::ErrorKind::Decode) if it is missing or does not fit.
    pub fn required<T: DeserializeOwned>(self, reply: &Reply) -> Result<T, Error> {
        let from_null = || serde_json::from_str("null").ok();
        let from_empty = || self.places.contains(&"").then(from_empty_object)?;
        self.optional(reply)?.or_else(from_null).or_else(from_empty).ok_or_else(|| {
            mismatch(reply, self.places.first().unwrap_or(&""), "the value is missing")
        })
    }

    /// Reads the value, if there is one.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Decode`](crate::ErrorKind::Decode) if it does not fit.
    pub fn optional<T: DeserializeOwned>(self, reply: &Reply) -> Result<Option<T>, Error> {
        Ok(self.find::<T, T>(reply)?.map(|(_, value)| value))
    }

    /// Looks for a `T`, and gives its place and its value as a `U`.
    pub(super) fn find<T: DeserializeOwned, U: DeserializeOwned>(
        self,
        reply: &Reply,
    ) -> Result<Option<(String, U)>, Error> {
        let Some(envelope) = self.envelope else { return self.read(reply, "") };
        match self.wrapping::<T>(reply, envelope) {
            Wrapping::Bare => self.read(reply, ""),
            Wrapping::Wrapped => self.read(reply, envelope),
            Wrapping::Both(entries) => {
                let value = read_at(reply, envelope, &text(&entries))?;
                Ok(Some((envelope.to_owned(), value)))
            }
        }
    }

    fn read<T: DeserializeOwned>(
        self,
        reply: &Reply,
        parent: &str,
    ) -> Result<Option<(String, T)>, Error> {
        for place in self.places.iter().map(|at| join(parent, at)) {
            if let Some(value) = reply.decode(At::new(&place))? {
                return Ok(Some((place, value)));
            }
        }
        Ok(None)
    }

    /// A server may put new keys beside the envelope, and a bare value may have a key of the same
    /// name. Whether the value's own keys are there tells the two apart.
    fn wrapping<'a, T: DeserializeOwned>(self, reply: &'a Reply, envelope: &str) -> Wrapping<'a> {
        let mut outer: Entries<'a> = serde_json::from_slice(reply.mended()).unwrap_or_default();
        let Some(inner) = outer.get(envelope).copied().map(RawValue::get) else {
            return Wrapping::Bare;
        };
        let fields = self.fields.or_else(fields_of::<T>);
        let has_field = |entries: &Entries<'_>| {
            fields.is_some_and(|fields| fields.iter().any(|field| entries.contains_key(*field)))
        };
        let may_be_bare = |place: &&str| match (place.split('.').next(), fields) {
            (Some("") | None, Some(_)) if inner.starts_with('{') || inner == "null" => {
                has_field(&outer)
            }
            (Some("") | None, _) => has_field(&outer) || outer.len() > 1,
            (Some(first), _) => outer.contains_key(first),
        };
        if !self.places.iter().any(may_be_bare) || !matches!(self.read::<T>(reply, ""), Ok(Some(_)))
        {
            return Wrapping::Wrapped;
        }
        // A model with only optional fields fits any object, so fitting proves nothing.
        let fits_anything = self.places == [""] && from_empty_object::<T>().is_some();
        let inner: Entries<'a> = serde_json::from_str(inner).unwrap_or_default();
        if fits_anything && has_field(&inner) && fields.is_some_and(|it| !it.contains(&envelope)) {
            outer.remove(envelope);
            outer.extend(inner);
            return Wrapping::Both(outer);
        }
        Wrapping::Bare
    }
}

type Entries<'a> = BTreeMap<String, &'a RawValue>;

enum Wrapping<'a> {
    Bare,
    Wrapped,
    /// The value has keys inside the envelope and beside it, as in `{"success":true,"data":{…}}`.
    /// These are all of them; the inner ones win.
    Both(Entries<'a>),
}

fn from_empty_object<T: DeserializeOwned>() -> Option<T> {
    serde_json::from_str("{}").ok()
}

/// The keys of `T`, if it is a struct with a fixed set of them.
fn fields_of<T: DeserializeOwned>() -> Option<&'static [&'static str]> {
    struct Probe<'a>(&'a mut Option<&'static [&'static str]>);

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

/// Reads the value at one place, skipping the rest of the document.
pub(super) struct At<'a, T>(&'a str, PhantomData<T>);

impl<'a, T> At<'a, T> {
    pub(super) fn new(place: &'a str) -> Self {
        Self(place, PhantomData)
    }
}

impl<T> Clone for At<'_, T> {
    fn clone(&self) -> Self {
        Self::new(self.0)
    }
}

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for At<'_, T> {
    type Value = Option<T>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<T>, D::Error> {
        match self.0 {
            "" => Option::deserialize(deserializer),
            _ => deserializer.deserialize_any(self),
        }
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for At<'_, T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Option<T>, A::Error> {
        let (first, rest) = self.0.split_once('.').unwrap_or((self.0, ""));
        let mut found = None;
        while let Some(Key(key)) = map.next_key()? {
            if key == first {
                found = map.next_value_seed(At::new(rest))?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Option<T>, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| None)
    }

    fn visit_unit<E>(self) -> Result<Option<T>, E> {
        Ok(None)
    }

    ignore_scalars!(None);
}
