//! The stored form of a place in the notifications.

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::models::{Notification, NotificationId};

/// A place in one account's notifications, from which a stream can [resume](super::Watch::resume).
///
/// Store it in a [`CheckpointFile`](crate::CheckpointFile) or any serde format. It holds the ids and
/// times of at most 272 notifications, and no secret. One written in an unknown version of the format
/// fails to deserialise.
// The versions have the same fields, so that formats which store no field names read both.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    pub(super) version: Version,
    /// The time of the last in `seen` up to which the list has been read without a hole.
    pub(super) listed: Option<Timestamp>,
    /// About the latest time of those that are delivered but not in `seen`, if there are any.
    pub(super) forgotten: Option<Timestamp>,
    /// The last 256 in the list's order, oldest first, and before them the latest-dated of the
    /// others. Version 1 has at most 256, in order of time.
    pub(super) seen: Vec<Seen>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Seen {
    pub(super) id: NotificationId,
    pub(super) at: Timestamp,
}

impl From<&Notification> for Seen {
    fn from(notification: &Notification) -> Self {
        Self { id: notification.id.clone(), at: notification.created_at }
    }
}

impl Checkpoint {
    /// The place after `run`, a piece of the list with the oldest first. Unless it begins at the
    /// list's end, it `has_more` below it.
    pub(super) fn after(run: Vec<Seen>, has_more: bool) -> Self {
        Self {
            version: Version::CURRENT,
            listed: run.last().map(|seen| seen.at),
            forgotten: run.iter().map(|seen| seen.at).min().filter(|_| has_more),
            seen: run,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u64", try_from = "u64")]
pub(super) struct Version(u64);

impl Version {
    pub(super) const CURRENT: Self = Self(2);
}

impl From<Version> for u64 {
    fn from(version: Version) -> Self {
        version.0
    }
}

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(found: u64) -> Result<Self, String> {
        let newest = Self::CURRENT.0;
        let unknown =
            || format!("the checkpoint has version {found}, but only 1 to {newest} are known");
        (1..=newest).contains(&found).then_some(Self(found)).ok_or_else(unknown)
    }
}
