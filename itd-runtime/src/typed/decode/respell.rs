//! Fields that a server spells in more than one way.

use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, MapAccess, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::{Map, Value};

use super::{Key, below};

/// Each field with the other places it may be at, best first.
type Spellings<const N: usize> = &'static [(&'static str, &'static [&'static str]); N];

/// A deserializer that supplies a struct's missing fields from their other places.
///
/// Unlike serde's `alias`, it accepts two spellings in one object and reaches into inner objects.
/// It buffers nothing unless another spelling occurs.
#[derive(Debug)]
pub struct Respell<D, const N: usize> {
    inner: D,
    spellings: Spellings<N>,
}

impl<D, const N: usize> Respell<D, N> {
    /// No place may start at the key of a field.
    pub fn new(deserializer: D, spellings: Spellings<N>) -> Self {
        Self { inner: deserializer, spellings }
    }
}

impl<'de, D: Deserializer<'de>, const N: usize> Deserializer<'de> for Respell<D, N> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(Respell::new(visitor, self.spellings))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_struct(name, fields, Respell::new(visitor, self.spellings))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>, const N: usize> Visitor<'de> for Respell<V, N> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(Entries {
            map: Some(map),
            spellings: self.spellings,
            seen: [false; N],
            held: Map::new(),
            supplied: Vec::new(),
        })
    }
}

/// The entries of an object: first those that need no help, then the supplied ones.
struct Entries<A, const N: usize> {
    /// `None` once it has ended.
    map: Option<A>,
    spellings: Spellings<N>,
    seen: [bool; N],
    /// The entries at which another spelling starts.
    held: Map<String, Value>,
    /// What is left to hand over, from the end.
    supplied: Vec<(String, Value)>,
}

impl<A, const N: usize> Entries<A, N> {
    fn supply(&mut self) {
        let mut held = Value::Object(std::mem::take(&mut self.held));
        for ((field, places), seen) in self.spellings.iter().zip(self.seen) {
            // All are taken out, or a secret could show among the unknown keys.
            let values: Vec<_> = places.iter().filter_map(|at| remove(&mut held, at)).collect();
            if !seen && let Some(value) = values.into_iter().find(|value| !value.is_null()) {
                self.supplied.push(((*field).to_owned(), value));
            }
        }
        if let Value::Object(rest) = held {
            self.supplied.extend(rest);
        }
    }
}

fn remove(value: &mut Value, place: &str) -> Option<Value> {
    match place.split_once('.') {
        Some((first, rest)) => remove(value.get_mut(first)?, rest),
        None => value.as_object_mut()?.remove(place),
    }
}

impl<'de, A: MapAccess<'de>, const N: usize> MapAccess<'de> for Entries<A, N> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(map) = &mut self.map {
            let Some(Key(key)) = map.next_key()? else {
                self.map = None;
                if !self.held.is_empty() {
                    self.supply();
                }
                break;
            };
            let mut starts_a_place = false;
            for ((field, places), seen) in self.spellings.iter().zip(&mut self.seen) {
                *seen |= key == *field;
                starts_a_place |= places.iter().any(|place| below(place, &key).is_some());
            }
            if !starts_a_place {
                return seed.deserialize(StrDeserializer::new(&key)).map(Some);
            }
            self.held.insert(key.into_owned(), map.next_value()?);
        }
        self.supplied.last().map(|(key, _)| seed.deserialize(StrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        if let Some(map) = &mut self.map {
            return map.next_value_seed(seed);
        }
        let (key, value) = self.supplied.pop().unwrap_or_default();
        seed.deserialize(value).map_err(|cause| de::Error::custom(format_args!("{key}: {cause}")))
    }
}
