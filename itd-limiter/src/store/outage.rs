//! What may leave while the store is down.
//!
//! Other processes are as blind as this one, so each spaces its calls evenly at a part of every
//! limit. The first call waits like the rest, counted from the limiter's start: otherwise a loop of
//! short processes would not be paced at all.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::health::CHECK_INTERVAL;
use crate::WaitReason;
use crate::admission::{Claim, Decision, Extent, Hold, Key, Pause, Records, Round};
use crate::time::{Time, after, duration, millis};

/// A process takes one part in this many of each limit, which suits as many processes.
const SHARES: i64 = 4;

pub(super) struct Outage {
    started: Instant,
    unreported: HashMap<Key, Unreported>,
    /// The pauses that the store has not heard of, and when each ends.
    pauses: HashMap<Key, (Pause, Instant)>,
}

/// What the store has not heard of.
struct Unreported {
    units: u32,
    last_sent: Instant,
}

impl Default for Outage {
    fn default() -> Self {
        Self { started: Instant::now(), unreported: HashMap::new(), pauses: HashMap::new() }
    }
}

impl Outage {
    /// Decides by the last records that were seen, at the cautious pace.
    pub(super) fn decide(
        &mut self,
        records: &mut Records,
        round: &Round,
        lease: Time,
        now: Time,
    ) -> Decision {
        records.settle_all(round, now);
        let instant = Instant::now();
        for (key, pause) in round.reports.iter().filter_map(|report| report.pause.as_ref()) {
            let end = after(instant, duration(pause.length));
            if self.pauses.get(key).is_none_or(|(_, known_end)| *known_end < end) {
                self.pauses.insert(key.clone(), (pause.clone(), end));
            }
        }
        let verdicts = round.judge(|claim| {
            let due = charges(claim).map(|(key, _, gap)| {
                after(self.unreported.get(key).map_or(self.started, |sent| sent.last_sent), gap)
            });
            let verdict = match due.max().filter(|&due| due > instant) {
                Some(due) => Err(Hold::new(Extent::Target, WaitReason::StoreDown, due - instant)),
                None => records.grant(claim, round.process, lease, now),
            };
            // The store may be back before the wait is over.
            let grant = verdict
                .map_err(|hold| Hold { recheck: hold.recheck.min(CHECK_INTERVAL), ..hold })?;
            for (key, units, _) in charges(claim) {
                let before = self.unreported.get(key).map_or(0, |sent| sent.units);
                let units = before.saturating_add(units);
                self.unreported.insert(key.clone(), Unreported { units, last_sent: instant });
            }
            Ok(grant)
        });
        let allowances = round.applications.iter().map(|_| None).collect();
        Decision { verdicts, allowances, learned: false, changed: true }
    }

    /// Adds to the `stored` records what they missed. Returns whether there was anything.
    pub(super) fn catch_up<'a>(
        &self,
        records: &mut Records,
        stored: impl Iterator<Item = &'a Key>,
        round: &Round,
        now: Time,
    ) -> bool {
        let mut has_missed = false;
        for key in stored {
            if let Some(sent) = self.unreported.get(key)
                && let mut counters = round.targets().flat_map(|target| &target.counters)
                && let Some(counter) = counters.find(|counter| counter.key == *key)
            {
                records.record(key).catch_up(counter, sent.units, now);
                has_missed = true;
            }
            if let Some((pause, end)) = self.pauses.get(key) {
                let length = millis(end.saturating_duration_since(Instant::now()));
                records.record(key).pause(&Pause { length, ..pause.clone() }, now);
                has_missed = true;
            }
        }
        has_missed
    }

    pub(super) fn forget(&mut self, key: &Key) {
        self.unreported.remove(key);
        self.pauses.remove(key);
    }

    pub(super) fn sweep(&mut self, records: &Records) {
        self.unreported.retain(|key, _| records.by_key.contains_key(key));
        self.unreported.shrink_to_fit();
        self.pauses.retain(|_, (_, end)| *end > Instant::now());
        self.pauses.shrink_to_fit();
    }
}

/// For each record that a claim is charged to: its units there, and the gap that they need.
fn charges(claim: &Claim) -> impl Iterator<Item = (&Key, u32, Duration)> {
    claim.class.target.counters.iter().zip(&claim.asks).filter_map(|(counter, ask)| {
        let gap = duration(counter.time_for(SHARES * ask.units)?);
        Some((&counter.key, ask.units.try_into().unwrap_or(u32::MAX), gap))
    })
}
