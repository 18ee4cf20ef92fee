//! The task that takes rounds from the scheduler to the records and back. Nothing else grants a call.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::runtime::{self, Handle};
use tokio::sync::{Notify, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use super::{Scheduler, Shared, State};
use crate::admission::{Round, Verdict};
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
    tasks: Vec<Driver>,
    /// A round is under way. If its runtime stops, another task takes over at this time.
    busy_until: Option<Instant>,
    /// The store has asked us to wait until this time.
    postponed_until: Option<Instant>,
    /// When the round was first tried that the store has not taken yet.
    first_tried: Option<Instant>,
    /// How long the last round took from its first try, if it was made in a store and was not cheap.
    last_round_time: Option<Duration>,
    /// The next round waits until this time, or until no call is in flight.
    gathering_until: Option<Instant>,
    /// Those who wait for the next round to be over.
    watchers: Vec<oneshot::Sender<()>>,
    next_sweep: Option<Instant>,
}

struct Driver {
    runtime: runtime::Id,
    task: JoinHandle<()>,
    bell: Arc<Notify>,
}

/// What there is for the task to do.
enum Step {
    Play(Round),
    /// There may be a round, but not yet.
    Wait,
    Done,
}

impl Drivers {
    pub(super) fn wake(&self) {
        self.tasks.iter().for_each(|driver| driver.bell.notify_one());
    }

    /// Whether the next round should wait for more calls to end.
    fn gathers(&mut self, scheduler: &Scheduler, now: Instant) -> bool {
        // A round that the store has postponed must not be delayed further.
        let is_costly = self.last_round_time.is_some() && self.first_tried.is_none();
        let is_worth_it = is_costly && self.watchers.is_empty() && scheduler.is_partly_ended();
        let until = self.gathering_until.unwrap_or(now + GATHERING);
        self.gathering_until = (is_worth_it && now < until).then_some(until);
        self.gathering_until.is_some()
    }

    /// How long a round takes, if that makes it worth doing more in one.
    fn round_time(&self, now: Instant) -> Option<Duration> {
        let waited = self.first_tried.map(|tried| now - tried);
        self.last_round_time.max(waited).filter(|_| self.watchers.is_empty())
    }
}

impl State {
    /// Grants what needs no store, and begins a round for the rest if it is time for one.
    fn begin_round(&mut self, now: Instant) -> Step {
        let Self { scheduler, drivers } = self;
        if drivers.busy_until.is_some_and(|until| now < until) {
            return Step::Wait;
        }
        drivers.busy_until = None;
        if !drivers.watchers.is_empty() {
            scheduler.allowances.close_all(now);
        }
        scheduler.spend_allowances(now);
        drivers.postponed_until.take_if(|until| *until <= now);
        if drivers.postponed_until.is_some() || drivers.gathers(scheduler, now) {
            return Step::Wait;
        }
        let Some(round) = scheduler.begin_round(drivers.round_time(now), now) else {
            drivers.first_tried = None;
            return Step::Done;
        };
        drivers.busy_until = Some(now + Keeper::LONGEST_ROUND);
        drivers.first_tried.get_or_insert(now);
        Step::Play(round)
    }

    /// Returns whether the records have now been asked about every call that could leave.
    fn end_round(&mut self, round: Round, ruling: Ruling, has_store: bool, now: Instant) -> bool {
        let Self { scheduler, drivers } = self;
        drivers.busy_until = None;
        if drivers.tasks.len() > 1 {
            drivers.wake();
        }
        match ruling {
            Ruling::Made(decision) => {
                let took = drivers.first_tried.take().map(|tried| now - tried);
                drivers.last_round_time = took.filter(|&took| has_store && took > CHEAP_ROUND);
                let sweep = now + SWEEP_INTERVAL;
                drivers.next_sweep = Some(drivers.next_sweep.map_or(sweep, |at| at.min(sweep)));
                // Calls that a held one kept out of this round have yet to be asked about.
                let is_any_held = decision.verdicts.iter().any(|it| matches!(it, Verdict::Held(_)));
                scheduler.finish_round(round, decision, now);
                !is_any_held
            }
            Ruling::Postponed(delay) => {
                drivers.postponed_until = Some(after(now, delay));
                scheduler.postpone_round(round);
                false
            }
        }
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
        tasks.retain(|driver| !driver.task.is_finished());
        if let Ok(runtime) = Handle::try_current()
            && tasks.iter().all(|driver| driver.runtime != runtime.id())
        {
            let bell = Arc::new(Notify::new());
            let task = runtime.spawn(drive(Arc::downgrade(self), bell.clone()));
            tasks.push(Driver { runtime: runtime.id(), task, bell });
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
        let (round, mut watchers) = {
            let state = &mut *lock(&self.state);
            let round = match state.begin_round(Instant::now()) {
                Step::Play(round) => Some(round),
                Step::Wait => return false,
                Step::Done => None,
            };
            (round, std::mem::take(&mut state.drivers.watchers))
        };
        let has_round = round.is_some();
        if let Some(round) = round {
            let ruling = self.keeper.decide(&round).await;
            let state = &mut *lock(&self.state);
            if !state.end_round(round, ruling, self.keeper.has_store(), Instant::now()) {
                state.drivers.watchers.append(&mut watchers);
            }
        }
        let events = std::mem::take(&mut lock(&self.state).scheduler.events);
        events.iter().for_each(|event| (self.listener)(event));
        watchers.into_iter().for_each(|watcher| _ = watcher.send(()));
        has_round
    }

    /// Sweeps if it is time, and says when the task is needed next.
    fn sweep_and_find_next_wake(&self) -> Option<Instant> {
        let State { scheduler, drivers } = &mut *lock(&self.state);
        let now = Instant::now();
        if drivers.next_sweep.is_some_and(|sweep| sweep <= now) {
            let has_keyed_queues = scheduler.sweep(now);
            let next_expiry = self.keeper.sweep(|key| scheduler.has_queue(key));
            let delay = if has_keyed_queues { Some(SWEEP_INTERVAL) } else { next_expiry };
            drivers.next_sweep = delay.map(|delay| after(now, delay.max(SWEEP_INTERVAL)));
        }
        let paused = drivers.busy_until.or(drivers.postponed_until).or(drivers.gathering_until);
        let work = paused.or_else(|| scheduler.next_alarm());
        work.into_iter().chain(drivers.next_sweep).min()
    }
}

async fn drive(shared: Weak<Shared>, bell: Arc<Notify>) {
    while let Some(shared) = shared.upgrade() {
        while shared.play_round().await {
            // Records that answer at once must not keep the callers from running.
            tokio::task::coop::consume_budget().await;
        }
        let due = shared.sweep_and_find_next_wake();
        drop(shared);
        match due {
            Some(due) => drop(timeout_at(due, bell.notified()).await),
            None => bell.notified().await,
        }
    }
}
