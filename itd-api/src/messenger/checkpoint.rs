//! The stored form of a place in the messenger's events.

use serde::{Deserialize, Serialize};

use crate::models::{ChatMessageId, UserId};

/// How many messages at or before the place are remembered. The feed may put messages that came
/// one by one into one event with new ones.
const REMEMBERED: usize = 256;

/// A place in one account's chat events, from which a stream can [resume](super::ChatWatch::resume).
///
/// Store it in any serde format. It holds ids and numbers, and no text or secret. One written in an
/// unknown version of the format fails to deserialise.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChatCheckpoint {
    version: Version,
    pub(super) user_id: UserId,
    /// Every event up to this number is dealt with.
    event_seq: i64,
    /// Messages not to deliver again: the latest, and any that were dealt with ahead of their turn.
    seen: Vec<Seen>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Seen {
    id: ChatMessageId,
    event_seq: i64,
}

impl ChatCheckpoint {
    pub(super) fn new(user_id: UserId, event_seq: i64) -> Self {
        Self { version: Version, user_id, event_seq, seen: Vec::new() }
    }

    /// The number of the last event before this place.
    pub fn event_seq(&self) -> i64 {
        self.event_seq
    }

    /// The account whose place it is.
    pub fn user_id(&self) -> &UserId {
        &self.user_id
    }

    pub(super) fn has_seen(&self, id: &ChatMessageId) -> bool {
        self.seen.iter().any(|seen| seen.id == *id)
    }

    /// Marks as dealt with one message of the later event numbered `event_seq`, so that a stream
    /// that resumes from here leaves it out. It is for stopping among the messages of one event.
    pub fn note(&mut self, id: ChatMessageId, event_seq: i64) {
        self.seen.push(Seen { id, event_seq });
    }

    /// How many of the remembered messages lie beyond the place.
    pub(crate) fn seen_ahead(&self) -> usize {
        self.seen.iter().filter(|seen| seen.event_seq > self.event_seq).count()
    }

    pub(crate) fn move_to(&mut self, event_seq: i64) {
        self.event_seq = event_seq;
        let mut excess = (self.seen.len() - self.seen_ahead()).saturating_sub(REMEMBERED);
        self.seen.retain(|seen| {
            let is_forgotten = excess > 0 && seen.event_seq <= event_seq;
            excess -= usize::from(is_forgotten);
            !is_forgotten
        });
    }
}

/// Version 1, the only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u64", try_from = "u64")]
struct Version;

impl From<Version> for u64 {
    fn from(Version: Version) -> Self {
        1
    }
}

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(found: u64) -> Result<Self, String> {
        let unknown = || format!("the chat checkpoint has version {found}, but only 1 is known");
        (found == 1).then_some(Self).ok_or_else(unknown)
    }
}
