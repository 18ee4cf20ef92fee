//! Each account's numbered log of events, and the feed that replays it.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::chat::{Seat, Summary};
use super::event::{Event, Numbered, Numbers};
use super::{Messenger, page_size};
use crate::call::Call;
use crate::itd::wire::{Answer, ok, query};
use crate::itd::world::{Id, World};

#[derive(Default)]
pub(super) struct Log {
    events: Vec<Numbered>,
    /// The last number given out.
    last: u64,
    /// The lowest cursor that can still be replayed from.
    floor: u64,
}

impl Log {
    pub(super) fn forget(&mut self) {
        (self.events, self.floor) = (Vec::new(), self.last);
    }

    pub(super) fn skip(&mut self, numbers: u32) {
        self.last += u64::from(numbers);
    }
}

impl Messenger {
    /// Puts an event in the log of the user in `seat`, and sends it to their sockets.
    pub(super) fn tell(&mut self, seat: Seat, event: Event) -> Numbers {
        let user = self[seat].user.clone();
        let chat_id = self.chat(seat).id.clone();
        let log = self.logs.entry(user.clone()).or_default();
        log.last += event.width();
        let numbers = Numbers { event_seq: log.last, event_seq_count: event.width() };
        let event = Numbered { event, chat_id, numbers };
        self.sockets.send_numbered(&user, &event, log.events.last());
        log.events.push(event);
        numbers
    }

    /// Tells the other side, unless the chat is not in their list.
    pub(super) fn tell_opposite(&mut self, seat: Seat, event: Event) {
        if self[seat.opposite()].listed {
            self.tell(seat.opposite(), event);
        }
    }

    /// The cursor that skips all that has happened to a user.
    pub(super) fn event_seq(&self, user: &Id) -> u64 {
        self.logs.get(user).map_or(0, |log| log.last)
    }
}

impl World {
    /// Tells of a change that `seat` made to a message: its user, and the other if they see it.
    pub(super) fn tell_viewers(
        &mut self,
        seat: Seat,
        index: usize,
        event: impl Fn(&Self, Seat) -> Event,
    ) -> Numbers {
        let mine = event(self, seat);
        let theirs = event(self, seat.opposite());
        if !self.messenger.chat(seat).messages[index].hidden[seat.opposite().side] {
            self.messenger.tell(seat.opposite(), theirs);
        }
        self.messenger.tell(seat, mine)
    }
}

pub(in crate::itd) fn updates(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Query {
        since: u64,
        limit: Option<usize>,
        #[serde(default)]
        capabilities: String,
    }

    #[derive(Default, Serialize)]
    struct Page<'a> {
        events: Vec<&'a Numbered>,
        next_event_seq: u64,
        reset_required: bool,
        chats: Vec<Summary>,
    }

    let (me, Query { since, limit, capabilities }) = (world.caller(call)?, query(call)?);
    let empty = Log::default();
    let log = world.messenger.logs.get(&me).unwrap_or(&empty);
    if !(log.floor..=log.last).contains(&since) {
        return ok(Page { next_event_seq: log.last, reset_required: true, ..Page::default() });
    }
    let start = log.events.partition_point(|event| event.numbers.event_seq <= since);
    let mut rest = log.events[start..].iter().filter(|it| it.event.is_for(&capabilities));
    let events: Vec<_> = rest.by_ref().take(page_size(limit)).collect();
    let cut_at = rest.next().and(events.last());
    let next_event_seq = cut_at.map_or(log.last, |event| event.numbers.event_seq);

    let changed: IndexSet<_> = events.iter().map(|event| &event.chat_id).collect();
    let seats = changed.into_iter().flat_map(|chat_id| world.messenger.seat(&me, chat_id));
    let chats = seats.map(|seat| world.summary(seat)).collect();
    ok(Page { events, next_event_seq, reset_required: false, chats })
}
