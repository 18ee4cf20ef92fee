//! Asking for one page after another.

use std::mem;

use futures_util::stream::{self, BoxStream, StreamExt};

use super::bookmark::{Bookmark, ListProgress};
use super::json::PageSource;
use super::walk::{NextStep, Walk};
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
    let (next_request, next_step) = match bookmark.seek(request.clone()) {
        Ok(Some(next)) => (next, NextStep::NextPage),
        Ok(None) => (request.clone(), NextStep::End),
        Err(error) => return stream::iter([error]).map(Err).boxed(),
    };
    let reader = PageReader {
        client,
        options,
        first_request: request,
        next_request,
        walk: Walk::resume(&bookmark.progress),
        user: bookmark.progress.user.clone(),
        next_step,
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
    /// Who has read the list so far.
    user: Option<String>,
    /// What follows the previous page.
    next_step: NextStep,
    is_first: bool,
}

impl<R: Paged> PageReader<R> {
    async fn next(&mut self) -> Result<Option<Fetched<R::Item, R::Beside>>, Error> {
        if self.is_first && self.user.is_some() {
            self.client.identify().await;
            self.check_user()?;
        }
        match self.next_step {
            NextStep::NextPage => {}
            NextStep::Reread => {
                self.next_request = self.first_request.clone();
                self.options = self.options.clone().fresh();
            }
            NextStep::End => return Ok(None),
            NextStep::CutShort(shortfall) => {
                let message = format!("the list is cut short: {shortfall}");
                return Err(Error::new(ErrorKind::Incomplete, message).in_operation(R::ENDPOINT.id));
            }
        }
        let options = self.options.clone();
        let (mut page, reply) = send_for_reply(&self.client, &self.next_request, options).await?;
        // A login may learn whose it is only with its first call.
        self.check_user()?;
        let request = &mut self.next_request;
        let (indexes, next_step) = self.walk.step(request, &mut page);
        let progress = self.walk.progress(&next_step, request.position(), self.user.clone());
        self.next_step = next_step;

        let is_shown = mem::take(&mut self.is_first) || !indexes.is_empty();
        let source = PageSource { reply, layout: R::LAYOUT, indexes };
        Ok(Some(Fetched { page: is_shown.then_some(page), source, progress }))
    }

    /// The same call gives each user a list of their own, such as their notifications.
    fn check_user(&mut self) -> Result<(), Error> {
        let Some(user) = self.client.subject() else { return Ok(()) };
        if *self.user.get_or_insert_with(|| user.clone()) != user {
            let message = "the bookmark is of another account's list";
            return Err(Error::invalid(message).in_operation(R::ENDPOINT.id));
        }
        Ok(())
    }
}
