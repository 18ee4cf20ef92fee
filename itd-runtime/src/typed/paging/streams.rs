//! A paged request as a stream.

use std::pin::Pin;
use std::task::{self, Context, Poll};
use std::{fmt, mem};

use futures_util::stream::{self, BoxStream, Fuse, FusedStream, Stream, StreamExt, TryStreamExt};

use super::walk::{Next, Walk};
use super::{Page, Paged, UnreadableItem};
use crate::typed::send;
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
pub struct Pages<T, X = ()>(Fuse<BoxStream<'static, Result<Page<T, X>, Error>>>);

impl<T: Send + 'static, X: Send + 'static> Pages<T, X> {
    /// Starts at the page that `request` names. The options apply to each request.
    pub fn new<R>(client: Client, request: R, options: CallOptions) -> Self
    where
        R: Paged<Item = T, Beside = X>,
    {
        let reader = Reader {
            client,
            request,
            options,
            walk: Walk::default(),
            next: Next::Page,
            is_first: true,
        };
        Self(stream::try_unfold(reader, Reader::next).boxed().fuse())
    }

    /// The items of these pages.
    pub fn items(self) -> Items<T> {
        let items = self.map_ok(|page| stream::iter(page.with_unreadable()).map(Ok)).try_flatten();
        Items(items.boxed().fuse())
    }
}

/// The items of a list, across its pages. It asks for a page only when the last one is used up,
/// and ends as [`Pages`] does.
///
/// An item that does not fit its model is logged as a warning and passed over, so that a loop which
/// stops at an error still gets all the others. [`with_unreadable`](Self::with_unreadable) hands
/// it to you.
#[must_use = "streams do nothing unless polled"]
pub struct Items<T>(Fuse<BoxStream<'static, Result<Result<T, UnreadableItem>, Error>>>);

impl<T: Send + 'static> Items<T> {
    /// Yields the unreadable items too, each in its place.
    pub fn with_unreadable(self) -> Items<Result<T, UnreadableItem>> {
        Items(self.0.map_ok(Ok).boxed().fuse())
    }
}

impl<T> Stream for Items<T> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            match task::ready!(self.0.poll_next_unpin(cx)) {
                Some(Ok(Ok(item))) => return Poll::Ready(Some(Ok(item))),
                // It was logged when its page was read.
                Some(Ok(Err(_))) => {}
                Some(Err(error)) => return Poll::Ready(Some(Err(error))),
                None => return Poll::Ready(None),
            }
        }
    }
}

impl<T, X> Stream for Pages<T, X> {
    type Item = Result<Page<T, X>, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(cx)
    }
}

struct Reader<R> {
    client: Client,
    request: R,
    options: CallOptions,
    walk: Walk,
    next: Next,
    is_first: bool,
}

impl<R: Paged> Reader<R> {
    async fn next(mut self) -> Result<Option<(R::Output, Self)>, Error> {
        loop {
            match self.next {
                Next::Page => {}
                Next::End => return Ok(None),
                Next::Failure(error) => return Err(error),
            }
            let mut page = send(&self.client, &self.request, self.options.clone()).await?;
            self.next = self.walk.step(&mut self.request, &mut page);
            let is_empty = page.items.is_empty() && page.unreadable.is_empty();
            if mem::take(&mut self.is_first) || !is_empty {
                return Ok(Some((page, self)));
            }
        }
    }
}

macro_rules! delegate {
    ($name:ident<$($parameter:ident),*>) => {
        impl<$($parameter),*> FusedStream for $name<$($parameter),*> {
            fn is_terminated(&self) -> bool {
                self.0.is_terminated()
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
