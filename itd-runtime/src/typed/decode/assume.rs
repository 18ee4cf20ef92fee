//! Reading the reply to a write that lacks what its success proves.

use std::mem::discriminant;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};

use super::{Places, mismatch, read_at, text};
use crate::{Error, Reply, json};

/// What the success of a write proves, by the keys of its reply.
///
/// Each assumption is void for a reply that has a value at one of the places in its `unless`.
#[derive(Debug, Default)]
#[must_use]
pub struct Assumptions(Vec<Assumption>);

#[derive(Debug)]
struct Assumption {
    key: &'static str,
    value: Value,
    unless: &'static [&'static str],
}

impl Assumptions {
    /// Adds the value with this JSON text.
    pub fn fixed(self, key: &'static str, json: &str, unless: &'static [&'static str]) -> Self {
        self.sent(key, &serde_json::from_str::<Value>(json).ok(), unless)
    }

    /// Adds a value of the request, if it was given.
    pub fn sent(
        mut self,
        key: &'static str,
        value: &impl Serialize,
        unless: &'static [&'static str],
    ) -> Self {
        let value = serde_json::to_value(value).unwrap_or_default();
        if !value.is_null() {
            self.0.push(Assumption { key, value, unless });
        }
        self
    }

    /// Fills in each key that `object` lacks, or has with a value of another kind.
    fn complete(&self, object: &mut Map<String, Value>) {
        let received = text(object);
        let has_value = |place| matches!(json::at::<IgnoredAny>(&received, place), Ok(Some(_)));
        for Assumption { key, value, unless } in &self.0 {
            let is_given = object.get(*key).map(discriminant) == Some(discriminant(value));
            if !is_given && !unless.iter().copied().any(has_value) {
                object.insert((*key).to_owned(), value.clone());
            }
        }
    }
}

impl Places {
    /// Reads an object, with `assumptions` for the keys that it lacks.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Decode`](crate::ErrorKind::Decode) if the reply is no object, or `T` needs a
    /// key for which there is no assumption.
    pub fn assuming<T: DeserializeOwned>(
        self,
        reply: &Reply,
        assumptions: &Assumptions,
    ) -> Result<T, Error> {
        let (place, mut object) = match self.find::<T, Value>(reply)? {
            Some((place, Value::Object(object))) => (place, object),
            Some((place, _)) => return Err(mismatch(reply, &place, "expected an object")),
            None => Default::default(),
        };
        assumptions.complete(&mut object);
        read_at(reply, &place, &text(&object))
    }
}
