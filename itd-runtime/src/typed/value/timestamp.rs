use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::str::FromStr;

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};
use jiff::fmt::temporal::Pieces;
use serde::de::{self, Deserialize, Deserializer, Visitor};
use serde::{Serialize, Serializer};

/// An epoch number from here on counts milliseconds: as those it is in 1973, as seconds in 5138.
const MILLISECONDS_FROM: u64 = 100_000_000_000;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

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
///
/// Servers write the last moment of the year 9999 for "never", and jiff's time ends a day earlier.
/// Such an instant dereferences to [`jiff::Timestamp::MAX`], and is written as it came.
///
/// One that JSON gave as `2026-05-14T09:21:07` is serialised and sent with no zone again, since a
/// server that writes none may refuse one, or mean its local time.
#[derive(Clone, Copy)]
pub struct Timestamp {
    instant: jiff::Timestamp,
    /// How far it lies after the last instant that jiff has.
    excess_nanos: i64,
    /// Only its spelling, which no comparison heeds.
    is_zoneless: bool,
}

impl Timestamp {
    /// Whether JSON gave it as `2026-05-14T09:21:07`, so that UTC is only a guess.
    pub fn is_zoneless(&self) -> bool {
        self.is_zoneless
    }

    /// `None` if it is out of range.
    fn after_epoch(time: SignedDuration) -> Option<Self> {
        let last = DateTime::MAX.duration_since(EPOCH);
        // West of Greenwich, the year 9999 ends up to a day later.
        if time > last + SignedDuration::from_hours(24) {
            return None;
        }
        let within_jiff = time.min(jiff::Timestamp::MAX.as_duration());
        let instant = jiff::Timestamp::from_duration(within_jiff).ok()?;
        let excess_nanos = (time.min(last) - within_jiff).as_nanos().try_into().ok()?;
        Some(Self { instant, excess_nanos, is_zoneless: false })
    }

    fn in_utc(self) -> DateTime {
        let excess = SignedDuration::from_nanos(self.excess_nanos);
        EPOCH.saturating_add(self.instant.as_duration() + excess)
    }

    fn moment(&self) -> (jiff::Timestamp, i64) {
        (self.instant, self.excess_nanos)
    }

    pub(crate) fn on_the_wire(self) -> impl fmt::Display {
        Spelled { utc: self.in_utc(), zone: if self.is_zoneless { "" } else { "Z" } }
    }
}

struct Spelled {
    utc: DateTime,
    zone: &'static str,
}

impl fmt::Display for Spelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.utc, f)?;
        f.write_str(self.zone)
    }
}

impl PartialEq for Timestamp {
    fn eq(&self, other: &Self) -> bool {
        self.moment() == other.moment()
    }
}

impl Eq for Timestamp {}

impl PartialOrd for Timestamp {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Timestamp {
    fn cmp(&self, other: &Self) -> Ordering {
        self.moment().cmp(&other.moment())
    }
}

impl Hash for Timestamp {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.moment().hash(state);
    }
}

impl Deref for Timestamp {
    type Target = jiff::Timestamp;

    fn deref(&self) -> &jiff::Timestamp {
        &self.instant
    }
}

impl From<jiff::Timestamp> for Timestamp {
    fn from(instant: jiff::Timestamp) -> Self {
        Self { instant, excess_nanos: 0, is_zoneless: false }
    }
}

impl From<Timestamp> for jiff::Timestamp {
    fn from(timestamp: Timestamp) -> Self {
        timestamp.instant
    }
}

impl FromStr for Timestamp {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, jiff::Error> {
        let pieces = Pieces::parse(text)?;
        let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::MIN));
        let offset = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
        let time = local.duration_since(EPOCH) - SignedDuration::from_secs(offset.into());
        // jiff words the error.
        Self::after_epoch(time).map_or_else(|| text.parse::<jiff::Timestamp>().map(Self::from), Ok)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&Spelled { utc: self.in_utc(), zone: "Z" }, f)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.on_the_wire();
        // Servers write `.860Z`, which jiff would shorten to `.86Z`.
        match self.in_utc().subsec_nanosecond() {
            nanos if nanos != 0 && nanos % 1_000_000 == 0 => {
                serializer.collect_str(&format_args!("{text:.3}"))
            }
            _ => serializer.collect_str(&text),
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
        let invalid = |_| E::invalid_value(de::Unexpected::Str(text), &self);
        let timestamp: Timestamp = text.parse().map_err(invalid)?;
        let time = text.split_once('T').map(|(_, time)| time);
        let is_zoneless = time.is_some_and(|time| !time.contains(['Z', 'z', '+', '-']));
        Ok(Timestamp { is_zoneless, ..timestamp })
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Timestamp, E> {
        in_range(match number.unsigned_abs() {
            MILLISECONDS_FROM.. => SignedDuration::from_millis(number),
            _ => SignedDuration::from_secs(number),
        })
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Timestamp, E> {
        self.visit_i64(number.try_into().map_err(E::custom)?)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Timestamp, E> {
        let scale = if number.abs() >= MILLISECONDS_FROM as f64 { 1e3 } else { 1e6 };
        // The cast saturates, which is out of range.
        let microseconds = (number * scale).round() as i64;
        in_range(SignedDuration::from_micros(microseconds))
    }
}

fn in_range<E: de::Error>(after_epoch: SignedDuration) -> Result<Timestamp, E> {
    Timestamp::after_epoch(after_epoch).ok_or_else(|| E::custom("the time is out of range"))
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
            (json!("0001-01-01T00:00:00"), "0001-01-01T00:00:00"),
            (json!("9999-12-31T23:59:59.9999999"), "9999-12-31T23:59:59.9999999"),
            (json!("9999-12-31T23:59:59+01:00"), "9999-12-31T22:59:59Z"),
            (json!("9999-12-31T23:59:59-08:00"), "9999-12-31T23:59:59.999999999Z"),
            (json!(253_402_300_799_999_u64), "9999-12-31T23:59:59.999Z"),
        ] {
            assert_eq!(json!(from_value::<Timestamp>(spelling).unwrap()), utc);
        }
    }

    #[test]
    fn a_time_with_no_zone_goes_back_with_none_and_is_the_same_instant() {
        let naive: Timestamp = from_value(json!("2026-03-01T09:00:00")).unwrap();
        assert_eq!(json!(naive), "2026-03-01T09:00:00");
        assert_eq!(naive.on_the_wire().to_string(), "2026-03-01T09:00:00");
        assert_eq!(naive.to_string(), "2026-03-01T09:00:00Z");
        assert_eq!(naive, "2026-03-01T09:00:00Z".parse().unwrap());
    }

    #[test]
    fn what_is_no_instant_is_an_error() {
        for wrong in [json!(""), json!("13 мая"), json!(u64::MAX), json!(i64::MIN), json!(1e300)]
        {
            assert!(from_value::<Timestamp>(wrong.clone()).is_err(), "{wrong}");
        }
    }
}
