//! A call's hold on the limiter.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use super::Limiter;
use super::ledger::{PauseOrder, Report, memory};
use super::queue::Turn;
use super::route::Route;
use super::view::RateLimitEvent;
use crate::pacer::{Headers, Outcome, Ticket};
use crate::table::Scope;
use crate::time::millis;
use crate::{Error, ErrorKind};

/// A place in a queue, and once admitted the right to send one request.
///
/// Dropping it frees whichever it is. The quota is given back unless the request was
/// [recorded](Self::record) as having left.
#[must_use]
pub(crate) struct Permit {
    pub(super) limiter: Arc<Limiter>,
    pub(super) route: Arc<Route>,
    pub(super) turn: Turn,
    pub(super) operation: &'static str,
    pub(super) stage: Stage,
}

pub(super) enum Stage {
    Waiting(oneshot::Receiver<Result<Ticket, Error>>),
    Admitted(Box<Report>),
    Over,
}

/// A 429, and the pause that the call's ladder sets for it.
pub(crate) struct Refusal {
    pub limits: Headers,
    pub pause: Duration,
    pub named_wait: Option<Duration>,
    pub named_in_body: bool,
    pub code: Option<String>,
}

impl Permit {
    pub(crate) async fn admitted(&mut self, deadline: Option<Instant>) -> Result<(), Error> {
        let Stage::Waiting(answer) = &mut self.stage else { return Ok(()) };
        let answer = match deadline {
            None => answer.await,
            // Only a wait that could not be foreseen, as for a slot, gets as far as the deadline.
            Some(deadline) => {
                let since = Instant::now();
                let deadline = deadline.max(since + self.limiter.decision_time());
                Box::pin(timeout_at(deadline, answer)).await.map_err(|_| {
                    let message = "the call's turn did not come within max_wait";
                    Error::new(ErrorKind::RateLimited, message)
                        .with(|e| e.wait = Some(since.elapsed()))
                })?
            }
        };
        self.stage = Stage::Over;
        let ticket = answer.map_err(|_| Error::closed())??;
        self.stage = Stage::Admitted(Box::new(self.unsent(ticket)));
        Ok(())
    }

    /// Notes how far the request has come, for whenever the permit is dropped.
    pub(crate) fn record(&mut self, outcome: Outcome) {
        if let Stage::Admitted(report) = &mut self.stage {
            report.outcome = outcome;
        }
    }

    pub(crate) fn retry_delays(&self) -> &[Duration] {
        &self.limiter.rules.retry_delays
    }

    /// Pauses the bucket, or only the account's action if the refusal was the account's.
    pub(crate) fn refuse(&mut self, refusal: Refusal) {
        let Refusal { limits, pause, named_wait, named_in_body, code } = refusal;
        let top_rung = self.retry_delays().iter().max().copied().unwrap_or_default();
        let Stage::Admitted(report) = &mut self.stage else { return };
        let not_the_bucket = named_in_body || limits.remaining.is_some_and(|left| left > 0);
        let account = self.route.ceilings.iter().find(|c| c.ceiling.scope == Scope::Account);
        let (key, window) = match account.filter(|_| not_the_bucket && self.limiter.has_buckets()) {
            Some(cover) => {
                // The bucket may or may not have counted it, but it has not run out unseen.
                report.outcome = match limits.remaining {
                    Some(0) => Outcome::Admitted(limits),
                    _ => Outcome::Refused(limits),
                };
                (&cover.key, Duration::from_millis(memory(cover)))
            }
            None => {
                let reset = named_wait.map(millis).or(limits.reset);
                report.outcome = Outcome::Refused(Headers { reset, ..limits });
                (&self.route.key, self.route.bucket.window)
            }
        };
        // No limit holds longer than its window, whatever a reply says.
        let length = pause.min(window.max(top_rung));
        report.pause = Some(PauseOrder { key: key.clone(), length, code });
        let (operation, bucket) = (self.operation, self.route.bucket.name.clone());
        self.limiter.emit(&RateLimitEvent::Refused { operation, bucket, pause: length });
    }

    /// Drops the permit, and waits until the store has heard, in case the program is about to end.
    pub(crate) async fn release(self) {
        let limiter = self.limiter.clone();
        drop(self);
        limiter.flush().await;
    }

    fn unsent(&self, ticket: Ticket) -> Report {
        Report { route: self.route.clone(), ticket, outcome: Outcome::Unsent, pause: None }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let stage = std::mem::replace(&mut self.stage, Stage::Over);
        self.limiter.change(|state, now| match stage {
            // Answers are sent under the same lock, so the call is either waiting or answered.
            Stage::Waiting(mut answer) => {
                if state.scheduler.leave(&self.route, self.turn).is_none()
                    && let Ok(Ok(ticket)) = answer.try_recv()
                {
                    state.scheduler.release(self.unsent(ticket), now);
                }
            }
            Stage::Admitted(report) => state.scheduler.release(*report, now),
            Stage::Over => {}
        });
    }
}
