//! Reading the fields of a model that replies hold.
//!
//! serde's derive would fail a whole model for one odd detail, and would read a list as a model.
//! So the generator writes the loop over the keys, and each field calls one method here:
//!
//! | Method | A value that does not fit |
//! |---|---|
//! | [`value`](Object::value) | fails the model |
//! | [`detail`](Object::detail) | is left out, and its key is noted |
//! | [`details`](Object::details) | the same, for each element of a list or map by itself |
//! | [`items`](Object::items) | is set aside with its JSON, for each element of a list |

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::{fmt, mem};

use serde::Deserializer;
use serde::de::{self, DeserializeOwned, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::text;
use crate::json::{Key, Misfit, Mode};
use crate::typed::UnreadableItem;

/// A struct that is read from a JSON object.
pub trait Model: Sized {
    /// Every key that it takes a value from.
    const KEYS: &'static [&'static str];

    /// Reads the object to its end.
    ///
    /// # Errors
    ///
    /// If more than a detail is missing or does not fit.
    fn read<'de, A: MapAccess<'de>>(object: Object<'de, A>) -> Result<Self, A::Error>;
}

/// The `Deserialize` of a model.
///
/// # Errors
///
/// If the value is no object, and those of [`Model::read`].
pub fn read_model<'de, M: Model, D: Deserializer<'de>>(deserializer: D) -> Result<M, D::Error> {
    deserializer.deserialize_struct("Model", M::KEYS, ModelVisitor(PhantomData))
}

struct ModelVisitor<M>(PhantomData<M>);

impl<'de, M: Model> Visitor<'de> for ModelVisitor<M> {
    type Value = M;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<M, A::Error> {
        M::read(Object::new(map))
    }
}

/// A JSON object that is being read, one entry at a time.
#[derive(Debug)]
pub struct Object<'de, A> {
    map: A,
    key: Cow<'de, str>,
    /// The text of the current value, if that is one that was kept for later.
    recalled: Option<String>,
    kept: Map<String, Value>,
    unreadable_fields: Vec<String>,
    unreadable_items: Vec<UnreadableItem>,
}

