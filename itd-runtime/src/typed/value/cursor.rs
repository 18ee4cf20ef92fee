use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Number;

use crate::json::TextOrNumber;

/// A place in a list, as the server names it. Whether text or a number, it goes back as it came.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Cursor {
    text: String,
    number: Option<Number>,
}

impl Cursor {
    /// The text, or the digits of the number.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    fn number(number: impl Into<Number>) -> Self {
        let number = number.into();
        Self { text: number.to_string(), number: Some(number) }
    }
}

impl From<String> for Cursor {
    fn from(text: String) -> Self {
        Self { text, number: None }
    }
}

impl From<&str> for Cursor {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<i64> for Cursor {
    fn from(number: i64) -> Self {
        Self::number(number)
    }
}

impl From<&Cursor> for Cursor {
    fn from(cursor: &Cursor) -> Self {
        cursor.clone()
    }
}

/// What the setter of a cursor takes: anything that converts into a [`Cursor`], or an `Option` of it.
pub trait MaybeCursor {
    /// The cursor. With none, a list starts at its beginning.
    fn into_cursor(self) -> Option<Cursor>;
}

impl<T: Into<Cursor>> MaybeCursor for T {
    fn into_cursor(self) -> Option<Cursor> {
        Some(self.into())
    }
}

impl<T: Into<Cursor>> MaybeCursor for Option<T> {
    fn into_cursor(self) -> Option<Cursor> {
        self.map(Into::into)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.number {
            Some(number) => number.serialize(serializer),
            None => serializer.serialize_str(&self.text),
        }
    }
}

impl<'de> Deserialize<'de> for Cursor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match TextOrNumber::deserialize(deserializer)? {
            TextOrNumber::Text(text) => text.into(),
            TextOrNumber::Number(number) => Self::number(number),
        })
    }
}
