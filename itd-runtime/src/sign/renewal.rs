//! When a token is renewed, and how long calls wait for that. Every token that renews goes by this.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::Shared;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout_at};

use super::{Claims, CurrentToken, Freshness, Issuer};
use crate::{Backoff, BoxFuture, Client, Error, ErrorKind, Secret, WaitBudget, lock};

/// How long calls wait for a renewal that they could do without. Whatever their `max_wait`, they
/// give one that they need at least this long.
const SHORT_WAIT: Duration = Duration::from_secs(5);
/// The pauses after renewals that fail.
const PAUSES: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(60) };
/// Once an operation has drawn a 401 with this many `NEW` tokens in a row, the fault is not the
/// token's. Its 401s then start no renewal until the token is older.
const FUTILE_AFTER: u32 = 3;
const NEW: Duration = Duration::from_secs(60);

/// A call's use of a token.
#[derive(Clone, Copy)]
pub(super) struct TokenUse<'a> {
    pub client: &'a Client,
    pub operation: &'static str,
    pub credential: &'static str,
    /// Whether the operation cannot be called without it.
    pub is_required: bool,
}

/// Renews one issuer's token, once for all the calls that use it.
pub(crate) struct Renewer {
    pub(super) issuer: Arc<dyn Issuer>,
    /// Locked before anything of the issuer's.
    history: Mutex<RenewalHistory>,
}

#[derive(Default)]
struct RenewalHistory {
    last: Option<Renewal>,
    /// The last renewal's error, and the end of the pause after it.
    failure: Option<(Error, Instant)>,
    failures_in_a_row: u32,
    /// By operation, the new tokens that have drawn a 401 since it last succeeded.
    futile: BTreeMap<&'static str, u32>,
}

#[derive(Clone)]
struct Renewal {
    began: Instant,
    task: AbortHandle,
    outcome: Shared<BoxFuture<'static, Result<(), Error>>>,
}

impl RenewalHistory {
    fn running(&self) -> Option<&Renewal> {
        self.last.as_ref().filter(|renewal| !renewal.task.is_finished())
    }

    /// The error that stands for another try, until the pause after it is over.
    fn recent_error(&self) -> Option<&Error> {
        let (error, pause_end) = self.failure.as_ref()?;
        (Instant::now() < *pause_end).then_some(error)
    }

    fn record(&mut self, outcome: &Result<(), Error>) {
        match outcome {
            Ok(()) => {
                self.failure = None;
                self.failures_in_a_row = 0;
            }
            Err(error) if error.kind() == ErrorKind::Closed => {}
            Err(error) => {
                self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
                let pause_end = Instant::now() + PAUSES.pause(self.failures_in_a_row);
                self.failure = Some((error.clone(), pause_end));
            }
        }
    }

    /// Counts a 401 for the current token, and tells whether renewing has stopped helping.
    fn count_rejection(&mut self, operation: &'static str) -> bool {
        if self.last.as_ref().is_none_or(|renewal| renewal.began.elapsed() >= NEW) {
            return false;
        }
        let count = self.futile.entry(operation).or_default();
        *count = count.saturating_add(1);
        *count >= FUTILE_AFTER
    }
}

impl Renewer {
    pub(super) fn new(issuer: Arc<dyn Issuer>) -> Self {
        Self { issuer, history: Mutex::default() }
    }

    pub(super) fn needs_renewal(&self, usage: TokenUse<'_>) -> bool {
        self.issuer.current(usage.client).needs_renewal(usage.is_required)
    }

    /// Whether a request that is about to leave with `token` should first go back for the next.
    pub(super) fn is_stale(&self, token: &CurrentToken, usage: TokenUse<'_>) -> bool {
        if !token.needs_renewal(usage.is_required) {
            return false;
        }
        let history = lock(&self.history);
        !token.is_usable() || (history.running().is_none() && history.recent_error().is_none())
    }

