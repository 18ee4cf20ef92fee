//! Asking for one page after another.

use std::mem;

use futures_util::stream::{self, BoxStream, StreamExt};

use super::bookmark::{Bookmark, Mark};
use super::json::Source;
use super::walk::{Next, Walk};
use super::{Page, Paged};
use crate::typed::send_for_reply;
use crate::{CallOptions, Client, Error};

/// What a stream has come to.
pub(super) struct Step<V> {
    /// What is to be handed over, if anything.
    pub value: Option<V>,
    /// Where to go on from once it has been, if that is a new place.
    pub next: Option<Mark>,
}

pub(super) type Steps<V> = BoxStream<'static, Result<Step<V>, Error>>;

/// A page and where it was read from.
pub(super) type Sourced<T, X> = (Page<T, X>, Source);

/// The pages of `request` from `bookmark` on.
pub(super) fn read<R: Paged>(
    client: Client,
    request: R,
    options: CallOptions,
    bookmark: &Bookmark,
) -> Steps<Sourced<R::Item, R::Beside>> {
    let request = match bookmark.seek(request) {
        Ok(Some(request)) => request,
        other => return stream::iter(other.err().map(Err)).boxed(),
    };
    let (walk, next) = (Walk::default(), Next::Page);
    let reader = Reader { client, request, options, walk, next, is_first: true };
    stream::try_unfold(reader, Reader::next).boxed()
}

struct Reader<R> {
    client: Client,
    request: R,
    options: CallOptions,
    walk: Walk,
    next: Next,
    is_first: bool,
}

/// A step, and the reader that takes the next one.
type Turn<R> = (Step<Sourced<<R as Paged>::Item, <R as Paged>::Beside>>, Reader<R>);

impl<R: Paged> Reader<R> {
    async fn next(mut self) -> Result<Option<Turn<R>>, Error> {
        match self.next {
            Next::Page => {}
            Next::End => return Ok(None),
            Next::Failure(error) => return Err(error),
        }
        let (mut page, reply) =
            send_for_reply(&self.client, &self.request, self.options.clone()).await?;
        let mut indexes = page.readable_indexes();
        self.next = self.walk.step(&mut self.request, &mut page, &mut indexes);
        let next = match self.next {
            Next::Page => Some(Mark::of(self.request.position())),
            Next::End => Some(Mark::End),
            Next::Failure(_) => None,
        };
        let is_empty = page.items.is_empty() && page.unreadable.is_empty();
        let is_shown = mem::take(&mut self.is_first) || !is_empty;
        let value = is_shown.then_some((page, Source { reply, layout: R::LAYOUT, indexes }));
        Ok(Some((Step { value, next }, self)))
    }
}
