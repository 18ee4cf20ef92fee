//! When `Adaptive` waits for a reply, because it has no count to rely on.

use super::{Counter, Demand, Departure, Feedback, Policy};
use crate::time::Time;

/// A server refuses at once. So a call with no reply after this long has most likely been admitted.
const REFUSAL_TIME: Time = 250;
/// How many calls may risk a refusal together, on a server that gives no counts.
const FIRST_WAVE: i64 = 6;
/// One more may join them for each this many that the server has admitted.
const ADMITTED_FOR_ONE_MORE: i64 = 8;

impl Counter {
    /// The wait for a reply that must come before another call leaves, if there is one.
    pub(super) fn caution(&self, policy: &Policy, demand: Demand) -> Option<Departure> {
        let is_after_refusal = self.clock < self.one_at_a_time_until;
        if self.feedback == Feedback::Count {
            let goes_alone =
                is_after_refusal || self.awaits_first_count(policy) || self.is_count_stale(policy);
            return self.after_reply(policy).filter(|_| goes_alone);
        }
        if is_after_refusal {
            return self.after_wave(1);
        }
        // No reply gives a count, so ramp up: a first wave, and one more for every few admitted.
        self.after_wave(self.wave(demand.units)).filter(|_| policy.starts_slowly)
    }

    /// How many calls of so many `units` may risk a refusal together.
    pub(super) fn wave(&self, units: i64) -> i64 {
        let past_doubt = self.flights.iter().filter(|it| it.sent + REFUSAL_TIME <= self.clock);
        let slow_calls = past_doubt.filter(|it| it.units <= units).count() as i64;
        FIRST_WAVE + (self.history.log.units() / units + slow_calls) / ADMITTED_FOR_ONE_MORE
    }

    /// A request that hangs holds the others up for a while, not until it times out.
    pub(super) fn after_reply(&self, policy: &Policy) -> Option<Departure> {
        let patience = self.rate(policy).patience(self.history.reply_time());
        let until = self.flights.last_sent + patience;
        (self.flights.awaited() > 0 && self.clock < until).then_some(Departure::AfterReply(until))
    }

    pub(super) fn awaits_first_count(&self, policy: &Policy) -> bool {
        let has_count =
            self.history.reading.is_some() || self.spacing.has_level(self.rate(policy), self.clock);
        policy.reads_counts && self.feedback == Feedback::Count && !has_count
    }

    /// Beside neighbours, a count soon says little.
    fn is_count_stale(&self, policy: &Policy) -> bool {
        let age = self.history.reading.map_or(0, |last| self.clock - last.received);
        self.neighbours.is_some() && age > self.rate(policy).transit()
    }

    /// Waits while `most` calls are in flight whose refusal could still come.
    fn after_wave(&self, most: i64) -> Option<Departure> {
        let awaited = self.flights.iter().filter(|flight| flight.ticket.is_some());
        let in_doubt =
            awaited.map(|flight| flight.sent + REFUSAL_TIME).filter(|&it| self.clock < it);
        let first_out_of_doubt = in_doubt.clone().min()?;
        (in_doubt.count() as i64 >= most).then_some(Departure::AfterReply(first_out_of_doubt))
    }
}
