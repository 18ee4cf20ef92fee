//! Lists that come a page at a time.
//!
//! [`Items`] flattens [`Pages`], which hands over what the `reader` fetches and keeps the
//! [`Bookmark`]. After each page, the reader's `walk` decides whether the list goes on, has ended or
//! was cut short.

mod bookmark;
mod items;
mod json;
mod page;
mod pages;
mod reader;
mod recent;
mod seen;
mod unreadable;
mod walk;

use std::fmt::Debug;
use std::hash::Hash;

use serde::Serialize;

pub use self::bookmark::Bookmark;
pub use self::items::Items;
pub use self::json::WithJson;
pub use self::page::Page;
pub use self::pages::Pages;
pub use self::unreadable::UnreadableItem;
use super::{Cursor, PageLayout, Request};

/// A request for one page of a list.
pub trait Paged: Request<Output = Page<<Self as Paged>::Item, <Self as Paged>::Beside>> {
    /// What the list holds.
    type Item: Serialize + Debug + Send + 'static;

    /// What stands beside it.
    type Beside: Serialize + Debug + Send + 'static;

    /// Where a reply holds the list.
    #[doc(hidden)]
    const LAYOUT: PageLayout;

    /// The number or the offset of the first page.
    #[doc(hidden)]
    const FIRST: i64 = 0;

    /// Whether an item moves to the top of the list when it changes.
    #[doc(hidden)]
    const MOVES_TO_TOP: bool = false;

    /// The parameter that chooses the page.
    #[doc(hidden)]
    fn position(&mut self) -> Position<'_>;

    /// What tells an item from every other, if the spec says that anything does.
    #[doc(hidden)]
    fn identity(_item: &Self::Item) -> Option<impl Hash> {
        None::<()>
    }
}

/// The parameter of a request that chooses the page.
#[derive(Debug)]
pub enum Position<'a> {
    /// What the previous page said, or nothing for the first.
    Cursor(&'a mut Option<Cursor>),
    /// The number of the page.
    Page(&'a mut i64),
    /// The number of its first item.
    Offset(&'a mut i64),
}
