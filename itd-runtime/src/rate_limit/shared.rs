//! Running the ledger on records that live in a store, and without them while it is down.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout};

use super::ledger::{Ask, Ledger, Reach, Record, Report, Wait};
use super::route::{Key, Route};
use super::view::{RateLimitEvent, WaitReason};
use super::{Limiter, State};
use crate::pacer::Millis;
use crate::store::{Change, QuotaStore, Snapshot};
use crate::time::{Clock, after, since_epoch};
use crate::{Error, ErrorKind, lock};

/// The version of a stored record.
const VERSION: u32 = 1;
/// How long one exchange with the store may take.
const TIMEOUT: Duration = Duration::from_secs(3);
/// How long a store that failed is left alone.
const REST: Duration = Duration::from_secs(5);
/// A killed process holds others up until its leases end. A slower request has arrived by then.
const LEASE: Duration = Duration::from_secs(10);
/// Other processes send no word, so a held call asks again this often: while one of them awaits
/// a reply, while a bucket is out of quota, and otherwise.
const POLL: [Duration; 3] =
    [Duration::from_millis(40), Duration::from_secs(1), Duration::from_secs(10)];
/// While the store is down, a process takes one part in this many of each limit.
const CAUTION: u32 = 4;

#[derive(Serialize, Deserialize)]
struct Stored<R> {
    version: u32,
    record: R,
}

#[derive(Default)]
pub(super) struct Outage {
    /// When to try the store again, if it is down.
    retry_at: Option<Instant>,
    /// For each record, the requests that the store has not heard of and when the next may leave.
    pub unreported: HashMap<Key, (u32, Instant)>,
}

type Verdict = Option<Result<(), Wait>>;

impl Limiter {
    /// How long a call may have to wait merely to be told that it can leave.
    pub(super) fn decision_time(&self) -> Duration {
        self.rules
            .options
            .store
            .as_ref()
            .map_or(Duration::ZERO, |_| TIMEOUT + Duration::from_secs(1))
    }

    /// Hands the store the ended calls and asks for the next one. Returns whether there were any.
    pub(super) async fn exchange(&self, store: &dyn QuotaStore) -> bool {
        let (reports, mut ask, _flushed, resting) = {
            let mut state = lock(&self.state);
            let now = Instant::now();
            (
                std::mem::take(&mut state.scheduler.reports),
                state.scheduler.next_ask(now),
                std::mem::take(&mut state.flushes),
                state.outage.retry_at.is_some_and(|at| now < at),
            )
        };
        if reports.is_empty() && ask.is_none() {
            return false;
        }
        ask.iter_mut().for_each(|ask| ask.lease = ask.lease.min(LEASE));
        let stored = if resting {
            None
        } else {
            Some(within(self.transact(store, &reports, ask.as_ref())).await)
        };

        let events = {
            let mut state = lock(&self.state);
            let now = Instant::now();
            if let Some(result) = &stored {
                state.note_health(result.as_ref().err(), now);
            }
            let verdict = match stored {
                Some(Ok(verdict)) => verdict,
                _ => state.decide_alone(&reports, ask.as_ref(), now),
            };
            if let Some((ask, verdict)) = ask.zip(verdict) {
                state.scheduler.answer(ask, verdict.map_err(polled), now);
            }
            std::mem::take(&mut state.scheduler.events)
        };
        events.iter().for_each(|event| self.emit(event));
        // A store that answers at once must not keep the callers from running.
        tokio::task::coop::consume_budget().await;
        true
    }

    /// These records as the store has them, if there is one and it works.
    pub(super) async fn peek(&self, keys: &[Key]) -> Option<(Ledger, Millis)> {
        let store = self.rules.options.store.as_ref()?;
        let names: Vec<&str> = keys.iter().map(|key| &**key).collect();
        let loaded = within(store.load(&names)).await;
        let (snapshot, events) = {
            let mut state = lock(&self.state);
            state.note_health(loaded.as_ref().err(), Instant::now());
            (
                loaded.ok().map(|loaded| state.restore(keys, &loaded, &[])),
                std::mem::take(&mut state.scheduler.events),
            )
        };
        events.iter().for_each(|event| self.emit(event));
        snapshot
    }

    async fn transact(
        &self,
        store: &dyn QuotaStore,
        reports: &[Report],
        ask: Option<&Ask>,
    ) -> Result<Verdict, Error> {
        let routes: Vec<&Route> =
            reports.iter().map(|r| &*r.route).chain(ask.map(|a| &*a.route)).collect();
        let mut keys: Vec<Key> = routes.iter().flat_map(|route| route.keys()).cloned().collect();
        keys.sort_unstable();
        keys.dedup();
        let names: Vec<&str> = keys.iter().map(|key| &**key).collect();
        loop {
            let snapshot = store.load(&names).await?;
            let (mut ledger, now) = lock(&self.state).restore(&keys, &snapshot, &routes);
            reports.iter().for_each(|report| _ = ledger.settle(report, now));
            let verdict = ask.map(|ask| ledger.admit(ask, now));

            let changes: Vec<Change> = (keys.iter().zip(snapshot.values))
                .filter_map(|(key, old)| change(key, old, ledger.records.get(key)?, now))
                .collect();
            if changes.is_empty() || store.swap(&changes).await? {
                let mut state = lock(&self.state);
                keys.iter().for_each(|key| _ = state.outage.unreported.remove(key));
                state.ledger.records.extend(ledger.records);
                state.clock = Clock::set_to(now);
                return Ok(verdict);
            }
            // Another process came between. Trying again in step with it would repeat that.
            sleep(Duration::from_millis(fastrand::u64(0..3))).await;
        }
    }
}

