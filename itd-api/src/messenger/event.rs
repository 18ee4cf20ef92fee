//! What the kinds of chat event have in common.

use std::ops::RangeInclusive;
use std::{mem, slice};

use super::ChatCheckpoint;
use crate::UnreadableItem;
use crate::models::{ChatCreated, ChatEvent, ChatId, ChatMessage, ChatMessageId, ChatNewMessage};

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
    /// The chat in which it happened. Presence and events of an unknown kind have none.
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
        let count = count.unwrap_or(1).max(1);
        Some(last.saturating_sub(count - 1)..=last)
    }

    /// Whether nothing that a message needs is wrong with it.
    pub(super) fn is_sound(&self) -> bool {
        // Unknown kinds may well be unnumbered too.
        let needs_number = !matches!(self, Self::Typing(_) | Self::Presence(_) | Self::Other(_));
        let lacks_number = needs_number && self.numbers().is_none();
        !lacks_number && !self.is_hollow() && self.unreadable_messages().is_empty()
    }

    /// Whether it names no kind, or announces messages and has none.
    pub(super) fn is_hollow(&self) -> bool {
        match self {
            Self::Other(it) => it.kind.is_none(),
            Self::NewMessages(it) => it.messages.is_empty() && it.unreadable_items.is_empty(),
            _ => false,
        }
    }

    /// Whether it takes more numbers than it has messages, and so may hide an event that was lost.
    pub(super) fn may_cover_others(&self) -> bool {
        let own_numbers = self.messages().len().max(1);
        self.numbers().is_some_and(|mut numbers| numbers.nth(own_numbers).is_some())
    }

    /// Whether it tells of a message that only the chat's history has whole.
    pub(super) fn needs_history(&self) -> bool {
        matches!(self, Self::ChatCreated(it) if it.message_left_out().is_some())
    }

    fn unreadable_messages(&self) -> &[UnreadableItem] {
        match self {
            Self::NewMessages(it) | Self::OwnMessages(it) => &it.unreadable_items,
            Self::ChatCreated(it) => &it.unreadable_items,
            _ => &[],
        }
    }

    pub(super) fn take_unreadable_messages(&mut self) -> Vec<UnreadableItem> {
        match self {
            Self::NewMessages(it) | Self::OwnMessages(it) => mem::take(&mut it.unreadable_items),
            Self::ChatCreated(it) => mem::take(&mut it.unreadable_items),
            _ => Vec::new(),
        }
    }

    /// The event without the messages that are dealt with, unless nothing is left of it.
    pub(super) fn without_seen(mut self, checkpoint: &ChatCheckpoint) -> Option<Self> {
        let is_empty = match &mut self {
            Self::NewMessage(it) => checkpoint.has_seen(&it.message.message_id),
            Self::NewMessages(it) | Self::OwnMessages(it) => {
                checkpoint.remove_seen(&mut it.messages);
                it.messages.is_empty()
            }
            Self::ChatCreated(it) => {
                checkpoint.remove_seen(&mut it.messages);
                false
            }
            _ => false,
        };
        (!is_empty).then_some(self)
    }
}

impl ChatCreated {
    /// The unread message that the chat's preview shows, if the event itself brings none.
    pub(super) fn message_left_out(&self) -> Option<&ChatMessageId> {
        let chat = self.chat.as_ref()?;
        let id = &chat.last_message.as_ref()?.id;
        let brings_none = self.messages.is_empty() && self.unreadable_items.is_empty();
        let is_read = chat.my_read_message_id.as_ref() == Some(id);
        (brings_none && !is_read).then_some(id)
    }
}

impl ChatNewMessage {
    /// The event for a message that was read from a history, and so has no number.
    pub(super) fn of(chat_id: ChatId, message: ChatMessage) -> Self {
        let unreadable_fields = Vec::new();
        Self { chat_id, message, event_seq: None, event_seq_count: None, unreadable_fields }
    }
}

impl ChatMessage {
    /// Whether its sender passed on another's words, which are then not the sender's own.
    pub fn is_forwarded(&self) -> bool {
        let names_origin = self.forwarded_from_chat.is_some()
            || self.forwarded_from_msg.is_some()
            || self.forwarded_from_sender_id.is_some()
            || self.forwarded_from_name.is_some();
        let has_odd_origin = self.unreadable_fields.iter().any(|key| key.starts_with("forwarded"));
        names_origin || has_odd_origin
    }
}
