//! What the count in a reply shows of the counting rule, and of neighbours.

use super::rules::CELLS;
use super::{Counter, Evidence, Findings, Flight, Neighbours, Policy, Queueing, Reading, Reset};
use crate::Rate;
use crate::time::Time;

/// Judging every phase is the one costly step, so it runs at most twice for each of them in a window.
const JUDGEMENTS: i64 = 2 * CELLS;

impl Counter {
    /// Enters an admitted call whose reply came at `answered`, and said that `used` units are spent.
    pub(super) fn observe(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        flight: Flight,
        answered: Time,
        used: i64,
        reset: Option<Reset>,
    ) {
        let now = self.clock;
        let rate = self.rate(policy);
        let Flight { sent, entered_before, units, .. } = flight;
        let entered_after = self.history.entered + units;
        let reading = Reading { sent, received: now, entered_before, entered_after, units, used };
        let Some(last) = self.history.reading.filter(|_| policy.queueing == Queueing::PerBucket)
        else {
            self.one_at_a_time_until = 0;
            return self.history.restart_from(rate, reading, answered);
        };

        // The least that the server had counted before this call left, and how much of that is news.
        let earlier = used - units - reading.overlap() - self.flights.units();
        let unseen = earlier - flight.expected;
        let is_in_order = reading.follows(&last);
        let is_judged =
            is_in_order && now - self.history.judged_at >= rate.window_ms() / JUDGEMENTS;
        if is_in_order {
            self.one_at_a_time_until = 0;
        }
        if is_judged {
            let is_first_sighting = unseen > 0 && self.neighbours.is_none();
            let ours = (!is_first_sighting).then(|| earlier - self.neighbours_share(rate, &last));
            self.judge(rate, evidence, &reading, ours, reset);
            self.history.measure_trickle(rate, &last, &reading);
        }

        // If this count is lower than the last and was not judged, the last one stays. The next
        // reading that is judged then still sees that quota has come back.
        let replaces_last = is_judged || reading.is_first() || used > last.used;
        let elapsed = if replaces_last { now - last.received } else { 0 };
        self.watch_neighbours(rate, evidence, unseen, elapsed);

        // If 3 units came back while a neighbour spent 3, the count is the same, but its 3 will
        // count for longer. So when some came back, the neighbours' usual spending is entered too.
        let some_came_back = flight.expected < last.used || reading.returned_since(&last) > 0;
        let hidden = match &self.neighbours {
            Some(neighbours) if some_came_back => neighbours.expected(rate, elapsed).min(earlier),
            _ => 0,
        };
        self.history.record_unsure(rate, unseen.max(hidden), now);
        self.history.record_reading(rate, reading, answered, replaces_last);
    }

    /// Tests the candidates. `ours` is the least that the history must explain.
    fn judge(
        &mut self,
        rate: Rate,
        evidence: &mut Evidence,
        reading: &Reading,
        ours: Option<i64>,
        reset: Option<Reset>,
    ) {
        let now = reading.received;
        self.history.judged_at = now;
        if now - reading.sent > rate.slow_reply() {
            return;
        }
        let history = &self.history;
        evidence.update(rate.window_ms(), now, |findings| {
            findings.refute(now, |rules| rules.not_overcounting(history, rate, reading));
            if let Some(ours) = ours {
                findings.prefer(now, |rules| rules.not_undercounting(history, rate, reading, ours));
            }
            if let Some(Reset { after, rounding }) = reset {
                let from = reading.sent + after - rounding;
                let to = now + after + rounding;
                findings.prefer(now, |rules| rules.resetting(from, to, rate.window_ms()));
            }
        });
    }

    /// Notes that a count held `unseen` units more than ours, `elapsed` after the one before.
    pub(super) fn watch_neighbours(
        &mut self,
        rate: Rate,
        evidence: &mut Evidence,
        unseen: i64,
        elapsed: Time,
    ) {
        let now = self.clock;
        if self.neighbours.is_none() && unseen > 0 {
            evidence.update(rate.window_ms(), now, Findings::reconsider);
            let ours = self.history.log.iter().map(|batch| batch.sure).sum();
            let theirs = self.history.log.iter().map(|batch| batch.units - batch.sure).sum();
            self.neighbours = Some(Neighbours::new(rate, ours, theirs, now));
        }
        if let Some(neighbours) = &mut self.neighbours {
            neighbours.watch(rate, unseen, elapsed, now);
        }
    }

    /// How much of a count neighbours may have spent since the `last` reading. It takes one unit
    /// more to speak against a rule.
    pub(super) fn neighbours_share(&self, rate: Rate, last: &Reading) -> i64 {
        let elapsed = self.clock - last.sent;
        self.neighbours.as_ref().map_or(0, |neighbours| neighbours.at_most(rate, elapsed) + 1)
    }
}
