//! What waits to be delivered, in order, with the gaps that the list has yet to fill.

use std::collections::VecDeque;

use super::delivered::Neighbours;
use super::listing::Listed;
use super::walk::Stretch;
use crate::Error;

/// The most that wait. Further events become a gap, and are read from the list in their turn.
const CAPACITY: usize = 10_000;

#[derive(Default)]
pub(super) struct Queue {
    entries: VecDeque<Queued>,
    /// How many gaps have been opened. Each has the count at its time as its number.
    gaps_opened: u64,
}

pub(super) enum Queued {
    Notification(Box<Listed>, Neighbours),
    /// Something may be missing here, and nothing behind it may be delivered.
    Gap(u64),
    /// Something may be missing here that the list will not give.
    Missed(Error),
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
        matches!(self.entries.front(), Some(Queued::Gap(_)))
    }

    pub(super) fn gaps_opened(&self) -> u64 {
        self.gaps_opened
    }

    /// The next entry, unless that is a gap.
    pub(super) fn pop(&mut self) -> Option<Queued> {
        if self.is_at_gap() { None } else { self.entries.pop_front() }
    }

    pub(super) fn push_event(&mut self, event: Listed) {
        if self.entries.len() < CAPACITY {
            self.entries.push_back(Queued::Notification(Box::new(event), Neighbours::default()));
        } else {
            self.open_gap();
        }
    }

    pub(super) fn open_gap(&mut self) {
        if let Some(Queued::Gap(_)) = self.entries.back() {
            self.entries.pop_back();
        }
        self.gaps_opened += 1;
        self.entries.push_back(Queued::Gap(self.gaps_opened));
    }

    /// Closes the gaps that `stretch` spans: those before an event that it holds, and, if it reaches
    /// the top, the first `opened_before_top`. Returns whether the gap at the front is among them.
    pub(super) fn close_gaps(&mut self, stretch: &Stretch, opened_before_top: u64) -> bool {
        let is_held = |entry: &Queued| match entry {
            Queued::Notification(event, _) => stretch.ids.contains(&event.seen.id),
            _ => false,
        };
        let last_held = self.entries.iter().rposition(is_held);
        let reaches_top = stretch.rest.is_none();
        let length_before = self.entries.len();
        let mut index = 0;
        self.entries.retain(|entry| {
            let is_before_held = last_held.is_some_and(|last| index < last);
            index += 1;
            let Queued::Gap(number) = entry else { return true };
            let is_below_top = reaches_top && *number <= opened_before_top;
            !is_before_held && !is_below_top
        });
        self.entries.len() < length_before
    }

    /// Puts what a walk has found before all that waits.
    pub(super) fn push_found(&mut self, found: Vec<Queued>) {
        for entry in found.into_iter().rev() {
            self.entries.push_front(entry);
        }
    }

    /// The next entry, if that is the mark of a sweep.
    pub(super) fn pop_swept(&mut self) -> Option<usize> {
        let &Queued::Swept(count) = self.entries.front()? else { return None };
        self.entries.pop_front();
        Some(count)
    }
}
