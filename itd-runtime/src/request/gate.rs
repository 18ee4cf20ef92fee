//! All that a call has to do with the limiter.

use std::sync::Arc;
use std::time::Duration;

use http::response::Parts;
use itd_limiter::{Charge, Permit, Turn};

use super::Plan;
use super::detour::Reach;
use super::incoming::Rejection;
use crate::rate_limit::{ApiLimiter, Demand, turned_away};
use crate::{Error, ErrorKind, Priority, RateLimitEvent};

/// A call's standing with the limiter, which lasts over all its attempts.
pub(super) struct Gate {
    limiter: Arc<ApiLimiter>,
    demand: Demand,
    turn: Turn,
}

impl Gate {
    pub(super) fn new(limiter: Arc<ApiLimiter>, demand: Demand) -> Self {
        Self { limiter, demand, turn: Turn::last() }
    }

    pub(super) fn priority(&self) -> Priority {
        self.demand.priority
    }

    /// Waits in the queue until one request may leave.
    pub(super) async fn pass(
        &self,
        plan: &Plan,
        patience: Option<Duration>,
    ) -> Result<Pass, Error> {
        if plan.reach == Reach::Abroad {
            return Ok(Pass(None));
        }
        // A block of its own, so that the waiting call keeps no room for the charge.
        let permit = {
            let charge = self.demand.charge(&plan.client, plan.endpoint, plan.host, &plan.params);
            let charge = charge.turn(self.turn).timeout(plan.timeout);
            self.limiter.core.acquire(patience.into_iter().fold(charge, Charge::max_wait))
        };
        let mut pass = Pass(Some(permit.await.map_err(turned_away)?));
        pass.never_left();
        Ok(pass)
    }

    /// Frees the slot, and waits until the store has heard, in case the program is about to end.
    /// Returns whether the call was refused and is to be sent again.
    pub(super) async fn release(&mut self, Pass(permit): Pass) -> bool {
        let next_turn = permit.and_then(|permit| permit.release()?.next_turn);
        self.turn = next_turn.unwrap_or(self.turn);
        self.limiter.core.flush().await;
        next_turn.is_some()
    }

    pub(super) fn announce_retry(&self, plan: &Plan, attempt: u32, delay: Duration, error: Error) {
        let operation = plan.endpoint.id;
        let error = error.in_operation(operation);
        self.limiter.announce(&RateLimitEvent::Retry { operation, attempt, delay, error });
    }
}

/// The right to send one request. It is told how far the request has come, so that dropping it at
/// any point settles the right amount. A request to a server that is not the API's has no permit.
#[must_use]
pub(super) struct Pass(Option<Permit>);

impl Pass {
    /// From here on the quota is spent, reply or not.
    pub(super) fn leaving(&mut self) {
        self.note(|permit| permit.note_sent(true));
    }

    pub(super) fn never_left(&mut self) {
        self.note(|permit| permit.note_sent(false));
    }

    pub(super) fn answered(&mut self, head: &Parts) {
        tracing::debug!(status = head.status.as_u16(), "reply");
        self.note(|permit| permit.note_reply(head.status, &head.headers));
    }

    /// Takes note of an error's body, and adds to the error what the limiter makes of the reply.
    pub(super) fn rejected(&mut self, Rejection { error, wait_in_body }: Rejection) -> Error {
        self.note(|permit| permit.note_error(error.code(), wait_in_body));
        let kind = if self.is_refused() { ErrorKind::RateLimited } else { error.kind() };
        let wait = self.0.as_ref().and_then(Permit::named_wait);
        error.with(|error| (error.kind, error.wait) = (kind, wait))
    }

    /// Whether the server turned the request away for its rate, by what has been noted so far.
    pub(super) fn is_refused(&self) -> bool {
        self.0.as_ref().is_some_and(Permit::is_refused)
    }

    fn note(&mut self, note: impl FnOnce(&mut Permit)) {
        if let Some(permit) = &mut self.0 {
            note(permit);
        }
    }
}
