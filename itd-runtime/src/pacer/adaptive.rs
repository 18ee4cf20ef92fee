//! What is certain to be admitted, and when.

use super::quota::{Quota, Time, first_time, millis};
use super::rules::Rules;
use super::{Admit, Counting, Evidence, Pacer, Policy, probe};

/// A counter's future under the candidate rules, if no further call leaves.
pub(super) struct Forecast<'a> {
    pacer: &'a Pacer,
    has_headers: bool,
    quota: Quota,
    rules: Rules,
    now: Time,
}

impl<'a> Forecast<'a> {
    pub(super) fn new(pacer: &'a Pacer, policy: &Policy, evidence: &Evidence) -> Self {
        let (quota, now) = (pacer.quota(policy), pacer.clock);
        let findings = evidence.get(quota.window, now);
        let candidates = findings.candidates(policy, pacer.crowd.is_some());
        let rules = match pacer.ledger.reading {
            None => Rules::unobserved(policy.counting),
            Some(_) if pacer.silent => candidates.with_sliding(),
            Some(_) => candidates,
        };
        Self { pacer, has_headers: policy.has_headers, quota, rules, now }
    }

    /// The most that can be used at `at`, apart from calls in flight and others' traffic.
    pub(super) fn used(&self, at: Time) -> i64 {
        let ledger = &self.pacer.ledger;
        if at < self.pacer.frozen_until {
            return ledger.cap();
        }
        ledger.cap().min(self.rules.most(ledger, self.quota, at))
    }

    pub(super) fn available(&self, at: Time) -> i64 {
        self.room(at) - self.pacer.flights.count()
    }

    pub(super) fn admit(&self, backlog: usize) -> Admit {
        let Self { pacer, quota, rules, now, .. } = *self;
        // A request that hangs holds the others up for a while, not until it times out.
        let patience = pacer.flights.last_sent + quota.patience();
        let after_reply = (pacer.in_flight() > 0 && now < patience)
            .then_some(Admit::AfterReply(millis(patience)));
        if self.goes_alone()
            && let Some(wait) = after_reply
        {
            return wait;
        }
        let available = self.available(now);
        if available <= 0 {
            return Admit::at(self.time_of(1), now);
        }
        let excess = i64::try_from(backlog).unwrap_or(i64::MAX) - available;
        // Others would spend what is held back, and without counts a probe shows nothing.
        if excess <= 0 || pacer.crowd.is_some() || pacer.silent || pacer.ledger.reading.is_none() {
            return Admit::Go;
        }
        match probe::plan(pacer, quota, rules, available, excess) {
            // A probe goes alone, or its count could be read two ways.
            Some(at) => after_reply
                .unwrap_or(Admit::at(self.trial().map_or(at, |trial| trial.min(at)), now)),
            // Whoever spent before us may still be there, and overlapping replies would hide it.
            None if available == 1 && pacer.ledger.log.has_unsure() => {
                after_reply.unwrap_or(Admit::Go)
            }
            None => Admit::Go,
        }
    }

    /// When the last of `calls` may leave, at the latest.
    pub(super) fn last_of(&self, calls: i64) -> Time {
        let limit = self.quota.limit;
        if self.rules.only(Counting::Token) == Some(self.rules) {
            let missing = calls.saturating_sub(self.available(self.now));
            let refill = self.quota.time_for((missing - 1).max(0));
            return self.time_of(calls.min(self.available(self.now) + 1).clamp(1, limit)) + refill;
        }
        let later = (calls - 1) / limit * limit;
        self.time_of(calls - later) + self.quota.time_for(later)
    }

    /// When there is room for `calls`, no more than the limit, if those in flight are counted now.
    fn time_of(&self, calls: i64) -> Time {
        let Self { pacer, quota, now, .. } = *self;
        if self.available(now) >= calls {
            return now;
        }
        let mut landed = pacer.clone();
        for flight in pacer.flights.iter() {
            landed.ledger.record_unsure(quota, 1, flight.sent.max(now));
        }
        let forecast = Forecast { pacer: &landed, ..*self };
        let end = now + 2 * (quota.window + quota.transit() + quota.slack());
        let certain = first_time(now + 1, end, |at| forecast.room(at) >= calls);
        match self.trial() {
            Some(trial) if calls == 1 => certain.min(trial.max(now)),
            _ => certain,
        }
    }

    fn room(&self, at: Time) -> i64 {
        let age = self.pacer.ledger.reading.map_or(0, |last| at - last.sent);
        let others = self.pacer.crowd.as_ref().map_or(0, |crowd| crowd.allowance(self.quota, age));
        let room = self.quota.limit - self.used(at);
        // Nothing is certain in a crowd, so after a window of silence one call goes to look.
        let look = age > self.quota.window + self.quota.transit();
        (room - others).max(room.min(look.into()))
    }

    /// The time of the one call that may leave without being certain, if it has not left yet.
    fn trial(&self) -> Option<Time> {
        let Pacer { flights, trial_at, .. } = self.pacer;
        (flights.last_sent < *trial_at && self.pacer.in_flight() == 0).then_some(*trial_at)
    }

    /// With no count to rely on, one call finds out, so that at worst one is refused.
    fn goes_alone(&self) -> bool {
        let pacer = self.pacer;
        let stale = match pacer.ledger.reading {
            None => self.has_headers,
            Some(last) => pacer.crowd.is_some() && self.now - last.received > self.quota.transit(),
        };
        stale && !pacer.silent || self.now < pacer.wary_until
    }
}
