//! Whether a call may leave. A pure state machine: it is handed the time, and its records can be
//! stored.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::route::{Cover, Key, Route};
use super::tally::Tally;
use super::view::{Quota, WaitReason};
use crate::pacer::{Admit, Evidence, Millis, Outcome, Pacer, Ticket};
use crate::table::Scope;
use crate::time::millis;

/// How long what was learned of a host's counting rule is kept.
const EVIDENCE_LIFETIME: Millis = 30 * 24 * 60 * 60 * 1000;

/// The state of one counter, ceiling or host. Each fills the parts that it needs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    /// When it no longer says anything.
    pub expires: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pause: Option<Pause>,
    #[serde(skip_serializing_if = "is_default")]
    pacer: Pacer,
    #[serde(skip_serializing_if = "is_default")]
    tally: Tally,
    #[serde(skip_serializing_if = "is_default")]
    evidence: Evidence,
}

/// The pause after a 429.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Pause {
    from: Millis,
    length: Millis,
    code: Option<String>,
}

/// A call that asks to leave.
pub(super) struct Ask {
    pub route: Arc<Route>,
    pub ticket: Ticket,
    pub lease: Duration,
    /// The calls that wait in this process, and a number that tells it from the others.
    pub backlog: usize,
    pub process: u32,
}

/// How a call that was let go has ended.
pub(super) struct Report {
    pub route: Arc<Route>,
    pub ticket: Ticket,
    pub outcome: Outcome,
    pub pause: Option<PauseOrder>,
}

pub(super) struct PauseOrder {
    /// The record of the counter, or of an account's ceiling.
    pub key: Key,
    pub length: Duration,
    pub code: Option<String>,
}

/// Why a call may not leave yet.
#[derive(Debug, Clone)]
pub(super) struct Wait {
    pub reach: Reach,
    pub reason: WaitReason,
    /// Zero if only a reply can tell.
    pub delay: Duration,
    /// When to ask again if nothing happens.
    pub recheck: Duration,
    /// A reply that is on its way may shorten it.
    pub tentative: bool,
    /// The code of the 429 behind it.
    pub code: Option<String>,
}

/// Which other calls a wait holds as well.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// Those of the same bucket under the same ceilings.
    Lane,
    Bucket,
    Host,
}

impl Wait {
    pub(super) fn new(reach: Reach, reason: WaitReason, delay: Duration) -> Self {
        Self { reach, reason, delay, recheck: delay, tentative: false, code: None }
    }

    fn of(reach: Reach, reason: WaitReason, delay: Millis) -> Option<Self> {
        (delay > 0).then(|| Self::new(reach, reason, Duration::from_millis(delay)))
    }
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub records: HashMap<Key, Record>,
}

impl Ledger {
    /// Charges the call to its counter and all its ceilings, or to none.
    pub(super) fn admit(&mut self, ask: &Ask, now: Millis) -> Result<(), Wait> {
        let (route, policy) = (&*ask.route, ask.route.policy());
        let evidence = self.evidence(route);
        // The narrowest wait is given first, so that it holds as few other calls as can be.
        let (wide, narrow): (Vec<_>, Vec<_>) = (route.ceilings.iter())
            .filter_map(|cover| self.ceiling_wait(cover, now, 1))
            .partition(|wait| wait.reach == Reach::Host);
        longest(narrow).map_or(Ok(()), Err)?;

        let counter = self.record(&route.key);
        counter.paused(Reach::Bucket, now).map_or(Ok(()), Err)?;
        let until = |at: Millis| Duration::from_millis(at.saturating_sub(now).max(1));
        let quota = |delay| Wait::new(Reach::Bucket, WaitReason::Quota, delay);
        let backlog = counter.pacer.share_backlog(ask.process, ask.backlog, now);
        match counter.pacer.admit(&policy, &evidence, now, backlog) {
            Admit::Go => longest(wide).map_or(Ok(()), Err)?,
            Admit::At(at) => {
                return Err(Wait { tentative: counter.pacer.in_flight() > 0, ..quota(until(at)) });
            }
            Admit::AfterReply(at) => {
                return Err(Wait { tentative: true, recheck: until(at), ..quota(Duration::ZERO) });
            }
        }

        let lease = millis(ask.lease);
        counter.pacer.depart(&policy, ask.ticket, now, lease);
        counter.keep_counter(route, now.saturating_add(lease));
        for cover in route.ceilings.iter().filter(|cover| !cover.rates.is_empty()) {
            let record = self.record(&cover.key);
            record.tally.depart(ask.ticket, now.saturating_add(lease));
            record.keep(now.saturating_add(lease + memory(cover)));
        }
        Ok(())
    }

    /// Returns whether it taught something of the host's counting rule.
    pub(super) fn settle(&mut self, report: &Report, now: Millis) -> bool {
        let Report { route, ticket, outcome, pause } = report;
        let known = self.evidence(route);
        let mut evidence = known.clone();
        let counter = self.record(&route.key);
        counter.pacer.settle(&route.policy(), &mut evidence, *ticket, *outcome, now);
        counter.keep_counter(route, now);
        let learned = evidence != known;
        if learned {
            let expires = now.saturating_add(EVIDENCE_LIFETIME);
            *self.record(&route.evidence) = Record { evidence, expires, ..Record::default() };
        }
        for cover in &route.ceilings {
            self.record(&cover.key).tally.settle(*ticket, *outcome != Outcome::Unsent, now);
        }
        if let Some(PauseOrder { key, length, code }) = pause {
            let (record, length) = (self.record(key), millis(*length));
            if record.pause_left(now) < length {
                record.pause = Some(Pause { from: now, length, code: code.clone() });
                record.keep(now.saturating_add(length));
            }
        }
        learned
    }

