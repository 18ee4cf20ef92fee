//! Values that have one of several shapes.

use std::collections::BTreeMap;

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::Value;
use serde_json::value::RawValue;

use super::text;
use crate::json::{Misfit, Mode};

/// Keys with the JSON text of the value that each must have.
type Tags<'a> = &'a [(&'a str, &'a str)];

/// Tries a union's variants in turn. Unlike serde's `untagged`, it can ask for tags, and its error
/// says why each variant failed.
///
/// The first variant that fits exactly wins. One that fits but for an odd detail comes next, and
/// never gives way to a variant of a weaker claim: the catch-all, or one without tags.
#[derive(Debug)]
#[must_use]
pub struct Union<U> {
    json: Value,
    text: String,
    /// The weakest claim that a later variant may have. `None` after an exact fit.
    weakest: Option<Claim>,
    best: Option<U>,
    reasons: Vec<String>,
}

/// How much it says about a value that a variant fits it, from the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    CatchAll,
    Shape,
    Tags,
}

impl<U> Union<U> {
    /// Buffers the value.
    ///
    /// # Errors
    ///
    /// If it is not JSON.
    pub fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Value::deserialize(deserializer)?;
        Ok(Self::new(text(&json), json))
    }

    /// Buffers the value's text, so that a [`Decimal`](crate::typed::Decimal) keeps its digits.
    ///
    /// # Errors
    ///
    /// If it is not JSON, or the deserializer is not serde_json's.
    pub fn read_exactly<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?.get().to_owned();
        let json = serde_json::from_str(&text).map_err(de::Error::custom)?;
        Ok(Self::new(text, json))
    }

    fn new(text: String, json: Value) -> Self {
        Self { json, text, weakest: Some(Claim::CatchAll), best: None, reasons: Vec::new() }
    }

    /// Tries a variant that is known by its shape.
    pub fn or<T: DeserializeOwned>(mut self, variant: impl Fn(T) -> U) -> Self {
        self.attempt(Claim::Shape, &|json| serde_json::from_str(json).map(&variant));
        self
    }

    /// Tries a variant if each of the keys has the value whose JSON text stands beside it.
    pub fn or_tagged<T: DeserializeOwned>(
        mut self,
        tags: Tags<'_>,
        variant: impl Fn(T) -> U,
    ) -> Self {
        if self.has_tags(tags) {
            // Even if it does not fit, the value is of a known kind.
            self.demand(Claim::Shape);
            self.attempt(Claim::Tags, &|json| serde_json::from_str(json).map(&variant));
        }
        self
    }

    /// Tries a variant that takes any object, and so is only for values of no known kind.
    pub fn or_catch_all<T: DeserializeOwned>(mut self, variant: impl Fn(T) -> U) -> Self {
        self.attempt(Claim::CatchAll, &|json| serde_json::from_str(json).map(&variant));
        self
    }

    /// The variant that fitted.
    ///
    /// # Errors
    ///
    /// If none did.
    pub fn finish<E: de::Error>(self) -> Result<U, E> {
        self.best.ok_or_else(|| match self.reasons.as_slice() {
            [] => E::custom("no variant has its tags"),
            reasons => E::custom(format_args!("no variant fits ({})", reasons.join("; "))),
        })
    }

    fn has_tags(&self, tags: Tags<'_>) -> bool {
        self.weakest.is_some()
            && tags.iter().all(|(key, json)| parse(json).as_ref() == self.json.get(key))
    }

    /// Rules out the later variants whose claim is weaker than this.
    fn demand(&mut self, claim: Claim) {
        self.weakest = self.weakest.map(|weakest| weakest.max(claim));
    }

    fn attempt(&mut self, claim: Claim, read: &dyn Fn(&str) -> serde_json::Result<U>) {
        if self.weakest.is_none_or(|weakest| claim < weakest) {
            return;
        }
        let mode = Mode::current();
        let exact = if mode == Mode::Tolerant { Mode::Quick } else { mode };
        let cause = match exact.apply(|| read(&self.text)) {
            Ok(value) => {
                self.best = Some(value);
                self.weakest = None;
                return;
            }
            Err(cause) => cause,
        };
        match mode {
            Mode::Strict => self.note(cause),
            // Only the tolerant pass can tell whether no more than a detail was odd.
            Mode::Quick => {
                self.demand(claim);
                self.note(cause);
            }
            Mode::Tolerant if self.best.is_some() => {}
            Mode::Tolerant => match read(&self.text) {
                Ok(value) => {
                    self.demand(claim);
                    self.best = Some(value);
                }
                Err(cause) => self.note(cause),
            },
        }
    }

    /// Unions nest. So would second passes for an exact path, and reasons without a bound.
    fn note(&mut self, cause: serde_json::Error) {
        let misfit = Misfit::rough(&self.text, cause);
        self.reasons.push(format!("{}: {:.200}", misfit.path(), misfit.reason()));
    }
}

/// Serialises a variant with the tags that [`Union::or_tagged`] asks for.
///
/// # Errors
///
/// Those of the serializer.
pub fn tagged<S: Serializer>(
    value: &impl Serialize,
    tags: Tags<'_>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    with_tags::<Value>(value, tags).map_err(ser::Error::custom)?.serialize(serializer)
}

/// Like [`tagged`], and a [`Decimal`](crate::typed::Decimal) keeps its digits.
///
/// # Errors
///
/// Those of the serializer, which must be serde_json's.
pub fn tagged_exactly<S: Serializer>(
    value: &impl Serialize,
    tags: Tags<'_>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    with_tags::<Box<RawValue>>(value, tags).map_err(ser::Error::custom)?.serialize(serializer)
}

fn with_tags<V: DeserializeOwned>(
    object: &impl Serialize,
    tags: Tags<'_>,
) -> serde_json::Result<BTreeMap<String, V>> {
    let mut entries: BTreeMap<String, V> = serde_json::from_str(&serde_json::to_string(object)?)?;
    for (key, tag) in tags {
        entries.insert((*key).to_owned(), serde_json::from_str(tag)?);
    }
    Ok(entries)
}

fn parse(json: &str) -> Option<Value> {
    serde_json::from_str(json).ok()
}
