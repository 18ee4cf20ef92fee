use std::fmt;
use std::str::FromStr;

use serde::de::{self, Deserialize, Deserializer};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// A JSON number with all its digits, such as a sum of money.
///
/// It does no arithmetic: parse [`as_str`](Self::as_str) with a decimal crate. Two are equal if they
/// are written alike, so `1.10` is not `1.1`. Only serde_json can read and write one.
#[derive(Clone)]
pub struct Decimal(Box<RawValue>);

impl Decimal {
    /// The number as it was written.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }
}

impl FromStr for Decimal {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Decimal {}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for Decimal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Decimal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        if !json.get().starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
            return Err(de::Error::custom("expected a number"));
        }
        Ok(Self(json))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_keeps_its_digits_and_nothing_else_is_one() {
        for text in ["1.10", "-0.000", "79228162514264337593543950335", "1e-40"] {
            let decimal: Decimal = text.parse().unwrap();
            assert_eq!(serde_json::to_string(&decimal).unwrap(), text);
        }
        for text in ["", "\"1\"", "null", "1,5", "1.", "01", "[1]"] {
            assert!(text.parse::<Decimal>().is_err(), "{text}");
        }
    }
}
