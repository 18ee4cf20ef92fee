//! A list as a stream of pages.

use std::convert::identity;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use futures_util::stream::{FusedStream, Stream, StreamExt};

use super::json::PageSource;
use super::reader::{self, Fetched, Fetches};
use super::walk::MAX_USELESS_PAGES;
use super::{Bookmark, Items, Page, Paged, UnreadableItem, WithJson};
use crate::{CallOptions, Client, Error, ErrorKind};

/// The pages of a list. Each costs one request, made when the page is asked for.
///
/// An item that came before is left out, if the spec says what makes an item unique. So is any empty
/// page after the first.
///
/// A stream that ends without an error has given all that the server showed. If that cut the list
/// short, or a page had [`unreadable`](Page::unreadable) items, the stream gives all that can be read and then
/// an error of the kind [`Incomplete`](ErrorKind::Incomplete). Any error is its last item.
#[must_use = "streams do nothing unless polled"]
pub struct Pages<T, X = ()> {
    /// `None` once the stream has ended.
    fetches: Option<Fetches<T, X>>,
    open: Open<T, X>,
    bookmark: Bookmark,
    passed_over: PassedOver,
}

/// Starts to read a list at a bookmark.
type Open<T, X> = Box<dyn Fn(&Bookmark) -> Fetches<T, X> + Send>;

/// The unreadable items that the stream has met.
#[derive(Default)]
struct PassedOver {
    since_bookmark: u64,
    first_cause: Option<Error>,
    /// How many pages in a row had no other items.
    pages_in_a_row: u32,
}

impl<T: Send + 'static, X: Send + 'static> Pages<T, X> {
    /// Starts at the page that `request` names. The options apply to each request.
    #[doc(hidden)]
    pub fn new<R>(client: Client, request: R, options: CallOptions) -> Self
    where
        R: Paged<Item = T, Beside = X>,
    {
        let start = Bookmark::start(&request);
        let open = move |at: &_| reader::read(client.clone(), request.clone(), options.clone(), at);
        Self::at(start, Box::new(open))
    }

    fn at(bookmark: Bookmark, open: Open<T, X>) -> Self {
        Self { fetches: Some(open(&bookmark)), open, bookmark, passed_over: PassedOver::default() }
    }

    /// Goes on from a bookmark, if there is one.
    ///
    /// A bookmark of another operation or account, or of a call with other arguments, gives an error of the kind
    /// [`InvalidInput`](ErrorKind::InvalidInput).
    pub fn resume(self, bookmark: impl Into<Option<Bookmark>>) -> Self {
        let Some(mut bookmark) = bookmark.into() else { return self };
        bookmark.adopt_query(&self.bookmark);
        Self::at(bookmark, self.open)
    }

    /// Keeps the JSON of each item with it, and that of the whole reply in [`Page::beside`].
    pub fn with_json(self) -> Pages<WithJson<T>, WithJson<X>> {
        self.map_pages(|page, source| source.attach(page))
    }

    /// Puts the unreadable items among the others, each in its place. They are then yours to deal
    /// with, and no reason for an error at the end.
    pub fn with_unreadable(self) -> Pages<Result<T, UnreadableItem>, X> {
        self.map_pages(|page, _| Ok(page.map(Ok, identity)))
    }

    /// The items of these pages.
    pub fn items(self) -> Items<T> {
        Items::new(self.map_pages(|page, _| Ok(page.map(identity, drop))))
    }

    fn map_pages<U: Send + 'static, Y: Send + 'static>(
        self,
        change: impl Fn(Page<T, X>, &PageSource) -> Result<Page<U, Y>, Error> + Copy + Send + 'static,
    ) -> Pages<U, Y> {
        let change_one = move |fetched: Result<Fetched<T, X>, Error>| {
            let Fetched { page, source, progress } = fetched?;
            let page = page.map(|page| change(page, &source)).transpose()?;
            Ok(Fetched { page, source, progress })
        };
        let Self { fetches, open, bookmark, passed_over } = self;
        Pages {
            fetches: fetches.map(|fetches| fetches.map(change_one).boxed()),
            open: Box::new(move |at| open(at).map(change_one).boxed()),
            bookmark,
            passed_over,
        }
    }
}

