//! A chat's messages: reading them, marking them as read, and deleting them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::chat::Seat;
use super::event::{Event, Numbers};
use super::message::Shown;
use super::{Messenger, bad_request, page_size};
use crate::call::Call;
use crate::itd::refusal::Refusal;
use crate::itd::wire::{Answer, body, ok, query};
use crate::itd::world::{Id, World};

#[derive(Deserialize)]
pub(super) struct Paging {
    pub(super) limit: Option<usize>,
    before: Option<Id>,
}

#[derive(Deserialize)]
pub(super) struct MessageIds {
    pub(super) message_ids: Vec<Id>,
}

#[derive(Serialize)]
struct Page<'a> {
    messages: Vec<Shown>,
    read_cursors: BTreeMap<&'a Id, ReadCursor<'a>>,
    my_last_read: Option<ReadCursor<'a>>,
    has_older: bool,
    has_newer: bool,
    event_seq: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    target_message_id: Option<&'a str>,
}

#[derive(Serialize)]
struct ReadCursor<'a> {
    message_id: &'a Id,
    timestamp: Timestamp,
}

impl Paging {
    /// The index at which the page ends. A cursor outlives the message that it names.
    pub(super) fn end(&self, messenger: &Messenger, seat: Seat) -> Result<usize, Refusal> {
        let messages = &messenger.chat(seat).messages;
        let Some(id) = &self.before else { return Ok(messages.len()) };
        messages.get_index_of(id).ok_or(bad_request("Unknown cursor"))
    }
}

impl World {
    /// Up to `size` messages from before the index `end`, newest first.
    fn history(&self, seat: Seat, end: usize, size: usize) -> Page<'_> {
        let messenger = &self.messenger;
        let cursor = |seat| {
            let (message_id, (_, timestamp)) =
                messenger.last_read(seat).zip(messenger[seat].read)?;
            Some(ReadCursor { message_id, timestamp })
        };
        let cursors = [seat, seat.opposite()].map(|it| Some((&messenger[it].user, cursor(it)?)));
        let mut older = messenger.visible(seat).rev().filter(|(index, _)| *index < end);
        Page {
            messages: older
                .by_ref()
                .take(size)
                .map(|(at, _)| self.show_message(seat, at))
                .collect(),
            read_cursors: cursors.into_iter().flatten().collect(),
            my_last_read: cursor(seat),
            has_older: older.next().is_some(),
            has_newer: messenger.visible(seat).next_back().is_some_and(|(last, _)| last >= end),
            event_seq: messenger.event_seq(&messenger[seat].user),
            target_message_id: None,
        }
    }
}

pub(in crate::itd) fn messages(world: &mut World, call: &Call) -> Answer {
    let seat = world.seat(call)?;
    let paging = query::<Paging>(call)?;
    ok(world.history(seat, paging.end(&world.messenger, seat)?, page_size(paging.limit)))
}

pub(in crate::itd) fn messages_around(world: &mut World, call: &Call) -> Answer {
    let seat = world.seat(call)?;
    let size = page_size(query::<Paging>(call)?.limit);
    let target = world.messenger.find(seat, call.subject())?;
    let newer = world.messenger.visible(seat).map(|(index, _)| index).filter(|it| *it > target);
    let end = newer.take(size / 2).last().unwrap_or(target) + 1;
    ok(Page { target_message_id: Some(call.subject()), ..world.history(seat, end, size) })
}

/// The mark never moves back.
pub(in crate::itd) fn mark_read(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        last_read_message: Id,
    }

    #[derive(Serialize)]
    struct Marked<'a> {
        last_read_message: Option<&'a Id>,
        remaining_unread: usize,
        #[serde(flatten)]
        numbers: Option<Numbers>,
    }

    let (seat, Body { last_read_message }) = (world.seat(call)?, body(call)?);
    let messenger = &mut world.messenger;
    let index = messenger.find(seat, &last_read_message)?;
    messenger.configure(seat, |settings| settings.marked_unread = false);
    let numbers = (!messenger.has_read(seat, index)).then(|| {
        messenger[seat].read = Some((index, world.now));
        let event =
            Event::MessagesRead { user_id: messenger[seat].user.clone(), last_read_message };
        messenger.tell_opposite(seat, event.clone());
        messenger.tell(seat, event)
    });
    let last_read_message = messenger.last_read(seat);
    let remaining_unread = messenger.unread(seat);
    ok(Marked { last_read_message, remaining_unread, numbers })
}

impl Messenger {
    /// Hides from a side those of these messages that it still sees, and tells it.
    fn hide(&mut self, seat: Seat, ids: &[Id]) -> Option<Numbers> {
        let messages = &mut self.chat_mut(seat).messages;
        let mut hide = |id: &Id| !std::mem::replace(&mut messages[id].hidden[seat.side], true);
        let hidden: Vec<_> = ids.iter().filter(|id| hide(id)).cloned().collect();
        (!hidden.is_empty()).then(|| self.tell(seat, Event::deletion(hidden, self.preview(seat))))
    }

    /// Hides all of a chat's messages from a side, and tells it with `event`.
    fn wipe(&mut self, seat: Seat, event: Event) -> Numbers {
        self.chat_mut(seat).messages.values_mut().for_each(|it| it.hidden[seat.side] = true);
        self[seat].listed = !matches!(event, Event::ChatDeleted);
        self.tell(seat, event)
    }
}

/// Only a message's sender can delete it for both sides.
fn delete_messages(world: &mut World, call: &Call, for_all: bool) -> Answer {
    #[derive(Serialize)]
    struct Deleted {
        ok: Vec<Id>,
        failed: Vec<Id>,
        #[serde(flatten)]
        numbers: Option<Numbers>,
    }

    let (seat, MessageIds { message_ids }) = (world.seat(call)?, body(call)?);
    let messenger = &mut world.messenger;
    let is_mine =
        |index: usize| messenger.chat(seat).messages[index].sender == messenger[seat].user;
    let may_go = |id: &Id| messenger.find(seat, id).is_ok_and(|index| !for_all || is_mine(index));
    let (gone, failed): (Vec<_>, _) = message_ids.into_iter().partition(may_go);
    if for_all {
        messenger.hide(seat.opposite(), &gone);
    }
    ok(Deleted { numbers: messenger.hide(seat, &gone), ok: gone, failed })
}

pub(in crate::itd) fn delete_for_me(world: &mut World, call: &Call) -> Answer {
    delete_messages(world, call, false)
}

pub(in crate::itd) fn delete_for_all(world: &mut World, call: &Call) -> Answer {
    delete_messages(world, call, true)
}

fn wipe(world: &mut World, call: &Call, event: Event, for_all: bool) -> Answer {
    let seat = world.seat(call)?;
    if for_all && world.messenger[seat.opposite()].listed {
        world.messenger.wipe(seat.opposite(), event.clone());
    }
    ok(world.messenger.wipe(seat, event))
}

pub(in crate::itd) fn clear(world: &mut World, call: &Call) -> Answer {
    wipe(world, call, Event::HistoryCleared, false)
}

pub(in crate::itd) fn clear_for_all(world: &mut World, call: &Call) -> Answer {
    wipe(world, call, Event::HistoryCleared, true)
}

pub(in crate::itd) fn delete_chat(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        for_everyone: bool,
    }

    wipe(world, call, Event::ChatDeleted, body::<Body>(call)?.for_everyone)
}
