//! Reading the reply to a write that succeeded, though the reply lacks details.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Places, misfit, mismatch, text};
use crate::{Error, Reply, json};

/// What stands in for one key of a reply: the value that was [`Sent`] for it, or else a fixed one.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Assumption {
    key: &'static str,
    /// `None` for the present time.
    json: Option<&'static str>,
    unless: &'static [&'static str],
}

impl Assumption {
    /// The value with this JSON text.
    pub const fn new(key: &'static str, json: &'static str) -> Self {
        Self { key, json: Some(json), unless: &[] }
    }

    /// The time at which the reply is read.
    pub const fn now(key: &'static str) -> Self {
        Self { key, json: None, unless: &[] }
    }

    /// Does not hold for a reply that has a value at one of these places.
    pub const fn unless(mut self, places: &'static [&'static str]) -> Self {
        self.unless = places;
        self
    }

    fn is_needed(&self, object: &Map<String, Value>) -> bool {
        let at = |place: &str| {
            let mut keys = place.split('.');
            let first = object.get(keys.next()?)?;
            keys.try_fold(first, |value, key| value.get(key))
        };
        let mut values = self.unless.iter().map(|place| at(place)).chain([object.get(self.key)]);
        values.all(|value| value.is_none_or(Value::is_null))
    }

    fn value(&self, sent: &Sent) -> Value {
        match (sent.0.iter().find(|(key, _)| *key == self.key), self.json) {
            (Some((_, value)), _) => value.clone(),
            (None, Some(json)) => serde_json::from_str(json).unwrap_or_default(),
            (None, None) => jiff::Timestamp::now().to_string().into(),
        }
    }
}

/// The values of a request that its reply should repeat, by their keys in the reply.
#[derive(Debug, Default)]
#[must_use]
pub struct Sent(Vec<(&'static str, Value)>);

impl Sent {
    /// Adds a value, unless it is absent.
    pub fn with(mut self, key: &'static str, value: &impl Serialize) -> Self {
        let value = serde_json::to_value(value).ok().filter(|value| !value.is_null());
        self.0.extend(value.map(|value| (key, value)));
        self
    }
}

impl Places {
    /// Reads an object, with `assumptions` for the keys that it lacks. A key whose value does not
    /// fit counts as lacking. Beside the object come the keys that are not the server's word.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Decode`](crate::ErrorKind::Decode) if the reply is no object, or `T` needs a
    /// key for which there is no assumption.
    pub fn assuming<T: DeserializeOwned>(
        self,
        reply: &Reply,
        assumptions: &[Assumption],
        sent: &Sent,
    ) -> Result<(T, Vec<String>), Error> {
        let (place, mut object) = match self.find::<T, Value>(reply)? {
            Some((place, Value::Object(object))) => (place, object),
            Some((place, _)) => return Err(mismatch(reply, &place, "expected an object")),
            None => Default::default(),
        };
        let mut assumed: Vec<String> = Vec::new();
        // Dropping a key that `T` needs only hides what was wrong with it.
        let mut misfits = Vec::new();
        loop {
            for assumption in assumptions {
                if assumption.is_needed(&object) {
                    object.insert(assumption.key.to_owned(), assumption.value(sent));
                    assumed.push(assumption.key.to_owned());
                }
            }
            let error = match json::read(&text(&object), PhantomData) {
                Ok(value) => {
                    assumed.sort_unstable();
                    assumed.dedup();
                    return Ok((value, assumed));
                }
                Err(error) => error,
            };
            match error.first_key().map(str::to_owned) {
                Some(key) if !assumed.contains(&key) => {
                    object.remove(&key);
                    assumed.push(key);
                    misfits.push(error);
                }
                _ => return Err(misfit(reply, &place, misfits.first().unwrap_or(&error))),
            }
        }
    }
}
