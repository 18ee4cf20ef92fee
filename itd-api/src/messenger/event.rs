//! What the kinds of chat event have in common.

use std::ops::RangeInclusive;
use std::slice;

use crate::models::{ChatEvent, ChatId, ChatMessage};

/// Evaluates `$value` for any event of a known kind that has a chat and a number.
macro_rules! numbered {
    ($event:expr, $it:ident => $value:expr, $($rest:pat => $other:expr),+ $(,)?) => {
        match $event {
            ChatEvent::NewMessage($it) => $value,
            ChatEvent::NewMessages($it) | ChatEvent::OwnMessages($it) => $value,
            ChatEvent::MessageEdited($it) => $value,
            ChatEvent::MessageDeleted($it) => $value,
            ChatEvent::MessagesDeleted($it) => $value,
            ChatEvent::MessagesRead($it) => $value,
            ChatEvent::MessageReactions($it) => $value,
            ChatEvent::ChatCreated($it) => $value,
            ChatEvent::ChatDeleted($it) | ChatEvent::HistoryCleared($it) => $value,
            ChatEvent::ChatSettings($it) => $value,
            $($rest => $other),+
        }
    };
}

impl ChatEvent {
    /// The chat in which it happened. Presence and events of unknown form have none.
    pub fn chat_id(&self) -> Option<&ChatId> {
        numbered!(self, it => Some(&it.chat_id),
            Self::Typing(it) => Some(&it.chat_id),
            Self::Presence(_) | Self::Other(_) => None,
        )
    }

    /// The new messages that it brings, whatever its kind: a newcomer's first and this account's own
    /// are among them.
    pub fn messages(&self) -> &[ChatMessage] {
        match self {
            Self::NewMessage(it) => slice::from_ref(&it.message),
            Self::NewMessages(it) | Self::OwnMessages(it) => &it.messages,
            Self::ChatCreated(it) => &it.messages,
            _ => &[],
        }
    }

    /// The numbers that it takes in the account's events.
    pub(super) fn numbers(&self) -> Option<RangeInclusive<i64>> {
        let (last, count) = numbered!(self, it => (it.event_seq?, it.event_seq_count),
            Self::Other(it) => (it.event_seq?, it.event_seq_count),
            Self::Typing(_) | Self::Presence(_) => return None,
        );
        Some(last.saturating_sub(count.unwrap_or(1).max(1) - 1)..=last)
    }

    /// The event with only the messages that are to be kept, unless nothing is left of it.
    pub(super) fn keeping(mut self, keep: impl Fn(&ChatMessage) -> bool) -> Option<Self> {
        let is_empty = match &mut self {
            Self::NewMessage(it) => !keep(&it.message),
            Self::NewMessages(it) | Self::OwnMessages(it) => {
                it.messages.retain(keep);
                it.messages.is_empty()
            }
            Self::ChatCreated(it) => {
                it.messages.retain(keep);
                false
            }
            _ => false,
        };
        (!is_empty).then_some(self)
    }
}
