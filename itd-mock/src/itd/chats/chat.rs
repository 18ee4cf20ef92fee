//! A chat, and how it looks from each of its two sides.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;

use super::message::{Message, Preview};
use super::{Messenger, bad_request, not_found};
use crate::call::Call;
use crate::itd::refusal::Refusal;
use crate::itd::world::{Id, World, new_id};

pub(super) struct Chat {
    pub(super) id: Id,
    sides: [Side; 2],
    /// Oldest first. A deleted message stays, hidden, so that indexes and cursors hold.
    pub(super) messages: IndexMap<Id, Message>,
    /// The messenger's `activity` when the chat was last written to.
    pub(super) activity: u64,
}

/// What one of a chat's two users has of it.
#[derive(Default)]
pub(super) struct Side {
    pub(super) user: Id,
    /// False until the user is told of the chat, and again once they delete it.
    pub(super) listed: bool,
    pub(super) settings: Settings,
    /// The index of the last message read, and when that was.
    pub(super) read: Option<(usize, Timestamp)>,
    /// The index of the message that each `client_message_id` made.
    pub(super) sent: HashMap<Uuid, usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub(super) struct Settings {
    pub(super) is_request: bool,
    pub(super) is_pinned: bool,
    pub(super) is_muted: bool,
    pub(super) marked_unread: bool,
}

/// One side of one chat. It indexes the [`Messenger`].
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Seat {
    chat: usize,
    /// 0 or 1.
    pub(super) side: usize,
}

#[derive(Clone, Serialize)]
pub(super) struct Summary {
    chat_id: Id,
    chat_type: u8,
    unread_count: usize,
    title: String,
    avatar: String,
    other_user_id: Id,
    other_user_deleted: bool,
    other_read_message_id: Option<Id>,
    my_read_message_id: Option<Id>,
    #[serde(flatten)]
    settings: Settings,
    last_message: Option<Preview>,
}

impl Seat {
    pub(super) fn opposite(self) -> Self {
        Self { side: 1 - self.side, ..self }
    }
}

impl Index<Seat> for Messenger {
    type Output = Side;

    fn index(&self, seat: Seat) -> &Side {
        &self.chat(seat).sides[seat.side]
    }
}

impl IndexMut<Seat> for Messenger {
    fn index_mut(&mut self, seat: Seat) -> &mut Side {
        &mut self.chat_mut(seat).sides[seat.side]
    }
}

impl Messenger {
    pub(super) fn chat(&self, seat: Seat) -> &Chat {
        &self.chats[seat.chat]
    }

    pub(super) fn chat_mut(&mut self, seat: Seat) -> &mut Chat {
        &mut self.chats[seat.chat]
    }

    /// All of a user's seats, listed or not.
    fn seats(&self, user: &Id) -> impl Iterator<Item = Seat> {
        (0..self.chats.len()).filter_map(|chat| self.seat_at(chat, user))
    }

    fn seat_at(&self, chat: usize, user: &Id) -> Option<Seat> {
        let side = self.chats[chat].sides.iter().position(|side| side.user == *user)?;
        Some(Seat { chat, side })
    }

    pub(super) fn listed_seats(&self, user: &Id) -> impl Iterator<Item = Seat> {
        self.seats(user).filter(|seat| self[*seat].listed)
    }

    /// A user's seat in one of their listed chats.
    pub(super) fn seat(&self, user: &Id, chat_id: &str) -> Result<Seat, Refusal> {
        let seat = self.chats.get_index_of(chat_id).and_then(|chat| self.seat_at(chat, user));
        seat.filter(|seat| self[*seat].listed).ok_or(not_found("No such chat"))
    }

    pub(super) fn seat_facing(&self, user: &Id, other: &str) -> Option<Seat> {
        self.seats(user).find(|seat| *self[seat.opposite()].user == *other)
    }

    /// The messages that a side sees, oldest first, each with its index.
    pub(super) fn visible(&self, seat: Seat) -> impl DoubleEndedIterator<Item = (usize, &Message)> {
        self.chat(seat).messages.values().enumerate().filter(move |(_, it)| !it.hidden[seat.side])
    }

    /// The index of a message that a side sees.
    pub(super) fn find(&self, seat: Seat, message_id: &str) -> Result<usize, Refusal> {
        let found = self.chat(seat).messages.get_full(message_id);
        let visible = found.filter(|(_, _, message)| !message.hidden[seat.side]);
        visible.map(|(index, ..)| index).ok_or(not_found("No such message"))
    }

    pub(super) fn has_read(&self, seat: Seat, index: usize) -> bool {
        self[seat].read.is_some_and(|(last, _)| index <= last)
    }

    pub(super) fn last_read(&self, seat: Seat) -> Option<&Id> {
        self[seat].read.map(|(index, _)| &self.chat(seat).messages[index].id)
    }

    pub(super) fn unread(&self, seat: Seat) -> usize {
        let newer = self.visible(seat).rev().take_while(|(index, _)| !self.has_read(seat, *index));
        newer.filter(|(_, message)| message.sender != self[seat].user).count()
    }

    pub(super) fn preview(&self, seat: Seat) -> Option<Preview> {
        self.visible(seat).next_back().map(|(_, message)| message.preview())
    }
}

impl World {
    /// The caller's seat in the chat that a request names.
    pub(super) fn seat(&self, call: &Call) -> Result<Seat, Refusal> {
        self.messenger.seat(&self.caller(call)?, call.target())
    }

    /// A user's seat in the chat with another, which is made if need be. Nobody is told of it yet.
    pub(super) fn open_chat(&mut self, me: &Id, other: &str) -> Result<Seat, Refusal> {
        let other = self.accounts.get(other).ok_or(not_found("No user has this id"))?;
        if other.id == *me {
            return Err(bad_request("A chat needs two users"));
        }
        let messenger = &mut self.messenger;
        if let Some(seat) = messenger.seat_facing(me, &other.id) {
            return Ok(seat);
        }
        let mut sides = [me, &other.id].map(|user| Side { user: user.clone(), ..Side::default() });
        sides[1].settings.is_request = !other.following.contains(me);
        messenger.activity += 1;
        let id = new_id();
        let chat =
            Chat { id: id.clone(), sides, messages: IndexMap::new(), activity: messenger.activity };
        Ok(Seat { chat: messenger.chats.insert_full(id, chat).0, side: 0 })
    }

    pub(super) fn summary(&self, seat: Seat) -> Summary {
        let messenger = &self.messenger;
        let other = &self.accounts[&messenger[seat.opposite()].user];
        Summary {
            chat_id: messenger.chat(seat).id.clone(),
            chat_type: 0,
            unread_count: messenger.unread(seat),
            title: other.display_name.clone(),
            avatar: other.avatar.clone(),
            other_user_id: other.id.clone(),
            other_user_deleted: false,
            other_read_message_id: messenger.last_read(seat.opposite()).cloned(),
            my_read_message_id: messenger.last_read(seat).cloned(),
            settings: messenger[seat].settings,
            last_message: messenger.preview(seat),
        }
    }
}
