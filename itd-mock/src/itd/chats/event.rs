//! What the feed and the socket tell an account.

use serde::Serialize;

use super::chat::{Settings, Summary};
use super::message::{Preview, Shown};
use super::reactions::Tally;
use crate::itd::world::Id;

#[derive(Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Event {
    NewMessage { message: Box<Shown> },
    NewMessages { messages: Vec<Shown> },
    OwnMessages { messages: Vec<Shown> },
    MessageEdited { message_id: Id, message: Box<Shown> },
    MessageDeleted { message_id: Id, new_last_message: Option<Preview> },
    MessagesDeleted { message_ids: Vec<Id>, new_last_message: Option<Preview> },
    MessagesRead { user_id: Id, last_read_message: Id },
    MessageReactions(Tally),
    ChatCreated { chat: Box<Summary>, messages: Vec<Shown> },
    ChatDeleted,
    HistoryCleared,
    ChatSettings(Settings),
}

/// An event in an account's log.
#[derive(Clone, Serialize)]
pub(super) struct Numbered {
    #[serde(flatten)]
    pub(super) event: Event,
    pub(super) chat_id: Id,
    #[serde(flatten)]
    pub(super) numbers: Numbers,
}

/// The numbers that an event covers: the last of them, and how many they are.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Numbers {
    pub(super) event_seq: u64,
    #[serde(skip_serializing_if = "is_one")]
    pub(super) event_seq_count: u64,
}

/// An event that has no number, and so goes only to sockets.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Fleeting<'a> {
    Typing {
        chat_id: &'a Id,
        user_id: &'a Id,
        action: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        progress: Option<f64>,
    },
    Presence {
        user_id: &'a Id,
        online: bool,
    },
}

fn is_one(count: &u64) -> bool {
    *count == 1
}

impl Event {
    /// The arrival of someone else's messages.
    pub(super) fn arrival(messages: Vec<Shown>) -> Self {
        match <[Shown; 1]>::try_from(messages) {
            Ok([message]) => Self::NewMessage { message: Box::new(message) },
            Err(messages) => Self::NewMessages { messages },
        }
    }

    pub(super) fn deletion(ids: Vec<Id>, new_last_message: Option<Preview>) -> Self {
        match <[Id; 1]>::try_from(ids) {
            Ok([message_id]) => Self::MessageDeleted { message_id, new_last_message },
            Err(message_ids) => Self::MessagesDeleted { message_ids, new_last_message },
        }
    }

    /// How many numbers it takes: one for each message that it brings or deletes.
    pub(super) fn width(&self) -> u64 {
        let messages = match self {
            Self::NewMessages { messages }
            | Self::OwnMessages { messages }
            | Self::ChatCreated { messages, .. } => messages.len(),
            Self::MessagesDeleted { message_ids, .. } => message_ids.len(),
            _ => 1,
        };
        messages.max(1) as u64
    }

    /// Whether it reaches a client that named these `capabilities`.
    pub(super) fn is_for(&self, capabilities: &str) -> bool {
        !matches!(self, Self::ChatSettings(_)) || capabilities.contains("chat_settings")
    }

    fn arrived(&self) -> Option<&[Shown]> {
        match self {
            Self::NewMessage { message } => Some(std::slice::from_ref(message)),
            Self::NewMessages { messages } => Some(messages),
            _ => None,
        }
    }
}

impl Numbered {
    /// This event, stretched back over the numbers of an `earlier` one. If both bring messages to
    /// one chat, it brings those of both.
    pub(super) fn overlapping(&self, earlier: &Self) -> Self {
        let mut joined = self.clone();
        joined.numbers.event_seq_count =
            self.numbers.event_seq - (earlier.numbers.event_seq - earlier.numbers.event_seq_count);
        if let (Some(old), Some(new)) = (earlier.event.arrived(), self.event.arrived())
            && earlier.chat_id == self.chat_id
        {
            joined.event = Event::arrival([old, new].concat());
        }
        joined
    }
}
