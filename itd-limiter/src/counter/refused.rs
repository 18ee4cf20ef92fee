//! What a refusal changes.

use super::lesson::Admitted;
use super::settle::EndedCall;
use super::{Counter, Counts, Evidence, Flight, Lesson, Policy, Queueing, Reading, Reset, Ticket};
use crate::time::Time;
use crate::{Counting, Pacing};

impl Counter {
    /// Whether this call left on no quota, to find out beside neighbours if some was back.
    pub(crate) fn has_risked(&self, policy: &Policy, ticket: Ticket) -> bool {
        let limit = self.rate(policy).units();
        let is_risk = |it: &Flight| it.ticket == Some(ticket) && it.expected + it.units > limit;
        policy.mode() == Pacing::Adaptive
            && self.neighbours.is_some()
            && self.flights.iter().any(is_risk)
    }

    pub(super) fn refused(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        call: EndedCall,
        counts: Counts,
        wait: Option<Time>,
    ) {
        let units = call.units().max(1);
        if policy.is_token_bucket() && counts.are_short_of(units) {
            // The count says it all, and the call took nothing.
            if let Some(flight) = &call.flight {
                self.refund_token(policy, flight);
            }
            self.note_counts(policy, call.free(), counts);
        } else {
            let named = wait.filter(|_| !policy.holds_whole_limit());
            let reset = named.map(|after| Reset { after, rounding: 0 }).or(counts.reset);
            let used = self.note_counts(policy, call, Counts { reset, ..counts });
            match used {
                _ if policy.queueing != Queueing::PerBucket => {}
                Some(used) if used + units > self.rate(policy).units() => {
                    self.refused_as_spent(policy, evidence, call, used, reset.is_some());
                }
                _ => self.refused_without_reason(policy, call, used, wait),
            }
        }
        self.one_at_a_time_until = self.clock + self.rate(policy).window_ms();
    }

    /// The count says why: more was spent than we knew.
    fn refused_as_spent(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        call: EndedCall,
        used: i64,
        has_reset: bool,
    ) {
        let now = self.clock;
        let rate = self.rate(policy);
        if has_reset {
            self.nothing_returns_until = self.trial_at;
        }
        // Until a call has been admitted, a refusal does not show that others are still spending.
        let last = self.history.reading.filter(|last| last.units > 0 || self.neighbours.is_some());
        if let (Some(flight), Some(last)) = (call.flight, last) {
            return self.refused_for_neighbours(policy, evidence, flight, last, used);
        }
        self.history.restart_from_count(rate, used, call.sent, now);
        // Certainty may be a whole window away, so one call tries when a token is due.
        let is_first_refusal = now >= self.one_at_a_time_until;
        let candidates = evidence.get(rate.window_ms(), now).candidates(policy);
        if !has_reset && is_first_refusal && candidates.has(Counting::Token) {
            self.trial_at = now + rate.time_for(1) + rate.slack();
        }
    }

    /// The refusal is a reading like another, by a call that cost nothing.
    fn refused_for_neighbours(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        flight: Flight,
        last: Reading,
        used: i64,
    ) {
        let now = self.clock;
        let rate = self.rate(policy);
        let Flight { sent, entered_before, .. } = flight;
        let entered_after = self.history.entered;
        let reading =
            Reading { sent, received: now, entered_before, entered_after, units: 0, used };
        let earlier = used - reading.overlap() - self.flights.units();
        let unseen = earlier - flight.expected;
        // Whatever else the counts allow, a refusal shows that somebody else spends.
        let unseen = if self.neighbours.is_none() { unseen.max(1) } else { unseen };
        self.watch_neighbours(rate, evidence, unseen, now - last.received);
        if let Some(neighbours) = &mut self.neighbours {
            neighbours.note_refusal();
        }

        let ours = earlier - self.neighbours_share(rate, &last);
        let history = &self.history;
        evidence.update(rate.window_ms(), now, |findings| {
            findings
                .explain(policy, |rules| rules.not_undercounting(history, rate, &reading, ours));
        });
        let unknown = used - self.history.most_used - self.flights.units();
        self.history.record_unsure(rate, unknown, now);
        self.history.reading = Some(Reading { entered_after: self.history.entered, ..reading });
        self.history.trickle = None;
    }

    /// No count says why, so the server is stricter than it seemed.
    fn refused_without_reason(
        &mut self,
        policy: &Policy,
        call: EndedCall,
        used: Option<i64>,
        wait: Option<Time>,
    ) {
        let Some(mut flight) = call.flight else { return };
        // The calls of a burst arrive in any order, so even its first may be refused for the others.
        let overtaking = self.spacing.overtaking(self.accepted_rate(policy), &flight, self.clock);
        flight.ahead = match (flight.ahead, overtaking) {
            // Refused calls are then taken back, so at the last of them this is what was admitted.
            (Some(ahead), Some(overtaking)) if wait.is_some() => Some(ahead + overtaking),
            (ahead, overtaking) => ahead.or(overtaking),
        };
        // Some servers count a refused call, so its token stays spent unless they say when to go on.
        if wait.is_some() {
            self.refund_token(policy, &flight);
        }
        let full = self.full_burst(policy);
        // With no limit there is no pace to lower, and no window to measure one in.
        if let Some(admitted) = self.admitted_before(policy, &flight)
            && !full.rate.is_unlimited()
        {
            let lesson = self.lesson.get_or_insert_with(|| Lesson::new(full, self.clock));
            lesson.tighten(full, &flight, admitted, wait, self.clock);
        }
        if used.is_some() {
            self.raise_count(policy, call, used);
        }
    }

    /// What was admitted in the last window. A server that admits nothing asks for no other pace.
    fn admitted_before(&self, policy: &Policy, refused: &Flight) -> Option<Admitted> {
        let since = self.clock - self.rate(policy).window_ms();
        let recent = self.history.log.iter().filter(|batch| batch.last > since);
        let oldest = recent.map(|batch| batch.first).min()?;
        // The calls that left before this one may be admitted yet.
        let earlier = self.flights.iter().filter(|other| other.position < refused.position);
        let in_flight: i64 = earlier.map(|other| other.units).sum();
        let units = self.history.log.units_since(since) + in_flight;
        Some(Admitted { units, span: self.clock - oldest })
    }
}
