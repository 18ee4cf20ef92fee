//! The stored form of a place in the messenger's events.

use std::fmt;

use jiff::Timestamp;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::models::{ChatMessage, ChatMessageId, UserId};
use crate::streams::{Place, Version};

/// How many messages at or before the place are remembered. The feed may put messages that came
/// one by one into one event with new ones.
const REMEMBERED: usize = 256;

/// A place in one account's chat events, from which a stream can [resume](super::ChatWatch::resume).
///
/// Store it in any serde format. It holds ids and numbers, and no text or secret. One written in an
/// unknown version of the format fails to deserialise.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct ChatCheckpoint {
    version: Version<2>,
    user_id: UserId,
    /// Every event up to this number is dealt with.
    event_seq: i64,
    /// Messages not to deliver again: the latest, and any of later events that are dealt with.
    seen: Vec<Seen>,
    /// Every message dated before this is dealt with. It stands in for the number if the server
    /// loses its events. Version 1 has none.
    #[serde(default)]
    time: Option<Timestamp>,
    /// In a later event, the message up to which all are dealt with. Version 1 has none.
    #[serde(default)]
    passed: Option<Seen>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Seen {
    id: ChatMessageId,
    event_seq: i64,
}

impl ChatCheckpoint {
    pub(super) fn new(user_id: UserId, event_seq: i64, now: Timestamp) -> Self {
        let time = Some(now);
        Self { version: Version, user_id, event_seq, seen: Vec::new(), time, passed: None }
    }

    /// The number of the last event before this place.
    pub fn event_seq(&self) -> i64 {
        self.event_seq
    }

    /// The account whose place it is.
    pub fn user_id(&self) -> &UserId {
        &self.user_id
    }

    /// Marks as dealt with one message of the later event numbered `event_seq`, so that a stream
    /// that resumes from here leaves it out. It is for stopping among the messages of one event.
    pub fn note(&mut self, id: ChatMessageId, event_seq: i64) {
        self.seen.push(Seen { id, event_seq });
    }

    /// Like [`note`](Self::note), for that message and all before it in its event. The checkpoint
    /// stays small however many they are.
    pub fn note_through(&mut self, id: ChatMessageId, event_seq: i64) {
        self.passed = Some(Seen { id: id.clone(), event_seq });
        // The ids still count if the feed groups the messages differently next time.
        self.note(id, event_seq);
        self.forget_oldest(|seen| seen.event_seq == event_seq);
    }

    pub(super) fn time(&self) -> Option<Timestamp> {
        self.time
    }

    pub(super) fn set_time(&mut self, time: Timestamp) {
        self.time = Some(time);
    }

    pub(super) fn has_seen(&self, id: &ChatMessageId) -> bool {
        self.seen.iter().any(|seen| seen.id == *id)
    }

    /// Takes out of an event's messages those that are dealt with.
    pub(super) fn remove_seen(&self, messages: &mut Vec<ChatMessage>) {
        if let Some(passed) = &self.passed
            && let Some(last) = messages.iter().position(|it| it.message_id == passed.id)
        {
            messages.drain(..=last);
        }
        messages.retain(|message| !self.has_seen(&message.message_id));
    }

    /// Notes a message that is delivered. One that is dated ahead of `now` must not hide others.
    pub(super) fn note_delivered(&mut self, message: &ChatMessage, event_seq: i64, now: Timestamp) {
        self.note(message.message_id.clone(), event_seq);
        self.time = Some(now.min(*message.created_at));
    }

    pub(super) fn move_to(&mut self, event_seq: i64) {
        self.event_seq = event_seq;
        self.passed.take_if(|passed| passed.event_seq <= event_seq);
        self.forget_oldest(|seen| seen.event_seq <= event_seq);
    }

    /// Moves to a number that has nothing to do with those so far, which may be higher.
    pub(super) fn restart_at(&mut self, event_seq: i64) {
        for seen in &mut self.seen {
            seen.event_seq = event_seq;
        }
        self.passed = None;
        self.move_to(event_seq);
    }

    /// Keeps the last `REMEMBERED` of those that `is_counted` picks, and all the others.
    fn forget_oldest(&mut self, is_counted: impl Fn(&Seen) -> bool) {
        let count = self.seen.iter().filter(|seen| is_counted(seen)).count();
        let mut excess = count.saturating_sub(REMEMBERED);
        self.seen.retain(|seen| {
            if excess > 0 && is_counted(seen) {
                excess -= 1;
                return false;
            }
            true
        });
    }
}

impl Place for ChatCheckpoint {
    const NAME: &str = "chats";
}

impl Serialize for ChatCheckpoint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for ChatCheckpoint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const FIELDS: &[&str] = &["version", "user_id", "event_seq", "seen", "time", "passed"];
        deserializer.deserialize_struct("ChatCheckpoint", FIELDS, AnyVersion)
    }
}

/// A format that stores only values, such as bincode, cannot tell that version 1 has fewer.
struct AnyVersion;

impl<'de> Visitor<'de> for AnyVersion {
    type Value = ChatCheckpoint;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a chat checkpoint")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<ChatCheckpoint, A::Error> {
        ChatCheckpoint::deserialize(MapAccessDeserializer::new(map))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut values: A) -> Result<ChatCheckpoint, A::Error> {
        let version: u64 = next(&mut values)?;
        Ok(ChatCheckpoint {
            version: Version::try_from(version).map_err(de::Error::custom)?,
            user_id: next(&mut values)?,
            event_seq: next(&mut values)?,
            seen: next(&mut values)?,
            time: if version > 1 { next(&mut values)? } else { None },
            passed: if version > 1 { next(&mut values)? } else { None },
        })
    }
}

fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(values: &mut A) -> Result<T, A::Error> {
    values.next_element()?.ok_or_else(|| de::Error::custom("it ends early"))
}