    /// Counts requests that left while the record `key` could not be reached, as if they left now.
    pub(super) fn catch_up(&mut self, route: &Route, key: &Key, requests: u32, now: Millis) {
        let (policy, mut evidence) = (route.policy(), self.evidence(route));
        let record = self.record(key);
        if let Some(cover) = route.ceilings.iter().find(|cover| cover.key == *key) {
            record.tally.count(now, requests);
            return record.keep(now.saturating_add(memory(cover)));
        }
        for _ in 0..requests.min(record.pacer.limit(&policy)) {
            record.pacer.depart(&policy, Ticket(0), now, 1);
            record.pacer.settle(&policy, &mut evidence, Ticket(0), Outcome::Lost, now);
        }
        record.keep_counter(route, now);
    }

    /// The longest of the waits before the last of `calls` more could leave.
    pub(super) fn estimate(&mut self, route: &Route, now: Millis, calls: usize) -> Option<Wait> {
        let evidence = self.evidence(route);
        let counter = self.record(&route.key);
        let paused = counter.paused(Reach::Bucket, now);
        let quota = counter.pacer.estimate(&route.policy(), &evidence, now, calls);
        let quota = Wait::of(Reach::Bucket, WaitReason::Quota, quota).map(|mut wait| {
            // Whatever comes of the quota, the caller should learn of the refusal.
            if let Some(paused) = &paused {
                (wait.reason, wait.code) = (paused.reason, paused.code.clone());
            }
            wait
        });
        let ceilings =
            route.ceilings.iter().filter_map(|cover| self.ceiling_wait(cover, now, calls));
        longest(ceilings.chain(quota).chain(paused))
    }

    pub(super) fn bucket_quota(&mut self, name: &'static str, route: &Route, now: Millis) -> Quota {
        let (policy, evidence) = (route.policy(), self.evidence(route));
        let counter = self.record(&route.key);
        let paused = counter.pause_left(now);
        let available = counter.pacer.available(&policy, &evidence, now);
        Quota {
            name,
            ceiling: None,
            limit: counter.pacer.limit(&policy),
            window: route.bucket.window,
            available: if paused > 0 { 0 } else { available },
            wait: Duration::from_millis(
                paused.max(counter.pacer.estimate(&policy, &evidence, now, 1)),
            ),
        }
    }

    pub(super) fn ceiling_quota(&mut self, cover: &Cover, now: Millis) -> Vec<Quota> {
        let record = self.record(&cover.key);
        record.tally.advance(now, memory(cover));
        let paused = record.pause_left(now);
        let quotas = cover.rates.iter().map(|&rate| Quota {
            name: cover.ceiling.name,
            ceiling: Some(cover.ceiling.scope),
            limit: rate.limit,
            window: rate.window,
            available: if paused > 0 { 0 } else { record.tally.available(rate, now) },
            wait: Duration::from_millis(paused.max(record.tally.wait(rate, now, 1))),
        });
        quotas.collect()
    }

    fn ceiling_wait(&mut self, cover: &Cover, now: Millis, calls: usize) -> Option<Wait> {
        let whole_host = cover.ceiling.host.is_some() && cover.ceiling.scope == Scope::Address;
        let reach = if whole_host { Reach::Host } else { Reach::Lane };
        let record = self.record(&cover.key);
        record.tally.advance(now, memory(cover));
        let delay = cover.rates.iter().map(|&rate| record.tally.wait(rate, now, calls)).max();
        let full = Wait::of(reach, WaitReason::Ceiling(cover.ceiling.name), delay.unwrap_or(0));
        longest(full.into_iter().chain(record.paused(reach, now)))
    }

    fn record(&mut self, key: &Key) -> &mut Record {
        self.records.entry(key.clone()).or_default()
    }

    fn evidence(&self, route: &Route) -> Evidence {
        self.records.get(&route.evidence).map(|record| record.evidence.clone()).unwrap_or_default()
    }
}

impl Record {
    fn keep(&mut self, until: Millis) {
        self.expires = self.expires.max(until.saturating_add(1));
    }

    /// Counters of path parameters are many, so they go as soon as the server's must be full again.
    fn keep_counter(&mut self, route: &Route, busy_until: Millis) {
        let policy = route.policy();
        self.keep(busy_until.saturating_add(policy.window.saturating_mul(2)));
        if route.params.is_none() {
            self.keep(self.pacer.expires_at(&policy));
        }
    }

    fn pause_left(&mut self, now: Millis) -> Millis {
        // A clock that steps back starts the pause again, and adds no more than that.
        let left = self.pause.as_mut().map_or(0, |pause| {
            pause.from = pause.from.min(now);
            pause.length.saturating_sub(now - pause.from)
        });
        self.pause.take_if(|_| left == 0);
        left
    }

    fn paused(&mut self, reach: Reach, now: Millis) -> Option<Wait> {
        let wait = Wait::of(reach, WaitReason::Refusal, self.pause_left(now))?;
        Some(Wait { code: self.pause.as_ref()?.code.clone(), ..wait })
    }
}

/// How long a request matters to a ceiling. Others in the store may use the declared rates.
pub(super) fn memory(cover: &Cover) -> Millis {
    let rates = cover.rates.iter().chain(cover.ceiling.rates);
    rates.map(|rate| millis(rate.window)).max().unwrap_or(0)
}

fn longest(waits: impl IntoIterator<Item = Wait>) -> Option<Wait> {
    waits.into_iter().max_by_key(|wait| wait.delay)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
