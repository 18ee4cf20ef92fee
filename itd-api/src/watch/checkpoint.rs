//! The stored form of a place in the notifications.

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::models::{NotificationId, UserId};
use crate::streams::{Place, Version};

/// A place in one account's notifications, from which a stream can [resume](super::Watch::resume).
///
/// Store it in a [`CheckpointFile`](crate::CheckpointFile) or with serde. It holds the account's id,
/// the ids and times of at most 272 notifications, and no secret. One written in an unknown version
/// of the format fails to deserialise.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    pub(super) version: Version<3>,
    /// The time of the last in `seen` up to which the list has been read without a hole.
    pub(super) listed: Option<Timestamp>,
    /// About the latest time of those that are delivered but not in `seen`, if there are any.
    pub(super) forgotten: Option<Timestamp>,
    /// The last 256 in the list's order, oldest first, and before them the latest-dated of the
    /// others. Version 1 has at most 256, in order of time.
    pub(super) seen: Vec<Seen>,
    /// Versions 1 and 2 name no account, and become that of whoever resumes from them.
    #[serde(default)]
    pub(super) user_id: Option<UserId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Seen {
    pub(super) id: NotificationId,
    pub(super) at: Timestamp,
}

impl Checkpoint {
    /// The place after `run`, a piece of the list with the oldest first. Unless it begins at the
    /// list's end, it `has_more` below it.
    pub(super) fn after(run: Vec<Seen>, has_more: bool) -> Self {
        Self {
            version: Version,
            listed: run.last().map(|seen| seen.at),
            forgotten: run.iter().map(|seen| seen.at).min().filter(|_| has_more),
            seen: run,
            user_id: None,
        }
    }

    /// The account whose place it is, if it names one.
    pub fn user_id(&self) -> Option<&UserId> {
        self.user_id.as_ref()
    }
}

impl Place for Checkpoint {
    const NAME: &str = "notifications";
}
