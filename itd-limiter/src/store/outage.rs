//! What may leave while the store is down.
//!
//! Other processes are as blind as this one, so each spaces its calls evenly at its share of every
//! limit. The first call waits like the rest, counted from the limiter's start: otherwise a loop of
//! short processes would not be paced at all.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::health::CHECK_INTERVAL;
use super::loaded::Loaded;
use crate::WaitReason;
use crate::admission::{Claim, Decision, Extent, Grant, Hold, Key, Pause, Records, Round};
use crate::time::{Time, after, duration, millis};

/// Each limit is cut into at least this many shares, as a process may not have seen the others yet.
const FEWEST_SHARES: i64 = 4;

pub(super) struct Outage {
    started: Instant,
    /// When the store was first missed, while it is down.
    since: Option<Instant>,
    /// How far into its first gap a process of a fleet sends, so that they do not all send at once.
    phase: f64,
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
        Self {
            started: Instant::now(),
            since: None,
            phase: fastrand::f64(),
            unreported: HashMap::new(),
            pauses: HashMap::new(),
        }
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
        self.since.get_or_insert(instant);
        let verdicts = round.judge(|claim| {
            let verdict = self.grant(records, claim, round, lease, now);
            // The store may be back before the wait is over.
            verdict.map_err(|hold| Hold { recheck: hold.recheck.min(CHECK_INTERVAL), ..hold })
        });
        let allowances = round.applications.iter().map(|_| None).collect();
        Decision { verdicts, allowances, learned: false, changed: true }
    }

    fn grant(
        &mut self,
        records: &mut Records,
        claim: &Claim,
        round: &Round,
        lease: Time,
        now: Time,
    ) -> Result<Grant, Hold> {
        let instant = Instant::now();
        let processes = records.processes(&claim.class.target).max(1);
        let due = charges(claim, processes).map(|(key, _, gap)| self.due(key, gap, processes));
        if let Some(due) = due.max().filter(|&due| due > instant) {
            return Err(Hold::new(Extent::Target, WaitReason::StoreDown, due - instant));
        }
        let grant = records.grant(&for_every_process(claim, processes), round, lease, now)?;
        for (key, units, _) in charges(claim, processes) {
            let before = self.unreported.get(key).map_or(0, |sent| sent.units);
            let units = before.saturating_add(units);
            self.unreported.insert(key.clone(), Unreported { units, last_sent: instant });
        }
        Ok(grant)
    }

    /// When the next call may leave that needs this `gap` on the counter with this key.
    fn due(&self, key: &Key, gap: Duration, processes: i64) -> Instant {
        if let Some(sent) = self.unreported.get(key) {
            return after(sent.last_sent, gap);
        }
        match self.since.filter(|_| processes > FEWEST_SHARES) {
            Some(since) => after(since, gap.mul_f64(self.phase)),
            None => after(self.started, gap),
        }
    }

    /// Adds to the store's records what they missed. Returns whether there was anything.
    pub(super) fn catch_up(&self, loaded: &mut Loaded, round: &Round) -> bool {
        let Loaded { records, values, now } = loaded;
        let now = *now;
        let mut has_missed = false;
        // A record that the store lacks came from memory, and already holds our calls.
        for (key, _) in values.iter().filter(|(_, value)| value.is_some()) {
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

    /// The store is up, and has heard all about these keys.
    pub(super) fn end<'a>(&mut self, keys: impl Iterator<Item = &'a Key>) {
        self.since = None;
        for key in keys {
            self.unreported.remove(key);
            self.pauses.remove(key);
        }
    }

    pub(super) fn sweep(&mut self, records: &Records) {
        self.unreported.retain(|key, _| records.by_key.contains_key(key));
        self.unreported.shrink_to_fit();
        self.pauses.retain(|_, (_, end)| *end > Instant::now());
        self.pauses.shrink_to_fit();
    }
}

/// For each record that a claim is charged to: its units there, and the gap that they need.
fn charges(claim: &Claim, processes: i64) -> impl Iterator<Item = (&Key, u32, Duration)> {
    let shares = shares_for(processes);
    claim.class.target.counters.iter().zip(&claim.asks).filter_map(move |(counter, ask)| {
        let gap = duration(counter.time_for(shares.saturating_mul(ask.units))?);
        Some((&counter.key, ask.units.try_into().unwrap_or(u32::MAX), gap))
    })
}

/// Into how many shares a process cuts each limit. Others may have started since it last saw the
/// census: at worst the first saw one process, the second two, and so on. Even then the shares of
/// several hundred add up to less than the whole.
fn shares_for(processes: i64) -> i64 {
    let doublings = i64::from(processes.ilog2());
    (2 * processes * (1 + doublings)).max(FEWEST_SHARES)
}

/// No reply shows what the others spend of a ceiling, so each is taken to send the same call.
/// Otherwise all would spend the same last units.
fn for_every_process(claim: &Claim, processes: i64) -> Claim {
    let mut asks = claim.asks.clone();
    for ask in asks.iter_mut().skip(claim.class.target.buckets().count()) {
        ask.units = ask.units.saturating_mul(processes);
    }
    Claim { class: claim.class.clone(), asks, ..*claim }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processes_that_each_saw_only_the_earlier_ones_share_less_than_the_whole() {
        assert_eq!([1, 2, 4, 32].map(shares_for), [4, 8, 24, 384]);
        assert!((1..=500).map(|seen| 1.0 / shares_for(seen) as f64).sum::<f64>() < 1.0);
    }
}
