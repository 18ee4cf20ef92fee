//! The wait for each attempt's permit.

use std::sync::Arc;
use std::time::Duration;

use itd_limiter::{Bucket, Charge, DEFAULT_BUCKET, Event, Limiter, Limits, Permit, Turn};

use crate::Error;
use crate::describe::{Destination, Plan, WaitBudget};

/// A call's place in its queue, which it keeps over all its attempts.
pub(crate) struct QueuePlace {
    limiter: Limiter,
    charge: Charge,
    /// Stands in for `limiter` once the call has gone to a server that is not the API's.
    foreign_limiter: Option<Limiter>,
}

/// What the limiter says of a call whose attempt is over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Released {
    ForGood,
    /// It was refused, and is to be sent again.
    ToRepeat,
}

impl QueuePlace {
    pub(crate) fn new(limiter: Limiter, charge: Charge) -> Self {
        Self { limiter, charge: charge.turn(Turn::last()), foreign_limiter: None }
    }

    /// Asks for the right to send one request of `plan`. `identify` adds whose it is, which a
    /// sign-in may have changed since the last attempt.
    pub(crate) fn acquire<F: FnOnce(Charge) -> Charge>(
        &mut self,
        plan: &Plan,
        budget: &WaitBudget,
        identify: F,
    ) -> Result<impl Future<Output = Result<Permit, itd_limiter::Error>> + use<F>, Error> {
        let mut charge = self.charge.clone().timeout(plan.timeout);
        if let Some(left) = budget.left() {
            charge = charge.max_wait(left);
        }
        if plan.destination == Destination::Foreign {
            return Ok(self.foreign_limiter()?.acquire(charge.for_another_server()));
        }
        let host = &plan.settings.api.limits.hosts[plan.host];
        Ok(self.limiter.acquire(identify(charge.host(host.name.as_str()))))
    }

    /// Frees the slot, and waits until the store has heard, in case the program is about to end.
    pub(crate) async fn release(&mut self, mut permit: Permit) -> Released {
        let receipt = permit.receipt();
        let refusal = permit.release();
        receipt.await;
        let Some(turn) = refusal.and_then(|refusal| refusal.next_turn) else {
            return Released::ForGood;
        };
        self.charge = self.charge.clone().turn(turn);
        Released::ToRepeat
    }

    /// For a success whose body is still to come. Gives the permit back if it wants to read that.
    pub(crate) async fn release_for_body(&self, mut permit: Permit) -> Option<Permit> {
        let receipt = permit.receipt();
        let permit = permit.keep_for_body();
        receipt.await;
        permit
    }

    pub(crate) fn announce_retry(&self, plan: &Plan, attempt: u32, delay: Duration, error: Error) {
        let operation = plan.endpoint.id.into();
        let error = Arc::new(error.in_operation(plan.endpoint.id));
        self.limiter.announce(&Event::Retry { operation, attempt, delay, error });
    }

    /// It knows no limit, so it only sits out that server's refusals.
    fn foreign_limiter(&mut self) -> Result<&Limiter, Error> {
        let limiter = match self.foreign_limiter.take() {
            Some(limiter) => limiter,
            None => {
                let limits = Limits::new(&self.limiter.limits().name);
                let limits = limits.bucket(Bucket::unlimited(DEFAULT_BUCKET));
                Limiter::with_options(limits, self.limiter.options().for_another_server())?
            }
        };
        Ok(self.foreign_limiter.insert(limiter))
    }
}
