//! Decides when a page of the list is asked for again before it is believed.

use super::delivered::Delivered;
use super::listing::{Listed, Listing};
use crate::models::NotificationId;

/// A page is believed after so many requests, whatever it looks like.
const MOST_REQUESTS: u32 = 4;

#[derive(Default)]
pub(super) struct Doubts {
    /// The newest landmark at the time when the top of the list was asked for.
    expected: Option<NotificationId>,
    /// The head of the last page that lacked it. If that comes again, the landmark was deleted.
    old_head: Option<NotificationId>,
    /// How many readable items the page had that is now asked for again.
    readable: Option<usize>,
    requests: u32,
}

impl Doubts {
    pub(super) fn note_request(&mut self, offset: usize, delivered: &Delivered) {
        self.expected = delivered.newest().filter(|_| offset == 0).cloned();
    }

    pub(super) fn should_ask_again(&mut self, page: &Listing, delivered: &Delivered) -> bool {
        let looks_stale = self.looks_stale(page, delivered);
        let looks_damaged = self.looks_damaged(page, delivered);
        self.requests += 1;
        if (looks_stale || looks_damaged) && self.requests < MOST_REQUESTS {
            return true;
        }
        self.requests = 0;
        self.readable = None;
        false
    }

    /// A top page with older landmarks and not the newest may come from a cache.
    fn looks_stale(&mut self, page: &Listing, delivered: &Delivered) -> bool {
        let Some(expected) = &self.expected else { return false };
        let ids = || page.items.iter().map(|item| &item.seen.id);
        let is_known_ground = page.items.is_empty() || ids().any(|id| delivered.is_landmark(id));
        if !is_known_ground || ids().any(|id| id == expected) {
            return false;
        }
        let head = ids().next().unwrap_or(expected).clone();
        self.old_head.replace(head.clone()) != Some(head)
    }

    /// A new item cannot be read, or the list ends before any that we know, as it would if it were
    /// cut. That is believed once the page is no worse than the time before.
    fn looks_damaged(&mut self, page: &Listing, delivered: &Delivered) -> bool {
        let is_new = |item: &Listed| !delivered.contains(&item.seen.id);
        let has_unreadable = page.items.iter().any(|it| it.content.is_err() && is_new(it));
        let ends_early = !page.has_more && !page.items.is_empty() && page.items.iter().all(is_new);
        let readable = page.items.iter().filter(|it| it.content.is_ok()).count();
        let is_confirmed = self.readable.replace(readable).is_some_and(|before| readable >= before);
        (has_unreadable || ends_early) && !is_confirmed
    }
}
