//! Which page comes next, and when a list has ended whatever the server says.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem;

use super::recent::Recent;
use super::{Page, Paged, Position};
use crate::Error;

/// How many pages in a row may bring nothing new. A server that filters after paging sends some
/// empty ones; a broken one sends them for ever, and each costs quota.
const BARREN_PAGES: u32 = 10;

/// What a walk over one list has seen.
#[derive(Debug, Default)]
pub(super) struct Walk {
    cursors: Recent,
    pages: Recent,
    items: Recent,
    received: u64,
    barren: u32,
    /// How many of the items received were unreadable.
    unreadable: u64,
    /// What was wrong with an item on the latest pages, if they brought no readable one.
    obstacle: Option<Error>,
}

/// What follows a page.
pub(super) enum Next {
    Page,
    End,
    /// The end of a list that cannot be read, which must not pass for an empty or a short one.
    Failure(Error),
}

impl Walk {
    /// Takes what was seen before out of `page`, and out of `indexes`, which has an entry for each
    /// of its items. Moves `request` to the next page.
    pub(super) fn step<R: Paged>(
        &mut self,
        request: &mut R,
        page: &mut Page<R::Item, R::Beside>,
        indexes: &mut Vec<usize>,
    ) -> Next {
        let length = page.items.len() + page.unreadable.len();
        self.received += length as u64;
        self.unreadable += page.unreadable.len() as u64;

        let is_new = length > 0 && self.pages.insert(fingerprint::<R>(page));
        let mut all = mem::take(indexes).into_iter();
        if is_new {
            page.retain(|item| {
                let is_fresh = R::identity(item).is_none_or(|id| self.items.insert(id));
                indexes.extend(all.next().filter(|_| is_fresh));
                is_fresh
            });
        } else {
            page.items.clear();
            page.unreadable.clear();
        }
        if !page.items.is_empty() {
            self.obstacle = None;
        } else if let Some(item) = page.unreadable.first() {
            self.obstacle = Some(item.error.clone());
        }
        self.barren = if page.items.is_empty() { self.barren + 1 } else { 0 };

        let advance = |number: &mut i64, by| number.checked_add(by).map(|next| *number = next);
        let moved = match request.position() {
            Position::Cursor(cursor) => {
                if let Some(current) = cursor {
                    self.cursors.insert(current.as_str());
                }
                cursor.clone_from(&page.next_cursor);
                cursor.as_ref().is_some_and(|next| self.cursors.insert(next.as_str()))
            }
            // The same page under another number means that the server ignores the number.
            Position::Page(number) => is_new && advance(number, 1).is_some(),
            Position::Offset(offset) => is_new && advance(offset, length as i64).is_some(),
        };
        let complete = !page.announced && page.total.is_some_and(|total| self.received >= total);
        let more = moved && page.has_more && !complete;
        let gives_up = more && self.barren >= BARREN_PAGES;
        // One unreadable item is that item's fault. Several, and no other, are the model's.
        let nothing_fits = !more && self.received > 1 && self.unreadable == self.received;
        if let Some(error) = self.obstacle.take_if(|_| gives_up || nothing_fits) {
            return Next::Failure(error);
        }
        let cut = if gives_up {
            "too many pages in a row brought nothing new"
        } else if page.announced && page.has_more && !moved {
            "the server announces more but gives no way to it"
        } else {
            return if more { Next::Page } else { Next::End };
        };
        tracing::warn!(operation = R::ENDPOINT.id, "the list is cut short: {cut}");
        Next::End
    }
}

/// Counters change between two reads of a page, so its items' identities stand for them if they
/// have any.
fn fingerprint<R: Paged>(page: &Page<R::Item, R::Beside>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for item in &page.items {
        match R::identity(item) {
            Some(id) => id.hash(&mut hasher),
            None => serde_json::to_vec(item).ok().hash(&mut hasher),
        }
    }
    page.unreadable.iter().for_each(|item| item.json.hash(&mut hasher));
    hasher.finish()
}
