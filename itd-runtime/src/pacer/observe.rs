//! What a reply changes.

use super::crowd::Crowd;
use super::flights::Flight;
use super::ledger::Reading;
use super::quota::{Quota, time};
use super::rules::Opening;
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
            evidence.update(quota.window, now, |findings| findings.distrust(policy.counting));
        }
        self.ledger.restart(quota, quota.limit, now);
        let entered = self.ledger.entered();
        let (began, ended, used) = (entered, entered, quota.limit);
        let sent = flight.map_or(0, |flight| flight.sent);
        self.ledger.reading = Some(Reading { sent, received: now, began, ended, used });

        // Certainty may be a whole window away, so a first refusal earns one early try.
        let rules = evidence.get(quota.window, now).candidates(policy.counting, true);
        if headers.reset.is_some() {
            self.frozen_until = self.trial_at;
        } else if first && rules.has(Counting::Token) {
            self.trial_at = now + quota.time_for(1) + quota.slack();
        }
    }

    /// Takes what every mode needs from the headers. Returns the server's count, if it makes sense.
    fn read_headers(&mut self, policy: &Policy, headers: Headers) -> Option<i64> {
        let (now, old_limit) = (self.clock, self.limit(policy));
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
        let (sent, began) = (flight.sent, flight.began);
        let mut reading =
            Reading { sent, received: now, began, ended: self.ledger.entered() + 1, used };
        let mut keep = true;
        match self.ledger.reading.filter(|_| policy.exhausted_pause.is_none()) {
            None => {
                let overlap = reading.overlap();
                self.ledger.restart(quota, used - 1 + overlap, now);
                let entered = self.ledger.entered();
                reading = Reading { began: entered - overlap, ended: entered + 1, ..reading };
                self.wary_until = 0;
            }
            Some(last) => {
                let concurrent = reading.overlap() + self.flights.count();
                let unseen = used - 1 - concurrent - flight.expected;
                keep = used == 1 || used > last.used;
                if last.ended <= began {
                    self.wary_until = 0;
                }
                if last.ended <= began && self.is_due(quota, &reading) {
                    let ours =
                        (unseen <= 0 && self.crowd.is_none()).then_some(used - 1 - concurrent);
                    self.judge(quota, evidence, &reading, ours);
                    self.ledger.measure_drip(quota, &last, &reading);
                    keep = true;
                }
                let elapsed = if keep { now - last.received } else { 0 };
                Crowd::watch(&mut self.crowd, quota, unseen, elapsed, now);
                self.ledger.record_unsure(quota, unseen, now);
            }
        }
        self.ledger.record(quota, sent, now);
        self.ledger.anchor(quota, &reading);
        if keep {
            reading.ended = self.ledger.entered();
            self.ledger.opening =
                Opening::shown(&self.ledger, quota, &reading).or(self.ledger.opening);
            self.ledger.reading = Some(reading);
        }
    }

    fn is_due(&self, quota: Quota, reading: &Reading) -> bool {
        reading.received - self.ledger.judged_at >= quota.window / JUDGEMENTS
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
                findings.prefer(now, |rules| rules.reaching(ledger, quota, ours, reading.sent));
            }
        });
    }
}
