//! Whether a call may leave. It reserves an amount from each of a list of counters, or from none,
//! and its reply settles them.
//!
//! A bucket, a ceiling and the pause of a whole host are all such counters, each with a record. This
//! is a pure state machine that is handed the time, and whose records can be stored.
//!
//! - `targets`: which counters a charge comes to; `target` is the result. `named` and `prices` hold
//!   what replies have said of which counter a call is on, and of what it costs.
//! - `round`: what the queues ask, and the answers.
//! - `record`: what every counter does. It counts by `counters` if it is a bucket's and by `tally` if
//!   a ceiling's. `pause` and `fairness` hold calls back for other reasons than quota.
//! - `allowance`: quota for many calls at once, which spares a process most visits to its store.
//! - `census` and `waitlist`: how many processes share the records, and which comes back when.
//! - `wait`: why a call may not leave yet, and which other calls that holds.
//! - `view`: estimates and what is left, which change nothing.

mod allowance;
mod census;
mod counters;
mod fairness;
mod named;
mod pause;
mod prices;
mod record;
mod round;
mod tally;
mod target;
mod targets;
mod view;
mod wait;
mod waitlist;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use self::allowance::{Allowance, Application, FEWEST_CALLS, LONGEST_TERM};
pub(crate) use self::census::Census;
pub(crate) use self::counters::{Counters, PolicyCounter, SeparateCounter};
pub(crate) use self::fairness::{Earmark, Fairness};
pub(crate) use self::pause::{Pause, Pauses, Scout};
pub(crate) use self::record::Record;
use self::record::Request;
pub(crate) use self::round::{
    Ask, Claim, Class, Decision, Grant, Place, PolicyOutcomes, Report, Round, Verdict,
};
pub(crate) use self::tally::{Tally, TallyFlight};
pub(crate) use self::target::{BucketTarget, CounterTarget, Limit, Target};
pub(crate) use self::targets::Targets;
pub use self::view::Quota;
pub(crate) use self::wait::{Extent, Hold};
pub use self::wait::{Wait, WaitReason};
pub(crate) use self::waitlist::{Waitlist, WaitlistEntry};
use crate::counter::{Evidence, Outcome, Settlement};
use crate::time::Time;

/// How long what was learned of a host's counting rule is kept: 30 days.
const EVIDENCE_LIFETIME: Time = 30 * 24 * 60 * 60 * 1000;

/// The name of a record, here and in a store.
pub(crate) type Key = Arc<str>;

#[derive(Debug, Default)]
pub(crate) struct Records {
    pub by_key: HashMap<Key, Record>,
    /// A call that was held has left a note in a record, which must be saved.
    has_notes: bool,
}

impl Records {
    /// Enters the reports, then judges the claims and the applications. No lease is longer than `longest_lease`.
    pub(crate) fn decide(&mut self, round: &Round, longest_lease: Time, now: Time) -> Decision {
        let mut changed = !round.reports.is_empty();
        for counter in round.targets().flat_map(|target| &target.counters) {
            if let Some(record) = self.by_key.get_mut(&counter.key) {
                changed |= record.rewind(counter, now + longest_lease, now);
            }
        }
        let learned = self.settle_all(round, now);
        let verdicts = round.judge(|claim| self.grant(claim, round, longest_lease, now));
        changed |= verdicts.iter().any(|verdict| matches!(verdict, Verdict::Granted(_)));
        let allow = |application| self.allow(application, round.process, longest_lease, now);
        let allowances: Vec<_> = round.applications.iter().map(allow).collect();
        changed |= allowances.iter().any(Option::is_some);
        changed |= std::mem::take(&mut self.has_notes);
        Decision { verdicts, allowances, learned, changed }
    }

    /// Reserves the call's amounts from all its counters, or from none.
    pub(crate) fn grant(
        &mut self,
        claim: &Claim,
        round: &Round,
        longest_lease: Time,
        now: Time,
    ) -> Result<Grant, Hold> {
        let target = &claim.class.target;
        let evidence = self.evidence(target);
        let is_fleet = self.processes(target) > waitlist::FRONT as i64;
        let mut requests = Vec::with_capacity(target.counters.len());
        let mut holds = Vec::new();
        for (index, counter) in target.counters.iter().enumerate() {
            let record = self.by_key.entry(counter.key.clone()).or_default();
            let request = record.request(counter, claim, index, round);
            if let Some(mut hold) = record.hold(counter, &evidence, &request, now) {
                self.has_notes |= record.note_wait(counter, &request, &hold, now);
                if is_fleet {
                    self.has_notes |=
                        record.join_waitlist(counter, &evidence, &request, &mut hold, now);
                }
                holds.push(Hold { counter: Some(counter.key.clone()), ..hold });
            }
            requests.push(request);
        }
        if let Some(hold) = Hold::narrowest(holds) {
            return Err(hold);
        }

        let lease = claim.lease.min(longest_lease);
        for (counter, request) in target.counters.iter().zip(&requests) {
            self.record(&counter.key).reserve(counter, request, claim.ticket, lease, now);
        }
        let reserved = requests.iter().map(|request: &Request| request.demand.units).collect();
        let first = self.record(&target.key).counters.of(&claim.class.operation);
        let is_risked = first.has_risked(&target.policy(), claim.ticket);
        Ok(Grant { ticket: claim.ticket, reserved, is_risked })
    }

