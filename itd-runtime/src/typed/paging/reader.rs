//! Asking for one page after another.

use std::mem;

use futures_util::stream::{self, BoxStream, StreamExt};

use super::bookmark::{Bookmark, ListProgress};
use super::json::PageSource;
use super::walk::{Outcome, Walk};
use super::{Page, Paged};
use crate::typed::send_for_reply;
use crate::{CallOptions, Client, Error, ErrorKind};

/// What one request has brought.
pub(super) struct Fetched<T, X> {
    /// `None` for an empty page after the first.
    pub page: Option<Page<T, X>>,
    pub source: PageSource,
    /// Where to go on from once the page has been handed over, if that is a new place.
    pub progress: Option<ListProgress>,
}

pub(super) type Fetches<T, X> = BoxStream<'static, Result<Fetched<T, X>, Error>>;

/// The pages of `request` from `bookmark` on. An error is the last item.
pub(super) fn read<R: Paged>(
    client: Client,
    request: R,
    options: CallOptions,
    bookmark: &Bookmark,
) -> Fetches<R::Item, R::Beside> {
    let next_request = match bookmark.seek(request.clone()) {
        Ok(Some(request)) => request,
        Ok(None) => return stream::empty().boxed(),
        Err(error) => return stream::iter([error]).map(Err).boxed(),
    };
    let reader = PageReader {
        client,
        options,
        first_request: request,
        next_request,
        walk: Walk::resume(&bookmark.progress),
        outcome: Outcome::NextPage,
        is_first: true,
    };
    let fetches = stream::try_unfold(reader, |mut reader| async move {
        let fetched = reader.next().await?;
        Ok(fetched.map(|fetched| (fetched, reader)))
    });
    fetches.boxed()
}

struct PageReader<R> {
    client: Client,
    options: CallOptions,
    first_request: R,
    next_request: R,
    walk: Walk,
    /// What follows the previous page.
    outcome: Outcome,
    is_first: bool,
}

impl<R: Paged> PageReader<R> {
    async fn next(&mut self) -> Result<Option<Fetched<R::Item, R::Beside>>, Error> {
        match self.outcome {
            Outcome::NextPage => {}
            Outcome::Reread => {
                self.next_request = self.first_request.clone();
                self.options = self.options.clone().fresh();
            }
            Outcome::End => return Ok(None),
            Outcome::CutShort(shortfall) => {
                let message = format!("the list is cut short: {shortfall}");
                return Err(Error::new(ErrorKind::Incomplete, message).in_operation(R::ENDPOINT.id));
            }
        }
        let request = &mut self.next_request;
        let (mut page, reply) = send_for_reply(&self.client, request, self.options.clone()).await?;
        let (indexes, outcome) = self.walk.step(request, &mut page);
        let progress = self.walk.progress(&outcome, request.position());
        self.outcome = outcome;

        let is_shown = mem::take(&mut self.is_first) || !indexes.is_empty();
        let source = PageSource { reply, layout: R::LAYOUT, indexes };
        Ok(Some(Fetched { page: is_shown.then_some(page), source, progress }))
    }
}
