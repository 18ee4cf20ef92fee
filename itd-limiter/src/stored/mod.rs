//! The format in which a store holds a record.
//!
//! `v1` is that format and nothing else, so a field of the limiter can be renamed without changing
//! it. `convert` goes between the two.

mod convert;
mod v1;

use serde::{Deserialize, Serialize};

use crate::admission::Record;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<R> {
    version: u32,
    record: R,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    Damaged,
    /// A later release wrote it.
    Newer,
}

pub(crate) fn encode(record: Record) -> Vec<u8> {
    let stored = Versioned { version: VERSION, record: v1::Record::from(record) };
    // Only a map with keys that are not text could fail, and there is none.
    serde_json::to_vec(&stored).unwrap_or_default()
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Record, Unreadable> {
    #[derive(Deserialize)]
    struct Version {
        version: u32,
    }
    match serde_json::from_slice::<Versioned<v1::Record>>(bytes) {
        Ok(stored) if stored.version == VERSION => Ok(stored.record.into()),
        _ => match serde_json::from_slice(bytes) {
            Ok(Version { version }) if version > VERSION => Err(Unreadable::Newer),
            _ => Err(Unreadable::Damaged),
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn assert_whole(sample: &str) {
        let sample: Value = serde_json::from_str(sample).unwrap();
        for (key, stored) in sample["records"].as_object().unwrap() {
            let record = decode(stored.to_string().as_bytes()).unwrap();
            assert_eq!(serde_json::from_slice::<Value>(&encode(record)).unwrap(), *stored, "{key}");
        }
    }

    #[test]
    fn no_part_of_a_version_1_record_is_lost() {
        assert_whole(include_str!("../../../itd-runtime/tests/fixtures/quota-v1.json"));
        assert_whole(include_str!("../../tests/fixtures/quota-v1.optional-fields.json"));
        assert_whole(include_str!("../../tests/fixtures/quota-v1.several-counters.json"));
        assert_whole(include_str!("../../tests/fixtures/quota-v1.advance.json"));
        assert_whole(include_str!("../../tests/fixtures/quota-v1.fleet.json"));
    }

    #[test]
    fn a_later_version_is_told_from_damage() {
        let read = |text: &str| decode(text.as_bytes()).unwrap_err();
        assert_eq!(read(r#"{"version":2,"record":{}}"#), Unreadable::Newer);
        assert_eq!(read(r#"{"version":2,"other":[]}"#), Unreadable::Newer);
        assert_eq!(read(r#"{"version":1,"record":7}"#), Unreadable::Damaged);
    }
}