    /// Enters the reports. Returns whether they taught something of a host's counting rule.
    pub(crate) fn settle_all(&mut self, round: &Round, now: Time) -> bool {
        let mut learned = false;
        for report in &round.reports {
            // A busy store may hear of a call seconds late, which a ceiling must not add to its
            // window. `now` was read after the round began, so this is never too early.
            let delay = round.began.saturating_duration_since(report.ended).as_millis() as Time;
            learned |= self.settle(report, now - delay, now);
        }
        learned
    }

    /// Counts the round's process among those of its hosts. Returns whether that must be stored.
    pub(crate) fn enrol(&mut self, round: &Round, now: Time) -> bool {
        let mut is_news = false;
        for target in round.targets() {
            let record = self.record(&target.evidence_key);
            is_news |= record.census.enrol(round.process, now);
            record.keep(record.census.since + 2 * census::PERIOD);
        }
        is_news
    }

    /// About how many processes have lately called the host of `target`. With no store, none is counted.
    pub(crate) fn processes(&self, target: &Target) -> i64 {
        self.by_key.get(&target.evidence_key).map_or(0, |record| record.census.processes())
    }

    pub(crate) fn copy_of(&self, keys: &[&Key]) -> Self {
        let known = keys.iter().filter_map(|&key| self.by_key.get_key_value(key));
        let by_key = known.map(|(key, record)| (key.clone(), record.clone())).collect();
        Self { by_key, has_notes: false }
    }

    /// The record with this key, which is empty if there was none.
    pub(crate) fn record(&mut self, key: &Key) -> &mut Record {
        self.by_key.entry(key.clone()).or_default()
    }

    /// Forgets what has expired, apart from the buckets `in_use`, which keep the limit that they
    /// learned. Returns when the next record expires.
    pub(crate) fn sweep(&mut self, in_use: impl Fn(&Key) -> bool, now: Time) -> Option<Time> {
        self.by_key.retain(|key, record| record.expires > now || in_use(key));
        self.by_key.shrink_to_fit();
        let idle = self.by_key.iter().filter(|(key, _)| !in_use(key));
        idle.map(|(_, record)| record.expires).min()
    }

    fn settle(&mut self, report: &Report, ended_by: Time, now: Time) -> bool {
        let class = report.moved.as_ref().unwrap_or(&report.class);
        let target = &class.target;
        let known = self.evidence(target);
        let mut evidence = known.clone();

        for (index, counter) in target.counters.iter().enumerate() {
            let mut ending = report.ending(index, &counter.key, ended_by, now);
            if index == 0 && report.moved.is_some() {
                ending.settlement = self.transfer(report, class, now);
            }
            self.record(&counter.key).settle(counter, &mut evidence, &ending, now);
        }

        let learned = evidence != known;
        if learned {
            let record = self.record(&target.evidence_key);
            record.evidence = evidence;
            record.keep(now + EVIDENCE_LIFETIME);
        }
        learned
    }

    /// Moves a call's reservation to the counter that its reply named. Returns what to settle there.
    fn transfer(&mut self, report: &Report, to: &Class, now: Time) -> Settlement {
        let Report { class: from, ticket, .. } = report;
        let settlement = report.settlements[0];
        let policy = to.target.policy();
        let counters = &mut self.record(&from.target.key).counters;
        counters.withdraw(&policy, *ticket, now);
        let counters = &mut self.record(&to.target.key).counters;
        counters.of(&to.operation).reserve(&policy, *ticket, settlement.reserved, 1, now);
        let outcome = match settlement.outcome {
            // That counter did not see it leave, so no counting rule may be judged by its count.
            Outcome::Admitted(counts) => Outcome::RefusedElsewhere(counts),
            outcome => outcome,
        };
        Settlement { outcome, ..settlement }
    }

    fn evidence(&self, target: &Target) -> Evidence {
        let record = self.by_key.get(&target.evidence_key);
        record.map(|record| record.evidence.clone()).unwrap_or_default()
    }
}
