//! A paged request as a stream.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::stream::{self, BoxStream, Fuse, FusedStream, Stream, StreamExt, TryStreamExt};

use super::walk::Walk;
use super::{Page, Paged};
use crate::typed::send;
use crate::{CallOptions, Client, Error};

/// The pages of a list. Each costs one request, made when the page is asked for.
///
/// Items that came before are left out, as far as they have ids and are among the latest 50,000.
/// So is any page after the first that this leaves empty.
///
/// The stream ends after its first error, and when the server announces no more, repeats a cursor,
/// answers a new page number or offset with an empty or repeated page, or sends ten pages in a row
/// with nothing new.
#[must_use = "streams do nothing unless polled"]
pub struct Pages<T, X = ()>(Fuse<BoxStream<'static, Result<Page<T, X>, Error>>>);

impl<T: Send + 'static, X: Send + 'static> Pages<T, X> {
    /// Starts at the page that `request` names. The options apply to each request.
    pub fn new<R>(client: Client, request: R, options: CallOptions) -> Self
    where
        R: Paged<Item = T, Beside = X>,
    {
        let reader =
            Reader { client, request, options, walk: Walk::default(), state: State::First };
        Self(stream::try_unfold(reader, Reader::next).boxed().fuse())
    }

    /// The items of these pages.
    pub fn items(self) -> Items<T> {
        let items = self.map_ok(|page| stream::iter(page.items).map(Ok)).try_flatten();
        Items(items.boxed().fuse())
    }
}

/// The items of a list, across its pages. It asks for a page only when the last one is used up,
/// and ends as [`Pages`] does.
#[must_use = "streams do nothing unless polled"]
pub struct Items<T>(Fuse<BoxStream<'static, Result<T, Error>>>);

struct Reader<R> {
    client: Client,
    request: R,
    options: CallOptions,
    walk: Walk,
    state: State,
}

#[derive(PartialEq)]
enum State {
    First,
    Later,
    Ended,
}

impl<R: Paged> Reader<R> {
    async fn next(mut self) -> Result<Option<(R::Output, Self)>, Error> {
        while self.state != State::Ended {
            let mut page = send(&self.client, &self.request, self.options.clone()).await?;
            let is_first = self.state == State::First;
            let more = self.walk.step(&mut self.request, &mut page);
            self.state = if more { State::Later } else { State::Ended };
            if is_first || !page.items.is_empty() {
                return Ok(Some((page, self)));
            }
        }
        Ok(None)
    }
}

macro_rules! delegate {
    ($name:ident<$($parameter:ident),*> yields $item:ty) => {
        impl<$($parameter),*> Stream for $name<$($parameter),*> {
            type Item = Result<$item, Error>;

            fn poll_next(
                mut self: Pin<&mut Self>,
                cx: &mut Context<'_>,
            ) -> Poll<Option<Self::Item>> {
                self.0.poll_next_unpin(cx)
            }
        }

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

delegate!(Pages<T, X> yields Page<T, X>);
delegate!(Items<T> yields T);
