//! Runs the records wherever they are: in memory, or in a store that other processes share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use super::health::{Health, TIMEOUT, within};
use super::outage::Outage;
use super::{Change, Snapshot, Store, StoreError, Swap};
use crate::admission::{Decision, Hold, Key, Records, Round, Target, Verdict};
use crate::event::Listener;
use crate::stored::{self, Unreadable};
use crate::time::{Clock, LONGEST, Time, duration, since_epoch};
use crate::{Event, WaitReason, lock};

/// A killed process holds others up until its leases end. A slower request has arrived by then.
const LONGEST_LEASE: Time = 10_000;
/// A refund or a flush of the store can end any wait early, and is noticed within this time.
const LONGEST_POLL: Duration = Duration::from_secs(10);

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
        let (mut records, now) =
            loaded.map(|(records, _, now)| (records, now)).unwrap_or_else(|| {
                self.last_seen(|seen, now| {
                    let mut copy = Records::default();
                    let known = keys.iter().filter_map(|&key| seen.by_key.get_key_value(key));
                    copy.by_key.extend(known.map(|(key, record)| (key.clone(), record.clone())));
                    (copy, now)
                })
            });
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
        let mut keys: Vec<_> = round.targets().flat_map(Target::keys).collect();
        keys.sort_unstable();
        keys.dedup();
        let asked = Instant::now();
        let (mut records, mut values, now) = self.load(store, &keys).await?;
        let round_trip = asked.elapsed();

        if round_trip > Self::LONGEST_ROUND {
            // The process or its runtime stood still, and `now` is long past.
            return Ok(Ruling::Postponed(Duration::ZERO));
        }

        // A record that the store lacks came from memory, and already holds our calls.
        let stored = keys.iter().zip(&values).filter(|(_, value)| value.is_some());
        let stored = stored.map(|(&key, _)| key);
        let has_caught_up = lock(&self.memory).outage.catch_up(&mut records, stored, round, now);
        let has_enrolled = records.enrol(round, now);
        let mut decision = records.decide(round, LONGEST_LEASE, now);

        // While all wait for one reply, the store is kept free for its report.
        let is_worth_a_write = has_enrolled && !decision.verdicts.iter().any(Verdict::awaits_reply);
        let mut changes = Vec::new();
        if decision.changed || has_caught_up || is_worth_a_write {
            let each = keys.iter().zip(&mut values);
            changes.extend(each.filter_map(|(&key, value)| change(&records, key, value, now)));
        }
        if let Some(delay) = self.swap(store, &changes).await? {
            return Ok(Ruling::Postponed(delay));
        }
        lock(&self.memory).remember(records, &keys, values, now);
        for verdict in &mut decision.verdicts {
            if let Verdict::Held(hold) = verdict {
                // The wait began when the store was read. Asking early would cost a round trip.
                let passed = asked.elapsed().mul_f64(0.9);
                hold.recheck = time_to_recheck(hold, round_trip).saturating_sub(passed);
            }
        }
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
                Ok(Some(if retry_after.is_zero() { back_off(conflicts) } else { retry_after }))
            }
        }
    }

    /// The records, their stored form and the store's time. A record that is missing or damaged is
    /// replaced by the last that was seen, so running limiters fill a flushed store again.
    async fn load(
        &self,
        store: &dyn Store,
        keys: &[&Key],
    ) -> Result<(Records, Vec<Option<Vec<u8>>>, Time), StoreError> {
        let names: Vec<&str> = keys.iter().map(|key| &***key).collect();
        let Snapshot { now, mut values } = within(async { store.load(&names).await }).await?;
        values.resize(keys.len(), None);
        let mut records = Records::default();
        let now = since_epoch(now);
        let memory = lock(&self.memory);
        for (&key, value) in keys.iter().zip(&values) {
            let is_known = value.is_some() && value.as_ref() == memory.encoded.get(key);
            let stored = match value
                .as_ref()
                .filter(|_| !is_known)
                .map(|bytes| stored::decode(bytes))
            {
                Some(Err(Unreadable::Newer)) => {
                    return Err("the quota store holds a record of a later release".into());
                }
                Some(Err(Unreadable::Damaged)) => {
                    tracing::warn!(%key, "a record in the quota store is unreadable and will be replaced");
                    None
                }
                Some(Ok(record)) => Some(record),
                None => None,
            };
            let seen = memory.records.by_key.get(key).filter(|seen| is_known || seen.expires > now);
            if let Some(record) = stored.or_else(|| seen.cloned()) {
                records.by_key.insert(key.clone(), record);
            }
        }
        Ok((records, values, now))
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
    /// Notes what the store holds under these keys at its time `now`.
    fn remember(
        &mut self,
        records: Records,
        keys: &[&Key],
        values: Vec<Option<Vec<u8>>>,
        now: Time,
    ) {
        self.outage.end(keys);
        self.records.by_key.extend(records.by_key);
        self.clock = Clock::set_to(now);
        let values =
            keys.iter().zip(values).filter_map(|(&key, value)| Some((key.clone(), value?)));
        self.encoded = values.collect();
    }
}

/// The write that brings a stored `value` up to date, which it then becomes.
fn change(records: &Records, key: &Key, value: &mut Option<Vec<u8>>, now: Time) -> Option<Change> {
    let record = records.by_key.get(key)?;
    let lifetime = record.expires - now;
    if lifetime <= 0 && value.is_none() {
        return None;
    }
    let new = Some(stored::encode(record.clone())).filter(|new| Some(new) != value.as_ref())?;
    Some(Change::new(&**key, value.replace(new.clone()), new, duration(lifetime.max(1))))
}

/// For a store that hands out no turns. Trying again in step with the others would repeat the
/// conflict, and the more often it repeats, the more of them there are.
fn back_off(earlier_conflicts: u32) -> Duration {
    Duration::from_millis(fastrand::u64(0..=2 << earlier_conflicts.min(5)))
}

/// Other processes send no word, so a held call asks again. While one of them awaits a reply, that
/// is about as often as a reply takes; for quota, every second, in case another finds that it is
/// back. With a slow store, asking takes no more than a fifth and a hundredth of the time.
fn time_to_recheck(hold: &Hold, round_trip: Duration) -> Duration {
    if let Some(behind) = hold.behind_others {
        // They may have gone. It looks ever less often, or a long list would keep the store busy.
        return behind.delay.min(LONGEST_POLL.max(3 * behind.waited));
    }
    let poll = match hold.wait.reason {
        _ if hold.tentative => Duration::from_millis(40).max(5 * round_trip),
        WaitReason::Quota | WaitReason::Bucket(_) => Duration::from_secs(1).max(100 * round_trip),
        _ => LONGEST_POLL,
    };
    hold.recheck.min(poll).min(LONGEST_POLL)
}
