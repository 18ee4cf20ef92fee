//! A call that other calls prepare for.

use std::fmt;
use std::time::Duration;

use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::client::Life;
use crate::rate_limit::{Intent, Place, turned_away};
use crate::table::{Endpoint, RetryClass};
use crate::typed::{self, Request};
use crate::{CallOptions, Client, Draft, Error};

/// A call with the steps that prepare for it, such as a post with its uploads.
///
/// - One set of options covers them all, with one `max_wait`. A bucket, a cost, `Content-*` headers
///   and an idempotency key are for the last call alone.
/// - An account's chains that have the same last operation and priority wait in a line, so each is
///   finished before the next begins. Dropping a chain frees its place.
/// - [Estimates](Client::estimate) count the calls that are still to come.
#[must_use]
pub struct Chain {
    client: Client,
    options: CallOptions,
    /// What is left of `max_wait`.
    patience: Option<Duration>,
    place: Place,
    closed: CancellationToken,
}

impl Chain {
    /// Joins the line, for `steps` calls of `step` and then a call like `last`. It sends nothing.
    ///
    /// # Errors
    ///
    /// If `last` or `options` has a wrong value, or the chain is certain to wait longer than its
    /// `max_wait`.
    pub async fn join<R: Request>(
        client: &Client,
        options: CallOptions,
        step: &'static Endpoint,
        steps: usize,
        last: &R,
    ) -> Result<Self, Error> {
        let chain = Self::new(client, options, step, steps, typed::draft(last)).await;
        chain.map_err(|error| error.in_operation(R::ENDPOINT.id))
    }

    /// Makes a step, when the chain's turn has come.
    ///
    /// A step must be harmless if it is carried out twice, or if nothing follows it. So it is
    /// repeated after a transient failure, and its error never has an unknown outcome.
    ///
    /// # Errors
    ///
    /// Those of the call.
    pub async fn step<R: Request>(&mut self, request: &R) -> Result<R::Output, Error> {
        let mut draft = typed::draft(request);
        if draft.retry == RetryClass::Unsafe {
            draft.retry = RetryClass::Idempotent;
        }
        let output = self.send(request, draft, self.options.clone().for_other_requests()).await;
        output.map_err(|error| error.with(|error| error.outcome_unknown = false))
    }

    /// Makes the last call, and lets the next chain begin.
    ///
    /// # Errors
    ///
    /// Those of the call.
    pub async fn finish<R: Request>(mut self, request: &R) -> Result<R::Output, Error> {
        self.send(request, typed::draft(request), self.options.clone()).await
    }

    /// Lets the next chain begin, and gives the options with what is left of `max_wait`: for a last
    /// call that the line need not wait for.
    pub fn leave(self) -> CallOptions {
        self.patience.into_iter().fold(self.options, CallOptions::max_wait)
    }

    async fn new(
        client: &Client,
        options: CallOptions,
        step: &'static Endpoint,
        steps: usize,
        mut last: Draft,
    ) -> Result<Self, Error> {
        let Life { limiter, closed } = client.life()?;
        let of_last = options.clone().into_overrides();
        if let Some(error) = last.error.take().or_else(|| of_last.error.clone()) {
            return Err(error);
        }
        let of_steps = options.clone().for_other_requests().into_overrides();
        let intents = [
            Intent::new(client, &Draft::new(step), &of_steps)?,
            Intent::new(client, &last, &of_last)?,
        ];
        client.identify().await;
        let (place, patience) =
            (limiter.lines.join(intents, steps, &of_last), client.max_wait(&options));
        if let Some(max_wait) = patience {
            limiter.core.check_plan(&place.to_come(), max_wait).await.map_err(turned_away)?;
        }
        Ok(Self { client: client.clone(), options, patience, place, closed })
    }

    async fn send<R: Request>(
        &mut self,
        request: &R,
        draft: Draft,
        options: CallOptions,
    ) -> Result<R::Output, Error> {
        self.wait_for_turn().await.map_err(|error| error.in_operation(R::ENDPOINT.id))?;
        self.place.begin_call();
        let since = Instant::now();
        let options = self.patience.into_iter().fold(options, CallOptions::max_wait);
        let reply = self.client.execute(draft, options).await?;
        // A reply from the cache tells of an earlier call's wait.
        self.note_wait(reply.waited().min(since.elapsed()));
        R::decode_with(&reply, &request.sent())
    }

    async fn wait_for_turn(&mut self) -> Result<(), Error> {
        let since = Instant::now();
        let turn = tokio::select! {
            biased;
            () = self.closed.cancelled() => return Err(Error::closed()),
            turn = timeout(self.patience.unwrap_or(Duration::MAX), self.place.turn()) => turn,
        };
        self.note_wait(since.elapsed());
        turn.map_err(|_| turned_away(itd_limiter::Error::TimedOut(since.elapsed())))
    }

    fn note_wait(&mut self, wait: Duration) {
        self.patience = self.patience.map(|left| left.saturating_sub(wait));
    }
}

impl fmt::Debug for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chain").field("options", &self.options).finish_non_exhaustive()
    }
}
