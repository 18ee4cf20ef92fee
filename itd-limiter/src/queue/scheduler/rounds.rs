//! Hands the calls that have a slot to an allowance, or else to the records.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::Instant;

use super::Scheduler;
use crate::admission::{Class, Decision, Extent, Report, Round, Verdict};
use crate::counter::Outcome;

/// Bounds the work that is wasted when the first call of a round is held.
const MOST_CLAIMS: usize = 32;
/// A round that takes this long is dearer than any such work, so it takes more calls.
const SLOW_ROUND: Duration = Duration::from_millis(10);
const MOST_CLAIMS_OF_SLOW_ROUND: usize = 256;

impl Scheduler {
    /// Lets the calls leave that have slots and that an allowance covers.
    pub(in crate::queue) fn spend_allowances(&mut self, now: Instant) {
        self.allowances.expire(now);
        if !self.allowances.has_open() {
            return;
        }
        self.ring_alarms(now);
        for host in 0..self.hosts.len() {
            while self.draw_for(host, now) {}
        }
    }

    /// The calls that have ended and those that have slots, if there are any. It grants nothing.
    /// If rounds take some time, it applies for allowances too.
    pub(in crate::queue) fn begin_round(
        &mut self,
        round_time: Option<Duration>,
        now: Instant,
    ) -> Option<Round> {
        self.ring_alarms(now);
        let mut reports = std::mem::take(&mut self.reports);
        for class in reports.iter().flat_map(Report::classes) {
            self.reopen_for(class);
        }
        let is_report_due = self.allowances.next_report().is_some_and(|at| at <= now);
        let most =
            if round_time >= Some(SLOW_ROUND) { MOST_CLAIMS_OF_SLOW_ROUND } else { MOST_CLAIMS };
        let claims: Vec<_> =
            (0..self.hosts.len()).flat_map(|host| self.claims(host, most, now)).collect();
        let applications = match round_time {
            Some(time) => self.allowances.applications(&reports, &claims, time, now),
            None => Vec::new(),
        };
        if reports.is_empty() && claims.is_empty() && applications.is_empty() && !is_report_due {
            return None;
        }
        let finished: Vec<_> = self.allowances.take_finished().collect();
        for report in &finished {
            self.reopen_for(&report.class);
        }
        reports.splice(..0, finished);
        Some(Round { process: self.process, began: now, reports, claims, applications })
    }

    pub(in crate::queue) fn finish_round(
        &mut self,
        round: Round,
        decision: Decision,
        now: Instant,
    ) {
        if decision.learned {
            self.reopen(now);
        }
        for (application, allowance) in round.applications.into_iter().zip(decision.allowances) {
            self.allowances.enter(application, allowance, round.began);
        }
        // The store gave them without knowing of a refusal that came meanwhile.
        if self.reports.iter().any(Report::is_setback) {
            self.allowances.close_all(now);
        }
        for (claim, verdict) in round.claims.into_iter().zip(decision.verdicts) {
            match verdict {
                Verdict::Granted(grant) => {
                    // The caller may have left while a store was being asked.
                    if let Err(grant) = self.grant(&claim, grant, now) {
                        self.add_report(Report::new(claim.class, &grant, Outcome::Uncounted, now));
                    }
                }
                Verdict::Held(hold) => self.hold(&claim, hold, now),
                Verdict::Behind => {}
            }
        }
    }

    pub(in crate::queue) fn postpone_round(&mut self, round: Round) {
        self.reports.splice(..0, round.reports);
    }

    fn ring_alarms(&mut self, now: Instant) {
        while self.alarms.first().is_some_and(|(at, _)| *at <= now)
            && let Some((_, key)) = self.alarms.pop_first()
        {
            self.enlist(&key);
        }
    }

    /// Grants the host's next calls from allowances. Returns whether there were any.
    fn draw_for(&mut self, host: usize, now: Instant) -> bool {
        let mut has_drawn = false;
        // A call that needs the store keeps its place before the others of its bucket.
        let mut stopped = HashSet::new();
        for claim in &self.claims(host, MOST_CLAIMS, now) {
            let bucket = &claim.class.target.key;
            if !stopped.contains(bucket)
                && let Some(grant) = self.allowances.draw(claim)
            {
                has_drawn = true;
                if let Err(grant) = self.grant(claim, grant, now) {
                    let class = claim.class.clone();
                    self.allowances.absorb(&Report::new(class, &grant, Outcome::Uncounted, now));
                }
            } else {
                stopped.insert(bucket);
            }
        }
        has_drawn
    }

    /// The end of a call may change what any of its counters allows, so the calls that they hold ask again.
    fn reopen_for(&mut self, ended: &Class) {
        if let Some(queue) = self.queue(ended) {
            queue.reopen(&ended.account, |lane| lane.target == ended.target);
        }
        self.enlist(&ended.target.key);
        for counter in &ended.target.counters {
            for (held, extent) in self.held_by.remove(&counter.key).unwrap_or_default() {
                let Some(queue) = self.queues.get_mut(&held.queue) else { continue };
                queue.reopen(&held.account, |lane| {
                    lane.target.keys().any(|other| *other == counter.key)
                });
                if extent == Extent::Host {
                    self.hosts[queue.class.target.host].gate.closed_until = [None; 3];
                }
                self.enlist(&held.queue);
            }
        }
    }
}