impl State {
    /// Reads loaded records. One that is missing or unreadable is replaced by the last that was
    /// seen, so running clients fill a flushed store again.
    fn restore(&self, keys: &[Key], snapshot: &Snapshot, routes: &[&Route]) -> (Ledger, Millis) {
        let (mut ledger, now) = (Ledger::default(), since_epoch(snapshot.now));
        let mut behind = Vec::new();
        for (key, value) in keys.iter().zip(&snapshot.values) {
            let stored = value.as_deref().and_then(|value| decode(key, value));
            let unreported = self.outage.unreported.get(key).filter(|_| stored.is_some());
            behind.extend(unreported.map(|&(requests, _)| (key, requests)));
            let last_seen = || self.ledger.records.get(key).filter(|r| r.expires > now).cloned();
            ledger.records.extend(stored.or_else(last_seen).map(|record| (key.clone(), record)));
        }
        for (key, requests) in behind {
            if let Some(route) = routes.iter().find(|route| route.keys().any(|other| other == key))
            {
                ledger.catch_up(route, key, requests, now);
            }
        }
        (ledger, now)
    }

    fn note_health(&mut self, error: Option<&Error>, now: Instant) {
        let was_down =
            std::mem::replace(&mut self.outage.retry_at, error.map(|_| now + REST)).is_some();
        match error {
            Some(error) if !was_down => {
                self.scheduler.events.push(RateLimitEvent::StoreLost { error: error.clone() });
            }
            None if was_down => {
                self.scheduler.events.push(RateLimitEvent::StoreRejoined);
                self.scheduler.reopen();
            }
            _ => {}
        }
    }

    /// Goes by the last that was seen, at a fraction of each limit: others are as blind as we are.
    fn decide_alone(&mut self, reports: &[Report], ask: Option<&Ask>, now: Instant) -> Verdict {
        let time = self.clock.now();
        reports.iter().for_each(|report| _ = self.ledger.settle(report, time));
        let route = &*ask?.route;
        let ceilings = route.ceilings.iter().filter_map(|cover| {
            let shortest = cover.rates.iter().min_by_key(|rate| rate.window)?;
            Some((&cover.key, shortest.window / shortest.limit.max(1)))
        });
        let counter = (&route.key, route.bucket.window / route.policy().limit.max(1));
        let periods: Vec<_> = ceilings.chain([counter]).collect();

        let unreported = &mut self.outage.unreported;
        let next =
            periods.iter().filter_map(|(key, _)| unreported.get(*key)).map(|entry| entry.1).max();
        if let Some(next) = next.filter(|&next| next > now) {
            let wait = Wait::new(Reach::Lane, WaitReason::StoreDown, next - now);
            return Some(Err(Wait { recheck: wait.delay.min(REST), ..wait }));
        }
        Some(self.ledger.admit(ask?, time).inspect(|()| {
            for (key, period) in periods {
                let (requests, next) = unreported.entry(key.clone()).or_insert((0, now));
                (*requests, *next) =
                    (requests.saturating_add(1), after(now, period.saturating_mul(CAUTION)));
            }
        }))
    }
}

fn polled(wait: Wait) -> Wait {
    let [for_reply, for_quota, otherwise] = POLL;
    let interval = match wait.reason {
        _ if wait.tentative => for_reply,
        WaitReason::Quota => for_quota,
        _ => otherwise,
    };
    Wait { recheck: wait.recheck.min(interval), ..wait }
}

async fn within<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let late = |_| Error::new(ErrorKind::Storage, "the quota store did not answer in time");
    timeout(TIMEOUT, work).await.map_err(late)?
}

fn decode(key: &str, value: &[u8]) -> Option<Record> {
    let stored = serde_json::from_slice::<Stored<Record>>(value).ok();
    let record = stored.filter(|stored| stored.version == VERSION).map(|stored| stored.record);
    if record.is_none() {
        tracing::warn!(key, "a record in the quota store is unreadable and will be replaced");
    }
    record
}

fn change(key: &str, old: Option<Vec<u8>>, record: &Record, now: Millis) -> Option<Change> {
    let lifetime = record.expires.saturating_sub(now);
    if lifetime == 0 && old.is_none() {
        return None;
    }
    let new = serde_json::to_vec(&Stored { version: VERSION, record }).ok()?;
    let lifetime = Duration::from_millis(lifetime.max(1));
    (old.as_ref() != Some(&new)).then(|| Change { key: key.to_owned(), old, new, lifetime })
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    #[test]
    fn no_part_of_a_version_1_record_is_lost() {
        let sample = include_str!("../../tests/fixtures/quota-v1.json");
        let sample: Value = serde_json::from_str(sample).unwrap();
        for (key, stored) in sample["records"].as_object().unwrap() {
            let record = super::decode(key, stored.to_string().as_bytes()).unwrap();
            assert_eq!(serde_json::to_value(record).unwrap(), stored["record"], "{key}");
        }
    }
}
