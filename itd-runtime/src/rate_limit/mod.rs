//! Queues and timers around the [ledger](ledger), which decides who may leave.
//!
//! With no store, whoever changes the queues also runs the ledger, under one lock. With a store,
//! the [driver](driver) task does, one exchange at a time.

mod driver;
mod ledger;
mod options;
mod permit;
mod queue;
mod route;
mod scheduler;
mod shared;
mod tally;
mod view;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use tokio::sync::oneshot;
use tokio::time::Instant;

use self::driver::Driver;
use self::ledger::Ledger;
pub use self::options::{BucketContext, BucketOverride, RateLimitOptions};
use self::permit::Stage;
pub(crate) use self::permit::{Permit, Refusal};
pub(crate) use self::queue::Turn;
use self::queue::{Waiter, too_long};
use self::route::{Key, Rules};
pub(crate) use self::route::{Route, Target};
use self::scheduler::Scheduler;
use self::shared::Outage;
pub use self::view::{BucketState, Quota, RateLimitEvent, WaitReason};
use crate::pacer::Millis;
use crate::table::{Api, Endpoint, KeyPart, Method};
use crate::time::{Clock, since_epoch};
use crate::{Client, Error, lock};

pub(crate) struct Limiter {
    rules: Rules,
    turns: AtomicU64,
    state: Mutex<State>,
}

struct State {
    scheduler: Scheduler,
    /// With a store, the last that was seen of it: what the limiter goes by when it is down.
    ledger: Ledger,
    clock: Clock,
    outage: Outage,
    /// Those who wait for the store to have the reports so far.
    flushes: Vec<oneshot::Sender<()>>,
    driver: Driver,
}

impl Limiter {
    pub(crate) fn new(
        api: &'static Api,
        urls: &[String],
        options: RateLimitOptions,
        now: SystemTime,
    ) -> Result<Arc<Self>, Error> {
        let rules = Rules::new(api, urls, options)?;
        let state = State {
            scheduler: Scheduler::new(&rules),
            ledger: Ledger::default(),
            clock: Clock::set_to(since_epoch(now)),
            outage: Outage::default(),
            flushes: Vec::new(),
            driver: Driver::default(),
        };
        Ok(Arc::new(Self { rules, turns: AtomicU64::new(0), state: Mutex::new(state) }))
    }

    pub(crate) fn custom_bucket(
        &self,
        operation: Option<&'static str>,
        method: Method,
        path: &str,
    ) -> Option<String> {
        self.rules.options.bucket.as_ref()?(&BucketContext { operation, method, path })
    }

    pub(crate) fn route(&self, target: &Target<'_>) -> Result<Route, Error> {
        self.rules.route(target)
    }

    pub(crate) fn next_turn(&self) -> Turn {
        Turn(self.turns.fetch_add(1, Relaxed))
    }

    /// Queues a call. One that is known to need longer than its `deadline` is turned away at once.
    pub(crate) fn join(
        self: &Arc<Self>,
        route: Route,
        turn: Turn,
        operation: &'static str,
        timeout: Duration,
        deadline: Option<Instant>,
    ) -> Permit {
        let (answer, answered) = oneshot::channel();
        let waiter = Waiter { operation, timeout, deadline, answer };
        let route = self.change(|state, now| state.scheduler.join(route, turn, waiter, now));
        if let Some(deadline) = deadline {
            lock(&self.state).turn_away(&route, turn, deadline);
        }
        Permit { limiter: self.clone(), route, turn, operation, stage: Stage::Waiting(answered) }
    }

    pub(crate) fn state(&self) -> Vec<BucketState> {
        let mut state = lock(&self.state).scheduler.state(&self.rules, Instant::now());
        state.sort_by(|a, b| {
            (&a.destination, a.host, &a.bucket, &a.key).cmp(&(
                &b.destination,
                b.host,
                &b.bucket,
                &b.key,
            ))
        });
        state
    }

    pub(crate) async fn estimate(&self, route: &Route, calls: usize) -> Duration {
        if calls == 0 {
            return Duration::ZERO;
        }
        let ahead = {
            let queues = &mut lock(&self.state).scheduler.queues;
            queues
                .get_mut(&route.key)
                .and_then(|queue| queue.lane(route))
                .map_or(0, |lane| lane.len())
        };
        let calls = calls.saturating_add(ahead);
        let (mut ledger, now) = self.snapshot(route.keys().cloned().collect()).await;
        let spacing = self.rules.gap.max(route.bucket.gap);
        let spaced = spacing.saturating_mul((calls - 1).try_into().unwrap_or(u32::MAX));
        ledger.estimate(route, now, calls).map_or(spaced, |wait| wait.delay.max(spaced))
    }

