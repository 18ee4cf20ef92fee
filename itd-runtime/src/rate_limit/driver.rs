//! The task that acts when no caller does: on timers, and on a store's answers.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use super::{Limiter, State};
use crate::lock;

/// How often records and queues that say nothing any more are forgotten.
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// Sweeping goes on in an idle client while a record is this close to its end.
const SWEEP_HORIZON: u64 = 2 * 60 * 60 * 1000;

#[derive(Default)]
pub(super) struct Driver {
    task: Option<JoinHandle<()>>,
    bell: Arc<Notify>,
    /// When the task will wake by itself.
    due: Option<Instant>,
    next_sweep: Option<Instant>,
}

impl Driver {
    /// Sees to it that the task runs no later than `due`.
    pub(super) fn wake(&mut self, limiter: &Arc<Limiter>, due: Option<Instant>, now: Instant) {
        let sweep = *self.next_sweep.get_or_insert(now + SWEEP_INTERVAL);
        let due = due.map_or(sweep, |due| due.min(sweep));
        // A client may outlive the runtime of its first call.
        if self.task.as_ref().is_none_or(JoinHandle::is_finished) {
            let task = drive(Arc::downgrade(limiter), self.bell.clone());
            self.task = Handle::try_current().ok().map(|runtime| runtime.spawn(task));
        } else if due <= now || self.due.is_none_or(|planned| due < planned) {
            self.due = Some(due);
            self.bell.notify_one();
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.bell.notify_one();
    }
}

async fn drive(limiter: Weak<Limiter>, bell: Arc<Notify>) {
    while let Some(limiter) = limiter.upgrade() {
        if let Some(store) = &limiter.rules.options.store {
            while limiter.exchange(&**store).await {}
        }
        let (due, events) = {
            let mut state = lock(&limiter.state);
            let now = Instant::now();
            if limiter.rules.options.store.is_none() {
                state.decide(now);
            }
            (state.plan(now), std::mem::take(&mut state.scheduler.events))
        };
        events.iter().for_each(|event| limiter.emit(event));
        drop(limiter);
        match due {
            Some(due) => drop(timeout_at(due, bell.notified()).await),
            None => bell.notified().await,
        }
    }
}

impl State {
    /// Sweeps if it is time, and says when the task is needed next.
    fn plan(&mut self, now: Instant) -> Option<Instant> {
        if self.driver.next_sweep.is_some_and(|sweep| sweep <= now) {
            self.driver.next_sweep = self.sweep(now).then_some(now + SWEEP_INTERVAL);
        }
        self.driver.due =
            self.scheduler.next_alarm(now).into_iter().chain(self.driver.next_sweep).min();
        self.driver.due
    }

    /// Returns whether a later sweep will find more.
    fn sweep(&mut self, now: Instant) -> bool {
        let (time, records) = (self.clock.now(), &mut self.ledger.records);
        self.scheduler.sweep(now);
        // A queue that is kept for good keeps its record, and with it the limit that it learned.
        let queues = &self.scheduler.queues;
        records.retain(|key, record| record.expires > time || queues.contains_key(key));
        records.shrink_to_fit();
        self.outage.unreported.retain(|key, _| records.contains_key(key));

        let mut passing = records.iter().filter(|(key, _)| !queues.contains_key(*key));
        passing.any(|(_, record)| record.expires < time.saturating_add(SWEEP_HORIZON))
            || queues.values().any(|queue| queue.route.params.is_some())
    }
}
