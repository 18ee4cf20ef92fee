//! Lists that come a page at a time.

mod bookmark;
mod json;
mod reader;
mod recent;
mod streams;
mod unreadable;
mod walk;

use std::fmt::Debug;
use std::hash::Hash;
use std::{iter, mem};

use serde::Serialize;

pub use self::bookmark::Bookmark;
pub use self::json::WithJson;
pub use self::streams::{Items, Pages};
pub use self::unreadable::UnreadableItem;
use super::{Cursor, PageLayout, Request};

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
    pub(super) announced: bool,
}

impl<T, X> Page<T, X> {
    /// All the items, readable or not, in the server's order.
    pub fn with_unreadable(self) -> impl Iterator<Item = Result<T, UnreadableItem>> + use<T, X> {
        interleave(self.items, self.unreadable)
    }

    /// Where each of `items` stands among all the items.
    fn readable_indexes(&self) -> Vec<usize> {
        let mut unreadable = self.unreadable.iter().map(|item| item.index).peekable();
        let readable = (0..).filter(|index| unreadable.next_if_eq(index).is_none());
        readable.take(self.items.len()).collect()
    }

    /// Keeps the items that `keep` picks, and the unreadable ones in their places among them.
    fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        if self.unreadable.is_empty() {
            return self.items.retain(keep);
        }
        let all = interleave(mem::take(&mut self.items), mem::take(&mut self.unreadable));
        for (index, item) in all.filter(|item| item.as_ref().map_or(true, &mut keep)).enumerate() {
            match item {
                Ok(item) => self.items.push(item),
                Err(item) => self.unreadable.push(UnreadableItem { index, ..item }),
            }
        }
    }
}

fn interleave<T>(
    items: Vec<T>,
    unreadable: Vec<UnreadableItem>,
) -> impl Iterator<Item = Result<T, UnreadableItem>> {
    let (mut items, mut unreadable) = (items.into_iter(), unreadable.into_iter().peekable());
    let mut taken = 0;
    iter::from_fn(move || {
        let due = unreadable.next_if(|item| item.index <= taken);
        taken += 1;
        due.map(Err).or_else(|| items.next().map(Ok)).or_else(|| unreadable.next().map(Err))
    })
}

impl<T, X> IntoIterator for Page<T, X> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.into_iter()
    }
}

/// A request for one page of a list.
pub trait Paged: Request<Output = Page<<Self as Paged>::Item, <Self as Paged>::Beside>> {
    /// What the list holds.
    type Item: Serialize + Debug + Send + 'static;

    /// What stands beside it.
    type Beside: Serialize + Debug + Send + 'static;

    /// Where a reply holds the list, for reading its items as another type.
    const LAYOUT: PageLayout;

    /// The parameter that chooses the page.
    fn position(&mut self) -> Position<'_>;

    /// What tells an item from every other, if the spec says that anything does.
    fn identity(_item: &Self::Item) -> Option<impl Hash> {
        None::<()>
    }
}

/// The parameter of a request that chooses the page.
#[derive(Debug)]
#[non_exhaustive]
pub enum Position<'a> {
    /// What the previous page said, or nothing for the first.
    Cursor(&'a mut Option<Cursor>),
    /// The number of the page.
    Page(&'a mut i64),
    /// The number of its first item.
    Offset(&'a mut i64),
}
