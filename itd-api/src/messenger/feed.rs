//! Puts a page of the feed in order, and finds its flaws. It does no I/O.

use std::marker::PhantomData;
use std::ops::RangeInclusive;

use super::ChatUpdate;
use crate::UnreadableItem;
use crate::models::{ChatEvent, ChatFeed, ChatOtherEvent};

/// One move of the place.
pub(super) struct Move {
    pub(super) update: ChatUpdate,
    /// The place before it, and after.
    pub(super) from: i64,
    pub(super) to: i64,
}

impl Move {
    /// Whether another read of the feed might give something better.
    pub(super) fn is_flawed(&self) -> bool {
        !matches!(&self.update, ChatUpdate::Event(event) if event.is_sound())
    }
}

/// An event, readable or not, with the numbers that it takes.
struct NumberedUpdate {
    update: ChatUpdate,
    numbers: Option<RangeInclusive<i64>>,
}

/// The moves from `since` to the page's end. Numbers that have no event get a [`ChatUpdate::Gap`].
pub(super) fn moves(page: ChatFeed, since: i64) -> Vec<Move> {
    let next = page.next_event_seq;
    let entries = in_order(entries(page), since);
    let ends = entries.iter().filter_map(|entry| entry.numbers.as_ref().map(|it| *it.end()));
    // A page that goes nowhere is an old one, and its unnumbered events would come for ever.
    let Some(end) = ends.chain(next).max().filter(|&end| end > since) else { return Vec::new() };

    let mut moves = Vec::new();
    let mut place = since;
    for NumberedUpdate { update, numbers } in entries {
        let Some(numbers) = numbers else {
            moves.push(Move { update, from: place, to: place });
            continue;
        };
        if *numbers.end() <= place {
            continue;
        }
        let before = numbers.start().saturating_sub(1);
        if before > place {
            moves.push(gap(place, before));
            place = before;
        }
        moves.push(Move { update, from: place, to: *numbers.end() });
        place = *numbers.end();
    }
    if end > place {
        moves.push(gap(place, end));
    }
    moves
}

fn gap(from: i64, to: i64) -> Move {
    Move { update: ChatUpdate::Gap(from + 1..=to), from, to }
}

/// All the page's events, in the server's order.
fn entries(page: ChatFeed) -> Vec<NumberedUpdate> {
    let mut entries: Vec<NumberedUpdate> = page.events.into_iter().map(readable).collect();
    for item in page.unreadable_items {
        entries.insert(item.index().min(entries.len()), unreadable(item));
    }
    // An event that has lost its kind or its messages is as good as missing.
    entries.retain(|it| !matches!(&it.update, ChatUpdate::Event(event) if event.is_hollow()));
    entries
}

fn readable(event: ChatEvent) -> NumberedUpdate {
    NumberedUpdate { numbers: event.numbers(), update: ChatUpdate::Event(event) }
}

fn unreadable(item: UnreadableItem) -> NumberedUpdate {
    let outline: Option<ChatOtherEvent> = itd_runtime::json::read(item.json(), PhantomData).ok();
    let chat_id = outline.as_ref().and_then(|it| it.unknown.get("chat_id")?.as_str());
    let update = ChatUpdate::Unreadable { chat_id: chat_id.map(Into::into), item };
    NumberedUpdate { update, numbers: outline.and_then(|it| ChatEvent::Other(it).numbers()) }
}

/// By number. One without a number stays behind the event that it followed.
fn in_order(entries: Vec<NumberedUpdate>, since: i64) -> Vec<NumberedUpdate> {
    let mut number = since;
    let mut numbered = Vec::new();
    for entry in entries {
        if let Some(numbers) = &entry.numbers {
            number = *numbers.end();
        }
        numbered.push((number, entry));
    }
    numbered.sort_by_key(|(number, _)| *number);
    numbered.into_iter().map(|(_, entry)| entry).collect()
}
