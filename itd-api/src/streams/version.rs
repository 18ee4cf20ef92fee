//! The version number in a stored format.

use serde::{Deserialize, Serialize};

/// Reads any version from 1 to `NEWEST`, and is written as `NEWEST`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u64", try_from = "u64")]
pub(crate) struct Version<const NEWEST: u64>;

impl<const NEWEST: u64> From<Version<NEWEST>> for u64 {
    fn from(_: Version<NEWEST>) -> Self {
        NEWEST
    }
}

impl<const NEWEST: u64> TryFrom<u64> for Version<NEWEST> {
    type Error = String;

    fn try_from(found: u64) -> Result<Self, String> {
        if (1..=NEWEST).contains(&found) {
            Ok(Self)
        } else {
            Err(format!("it has version {found}, and this release reads none above {NEWEST}"))
        }
    }
}
