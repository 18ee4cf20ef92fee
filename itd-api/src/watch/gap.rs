//! Finds what was missed in a list that runs newest first, pages by offset and changes meanwhile.
//! It does no I/O: it names an offset and is handed that page.

use std::collections::VecDeque;

use super::checkpoint::{Age, Checkpoint};
use super::listing::Listing;
use crate::models::Notification;

/// Each page starts this far inside the one before, to prove that none slipped between them.
const OVERLAP: usize = 10;
/// The most notifications held at once. A longer gap is filled in stretches, from its old end.
const HELD: usize = 1000;

/// A walk down the list to what is already known.
#[derive(Default)]
pub(super) struct Gap {
    start: usize,
    offset: usize,
    /// The oldest part of what this walk has passed, newest first, and whether each is news.
    held: VecDeque<(Notification, bool)>,
    /// How many in a row were held already.
    repeats: usize,
    overlaps: bool,
    overflowed: bool,
    passed_seen: bool,
}

/// An unbroken run of the list that joins on to the checkpoint.
pub(super) struct Stretch {
    /// Oldest first, each with whether it is news.
    pub(super) items: Vec<(Notification, bool)>,
    /// Whether it reaches the top of the list. If not, the walk goes on further up.
    pub(super) is_last: bool,
}

impl Gap {
    /// The offset of the page that is needed next.
    pub(super) fn offset(&self) -> usize {
        self.offset
    }

    /// Takes the page at [`Self::offset`], and returns a stretch once one is complete.
    pub(super) fn take(
        &mut self,
        Listing { slots, has_more }: Listing,
        known: &Checkpoint,
    ) -> Option<Stretch> {
        let length = slots.len();
        let overlap = OVERLAP.min(length / 2);
        let can_join = slots[length - overlap..].iter().any(Option::is_some);
        let page: Vec<_> = slots.into_iter().flatten().collect();
        // New arrivals push the list down, and then some come twice. Deletions pull it up, and then
        // some may have been skipped, unless the pages still share one.
        let joint = if self.overlaps { page.iter().position(|it| self.holds(it)) } else { Some(0) };
        let Some(joint) = joint else { return self.restart() };

        let mut reached = !has_more || length == 0;
        for notification in page.into_iter().skip(joint) {
            if self.holds(&notification) {
                self.repeats += 1;
                continue;
            }
            self.repeats = 0;
            let age = known.age(&notification);
            let is_news = age == Age::New || (age == Age::Tied && !self.passed_seen);
            self.passed_seen |= age == Age::Seen;
            reached |= known.has_listed(&notification) || !(is_news || age == Age::Seen);
            self.held.push_back((notification, is_news));
            if self.held.len() > HELD {
                self.held.pop_front();
                self.overflowed = true;
            }
        }
        // No shift of the list explains this many, and waiting for an end would deliver nothing.
        if self.repeats > 2 * HELD {
            tracing::warn!("the list of notifications does not page; older ones may be missed");
        } else if !reached {
            self.offset += length - overlap;
            self.overlaps = can_join;
            return None;
        }
        // A walk that began halfway down and met nothing delivered may have begun too low.
        if self.start > 0 && !self.passed_seen {
            return self.restart();
        }

        let top = (self.offset + length).saturating_sub(self.held.len());
        let start = top.saturating_sub(HELD / 2);
        let done = std::mem::replace(self, Self { start, offset: start, ..Self::default() });
        let is_last = done.start == 0 && !done.overflowed;
        Some(Stretch { items: done.held.into_iter().rev().collect(), is_last })
    }

    fn holds(&self, notification: &Notification) -> bool {
        self.held.iter().any(|(held, _)| held.id == notification.id)
    }

    fn restart(&mut self) -> Option<Stretch> {
        *self = Self::default();
        None
    }
}
