//! Changes to a JSON body that its model cannot make by itself.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde::Serializer;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use super::{Request, draft};
use crate::describe::Payload;
use crate::json;

thread_local! {
    /// serde gives a `Serialize` no context, so the thread keeps this. Writing never awaits.
    static IS_SENDING: Cell<bool> = const { Cell::new(false) };
}

/// While it lives, the models that this thread serialises are those of a request.
pub(super) struct Sending {
    was_sending: bool,
}

impl Sending {
    pub(super) fn begin() -> Self {
        Self { was_sending: IS_SENDING.replace(true) }
    }
}

impl Drop for Sending {
    fn drop(&mut self) {
        IS_SENDING.set(self.was_sending);
    }
}

/// Whether serde is to skip a field that only the server sets: in a request, or if it is absent.
pub fn skips_read_only<T: Default + PartialEq>(value: &T) -> bool {
    IS_SENDING.get() || *value == T::default()
}

/// Whether serde is to skip a model's list of what could not be read: unless a request has one.
pub fn skips_unreadable<T>(unreadable: &[T]) -> bool {
    unreadable.is_empty() || !IS_SENDING.get()
}

/// Stands for writing such a list into a request.
///
/// # Errors
///
/// Always: the server would take what is missing from the model for deleted.
pub fn refuse_unreadable<T, S: Serializer>(_unreadable: &[T], _to: S) -> Result<S::Ok, S::Error> {
    Err(serde::ser::Error::custom(
        "a model lacks what could not be read, which sending it might delete; set those values, \
         then clear its `unreadable_fields` or `unreadable_items`",
    ))
}

/// What the JSON body of `request` has at `place`.
pub fn in_body<T: DeserializeOwned>(request: &impl Request, place: &str) -> Option<T> {
    let Payload::Json(body) = draft(request).payload else { return None };
    json::at(str::from_utf8(&body).ok()?, place).ok()?
}

/// `object` with `value` at `place`. The objects that lead there are made if need be.
pub(super) fn with_value(
    object: &[u8],
    place: &str,
    value: &RawValue,
) -> serde_json::Result<Box<RawValue>> {
    let entries: Option<BTreeMap<String, Box<RawValue>>> = serde_json::from_slice(object)?;
    let mut entries = entries.unwrap_or_default();
    match place.split_once('.') {
        Some((key, rest)) => {
            let inner = entries.get(key).map_or("null", |inner| inner.get());
            entries.insert(key.to_owned(), with_value(inner.as_bytes(), rest, value)?)
        }
        None => entries.insert(place.to_owned(), value.to_owned()),
    };
    to_raw_value(&entries)
}