    pub(crate) async fn quota(&self, client: &Client) -> Vec<Quota> {
        static ANY: Endpoint = Endpoint::new("", Method::Get, "");
        let single = |part: &KeyPart| !matches!(part, KeyPart::Param(_));
        let buckets = self.rules.api.buckets.iter().filter(|bucket| bucket.per.iter().all(single));
        let routes: Vec<_> = buckets
            .filter_map(|bucket| {
                let target = Target {
                    client,
                    endpoint: &ANY,
                    host: 0,
                    bucket: Some(bucket.name),
                    params: &[],
                };
                self.route(&target)
                    .ok()
                    .filter(|route| route.bucket.name == bucket.name)
                    .map(|route| (bucket.name, route))
            })
            .collect();
        let covers = self.rules.covers(client, |_| true);

        let keys =
            routes.iter().flat_map(|(_, route)| route.keys()).chain(covers.iter().map(|c| &c.key));
        let (mut ledger, now) = self.snapshot(keys.cloned().collect()).await;
        let mut quotas: Vec<_> =
            routes.iter().map(|(name, route)| ledger.bucket_quota(name, route, now)).collect();
        quotas.extend(covers.iter().flat_map(|cover| ledger.ceiling_quota(cover, now)));
        quotas
    }

    pub(crate) fn set_limit(self: &Arc<Self>, bucket: &str, limit: u32) -> Result<(), Error> {
        self.rules.set_limit(bucket, limit)?;
        self.change(|state, _| state.scheduler.reopen());
        Ok(())
    }

    /// Waits until the store, if there is one, has heard of every call that has ended.
    pub(crate) async fn flush(self: &Arc<Self>) {
        if self.rules.options.store.is_some() {
            let (done, flushed) = oneshot::channel();
            self.change(|state, _| state.flushes.push(done));
            let _ = flushed.await;
        }
    }

    pub(crate) fn emit(&self, event: &RateLimitEvent) {
        event.log();
        #[cfg(feature = "metrics")]
        event.measure(self.rules.api.name);
        if let Some(listener) = &self.rules.options.listener {
            listener(event);
        }
    }

    fn has_buckets(&self) -> bool {
        self.rules.options.buckets
    }

    /// Changes the queues, and lets go whoever then may leave.
    fn change<T>(self: &Arc<Self>, change: impl FnOnce(&mut State, Instant) -> T) -> T {
        let mut state = lock(&self.state);
        let now = Instant::now();
        let result = change(&mut state, now);
        let due = if self.rules.options.store.is_some() {
            Some(now)
        } else {
            state.decide(now);
            state.scheduler.next_alarm(now)
        };
        state.driver.wake(self, due, now);
        let events = std::mem::take(&mut state.scheduler.events);
        drop(state);
        events.iter().for_each(|event| self.emit(event));
        result
    }

    /// A copy of these records as they are now.
    async fn snapshot(&self, keys: Vec<Key>) -> (Ledger, Millis) {
        if let Some(snapshot) = self.peek(&keys).await {
            return snapshot;
        }
        let state = lock(&self.state);
        let known = |key: Key| state.ledger.records.get(&key).cloned().map(|record| (key, record));
        (Ledger { records: keys.into_iter().filter_map(known).collect() }, state.clock.now())
    }
}

impl State {
    fn decide(&mut self, now: Instant) {
        let time = self.clock.now();
        loop {
            let mut learned = false;
            for report in self.scheduler.reports.drain(..) {
                learned |= self.ledger.settle(&report, time);
            }
            if learned {
                // The host's other buckets may now have less to wait.
                self.scheduler.reopen();
            }
            let Some(ask) = self.scheduler.next_ask(now) else { return };
            let verdict = self.ledger.admit(&ask, time);
            self.scheduler.answer(ask, verdict, now);
        }
    }

    fn turn_away(&mut self, route: &Route, turn: Turn, deadline: Instant) -> Option<()> {
        let place = self.scheduler.queues.get_mut(&route.key)?.lane(route)?.place_of(turn)?;
        let wait = self.ledger.estimate(route, self.clock.now(), place)?;
        if wait.delay > deadline.saturating_duration_since(Instant::now()) {
            self.scheduler.leave(route, turn)?.answer.send(Err(too_long(&wait))).ok()?;
        }
        Some(())
    }
}
