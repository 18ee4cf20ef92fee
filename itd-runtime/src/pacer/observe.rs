//! What a reply changes.

use super::crowd::Crowd;
use super::flights::Flight;
use super::ledger::Reading;
use super::quota::{Quota, time};
use super::{Counting, Evidence, Headers, Pacer, Policy, Ticket};

/// Judging every phase is the one costly step, so it runs at most this often in a window.
const JUDGEMENTS: i64 = 256;

impl Pacer {
    pub(super) fn admitted(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        ticket: Ticket,
        headers: Headers,
    ) {
        let (now, flight) = (self.clock, self.flights.take(ticket));
        let used = self.read_headers(policy, headers);
        let quota = self.quota(policy);
        match (flight, used) {
            (Some(flight), Some(used)) => self.count(policy, evidence, flight, used),
            // A proxy's error page may not have been counted.
            (Some(_), None) => self.ledger.record_unsure(quota, 1, now),
            // When it left is forgotten, so its count can only be trusted upwards.
            (None, Some(used)) => {
                let unknown = used - self.ledger.cap() - self.flights.count();
                self.ledger.record_unsure(quota, unknown, now);
            }
            (None, None) => {}
        }
    }

    pub(super) fn refused(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        ticket: Ticket,
        headers: Headers,
    ) {
        let (now, flight) = (self.clock, self.flights.take(ticket));
        let used = self.read_headers(policy, headers);
        let quota = self.quota(policy);
        let rules = evidence.get(quota.window, now).candidates(policy, false);
        let first = now >= self.wary_until && self.crowd.is_none();
        self.wary_until = now + quota.window;
        // Without a count of zero the refusal may have another cause, and the caller's pause serves.
        if used != Some(quota.limit) || policy.exhausted_pause.is_some() {
            let counted = used.is_some() && flight.is_some();
            return self.ledger.record_unsure(quota, counted.into(), now);
        }
        if let (Some(flight), Some(last)) = (flight, self.ledger.reading) {
            let unseen = (quota.limit - flight.expected).max(1);
            Crowd::watch(&mut self.crowd, quota, unseen, now - last.received, now);
            evidence.update(quota.window, now, |findings| findings.distrust(policy));
        }
        self.ledger.restart_empty(quota, flight.map_or(0, |flight| flight.sent), now);

        // Certainty may be a whole window away, so a first refusal earns one try when a token is due.
        if headers.reset.is_some() {
            self.frozen_until = self.trial_at;
        } else if first && rules.has(Counting::Token) {
            self.trial_at = now + quota.time_for(1) + quota.slack();
        }
    }

    /// Takes what every mode needs from the headers. Returns the server's count, if it makes sense.
    fn read_headers(&mut self, policy: &Policy, headers: Headers) -> Option<i64> {
        let (now, old_limit) = (self.clock, self.limit(policy));
        // With no limit header, more remaining than the limit shows that the limit is higher.
        let implied = headers.remaining.filter(|left| *left >= old_limit);
        let implied = implied.map(|left| left.saturating_add(1));
        self.limit = headers.limit.filter(|limit| *limit > 0).or(implied).or(self.limit);
        let quota = self.quota(policy);
        if self.limit(policy) != old_limit {
            self.ledger.reading = None;
        }

        // No rule holds a unit for longer than two windows, so a later reset is not believed.
        let reset = headers.reset.map(|reset| time(reset).min(2 * quota.window));
        if headers.remaining == Some(0) {
            let pause = policy.exhausted_pause.map(time).or(reset).unwrap_or(quota.time_for(1));
            self.paused_until = self.paused_until.max(now + pause);
        }
        if let Some(reset) = reset {
            self.trial_at = self.trial_at.max(now + reset);
            // A reset may mean one unit or all of them, so it earns one call. If it is more than a
            // window away, the server's window is longer than the spec says.
            if reset > quota.window + quota.transit() {
                self.frozen_until = self.trial_at;
            }
        }

        let used = headers.remaining.map(|left| quota.limit - i64::from(left));
        self.silent = used.is_none_or(|used| used < 0);
        used.filter(|_| !self.silent).map(|used| used.max(1))
    }

    /// Enters an admitted call whose reply said that `used` units are spent.
    fn count(&mut self, policy: &Policy, evidence: &mut Evidence, flight: Flight, used: i64) {
        let (now, quota) = (self.clock, self.quota(policy));
        let ended = self.ledger.entered() + 1;
        let reading =
            Reading { sent: flight.sent, received: now, began: flight.began, ended, used };
        let Some(last) = self.ledger.reading.filter(|_| policy.exhausted_pause.is_none()) else {
            self.wary_until = 0;
            return self.ledger.restart_from(quota, reading);
        };

        // The least that was counted before this call left.
        let earlier = used - 1 - reading.overlap() - self.flights.count();
        let unseen = earlier - flight.expected;
        let in_order = reading.follows(&last);
        let judged = in_order && now - self.ledger.judged_at >= quota.window / JUDGEMENTS;
        if in_order {
            self.wary_until = 0;
        }
        if judged {
            let ours = (unseen <= 0 && self.crowd.is_none()).then_some(earlier);
            self.judge(quota, evidence, &reading, ours);
            self.ledger.measure_drip(quota, &last, &reading);
        }
        // A fall in the count stays to be found until a reading is judged.
        let replaces = judged || used == 1 || used > last.used;
        let elapsed = if replaces { now - last.received } else { 0 };
        Crowd::watch(&mut self.crowd, quota, unseen, elapsed, now);

        if self.crowd.is_some() && elapsed > quota.window / 4 && reading.returned_since(&last) > 0 {
            // The return may have hidden much that others spent, so the units' age is unknown.
            return self.ledger.restart_from(quota, reading);
        }
        self.ledger.record_unsure(quota, unseen, now);
        self.ledger.record_reading(quota, reading, replaces);
    }

    /// Tests the candidates. `ours` is the least that the ledger must explain, if nobody else spends.
    fn judge(
        &mut self,
        quota: Quota,
        evidence: &mut Evidence,
        reading: &Reading,
        ours: Option<i64>,
    ) {
        let now = reading.received;
        self.ledger.judged_at = now;
        if now - reading.sent > quota.slow_reply() {
            return;
        }
        let ledger = &self.ledger;
        evidence.update(quota.window, now, |findings| {
            findings.refute(now, |rules| rules.allowing(ledger, quota, reading));
            if let Some(ours) = ours {
                findings.prefer(now, |rules| rules.reaching(ledger, quota, reading, ours));
            }
        });
    }
}
