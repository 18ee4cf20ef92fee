//! What waits to be delivered, in order, with the gaps that the list has yet to fill.

use std::collections::VecDeque;

use super::delivered::Neighbours;
use super::walk::Stretch;
use crate::models::Notification;

/// The most that wait. Further events become a gap, and are read from the list in their turn.
const CAPACITY: usize = 10_000;

#[derive(Default)]
pub(super) struct Queue {
    entries: VecDeque<Entry>,
    /// How many gaps have been opened. Each has the count at its time as its number.
    gaps_opened: u64,
}

pub(super) enum Entry {
    Notification(Box<Notification>, Neighbours),
    /// Something may be missing here, and nothing behind it may be delivered.
    Gap(u64),
    /// The list has been read past this many deliveries.
    Swept(usize),
}

impl Queue {
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn is_at_gap(&self) -> bool {
        matches!(self.entries.front(), Some(Entry::Gap(_)))
    }

    pub(super) fn gaps_opened(&self) -> u64 {
        self.gaps_opened
    }

    /// The next entry, unless that is a gap.
    pub(super) fn pop(&mut self) -> Option<Entry> {
        if self.is_at_gap() { None } else { self.entries.pop_front() }
    }

    pub(super) fn push_event(&mut self, notification: Notification) {
        if self.entries.len() < CAPACITY {
            self.entries
                .push_back(Entry::Notification(Box::new(notification), Neighbours::default()));
        } else {
            self.open_gap();
        }
    }

    pub(super) fn open_gap(&mut self) {
        if let Some(Entry::Gap(_)) = self.entries.back() {
            self.entries.pop_back();
        }
        self.gaps_opened += 1;
        self.entries.push_back(Entry::Gap(self.gaps_opened));
    }

    /// Closes the gaps that `stretch` spans: those before an event that it holds, and, if it reaches
    /// the top, the first `opened_before_top`. Returns whether the gap at the front is among them.
    pub(super) fn close_gaps(&mut self, stretch: &Stretch, opened_before_top: u64) -> bool {
        let is_held = |entry: &Entry| matches!(entry, Entry::Notification(event, _) if stretch.ids.contains(&event.id));
        let last_held = self.entries.iter().rposition(is_held);
        let (before, mut place) = (self.entries.len(), 0);
        self.entries.retain(|entry| {
            let is_closed = matches!(entry, Entry::Gap(number)
                if Some(place) < last_held || (stretch.rest.is_none() && *number <= opened_before_top));
            place += 1;
            !is_closed
        });
        self.entries.len() < before
    }

    /// Puts what a walk has found before all that waits, and then the mark of a sweep if it was one.
    pub(super) fn push_found(
        &mut self,
        news: Vec<(Notification, Neighbours)>,
        swept: Option<usize>,
    ) {
        let news = news.into_iter().map(|(it, place)| Entry::Notification(Box::new(it), place));
        for entry in news.chain(swept.map(Entry::Swept)).rev() {
            self.entries.push_front(entry);
        }
    }
}
