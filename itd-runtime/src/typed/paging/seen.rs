//! Telling what is new in a page from what came before.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;

use super::recent::Recent;
use super::{Page, Paged};

/// What a walk over one list has seen.
#[derive(Debug, Default)]
pub(super) struct Seen {
    pages: Recent,
    items: Recent,
    /// Whole items, so that a changed one is new. Only for a list whose items move to the top.
    versions: Recent,
    /// Whether the list is being read from its top again.
    is_rereading: bool,
}

/// What a page turned out to hold.
#[derive(Debug, Default)]
pub(super) struct Findings {
    /// How many entries the server sent.
    pub length: usize,
    /// The indexes of those that are new.
    pub new: Vec<usize>,
    pub fingerprint: String,
    /// Whether the page repeats an earlier one whole.
    pub is_repeat: bool,
    /// Whether an item that came before has changed since.
    pub has_changes: bool,
    /// Whether its last item came before, just as it is now.
    pub ends_unchanged: bool,
}

impl Seen {
    /// Takes the items that came before out of `page`.
    pub(super) fn sift<R: Paged>(&mut self, page: &mut Page<R::Item, R::Beside>) -> Findings {
        let length = page.entry_count();
        let fingerprint = fingerprint::<R>(page);
        let is_repeat = length > 0 && !self.pages.insert(&fingerprint);
        let mut findings = Findings { length, fingerprint, is_repeat, ..Findings::default() };
        for (index, entry) in page.take_entries().enumerate() {
            if R::MOVES_TO_TOP
                && let Ok(item) = &entry
            {
                let is_new_version = self.versions.insert(json(item));
                findings.has_changes |= is_new_version;
                findings.ends_unchanged = !is_new_version;
            }
            let is_new = match &entry {
                Ok(item) => R::identity(item).is_none_or(|id| self.items.insert(id)),
                // Two that look alike, as `null`s do, may still be different items.
                Err(item) => self.items.insert(item.json()) || !self.is_rereading,
            };
            if is_new && !is_repeat {
                findings.new.push(index);
                page.push(entry);
            }
        }
        findings
    }

    /// Remembers a page that an earlier run has read.
    pub(super) fn add_page(&mut self, fingerprint: &str) {
        self.pages.insert(fingerprint);
    }

    /// Prepares for the list to be read from its top again, when pages may rightly repeat.
    pub(super) fn begin_again(&mut self) {
        self.pages = Recent::default();
        self.is_rereading = true;
    }
}

/// Counters change between two reads of a page, so its items' identities stand for them if they
/// have any.
fn fingerprint<R: Paged>(page: &Page<R::Item, R::Beside>) -> String {
    let mut hasher = DefaultHasher::new();
    for item in &page.items {
        match R::identity(item) {
            Some(id) => id.hash(&mut hasher),
            None => json(item).hash(&mut hasher),
        }
    }
    for item in &page.unreadable {
        item.json().hash(&mut hasher);
    }
    format!("{:016x}", hasher.finish())
}

fn json(item: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(item).unwrap_or_default()
}
