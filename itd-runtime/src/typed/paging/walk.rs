//! Which page comes next, and when a list has ended whatever the server says.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::recent::Recent;
use super::{Page, Paged, Position};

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
}

impl Walk {
    /// Takes what was seen before out of `page`, moves `request` to the next page, and tells
    /// whether to ask for that.
    pub(super) fn step<R: Paged>(
        &mut self,
        request: &mut R,
        page: &mut Page<R::Item, R::Beside>,
    ) -> bool {
        let length = page.items.len();
        self.received += length as u64;

        let is_new = length > 0 && self.pages.insert(fingerprint::<R>(&page.items));
        page.items
            .retain(|item| is_new && R::identity(item).is_none_or(|id| self.items.insert(id)));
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
        let cut = if more && self.barren >= BARREN_PAGES {
            "too many pages in a row brought nothing new"
        } else if page.announced && page.has_more && !moved {
            "the server announces more but gives no way to it"
        } else {
            return more;
        };
        tracing::warn!(operation = R::ENDPOINT.id, "the list is cut short: {cut}");
        false
    }
}

/// Counters change between two reads of a page, so its items' identities stand for them if they
/// have any.
fn fingerprint<R: Paged>(items: &[R::Item]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for item in items {
        match R::identity(item) {
            Some(id) => id.hash(&mut hasher),
            None => serde_json::to_vec(item).ok().hash(&mut hasher),
        }
    }
    hasher.finish()
}