impl<T, X> Pages<T, X> {
    /// The place after the last page that was handed over. If the list was cut short, it is the place
    /// from which to try again.
    pub fn bookmark(&self) -> &Bookmark {
        &self.bookmark
    }

    /// Moves the bookmark past a page, and gives the page if it is to be shown.
    fn hand_over(&mut self, fetched: Fetched<T, X>) -> Option<Page<T, X>> {
        if let Some(page) = &fetched.page {
            self.passed_over.note(page);
        }
        if let Some(progress) = fetched.progress {
            let count = mem::take(&mut self.passed_over.since_bookmark);
            self.bookmark.passed_over = self.bookmark.passed_over.saturating_add(count);
            self.bookmark.progress = progress;
        }
        fetched.page
    }

    /// How many items were unreadable, in earlier runs too, if any were.
    fn unreadable_message(&self) -> Option<String> {
        let count = self.bookmark.passed_over.saturating_add(self.passed_over.since_bookmark);
        (count > 0).then(|| format!("{count} of the list's items could not be read"))
    }

    /// Makes the error of a list that was cut short account for its unreadable items too.
    fn mention_unreadable(&self, error: Error) -> Error {
        match self.unreadable_message() {
            Some(message) if error.kind() == ErrorKind::Incomplete => {
                error.with(|error| error.message += &format!("; {message}"))
            }
            _ => error,
        }
    }

    /// The error of a list that lacks only its unreadable items.
    fn unreadable_error(&self) -> Option<Error> {
        let message = self.unreadable_message()?;
        Some(match &self.passed_over.first_cause {
            Some(cause) => cause.clone().with_kind(ErrorKind::Incomplete).with(|error| {
                error.message = format!("{message}; {}", error.message);
            }),
            None => {
                let message = format!("{}: {message} in an earlier run", self.bookmark.operation);
                Error::new(ErrorKind::Incomplete, message)
            }
        })
    }

    fn end_with(&mut self, error: Option<Error>) -> Poll<Option<Result<Page<T, X>, Error>>> {
        self.fetches = None;
        Poll::Ready(error.map(Err))
    }
}

impl PassedOver {
    fn note<T, X>(&mut self, page: &Page<T, X>) {
        self.since_bookmark += page.unreadable.len() as u64;
        if self.first_cause.is_none() {
            self.first_cause = page.unreadable.first().map(|item| item.error().clone());
        }
        let has_no_other = page.items.is_empty() && !page.unreadable.is_empty();
        self.pages_in_a_row = if has_no_other { self.pages_in_a_row + 1 } else { 0 };
    }
}

impl<T, X> Stream for Pages<T, X> {
    type Item = Result<Page<T, X>, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = &mut *self;
        while let Some(fetches) = &mut this.fetches {
            // When the model fits nothing, an endless feed would use up the quota.
            if this.passed_over.pages_in_a_row >= MAX_USELESS_PAGES {
                return this.end_with(this.unreadable_error());
            }
            match ready!(fetches.poll_next_unpin(cx)) {
                Some(Ok(fetched)) => {
                    if let Some(page) = this.hand_over(fetched) {
                        return Poll::Ready(Some(Ok(page)));
                    }
                }
                Some(Err(error)) => return this.end_with(Some(this.mention_unreadable(error))),
                None => return this.end_with(this.unreadable_error()),
            }
        }
        Poll::Ready(None)
    }
}

impl<T, X> FusedStream for Pages<T, X> {
    fn is_terminated(&self) -> bool {
        self.fetches.is_none()
    }
}

impl<T, X> fmt::Debug for Pages<T, X> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pages").finish_non_exhaustive()
    }
}
