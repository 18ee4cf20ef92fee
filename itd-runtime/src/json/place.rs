//! Finding a value by its *place*: a chain of keys joined by dots. The empty one is the whole.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Misfit;

/// The value at `place` in `json`, unless it is missing or `null`.
pub(crate) fn at<'de, T: Deserialize<'de>>(
    json: &'de str,
    place: &str,
) -> Result<Option<T>, Misfit> {
    super::read(json, At::new(place))
}

/// A key of an object, copied only if it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
pub(crate) struct Key<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// What is left of `place` below `parent`, if it is there at all.
pub(crate) fn below<'a>(place: &'a str, parent: &str) -> Option<&'a str> {
    match place.strip_prefix(parent)? {
        "" => Some(""),
        rest => rest.strip_prefix('.'),
    }
}

/// The place of what is at `place` below `parent`.
pub(crate) fn join(parent: &str, place: &str) -> String {
    let dot = if parent.is_empty() || place.is_empty() { "" } else { "." };
    [parent, dot, place].concat()
}

/// Implements a visitor's methods for strings, numbers and booleans, all with one body.
macro_rules! visit_scalars {
    (|$visitor:ident| $value:expr) => {
        visit_scalars!($visitor, $value; visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str);
    };
    ($visitor:ident, $value:expr; $($method:ident $type:ty),*) => {$(
        fn $method<E>(self, _: $type) -> Result<Self::Value, E> {
            let $visitor = self;
            let value = $value;
            Ok(value)
        }
    )*};
}
pub(crate) use visit_scalars;

/// Reads the value at one place, skipping the rest of the document.
pub(crate) struct At<'a, T>(&'a str, PhantomData<T>);

impl<'a, T> At<'a, T> {
    pub(crate) fn new(place: &'a str) -> Self {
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

    visit_scalars!(|_at| None);
}