    /// Waits for a renewal. While the old token is good, one that is slow or fails harms no call.
    pub(super) async fn renew(
        self: &Arc<Self>,
        usage: TokenUse<'_>,
        budget: &WaitBudget,
    ) -> Result<(), Error> {
        let is_usable = || self.issuer.current(usage.client).is_usable();
        let Some(Renewal { began, outcome, .. }) = self.join_or_start(usage)? else {
            return Ok(());
        };
        let finished = async {
            match timeout_at(began + SHORT_WAIT, outcome.clone()).await {
                Err(_) if is_usable() => Ok(()),
                _ => outcome.await,
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = finished => outcome,
            error = self.wait_runs_out(budget) => Err(error),
        };
        if is_usable() { Ok(()) } else { outcome }
    }

    /// Answers a 401 for `sent`, and tells whether there is now a token to repeat the call with.
    pub(super) async fn recover(
        self: &Arc<Self>,
        usage: TokenUse<'_>,
        sent: &Secret,
        error: &Error,
        budget: &WaitBudget,
    ) -> Result<bool, Error> {
        if !self.reject(usage, sent, error) {
            return Ok(false);
        }
        self.renew(usage, budget).await?;
        let token = self.issuer.current(usage.client);
        Ok(token.is_usable() && !token.secret.is_some_and(|next| are_different_users(sent, &next)))
    }

    /// Notes that a call with the token has succeeded.
    pub(super) fn accept(&self, usage: TokenUse<'_>) {
        lock(&self.history).futile.remove(usage.operation);
        if usage.is_required {
            self.issuer.accept();
        }
    }

    /// Returns false if the token is kept, because another would fare no better.
    fn reject(&self, usage: TokenUse<'_>, sent: &Secret, error: &Error) -> bool {
        let mut history = lock(&self.history);
        let token = self.issuer.current(usage.client);
        let is_current = token.is_usable() && token.secret.as_ref() == Some(sent);
        if is_current && history.count_rejection(usage.operation) {
            return false;
        }
        self.issuer.reject(sent, error);
        true
    }

    /// The renewal that all calls share. `None` if the token is to be used as it is.
    fn join_or_start(self: &Arc<Self>, usage: TokenUse<'_>) -> Result<Option<Renewal>, Error> {
        let mut history = lock(&self.history);
        // Read before the token, so that a renewal which ends between the two is not repeated.
        let running = history.running().cloned();
        let freshness = self.issuer.current(usage.client).freshness;
        match (freshness, running, history.recent_error()) {
            (Freshness::Fresh, ..) => Ok(None),
            (_, Some(running), _) => Ok(Some(running)),
            (Freshness::Due, _, Some(_)) => Ok(None),
            (_, _, Some(error)) if !self.issuer.retries_at_once() => Err(error.clone()),
            _ => Ok(Some(history.last.insert(self.start(usage)).clone())),
        }
    }

    /// It has a task of its own, since a refresh token that has left must not be dropped with a caller.
    fn start(self: &Arc<Self>, usage: TokenUse<'_>) -> Renewal {
        let renewer = Arc::clone(self);
        let work = Arc::clone(&self.issuer).renew(usage.client.clone(), usage.credential);
        let task = usage.client.spawn(work.inspect(move |it| lock(&renewer.history).record(it)));
        let stopped = |_| Err(Error::new(ErrorKind::Closed, "the token's renewal was stopped"));
        Renewal {
            began: Instant::now(),
            task: task.abort_handle(),
            outcome: task.map(move |joined| joined.unwrap_or_else(stopped)).boxed().shared(),
        }
    }

    /// A request for a token is no wait in a queue, so it gets `SHORT_WAIT` even with no time left.
    /// A wait for another process gets no such grace.
    async fn wait_runs_out(&self, budget: &WaitBudget) -> Error {
        let Some(left) = budget.left() else { return pending().await };
        sleep(left).await;
        tokio::select! {
            biased;
            error = self.issuer.locked_out() => error,
            () = sleep(SHORT_WAIT.saturating_sub(left)) => {
                Error::new(ErrorKind::RateLimited, "the token's renewal takes longer than max_wait")
            }
        }
    }
}

/// A call that was made for one user is not repeated for another.
fn are_different_users(a: &Secret, b: &Secret) -> bool {
    Claims::of(a).subject().zip(Claims::of(b).subject()).is_some_and(|(a, b)| a != b)
}