impl<'de, A: MapAccess<'de>> Object<'de, A> {
    fn new(map: A) -> Self {
        Self {
            map,
            key: Cow::Borrowed(""),
            recalled: None,
            kept: Map::new(),
            unreadable_fields: Vec::new(),
            unreadable_items: Vec::new(),
        }
    }

    /// Moves to the next entry, and tells whether there is one.
    pub fn advance(&mut self) -> Result<bool, A::Error> {
        let Some(Key(key)) = self.map.next_key()? else { return Ok(false) };
        self.key = key;
        Ok(true)
    }

    /// The key of the current entry.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Passes over the value.
    pub fn skip(&mut self) -> Result<(), A::Error> {
        self.map.next_value::<IgnoredAny>().map(drop)
    }

    /// Keeps the entry for [`recall`](Self::recall) and [`unknown`](Self::unknown).
    pub fn keep(&mut self) -> Result<(), A::Error> {
        let value = self.map.next_value()?;
        self.kept.insert(mem::take(&mut self.key).into_owned(), value);
        Ok(())
    }

    /// Moves to the first value at one of `places` in the kept entries, as if it stood under `key`.
    /// Tells whether there is one.
    pub fn recall(&mut self, key: &'static str, places: &[&str]) -> bool {
        self.key = key.into();
        self.recalled = take_first(&mut self.kept, places);
        self.recalled.is_some()
    }

    /// Reads a value that must fit.
    pub fn value<T: DeserializeOwned>(&mut self) -> Result<T, A::Error> {
        match self.recalled.take() {
            Some(json) => serde_json::from_str(&json).map_err(|cause| self.fail(&json, cause)),
            None => self.map.next_value(),
        }
    }

    /// Reads a value that the model can do without.
    pub fn detail<T: DeserializeOwned + Default>(&mut self) -> Result<T, A::Error> {
        if Mode::current() != Mode::Tolerant {
            return self.value();
        }
        let value = serde_json::from_str(&self.json()?);
        if value.is_err() {
            self.note_unreadable_field();
        }
        Ok(value.unwrap_or_default())
    }

    /// Reads a list or a map of values that the model can do without.
    pub fn details<C: Collection>(&mut self) -> Result<Option<C>, A::Error> {
        if Mode::current() != Mode::Tolerant {
            return self.value();
        }
        let json = self.json()?;
        if json == "null" {
            return Ok(None);
        }
        let mut is_whole = true;
        let collection = C::read_each(&json, &mut is_whole);
        if collection.is_none() || !is_whole {
            self.note_unreadable_field();
        }
        Ok(collection)
    }

    /// Reads a list of which no element may get lost, or cost the others.
    pub fn items<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<T>>, A::Error> {
        if Mode::current() != Mode::Tolerant {
            return self.value();
        }
        let json = self.json()?;
        let elements: Option<Vec<&RawValue>> =
            serde_json::from_str(&json).map_err(|cause| self.fail(&json, cause))?;
        let Some(elements) = elements else { return Ok(None) };
        let mut items = Vec::new();
        for (index, element) in elements.into_iter().enumerate() {
            match serde_json::from_str(element.get()) {
                Ok(item) => items.push(item),
                Err(cause) => self.set_aside(index, element.get(), cause)?,
            }
        }
        Ok(Some(items))
    }

    /// The value of a field that the model cannot do without.
    pub fn require<T>(&self, value: Option<T>, key: &'static str) -> Result<T, A::Error> {
        value.ok_or_else(|| de::Error::missing_field(key))
    }

    /// The keys at which a detail was left out.
    pub fn unreadable_fields(&mut self) -> Vec<String> {
        mem::take(&mut self.unreadable_fields)
    }

    /// The items that were set aside.
    pub fn unreadable_items(&mut self) -> Vec<UnreadableItem> {
        mem::take(&mut self.unreadable_items)
    }

    /// What was kept and not recalled.
    pub fn unknown(&mut self) -> Map<String, Value> {
        mem::take(&mut self.kept)
    }

    /// The text of the value.
    fn json(&mut self) -> Result<Cow<'de, str>, A::Error> {
        match self.recalled.take() {
            Some(json) => Ok(json.into()),
            None => Ok(self.map.next_value::<&RawValue>()?.get().into()),
        }
    }

    fn note_unreadable_field(&mut self) {
        if !self.unreadable_fields.iter().any(|key| *key == self.key) {
            self.unreadable_fields.push(self.key.to_string());
        }
    }

    fn set_aside(
        &mut self,
        index: usize,
        json: &str,
        cause: serde_json::Error,
    ) -> Result<(), A::Error> {
        if self.unreadable_items.len() == UnreadableItem::MAX_IN_LIST {
            return Err(self.fail(json, cause));
        }
        let error =
            super::decode_error(&format!("{}[{index}]", self.key), &Misfit::rough(json, cause));
        self.unreadable_items.push(UnreadableItem { index, error, json: json.to_owned() });
        Ok(())
    }

    fn fail(&self, json: &str, cause: serde_json::Error) -> A::Error {
        let misfit = Misfit::rough(json, cause);
        de::Error::custom(format_args!("{}: {}", misfit.path_below(&self.key), misfit.reason()))
    }
}

/// The text of the first value at `places` that is not `null`. The others are taken out too, or a
/// secret could show among the unknown keys.
fn take_first(kept: &mut Map<String, Value>, places: &[&str]) -> Option<String> {
    let values: Vec<Value> = places.iter().filter_map(|place| take(kept, place)).collect();
    values.iter().find(|value| !value.is_null()).map(text)
}

fn take(object: &mut Map<String, Value>, place: &str) -> Option<Value> {
    match place.split_once('.') {
        Some((first, rest)) => take(object.get_mut(first)?.as_object_mut()?, rest),
        None => object.remove(place),
    }
}

/// A list or a map, whose elements can be read one by one.
pub trait Collection: DeserializeOwned {
    /// The elements that fit, or `None` if `json` is of another kind. Clears `is_whole` if any do
    /// not.
    fn read_each(json: &str, is_whole: &mut bool) -> Option<Self>;
}

impl<T: DeserializeOwned> Collection for Vec<T> {
    fn read_each(json: &str, is_whole: &mut bool) -> Option<Self> {
        let elements: Vec<&RawValue> = serde_json::from_str(json).ok()?;
        Some(elements.into_iter().filter_map(|json| read_element(json, is_whole)).collect())
    }
}

impl<K: DeserializeOwned + Ord, T: DeserializeOwned> Collection for BTreeMap<K, T> {
    fn read_each(json: &str, is_whole: &mut bool) -> Option<Self> {
        let entries: BTreeMap<K, &RawValue> = serde_json::from_str(json).ok()?;
        let read = |(key, json)| Some((key, read_element(json, is_whole)?));
        Some(entries.into_iter().filter_map(read).collect())
    }
}

fn read_element<T: DeserializeOwned>(json: &RawValue, is_whole: &mut bool) -> Option<T> {
    let element = serde_json::from_str(json.get()).ok();
    *is_whole &= element.is_some();
    element
}
