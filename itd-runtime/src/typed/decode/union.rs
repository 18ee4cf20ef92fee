//! Values that have one of several shapes.

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::Value;

use super::text;
use crate::json::Misfit;

/// Keys with the JSON text of the value that each must have.
type Tags<'a> = &'a [(&'a str, &'a str)];

/// Tries a union's variants in turn. Unlike serde's `untagged`, it can ask for tags, and its error
/// says why each variant failed.
#[derive(Debug)]
#[must_use]
pub struct Union<U> {
    json: Value,
    /// The first variant that fitted, or the reasons so far.
    outcome: Result<U, Vec<String>>,
}

impl<U> Union<U> {
    /// Buffers the value.
    ///
    /// # Errors
    ///
    /// If it is not JSON.
    pub fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { json: Value::deserialize(deserializer)?, outcome: Err(Vec::new()) })
    }

    /// Tries a variant, unless an earlier one fitted.
    pub fn or<T: DeserializeOwned>(self, variant: impl FnOnce(T) -> U) -> Self {
        self.or_tagged(&[], variant)
    }

    /// Tries a variant if each of the keys has the value whose JSON text stands beside it.
    pub fn or_tagged<T: DeserializeOwned>(
        mut self,
        tags: Tags<'_>,
        variant: impl FnOnce(T) -> U,
    ) -> Self {
        let Err(reasons) = &mut self.outcome else { return self };
        let is_wrong = |(key, json): &&(&str, &str)| parse(json).as_ref() != self.json.get(key);
        if let Some((key, json)) = tags.iter().find(is_wrong) {
            reasons.push(format!("{key} is not {json}"));
            return self;
        }
        let text = text(&self.json);
        // Unions nest. So would second passes for an exact path, and reasons without a bound.
        match serde_json::from_str(&text).map_err(|cause| Misfit::rough(&text, cause)) {
            Ok(value) => self.outcome = Ok(variant(value)),
            Err(why) => reasons.push(format!("{}: {:.200}", why.path(), why.reason())),
        }
        self
    }

    /// The variant that fitted.
    ///
    /// # Errors
    ///
    /// If none did.
    pub fn finish<E: de::Error>(self) -> Result<U, E> {
        self.outcome.map_err(|why| E::custom(format_args!("no variant fits ({})", why.join("; "))))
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
    let mut json = serde_json::to_value(value).map_err(ser::Error::custom)?;
    if let Some(object) = json.as_object_mut() {
        object.extend(tags.iter().filter_map(|(key, tag)| Some(((*key).to_owned(), parse(tag)?))));
    }
    json.serialize(serializer)
}

fn parse(json: &str) -> Option<Value> {
    serde_json::from_str(json).ok()
}
