//! What a caller holds until it may send: a place in a queue.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until};

use super::lanes::{Answer, Waiter};
use super::{Permit, Scheduler, Shared};
use crate::admission::{Ask, Class, Place, Report};
use crate::counter::{Demand, Outcome};
use crate::limits::Amount;
use crate::time::{after, millis};
use crate::{Charge, Error, Event, InvalidLimits, Turn, Wait, WaitReason};

/// A call in a queue. Dropping it frees its place, and gives back a grant that it never took.
pub(crate) struct Waiting {
    shared: Arc<Shared>,
    class: Arc<Class>,
    amounts: Arc<[Amount]>,
    turn: Box<Turn>,
    place: Place,
    since: Instant,
    deadline: Option<Instant>,
    answer: oneshot::Receiver<Answer>,
}

impl Waiting {
    /// Sits out what a call's last refusal asked of that call alone, within its `max_wait`.
    pub(crate) async fn wait_alone(shared: &Shared, charge: &mut Charge) -> Result<(), Error> {
        let Some(refusal) = charge.turn.and_then(|turn| turn.last_refusal) else { return Ok(()) };
        let delay = refusal.waits_alone_until.saturating_duration_since(Instant::now());
        if delay.is_zero() {
            return Ok(());
        }
        let wait =
            Wait { reason: WaitReason::Refusal { status: refusal.status, code: None }, delay };
        if let Some(max_wait) = &mut charge.max_wait {
            *max_wait =
                max_wait.checked_sub(delay).ok_or_else(|| Error::WaitTooLong(wait.clone()))?;
        }
        let operation = charge.operation.clone();
        (shared.listener)(&Event::Waiting { operation, bucket: charge.bucket.to_string(), wait });
        sleep(delay).await;
        Ok(())
    }

    /// Queues a call, unless it can never fit or is known to need longer than its `max_wait`.
    pub(crate) fn join(shared: &Arc<Shared>, charge: Box<Charge>) -> Result<Self, Error> {
        let target = shared.targets.find(&charge)?;
        let amounts = target.amounts(&charge);
        let Charge { account, operation, priority, max_wait, timeout, turn, .. } = *charge;
        let class = Arc::new(Class { target, account: account.into(), operation, priority });
        let asks = class.asks(&amounts);
        check_fit(shared, &class, &asks)?;

        let turn = Box::new(turn.unwrap_or_else(Turn::last));
        let place = (turn.order, Turn::last().order);
        shared.change(|scheduler, now| {
            if let Some(max_wait) = max_wait {
                check_wait(shared, scheduler, &class, place, &asks, max_wait)?;
            }
            let deadline = max_wait.map(|wait| after(now, wait));
            let (sender, answer) = oneshot::channel();
            let waiter = Waiter {
                amounts: amounts.clone(),
                units: asks[..amounts.len()].iter().map(|ask| ask.units).collect(),
                lease: millis(timeout),
                deadline,
                answer: sender,
            };
            let class = scheduler.join(class, place, waiter, now);
            let shared = shared.clone();
            Ok(Self { shared, class, amounts, turn, place, since: now, deadline, answer })
        })
    }

    pub(crate) async fn granted(&mut self) -> Result<Permit, Error> {
        if !self.shared.drive_here() {
            return Err(InvalidLimits("the limiter needs a tokio runtime".to_owned()).into());
        }
        let grant = loop {
            let answer = match self.deadline {
                None => (&mut self.answer).await.ok(),
                // Boxed, to keep the many calls that have no deadline small.
                Some(deadline) => Box::pin(self.answer_by(deadline)).await,
            };
            match answer.ok_or_else(|| Error::TimedOut(self.since.elapsed()))? {
                Answer::Granted(grant) => break grant,
                Answer::TooLong(wait) => return Err(Error::WaitTooLong(*wait)),
                Answer::Moved(to) => (self.class, self.answer) = *to,
            }
        };
        let Self { shared, class, amounts, turn, .. } = self;
        Ok(Permit::new(shared.clone(), class.clone(), amounts.clone(), **turn, grant))
    }

    /// Only a wait that could not be foreseen, as for a slot, gets as far as the deadline.
    async fn answer_by(&mut self, deadline: Instant) -> Option<Answer> {
        let overdue = async {
            sleep_until(deadline).await;
            // One last round is allowed, so that a `max_wait` of zero can succeed.
            self.shared.catch_up().await;
        };
        tokio::select! {
            biased;
            answer = &mut self.answer => answer.ok(),
            () = overdue => self.answer.try_recv().ok(),
        }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if self.answer.is_terminated() {
            return;
        }
        // Answers are sent under the same lock, so the call is either waiting or answered.
        self.shared.change(|scheduler, now| {
            loop {
                match self.answer.try_recv() {
                    Ok(Answer::Moved(to)) => (self.class, self.answer) = *to,
                    Ok(Answer::Granted(grant)) => {
                        let report =
                            Report::new(self.class.clone(), &grant, Outcome::Uncounted, now);
                        break scheduler.release(report);
                    }
                    _ => break scheduler.leave(&self.class, self.place),
                }
            }
        });
    }
}

/// Only the server can say whether an estimate is too much.
fn check_fit(shared: &Shared, class: &Class, asks: &[Ask]) -> Result<(), Error> {
    for (index, ask) in asks.iter().enumerate().filter(|(_, it)| it.units > 1 && !it.is_estimate) {
        let capacity = shared.keeper.last_seen(|records, now| records.capacity(class, index, now));
        if ask.units > capacity {
            return Err(Error::TooCostly { cost: ask.units as u32, capacity: capacity as u32 });
        }
    }
    Ok(())
}

fn check_wait(
    shared: &Shared,
    scheduler: &Scheduler,
    class: &Class,
    place: Place,
    asks: &[Ask],
    max_wait: Duration,
) -> Result<(), Error> {
    let ahead = scheduler.own_ahead_of(class, place);
    // An account's first call is asked about soon, with records that are up to date.
    if ahead.calls == 0 {
        return Ok(());
    }
    let priority = class.priority;
    let least_demand = |index: usize| match asks[index] {
        Ask { is_estimate: true, .. } => Demand { units: 1, backlog: ahead.calls + 1, priority },
        Ask { units, .. } => Demand { units, backlog: ahead.units_of(index) + units, priority },
    };
    let wait = shared
        .keeper
        .last_seen(|records, now| records.estimate(class, least_demand, |it| it.at_least, now));
    match wait {
        Some(wait) if wait.delay > max_wait => Err(Error::WaitTooLong(wait)),
        _ => Ok(()),
    }
}
