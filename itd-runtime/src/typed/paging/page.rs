//! One page of a list.

use std::{iter, mem};

use serde::Serialize;

use super::UnreadableItem;
use crate::typed::Cursor;

/// One page of a list. `X` holds whatever else the operation returns with it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Page<T, X = ()> {
    /// The items, in the server's order.
    pub items: Vec<T>,
    /// The items that do not fit their model, and so are not in `items`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<UnreadableItem>,
    /// Where the next page starts. A last page can have one too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<Cursor>,
    /// Whether the server announces more. If it does not say: whether there is a cursor, or for a
    /// list without cursors, whether this page has items.
    pub has_more: bool,
    /// The length of the whole list, if the server tells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<u64>,
    /// The values that stand beside the list.
    #[serde(flatten)]
    pub beside: X,
    /// Whether `has_more` is the server's word.
    #[serde(skip)]
    pub(in crate::typed) has_flag: bool,
    /// Whether it has the object in which the flag belongs, such as `pagination`.
    pub(in crate::typed) has_paging_object: bool,
    /// False if the reply had `null` or nothing for its list.
    #[serde(skip)]
    pub(in crate::typed) has_list: bool,
}

/// An item of a page, readable or not.
pub(super) type Entry<T> = Result<T, UnreadableItem>;

impl<T, X> Page<T, X> {
    /// All the items, readable or not, in the server's order.
    pub fn with_unreadable(
        mut self,
    ) -> impl Iterator<Item = Result<T, UnreadableItem>> + use<T, X> {
        self.take_entries()
    }

    pub(super) fn entry_count(&self) -> usize {
        self.items.len() + self.unreadable.len()
    }

    /// Empties the page.
    pub(super) fn take_entries(&mut self) -> impl Iterator<Item = Entry<T>> + use<T, X> {
        let mut items = mem::take(&mut self.items).into_iter();
        let mut unreadable = mem::take(&mut self.unreadable).into_iter().peekable();
        let mut taken = 0;
        iter::from_fn(move || {
            let is_item_next = unreadable.peek().is_none_or(|next| next.index > taken);
            taken += 1;
            if is_item_next && let Some(item) = items.next() {
                return Some(Ok(item));
            }
            unreadable.next().map(Err)
        })
    }

    pub(super) fn push(&mut self, entry: Entry<T>) {
        let index = self.entry_count();
        match entry {
            Ok(item) => self.items.push(item),
            Err(item) => self.unreadable.push(UnreadableItem { index, ..item }),
        }
    }

    /// The same page with each entry and the values beside them changed.
    pub(super) fn map<U, Y>(
        mut self,
        mut change_entry: impl FnMut(Entry<T>) -> Entry<U>,
        change_beside: impl FnOnce(X) -> Y,
    ) -> Page<U, Y> {
        let entries = self.take_entries();
        let mut page = Page {
            items: Vec::new(),
            unreadable: Vec::new(),
            next_cursor: self.next_cursor,
            has_more: self.has_more,
            total: self.total,
            beside: change_beside(self.beside),
            has_flag: self.has_flag,
            has_paging_object: self.has_paging_object,
            has_list: self.has_list,
        };
        for entry in entries {
            page.push(change_entry(entry));
        }
        page
    }
}

impl<T, X> IntoIterator for Page<T, X> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.into_iter()
    }
}
