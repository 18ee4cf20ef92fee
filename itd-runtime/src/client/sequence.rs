//! A call that other calls prepare for.

use std::fmt;
use std::time::Duration;

use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::{Client, Resources};
use crate::describe::{Plan, WaitBudget};
use crate::sign::Signer;
use crate::table::{Endpoint, RetryClass};
use crate::wait::PlaceInLine;
use crate::{CallOptions, Draft, Error, Reply};

/// A call with the steps that prepare for it, such as a post with its uploads.
///
/// - One set of options covers them all, with one `max_wait`. A bucket, a cost, `Content-*` headers
///   and an idempotency key are for the last call alone.
/// - An account's sequences that have the same last operation and priority run one at a time.
///   Otherwise all their uploads would go first, and lie unused while the posts wait for quota.
#[must_use]
pub struct Sequence {
    client: Client,
    options: CallOptions,
    budget: WaitBudget,
    place: PlaceInLine,
    closed: CancellationToken,
}

impl Sequence {
    /// Plans `steps` calls of `step`, and then a call like `last`. It sends nothing.
    ///
    /// # Errors
    ///
    /// If `last` or `options` has a wrong value, or the calls would not fit their `max_wait`.
    pub async fn plan(
        client: &Client,
        options: CallOptions,
        step: &'static Endpoint,
        steps: usize,
        last: Draft,
    ) -> Result<Self, Error> {
        let operation = last.endpoint.id;
        let sequence = Self::new(client, options, Draft::new(step), steps, last).await;
        sequence.map_err(|error| error.in_operation(operation))
    }

    async fn new(
        client: &Client,
        options: CallOptions,
        step: Draft,
        steps: usize,
        last: Draft,
    ) -> Result<Self, Error> {
        let Resources { limiter, lines, closed, .. } = client.resources()?;
        let of_last = options.clone().into_overrides();
        let of_steps = options.clone().for_other_requests().into_overrides();
        let user =
            Signer::new(client, &Plan::new(client.settings(), last.clone(), &of_last)?).client;
        user.identify().await;

        let charge = |draft, options| user.identify_charge(user.charge(&limiter, draft, options));
        let name = user.line_name(&last, &of_last);
        let place =
            lines.join(name.clone(), charge(&step, &of_steps), steps, charge(&last, &of_last));
        let budget = client.wait_budget(&options);
        if let Some(max_wait) = budget.left() {
            let (own, others) = lines.ahead_of(&name, 0);
            limiter.check_plan(&user.as_own(own), &others, max_wait).await?;
        }
        let options = options.within(budget.clone());
        Ok(Self { client: client.clone(), options, budget, place, closed })
    }

    /// Waits until the sequences that began to wait before it have ended. The first step does so too.
    ///
    /// # Errors
    ///
    /// If `max_wait` runs out, or the client is closed.
    pub async fn wait_in_line(&mut self) -> Result<(), Error> {
        let start = Instant::now();
        let max_wait = self.budget.left().unwrap_or(Duration::MAX);
        let waited = tokio::select! {
            biased;
            () = self.closed.cancelled() => return Err(Error::closed()),
            waited = timeout(max_wait, self.place.reach_front()) => waited,
        };
        self.budget.spend_since(start);
        Ok(waited.map_err(|_| itd_limiter::Error::TimedOut(start.elapsed()))?)
    }

    /// Lets the next sequence begin, and gives the options with what is left of `max_wait`: for a
    /// last call that the line need not wait for.
    pub fn leave(self) -> CallOptions {
        self.options
    }

    /// A step must be harmless if it is carried out twice, or if nothing follows it. So it is
    /// repeated after a transient failure.
    pub(crate) async fn send_step(&mut self, mut step: Draft) -> Result<Reply, Error> {
        if step.retry == RetryClass::Unsafe {
            step.retry = RetryClass::Idempotent;
        }
        self.send(step, self.options.clone().for_other_requests()).await
    }

    pub(crate) async fn send_last(mut self, last: Draft) -> Result<Reply, Error> {
        self.send(last, self.options.clone()).await
    }

    async fn send(&mut self, draft: Draft, options: CallOptions) -> Result<Reply, Error> {
        self.wait_in_line().await.map_err(|error| error.in_operation(draft.endpoint.id))?;
        self.place.begin_call();
        self.client.execute(draft, options).await
    }
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sequence").field("options", &self.options).finish_non_exhaustive()
    }
}
