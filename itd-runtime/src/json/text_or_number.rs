use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Visitor};
use serde_json::Number;

/// A value that some servers write as a string and others as a number.
pub(crate) enum TextOrNumber {
    Text(String),
    Number(Number),
}

impl TextOrNumber {
    pub(crate) fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string(),
        }
    }
}

impl<'de> Deserialize<'de> for TextOrNumber {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Either)
    }
}

struct Either;

impl Visitor<'_> for Either {
    type Value = TextOrNumber;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a number")
    }

    fn visit_str<E>(self, text: &str) -> Result<TextOrNumber, E> {
        Ok(TextOrNumber::Text(text.to_owned()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<TextOrNumber, E> {
        Ok(TextOrNumber::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<TextOrNumber, E> {
        Ok(TextOrNumber::Number(number.into()))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<TextOrNumber, E> {
        Number::from_f64(number).map(TextOrNumber::Number).ok_or_else(|| E::custom("not a number"))
    }
}
