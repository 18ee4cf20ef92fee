//! A paged request as a stream.

use std::fmt;
use std::pin::Pin;
use std::task::{self, Context, Poll};

use futures_util::future::ready;
use futures_util::stream::{self, Fuse, FusedStream, Stream, StreamExt, TryStreamExt};

use super::reader::{self, Sourced, Step, Steps};
use super::{Bookmark, Page, Paged, UnreadableItem, WithJson};
use crate::{CallOptions, Client, Error};

/// The pages of a list. Each costs one request, made when the page is asked for.
///
/// Where the spec says what makes an item unique, one that came among the latest 50,000 is left
/// out. So is a page that repeats an earlier one whole, and any empty page after the first.
///
/// The stream ends after its first error, and when the server announces no more, repeats a cursor,
/// answers a new page number or offset with an empty or repeated page, or sends ten pages in a row
/// with nothing new.
///
/// An item that does not fit its model is no error: it is in [`Page::unreadable`]. But the stream
/// ends with that item's error if those ten pages were unreadable, or if the list has several
/// items and none can be read.
#[must_use = "streams do nothing unless polled"]
pub struct Pages<T, X = ()> {
    marked: Marked<Sourced<T, X>>,
    open: Open<T, X>,
}

/// Starts to read a list at a bookmark.
type Open<T, X> = Box<dyn Fn(&Bookmark) -> Steps<Sourced<T, X>> + Send>;

impl<T: Send + 'static, X: Send + 'static> Pages<T, X> {
    /// Starts at the page that `request` names. The options apply to each request.
    pub fn new<R>(client: Client, request: R, options: CallOptions) -> Self
    where
        R: Paged<Item = T, Beside = X>,
    {
        let start = Bookmark::start(&request);
        let open = move |at: &_| reader::read(client.clone(), request.clone(), options.clone(), at);
        Self::at(start, Box::new(open))
    }

    fn at(bookmark: Bookmark, open: Open<T, X>) -> Self {
        Self { marked: Marked { steps: open(&bookmark).fuse(), bookmark }, open }
    }

    /// The place after the last page that was handed over.
    pub fn bookmark(&self) -> &Bookmark {
        &self.marked.bookmark
    }

    /// Goes on from a bookmark, if there is one. Make the call with the arguments that it had then.
    ///
    /// A bookmark of another operation, or of other path parameters, gives an error of the kind
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput).
    pub fn resume(self, bookmark: impl Into<Option<Bookmark>>) -> Self {
        match bookmark.into() {
            Some(bookmark) => Self::at(bookmark, self.open),
            None => self,
        }
    }

    /// Keeps the JSON of each item with it, and that of the whole reply in [`Page::beside`].
    pub fn with_json(self) -> Pages<WithJson<T>, WithJson<X>> {
        let attach = |Step { value, next }: Step<Sourced<T, X>>| {
            let value = value.map(|(page, source)| source.attach(page).map(|page| (page, source)));
            ready(value.transpose().map(|value| Step { value, next }))
        };
        let Self { marked: Marked { steps, bookmark }, open } = self;
        Pages {
            marked: Marked { steps: steps.and_then(attach).boxed().fuse(), bookmark },
            open: Box::new(move |at| open(at).and_then(attach).boxed()),
        }
    }

    /// The items of these pages.
    pub fn items(self) -> Items<T> {
        let Marked { steps, bookmark } = self.marked;
        let steps = steps.map_ok(|Step { value, next }| {
            let items = value.into_iter().flat_map(|(page, _)| page.with_unreadable());
            let mut steps: Vec<_> = items.map(|it| Step { value: Some(it), next: None }).collect();
            // The bookmark passes a page with its last item.
            let value = steps.pop().and_then(|last| last.value);
            steps.push(Step { value, next });
            stream::iter(steps).map(Ok)
        });
        Items { marked: Marked { steps: steps.try_flatten().boxed().fuse(), bookmark } }
    }
}

impl<T, X> Stream for Pages<T, X> {
    type Item = Result<Page<T, X>, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.marked.poll(cx, |(page, _)| Some(page))
    }
}

/// The items of a list, across its pages. It asks for a page only when the last one is used up,
/// and ends as [`Pages`] does.
///
/// An item that does not fit its model is logged as a warning and passed over, so that a loop which
/// stops at an error still gets all the others. [`with_unreadable`](Self::with_unreadable) hands
/// it to you.
#[must_use = "streams do nothing unless polled"]
pub struct Items<T> {
    marked: Marked<Result<T, UnreadableItem>>,
}

impl<T: Send + 'static> Items<T> {
    /// Yields the unreadable items too, each in its place.
    pub fn with_unreadable(self) -> Items<Result<T, UnreadableItem>> {
        let Marked { steps, bookmark } = self.marked;
        let steps = steps.map_ok(|Step { value, next }| Step { value: value.map(Ok), next });
        Items { marked: Marked { steps: steps.boxed().fuse(), bookmark } }
    }

    /// The place after the last page whose items were all handed over.
    pub fn bookmark(&self) -> &Bookmark {
        &self.marked.bookmark
    }
}

impl<T> Stream for Items<T> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        // An unreadable one was logged when its page was read.
        self.marked.poll(cx, Result::ok)
    }
}

/// A stream that knows how far it has been read.
struct Marked<V> {
    steps: Fuse<Steps<V>>,
    bookmark: Bookmark,
}

impl<V> Marked<V> {
    /// Takes steps until `pick` finds something in one.
    fn poll<U>(
        &mut self,
        cx: &mut Context<'_>,
        pick: fn(V) -> Option<U>,
    ) -> Poll<Option<Result<U, Error>>> {
        while let Some(Step { value, next }) = task::ready!(self.steps.poll_next_unpin(cx)?) {
            if let Some(next) = next {
                self.bookmark.advance(next);
            }
            if let Some(picked) = value.and_then(pick) {
                return Poll::Ready(Some(Ok(picked)));
            }
        }
        Poll::Ready(None)
    }
}

macro_rules! delegate {
    ($name:ident<$($parameter:ident),*>) => {
        impl<$($parameter),*> FusedStream for $name<$($parameter),*> {
            fn is_terminated(&self) -> bool {
                self.marked.steps.is_terminated()
            }
        }

        impl<$($parameter),*> fmt::Debug for $name<$($parameter),*> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

delegate!(Pages<T, X>);
delegate!(Items<T>);
