//! What a refusal changes.

use super::lesson::Admitted;
use super::spacing::Burst;
use super::{Counter, Crowd, Evidence, Flight, Lesson, Policy, Reading};
use crate::Counting;
use crate::time::Time;

impl Counter {
    /// A call was refused, and the count says why: more was spent than we knew.
    pub(super) fn exhausted(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        flight: Option<Flight>,
        used: i64,
        has_reset: bool,
    ) {
        let (now, rate) = (self.clock, self.rate(policy));
        let is_first = now >= self.one_at_a_time_until;
        if has_reset {
            self.frozen_until = self.trial_at;
        }
        // Until a call has been admitted, a refusal does not show that others are still spending.
        let last = self.history.reading.filter(|last| last.units > 0 || self.crowd.is_some());
        let (Some(flight), Some(last)) = (flight, last) else {
            self.history.restart_refused(rate, used, flight.map_or(0, |flight| flight.sent), now);
            // Certainty may be a whole window away, so one call tries when a token is due.
            let candidates = evidence.get(rate.span(), now).candidates(policy);
            if !has_reset && is_first && candidates.has(Counting::Token) {
                self.trial_at = now + rate.time_for(1) + rate.slack();
            }
            return;
        };
        // The refusal is a reading like another, by a call that cost nothing.
        let (began, ended) = (flight.began, self.history.entered);
        let reading = Reading { sent: flight.sent, received: now, began, ended, units: 0, used };
        let earlier = used - reading.overlap() - self.flights.units();
        let unseen = earlier - flight.expected;
        // Whatever else the counts allow, a refusal shows that somebody else spends.
        let unseen = if self.crowd.is_none() { unseen.max(1) } else { unseen };
        self.watch_others(rate, evidence, unseen, now - last.received);
        self.crowd.iter_mut().for_each(Crowd::note_refusal);
        let ours = earlier - self.excused(rate, &last);
        let history = &self.history;
        evidence.update(rate.span(), now, |findings| {
            findings.explain(policy, |rules| rules.reaching(history, rate, &reading, ours));
        });
        self.history.record_unsure(rate, used - self.history.cap - self.flights.units(), now);
        self.history.reading = Some(Reading { ended: self.history.entered, ..reading });
        self.history.trickle = None;
    }

    /// A call was refused, and no count says why.
    pub(super) fn surprised(
        &mut self,
        policy: &Policy,
        flight: Flight,
        used: Option<i64>,
        wait: Option<Time>,
    ) {
        let (now, rate) = (self.clock, self.rate(policy));
        // Some servers count a refused call, so its token stays spent unless they say when to go on.
        if wait.is_some() {
            self.flights.undo(&flight);
            self.spacing.refund(self.accepted_rate(policy), &flight);
        }
        let recent = || self.history.log.iter().filter(|batch| batch.last > now - rate.span());
        // A server that admits nothing is not asking for another pace. With no limit there is no
        // pace to lower, and no window to measure one in.
        if let Some(oldest) = recent().map(|batch| batch.first).min()
            && !rate.is_unlimited()
        {
            // The calls that left before this one may be admitted yet.
            let before = self.flights.iter().filter(|other| other.position < flight.position);
            let units = recent().map(|batch| batch.units).chain(before.map(|other| other.units));
            let admitted = Admitted { units: units.sum(), span: now - oldest };
            let full = Burst { size: self.capacity(policy).into(), rate };
            let lesson = self.lesson.get_or_insert_with(|| Lesson::new(full, now));
            lesson.tighten(full, &flight, admitted, wait, now);
        }
        if used.is_some() {
            self.count_upwards(policy, Some(flight), used);
        }
    }
}
