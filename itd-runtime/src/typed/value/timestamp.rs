use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::de::{self, Deserialize, Deserializer, Visitor};
use serde::{Serialize, Serializer};

/// An epoch number from here on counts milliseconds: as those it is in 1973, as seconds in 5138.
const MILLISECONDS_FROM: u64 = 100_000_000_000;

/// An instant. It dereferences to a [`jiff::Timestamp`], and is written as RFC 3339 in UTC.
///
/// It is read from any of these:
///
/// | Spelling | Example |
/// |---|---|
/// | RFC 3339 | `2026-05-14T09:21:07.412Z` |
/// | SQL | `2026-05-14 12:21:07.41235+03` |
/// | either without a zone, meaning UTC | `2026-05-14 09:21:07` |
/// | a JSON number of seconds or milliseconds since 1970 | `1778750467412` |
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(jiff::Timestamp);

impl Deref for Timestamp {
    type Target = jiff::Timestamp;

    fn deref(&self) -> &jiff::Timestamp {
        &self.0
    }
}

impl From<jiff::Timestamp> for Timestamp {
    fn from(instant: jiff::Timestamp) -> Self {
        Self(instant)
    }
}

impl From<Timestamp> for jiff::Timestamp {
    fn from(instant: Timestamp) -> Self {
        instant.0
    }
}

impl FromStr for Timestamp {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, jiff::Error> {
        let zoneless = |_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?);
        text.parse().or_else(zoneless).map(Self)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Servers write `.860Z`, which jiff would shorten to `.86Z`.
        match self.0.subsec_nanosecond() {
            nanos if nanos != 0 && nanos % 1_000_000 == 0 => {
                serializer.collect_str(&format_args!("{:.3}", self.0))
            }
            _ => serializer.collect_str(&self.0),
        }
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnySpelling)
    }
}

struct AnySpelling;

impl Visitor<'_> for AnySpelling {
    type Value = Timestamp;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a timestamp")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Timestamp, E> {
        text.parse().map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Timestamp, E> {
        let instant = match number.unsigned_abs() {
            MILLISECONDS_FROM.. => jiff::Timestamp::from_millisecond(number),
            _ => jiff::Timestamp::from_second(number),
        };
        instant.map(Timestamp).map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Timestamp, E> {
        self.visit_i64(number.try_into().map_err(E::custom)?)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Timestamp, E> {
        let scale = if number.abs() >= MILLISECONDS_FROM as f64 { 1e3 } else { 1e6 };
        // The cast saturates, and jiff refuses what is out of range.
        let microseconds = (number * scale).round() as i64;
        jiff::Timestamp::from_microsecond(microseconds).map(Timestamp).map_err(E::custom)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn every_spelling_gives_the_same_instant() {
        for (spelling, utc) in [
            (json!("2026-05-14T09:21:07.412Z"), "2026-05-14T09:21:07.412Z"),
            (json!("2026-05-14T14:51:07+05:30"), "2026-05-14T09:21:07Z"),
            (json!("2026-05-14 12:21:07.41235+03"), "2026-05-14T09:21:07.41235Z"),
            (json!("2026-05-14 06:21:07.4-03"), "2026-05-14T09:21:07.400Z"),
            (json!("2026-05-14 09:21:07+00"), "2026-05-14T09:21:07Z"),
            (json!("2026-05-14 09:21:07"), "2026-05-14T09:21:07Z"),
            (json!("2026-05-14 09:21:07.000123"), "2026-05-14T09:21:07.000123Z"),
            (json!(1_778_750_467_412_u64), "2026-05-14T09:21:07.412Z"),
            (json!(1_778_750_467), "2026-05-14T09:21:07Z"),
            (json!(1_778_750_467.5), "2026-05-14T09:21:07.500Z"),
        ] {
            assert_eq!(json!(from_value::<Timestamp>(spelling).unwrap()), utc);
        }
    }

    #[test]
    fn what_is_no_instant_is_an_error() {
        for wrong in [json!(""), json!("13 мая"), json!(u64::MAX), json!(i64::MIN), json!(1e300)]
        {
            assert!(from_value::<Timestamp>(wrong.clone()).is_err(), "{wrong}");
        }
    }
}
