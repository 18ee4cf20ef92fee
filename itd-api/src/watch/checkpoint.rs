//! Which notifications have been delivered, in bounded space.

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::models::{Notification, NotificationId};

/// How many notifications are remembered by id. Older ones are told by their time.
pub(super) const REMEMBERED: usize = 256;

/// A place in one account's notifications, from which a stream can [resume](super::Watch::resume).
///
/// Store it in any serde format. It holds the ids and times of at most 256 notifications, and no
/// secret. One written in an unknown version of the format fails to deserialise.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    version: Version,
    /// The list has been read up to this time. What came later came by the event stream alone.
    listed: Option<Timestamp>,
    /// The time of the newest notification that is delivered but no longer in `seen`.
    forgotten: Option<Timestamp>,
    /// In order of time, and of delivery within one time.
    seen: Vec<Seen>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Seen {
    id: NotificationId,
    at: Timestamp,
}

/// What a checkpoint knows of a notification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Age {
    New,
    Seen,
    Forgotten,
    /// It shares its time with all that is remembered and some that is not, so only its place in the
    /// list can tell.
    Tied,
}

impl Checkpoint {
    /// The place after `page`, the list's first.
    pub(super) fn after(page: &[Notification], has_more: bool) -> Self {
        let oldest = page.iter().map(|notification| notification.created_at).min();
        let forgotten = oldest.filter(|_| has_more);
        let mut start = Self { version: Version, listed: None, forgotten, seen: Vec::new() };
        for notification in page.iter().rev() {
            start.remember(notification);
            start.mark_listed(notification);
        }
        start
    }

    pub(super) fn age(&self, notification: &Notification) -> Age {
        let at = Some(notification.created_at);
        if self.seen.iter().any(|seen| seen.id == notification.id) {
            Age::Seen
        } else if at > self.forgotten {
            Age::New
        } else if at == self.forgotten && at == self.seen.last().map(|seen| seen.at) {
            Age::Tied
        } else {
            Age::Forgotten
        }
    }

    /// Whether the list was read past `notification` before.
    pub(super) fn has_listed(&self, notification: &Notification) -> bool {
        Some(notification.created_at) < self.listed
    }

    pub(super) fn mark_listed(&mut self, notification: &Notification) {
        self.listed = self.listed.max(Some(notification.created_at));
    }

    pub(super) fn remember(&mut self, notification: &Notification) {
        let at = notification.created_at;
        let place = self.seen.partition_point(|seen| seen.at <= at);
        self.seen.insert(place, Seen { id: notification.id.clone(), at });
        let excess = self.seen.len().saturating_sub(REMEMBERED);
        self.forgotten = self.forgotten.max(self.seen.drain(..excess).map(|seen| seen.at).max());
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u64", try_from = "u64")]
struct Version;

impl From<Version> for u64 {
    fn from(_: Version) -> Self {
        1
    }
}

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(found: u64) -> Result<Self, String> {
        let known = u64::from(Self);
        let unknown = || format!("the checkpoint has version {found}, but only {known} is known");
        (found == known).then_some(Self).ok_or_else(unknown)
    }
}
