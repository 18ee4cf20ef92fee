//! The task that takes rounds from the scheduler to the records and back. Nothing else grants a call.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::runtime::{self, Handle};
use tokio::sync::{Notify, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use super::{Scheduler, Shared, State};
use crate::admission::Verdict;
use crate::lock;
use crate::store::{Keeper, Ruling};
use crate::time::after;

/// How often records and queues that say nothing any more are forgotten.
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// A round in a store costs the same for one call as for many. So an ended call waits this long for
/// the others in flight, which is little beside a request's own time.
const GATHERING: Duration = Duration::from_millis(2);
/// A round that takes less than this is cheaper than the timer that would save it.
const CHEAP_ROUND: Duration = Duration::from_micros(50);

#[derive(Default)]
pub(super) struct Drivers {
    /// One on each runtime that a call has waited on, as any of them may sit idle or be dropped.
    tasks: Vec<(runtime::Id, JoinHandle<()>, Arc<Notify>)>,
    /// No round begins before this time: one is under way, or the store has asked us to wait.
    busy_until: Option<Instant>,
    /// The last round was made in a store, and was not cheap.
    is_costly: bool,
    /// The next round waits until this time, or until no call is in flight.
    gathering_until: Option<Instant>,
    /// Those who wait for the next round to be over.
    watchers: Vec<oneshot::Sender<()>>,
    next_sweep: Option<Instant>,
}

impl Drivers {
    pub(super) fn wake(&self) {
        self.tasks.iter().for_each(|(_, _, bell)| bell.notify_one());
    }

    /// Whether the next round should wait for more calls to end.
    fn gathers(&mut self, scheduler: &Scheduler, now: Instant) -> bool {
        let is_worth_it = self.is_costly && self.watchers.is_empty() && scheduler.is_partly_ended();
        let until = self.gathering_until.unwrap_or(now + GATHERING);
        self.gathering_until = (is_worth_it && now < until).then_some(until);
        self.gathering_until.is_some()
    }
}

impl Drop for Drivers {
    fn drop(&mut self) {
        self.wake();
    }
}

impl Shared {
    /// Sees to it that a task runs on the caller's runtime. Returns whether one runs anywhere.
    pub(super) fn drive_here(self: &Arc<Self>) -> bool {
        let tasks = &mut lock(&self.state).drivers.tasks;
        tasks.retain(|(_, task, _)| !task.is_finished());
        if let Ok(runtime) = Handle::try_current()
            && tasks.iter().all(|(id, ..)| *id != runtime.id())
        {
            let bell = Arc::new(Notify::new());
            tasks.push((
                runtime.id(),
                runtime.spawn(drive(Arc::downgrade(self), bell.clone())),
                bell,
            ));
        }
        !tasks.is_empty()
    }

    /// Waits until the records have heard of every call that has ended, and been asked about every
    /// call that could leave. A store that is very busy is not waited for.
    pub(crate) async fn catch_up(self: &Arc<Self>) {
        let (done, over) = oneshot::channel();
        self.drive_here();
        {
            let drivers = &mut lock(&self.state).drivers;
            drivers.watchers.push(done);
            drivers.wake();
        }
        _ = tokio::time::timeout(Keeper::LONGEST_ROUND, over).await;
    }

    /// Returns whether there was anything to do.
    async fn play_round(&self) -> bool {
        let (round, mut watchers, began) = {
            let (State { scheduler, drivers }, now) = (&mut *lock(&self.state), Instant::now());
            if drivers.busy_until.is_some_and(|until| now < until) {
                return false;
            }
            drivers.busy_until = None;
            if drivers.gathers(scheduler, now) {
                return false;
            }
            let round = scheduler.begin_round(now);
            // If this task's runtime stops in mid-round, another task takes over after that time.
            drivers.busy_until = round.as_ref().map(|_| now + Keeper::LONGEST_ROUND);
            (round, std::mem::take(&mut drivers.watchers), now)
        };
        let has_round = round.is_some();
        let ruling = match &round {
            Some(round) => Some(self.keeper.decide(round).await),
            None => None,
        };

        let events = {
            let (State { scheduler, drivers }, now) = (&mut *lock(&self.state), Instant::now());
            match round.zip(ruling) {
                Some((round, Ruling::Made(decision))) => {
                    // Calls that a held one kept out of this round have yet to be asked about.
                    if decision.verdicts.iter().any(|verdict| matches!(verdict, Verdict::Held(_))) {
                        drivers.watchers.append(&mut watchers);
                    }
                    drivers.busy_until = None;
                    drivers.is_costly = self.keeper.has_store() && now - began > CHEAP_ROUND;
                    let sweep = now + SWEEP_INTERVAL;
                    drivers.next_sweep = Some(drivers.next_sweep.map_or(sweep, |at| at.min(sweep)));
                    scheduler.finish_round(round, decision, now);
                }
                Some((round, Ruling::Postponed(delay))) => {
                    drivers.watchers.append(&mut watchers);
                    drivers.busy_until = Some(after(now, delay));
                    // Gathering would miss the turn.
                    drivers.is_costly = false;
                    scheduler.postpone_round(round);
                }
                None => {}
            }
            if has_round && drivers.tasks.len() > 1 {
                drivers.wake();
            }
            std::mem::take(&mut scheduler.events)
        };
        events.iter().for_each(|event| (self.listener)(event));
        watchers.into_iter().for_each(|watcher| _ = watcher.send(()));
        has_round
    }

    /// Sweeps if it is time, and says when the task is needed next.
    fn plan(&self) -> Option<Instant> {
        let (State { scheduler, drivers }, now) = (&mut *lock(&self.state), Instant::now());
        if drivers.next_sweep.is_some_and(|sweep| sweep <= now) {
            let has_keyed_queues = scheduler.sweep(now);
            let next_expiry = self.keeper.sweep(|key| scheduler.has_queue(key));
            let delay = if has_keyed_queues { Some(SWEEP_INTERVAL) } else { next_expiry };
            drivers.next_sweep = delay.map(|delay| after(now, delay.max(SWEEP_INTERVAL)));
        }
        let work =
            drivers.busy_until.or(drivers.gathering_until).or_else(|| scheduler.next_alarm());
        work.into_iter().chain(drivers.next_sweep).min()
    }
}

async fn drive(shared: Weak<Shared>, bell: Arc<Notify>) {
    while let Some(shared) = shared.upgrade() {
        while shared.play_round().await {
            // Records that answer at once must not keep the callers from running.
            tokio::task::coop::consume_budget().await;
        }
        let due = shared.plan();
        drop(shared);
        match due {
            Some(due) => drop(timeout_at(due, bell.notified()).await),
            None => bell.notified().await,
        }
    }
}
