//! A list as a stream of items.

use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::stream::{FusedStream, Stream, StreamExt};

use super::{Bookmark, Pages, UnreadableItem};
use crate::Error;

/// The items of a list, across its pages. It asks for a page only when the last one is used up.
///
/// It ends as [`Pages`] does: if the list was cut short or had items that do not fit their model, an
/// error follows the last item that could be read.
#[must_use = "streams do nothing unless polled"]
pub struct Items<T> {
    pages: Pages<T>,
    /// What is left of the latest page.
    waiting: VecDeque<T>,
    /// The place before that page.
    page_start: Bookmark,
}

impl<T: Send + 'static> Items<T> {
    pub(super) fn new(pages: Pages<T>) -> Self {
        Self { page_start: pages.bookmark().clone(), pages, waiting: VecDeque::new() }
    }

    /// Yields the unreadable items too, each in its place. They are then yours to deal with, and no
    /// reason for an error at the end.
    pub fn with_unreadable(self) -> Items<Result<T, UnreadableItem>> {
        Items {
            pages: self.pages.with_unreadable(),
            waiting: self.waiting.into_iter().map(Ok).collect(),
            page_start: self.page_start,
        }
    }

    /// The place after the last page whose items were all handed over.
    pub fn bookmark(&self) -> &Bookmark {
        if self.waiting.is_empty() { self.pages.bookmark() } else { &self.page_start }
    }
}

// No item is ever pinned.
impl<T> Unpin for Items<T> {}

impl<T> Stream for Items<T> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        while self.waiting.is_empty() {
            self.page_start = self.pages.bookmark().clone();
            match ready!(self.pages.poll_next_unpin(cx)?) {
                Some(page) => self.waiting = page.items.into(),
                None => return Poll::Ready(None),
            }
        }
        Poll::Ready(self.waiting.pop_front().map(Ok))
    }
}

impl<T> FusedStream for Items<T> {
    fn is_terminated(&self) -> bool {
        self.pages.is_terminated()
    }
}

impl<T> fmt::Debug for Items<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Items").finish_non_exhaustive()
    }
}
