//! Lists that come a page at a time.

mod recent;
mod streams;
mod walk;

use std::fmt::Debug;
use std::hash::Hash;

use serde::Serialize;

pub use self::streams::{Items, Pages};
use super::{Cursor, PageLayout, Request};

/// One page of a list. `X` holds whatever else the operation returns with it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Page<T, X = ()> {
    /// The items, in the server's order.
    pub items: Vec<T>,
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

    /// What tells an item from every other, if anything does.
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
