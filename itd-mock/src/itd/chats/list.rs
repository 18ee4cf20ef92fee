//! A user's list of chats: reading it, adding to it, and each chat's settings.

use serde::{Deserialize, Serialize};

use super::chat::{Seat, Settings, Summary};
use super::event::Event;
use super::{Messenger, bad_request, page_size};
use crate::call::Call;
use crate::itd::wire::{Answer, body, no_content, ok, query};
use crate::itd::world::{Id, World};

impl Messenger {
    /// Changes a side's settings, and tells its user if they differ.
    pub(super) fn configure(&mut self, seat: Seat, change: impl FnOnce(&mut Settings)) {
        let before = self[seat].settings;
        change(&mut self[seat].settings);
        if self[seat].settings != before && self[seat].listed {
            self.tell(seat, Event::ChatSettings(self[seat].settings));
        }
    }
}

/// The chat last written to comes first.
pub(in crate::itd) fn list(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Query {
        limit: Option<usize>,
        before: Option<String>,
    }

    #[derive(Serialize)]
    struct Page {
        chats: Vec<Summary>,
        next_before: Option<String>,
        event_seq: u64,
    }

    let (me, Query { limit, before }) = (world.caller(call)?, query(call)?);
    let before = before.map_or(Ok(u64::MAX), |cursor| cursor.parse());
    let before = before.map_err(|_| bad_request("Unknown cursor"))?;
    let messenger = &world.messenger;
    let size = page_size(limit);
    let activity = |seat: &Seat| messenger.chat(*seat).activity;
    let mut seats: Vec<_> =
        messenger.listed_seats(&me).filter(|it| activity(it) < before).collect();
    seats.sort_by_key(|seat| std::cmp::Reverse(activity(seat)));
    ok(Page {
        chats: seats.iter().take(size).map(|seat| world.summary(*seat)).collect(),
        next_before: (seats.len() > size).then(|| activity(&seats[size - 1]).to_string()),
        event_seq: messenger.event_seq(&me),
    })
}

pub(in crate::itd) fn get(world: &mut World, call: &Call) -> Answer {
    ok(world.summary(world.seat(call)?))
}

pub(in crate::itd) fn unread(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    struct Unread {
        total: usize,
        chats_with_unread: usize,
        event_seq: u64,
    }

    let me = world.caller(call)?;
    let messenger = &world.messenger;
    let mut state = Unread { total: 0, chats_with_unread: 0, event_seq: messenger.event_seq(&me) };
    for seat in messenger.listed_seats(&me) {
        let count = messenger.unread(seat);
        state.total += count;
        state.chats_with_unread += usize::from(count > 0 || messenger[seat].settings.marked_unread);
    }
    ok(state)
}

/// The other side hears of the chat only with its first message.
pub(in crate::itd) fn create_direct(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        target_user_id: Id,
    }

    #[derive(Serialize)]
    struct Direct<'a> {
        chat_id: &'a Id,
        created: bool,
    }

    let (me, Body { target_user_id }) = (world.caller(call)?, body(call)?);
    let seat = world.open_chat(&me, &target_user_id)?;
    let created = !std::mem::replace(&mut world.messenger[seat].listed, true);
    if created {
        let chat = Box::new(world.summary(seat));
        world.messenger.tell(seat, Event::ChatCreated { chat, messages: Vec::new() });
    }
    ok(Direct { chat_id: &world.messenger.chat(seat).id, created })
}

fn configure(world: &mut World, call: &Call, change: impl FnOnce(&mut Settings)) -> Answer {
    let seat = world.seat(call)?;
    world.messenger.configure(seat, change);
    no_content()
}

pub(in crate::itd) fn accept_request(world: &mut World, call: &Call) -> Answer {
    configure(world, call, |settings| settings.is_request = false)
}

pub(in crate::itd) fn set_pinned(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        is_pinned: bool,
    }

    let Body { is_pinned } = body(call)?;
    configure(world, call, |settings| settings.is_pinned = is_pinned)
}

pub(in crate::itd) fn set_muted(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        is_muted: bool,
    }

    let Body { is_muted } = body(call)?;
    configure(world, call, |settings| settings.is_muted = is_muted)
}

pub(in crate::itd) fn set_unread(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        unread: bool,
    }

    let Body { unread } = body(call)?;
    configure(world, call, |settings| settings.marked_unread = unread)
}
