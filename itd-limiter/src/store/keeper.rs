//! Runs the records wherever they are: in memory, or in a store that other processes share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use super::health::{Health, TIMEOUT, within};
use super::loaded::Loaded;
use super::outage::Outage;
use super::{Change, Store, StoreError, Swap, polling};
use crate::admission::{Decision, Key, Records, Round, Verdict};
use crate::event::Listener;
use crate::time::{Clock, LONGEST, Time, duration};
use crate::{Event, lock};

/// A killed process holds others up until its leases end. A slower request has arrived by then.
const LONGEST_LEASE: Time = 10_000;

pub(crate) struct Keeper {
    store: Option<Arc<dyn Store>>,
    listener: Listener,
    memory: Mutex<Memory>,
}

struct Memory {
    /// With a store, the last that was seen of it.
    records: Records,
    clock: Clock,
    /// The stored form of the last round's records. While the store has the same, they need no decoding.
    encoded: HashMap<Key, Vec<u8>>,
    health: Health,
    outage: Outage,
    /// How many rounds in a row have met a conflict.
    conflicts: u32,
}

pub(crate) enum Ruling {
    Made(Decision),
    /// The store is busy. Nothing was entered; bring a new round after this long.
    Postponed(Duration),
}

impl Keeper {
    /// The longest that [`decide`](Self::decide) takes.
    pub(crate) const LONGEST_ROUND: Duration = TIMEOUT.saturating_mul(2);

    pub(crate) fn new(store: Option<Arc<dyn Store>>, listener: Listener, clock: Clock) -> Self {
        let memory = Memory {
            records: Records::default(),
            clock,
            encoded: HashMap::new(),
            health: Health::default(),
            outage: Outage::default(),
            conflicts: 0,
        };
        Self { store, listener, memory: Mutex::new(memory) }
    }

    pub(crate) fn has_store(&self) -> bool {
        self.store.is_some()
    }

    pub(crate) async fn decide(&self, round: &Round) -> Ruling {
        let Some(store) = &self.store else {
            return Ruling::Made(
                self.last_seen(|records, now| records.decide(round, LONGEST, now)),
            );
        };
        if lock(&self.memory).health.is_worth_asking(store) {
            let ruling = self.decide_in(&**store, round).await;
            if let Some(ruling) = self.note_health(store, ruling) {
                return ruling;
            }
        }
        let Memory { records, clock, encoded, outage, .. } = &mut *lock(&self.memory);
        encoded.clear();
        Ruling::Made(outage.decide(records, round, LONGEST_LEASE, clock.now()))
    }

    /// Asks the records as this process last saw them.
    pub(crate) fn last_seen<T>(&self, ask: impl FnOnce(&mut Records, Time) -> T) -> T {
        let Memory { records, clock, .. } = &mut *lock(&self.memory);
        ask(records, clock.now())
    }

    /// Asks these records as they are now, or as last seen if the store is down.
    pub(crate) async fn current<T>(
        &self,
        keys: &[&Key],
        ask: impl FnOnce(&mut Records, Time) -> T,
    ) -> T {
        let loaded = match &self.store {
            Some(store) if lock(&self.memory).health.is_worth_asking(store) => {
                self.note_health(store, self.load(&**store, keys).await)
            }
            _ => None,
        };
        let (mut records, now) = match loaded {
            Some(Loaded { records, now, .. }) => (records, now),
            None => self.last_seen(|seen, now| (seen.copy_of(keys), now)),
        };
        ask(&mut records, now)
    }

    /// Forgets what has expired. Returns how long it is until the next record does.
    pub(crate) fn sweep(&self, in_use: impl Fn(&Key) -> bool) -> Option<Duration> {
        let Memory { records, clock, encoded, outage, .. } = &mut *lock(&self.memory);
        let now = clock.now();
        let next = records.sweep(in_use, now);
        outage.sweep(records);
        *encoded = HashMap::new();
        next.map(|expires| duration(expires - now))
    }

    async fn decide_in(&self, store: &dyn Store, round: &Round) -> Result<Ruling, StoreError> {
        let asked = Instant::now();
        let mut loaded = self.load(store, &round.keys()).await?;
        let round_trip = asked.elapsed();
        if round_trip > Self::LONGEST_ROUND {
            // The process or its runtime stood still, and the store's time is long past.
            return Ok(Ruling::Postponed(Duration::ZERO));
        }

        let has_caught_up = lock(&self.memory).outage.catch_up(&mut loaded, round);
        let mut decision = loaded.records.decide(round, LONGEST_LEASE, loaded.now);
        let mut must_write = has_caught_up || decision.changed;
        // While all wait for one reply, the store is kept free for its report.
        if must_write || !decision.verdicts.iter().any(Verdict::awaits_reply) {
            must_write |= loaded.records.enrol(round, loaded.now);
        }
        let changes = if must_write { loaded.take_changes() } else { Vec::new() };
        if let Some(delay) = self.swap(store, &changes).await? {
            return Ok(Ruling::Postponed(delay));
        }

        lock(&self.memory).remember(loaded);
        polling::set_rechecks(&mut decision, round_trip, asked.elapsed());
        Ok(Ruling::Made(decision))
    }

    /// Writes the changes. If another process came first, it says when to begin again.
    async fn swap(
        &self,
        store: &dyn Store,
        changes: &[Change],
    ) -> Result<Option<Duration>, StoreError> {
        let conflicts = std::mem::take(&mut lock(&self.memory).conflicts);
        if changes.is_empty() {
            return Ok(None);
        }
        match within(async { store.swap(changes, conflicts > 0).await }).await? {
            Swap::Done => Ok(None),
            Swap::Conflict { retry_after } => {
                lock(&self.memory).conflicts = conflicts.saturating_add(1);
                Ok(Some(if retry_after.is_zero() { pause_after(conflicts) } else { retry_after }))
            }
        }
    }

    async fn load(&self, store: &dyn Store, keys: &[&Key]) -> Result<Loaded, StoreError> {
        let names: Vec<&str> = keys.iter().map(|key| &***key).collect();
        let snapshot = within(async { store.load(&names).await }).await?;
        let Memory { records, encoded, .. } = &*lock(&self.memory);
        Loaded::new(keys, snapshot, |key| (records.by_key.get(key), encoded.get(key)))
    }

    /// Tells the listener when the store is lost and when it is back.
    fn note_health<T>(&self, store: &Arc<dyn Store>, result: Result<T, StoreError>) -> Option<T> {
        let was_down = lock(&self.memory).health.set_down(store, result.is_err());
        match result {
            Ok(value) => {
                if was_down {
                    (self.listener)(&Event::StoreRejoined);
                }
                Some(value)
            }
            Err(error) => {
                if !was_down {
                    (self.listener)(&Event::StoreLost { error: error.into() });
                }
                None
            }
        }
    }
}

impl Memory {
    /// Notes what the store now holds.
    fn remember(&mut self, Loaded { records, values, now }: Loaded) {
        self.outage.end(values.iter().map(|(key, _)| key));
        self.records.by_key.extend(records.by_key);
        self.clock = Clock::set_to(now);
        self.encoded = values.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
    }
}

/// For a store that hands out no turns. Trying again in step with the others would repeat the
/// conflict, and the more often it repeats, the more of them there are.
fn pause_after(earlier_conflicts: u32) -> Duration {
    Duration::from_millis(fastrand::u64(0..=2 << earlier_conflicts.min(5)))
}
