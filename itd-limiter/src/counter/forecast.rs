//! What is certain to be admitted, and when.

use super::rules::sliding;
use super::{
    Candidates, Counter, Demand, Departure, Evidence, Feedback, Neighbours, Policy, probe,
};
use crate::time::{Time, first_time};
use crate::{Counting, Priority, Rate};

/// A counter's future under the candidate rules, if no further call leaves.
#[derive(Clone, Copy)]
pub(super) struct Forecast<'a> {
    counter: &'a Counter,
    policy: &'a Policy,
    rate: Rate,
    candidates: Candidates,
    /// The limit that refusals have left.
    accepted_limit: i64,
    /// The part of it that is kept for higher priorities.
    reserved: i64,
    now: Time,
}

/// The room of a token bucket, whose spacing alone holds calls back.
const UNBOUNDED_ROOM: i64 = 1 << 40;
/// A trial waits for so many units more than it needs, so that the count falls by more than
/// neighbours could hide: where they are tokens, where a trickle was measured, and where one is a guess.
const SPARE_TOKENS: i64 = 3;
const SPARE_IF_MEASURED: i64 = 2;
const SPARE_IF_GUESSED: i64 = 4;

impl<'a> Forecast<'a> {
    pub(super) fn new(
        counter: &'a Counter,
        policy: &'a Policy,
        evidence: &Evidence,
        priority: Priority,
    ) -> Self {
        let now = counter.clock;
        let rate = counter.rate(policy);
        let learned = evidence.get(rate.window_ms(), now).candidates(policy);
        let candidates = match counter.history.reading {
            None => Candidates::unobserved(policy.counting),
            Some(_) if counter.feedback == Feedback::Count => learned,
            Some(_) => learned.with_sliding(),
        };
        let accepted_limit = counter.accepted_rate(policy).units();
        let reserved = priority.reserve(accepted_limit);
        Self { counter, policy, rate, candidates, accepted_limit, reserved, now }
    }

    /// The most that can be used at `at`, apart from calls in flight and neighbours' traffic.
    pub(super) fn used(&self, at: Time) -> i64 {
        let history = &self.counter.history;
        if self.nothing_returns_by(at) {
            return history.most_used;
        }
        history.most_used.min(self.candidates.most(history, self.rate, at))
    }

    pub(super) fn available(&self, at: Time) -> i64 {
        self.room(at) - self.counter.flights.units()
    }

    pub(super) fn departure(&self, demand: Demand) -> Departure {
        let Self { counter, policy, now, .. } = *self;
        if let Some(wait) = counter.caution(policy, demand) {
            return wait;
        }
        let available = self.available(now);
        if available < demand.units {
            let certain = self.when_room_for(demand.units);
            return Departure::at(
                self.trial_beside_neighbours(certain, demand).unwrap_or(certain),
                now,
            );
        }
        // Without counts a probe shows nothing.
        if demand.backlog <= available || !self.has_count() {
            return Departure::Now;
        }
        match self.next_probe(available, demand) {
            // A probe goes alone, or its count could be read two ways.
            Some(at) => counter.after_reply(policy).unwrap_or(Departure::at(at, now)),
            // Whoever spent before us may still be there, and overlapping replies would hide it.
            None if demand.is_last_that_fits(available) && counter.history.log.has_unsure() => {
                counter.after_reply(policy).unwrap_or(Departure::Now)
            }
            None => Departure::Now,
        }
    }

    /// When the last of `units` may leave, at the latest.
    pub(super) fn latest_finish(&self, units: i64) -> Time {
        let available = self.available(self.now);
        if units <= available {
            self.now
        } else if self.candidates.only(Counting::Token) == Some(self.candidates) {
            let first = (available + 1).clamp(1, self.usable());
            self.when_room_for(first) + self.rate.time_for(units - first)
        } else {
            let windows = (units - 1) / self.usable();
            self.when_room_for(units - windows * self.usable()) + self.windows(windows)
        }
    }

    /// When the last of `units` may leave, if what is not known yet turns out well.
    pub(super) fn soonest_finish(&self, units: i64) -> Time {
        let Self { counter, policy, now, .. } = *self;
        // A whole window's quota may come back at any moment, but only once in a window.
        let missing = units - self.available(now).max(0);
        let windows = (missing - 1).max(0) / self.usable();
        if counter.awaits_first_count(policy) {
            // The limit itself may be another.
            now
        } else if policy.guesses_window && now < counter.trial_at {
            // And so may the window, which need be no longer than the time to the reset.
            now + self.windows(windows).min(windows.saturating_mul(counter.trial_at - now))
        } else if let Some(reset) = self.reset_of_all() {
            self.latest_finish(units).min(reset + self.windows(windows))
        } else if self.candidates.is_one_rule() || !self.has_count() {
            self.latest_finish(units)
        } else {
            now + self.windows(windows)
        }
    }

    /// When there is room for `units`, or all there can be, if the calls in flight are counted now.
    pub(super) fn when_room_for(&self, units: i64) -> Time {
        let Self { counter, rate, now, .. } = *self;
        let units = if self.room_when_idle() < units { self.usable() } else { units };
        if self.available(now) >= units {
            return now;
        }
        let mut landed = counter.clone();
        for flight in counter.flights.iter() {
            landed.history.record_unsure(rate, flight.units, flight.sent.max(now));
        }
        let certain = Forecast { counter: &landed, ..*self }.first_room_after(now + 1, units);
        // A reset may promise only one unit, which is not for low work to take.
        let is_promised = units + self.reserved == 1 || self.candidates.return_all_at_once();
        match self.trial() {
            Some(trial) if is_promised => certain.min(trial.max(now)),
            _ => certain,
        }
    }

    fn room(&self, at: Time) -> i64 {
        let Self { counter, rate, .. } = *self;
        let mut room = UNBOUNDED_ROOM;
        if !self.policy.is_token_bucket() {
            room = rate.units() - self.used(at) - self.left_for_neighbours(at);
        }
        if self.accepted_limit < rate.units() {
            room = room.min(
                self.accepted_limit - sliding::most(&counter.history.log, rate.window_ms(), at),
            );
        }
        room - self.reserved
    }

    fn left_for_neighbours(&self, at: Time) -> i64 {
        let Self { counter, rate, .. } = *self;
        let age = counter.history.reading.map_or(0, |last| at - last.sent);
        match &counter.neighbours {
            // They may seem to take everything, so after a window of silence one call goes to look.
            Some(neighbours) if age <= rate.window_ms() + rate.transit() => {
                neighbours.at_most(rate, age)
            }
            _ => 0,
        }
    }

    /// When the next call should leave as a probe, if it is worth holding back.
    fn next_probe(&self, available: i64, demand: Demand) -> Option<Time> {
        let learning = self.probe_to_learn(available, demand);
        let opening = self.probe_for_opening(available, demand);
        let at = match (learning, opening) {
            (Some(at), Some(opening)) if self.would_delay_opening(at, opening) => opening,
            (Some(at), _) => at,
            (None, opening) => opening.filter(|_| demand.is_last_that_fits(available))?,
        };
        Some(self.trial().map_or(at, |trial| trial.min(at)))
    }

    /// A probe to learn when quota returns, unless a reset will tell first.
    fn probe_to_learn(&self, available: i64, demand: Demand) -> Option<Time> {
        let Self { counter, rate, candidates, reserved, .. } = *self;
        if self.reset_of_all().is_some() {
            return None;
        }
        // Neighbours would spend what is held back.
        let planned = match counter.neighbours {
            None => probe::next_departure(counter, rate, candidates, available, reserved, demand),
            Some(_) => None,
        };
        let at = planned.or_else(|| self.probe_for_fading(available, demand))?;
        // A unit that is still held at the reset is wasted.
        (at < counter.trial_at || counter.trial_at <= self.now).then_some(at)
    }

    /// A fixed window opens when the server counts its first call, some time between that call's
    /// departure and its reply. If the reply took 4 s, waiting until the window is certainly over
    /// loses about 3 s in each window. So the last call is kept, and sent when the window has likely
    /// ended. If that is too early, the old window has room for it.
    fn probe_for_opening(&self, available: i64, demand: Demand) -> Option<Time> {
        let Self { counter, rate, candidates, .. } = *self;
        if !candidates.has(Counting::Fixed) || counter.neighbours.is_some() {
            return None;
        }
        let opening = counter.history.opening?;
        // The server likely counted that call in the first quarter of the span.
        let likely_opened = opening.from + (opening.to - opening.from) / 4;
        // It leaves one call's quota unused, and helps only the windows after the next.
        let is_worth_it = opening.to - likely_opened > 2 * rate.time_for(demand.units)
            && demand.backlog - available > self.usable();
        is_worth_it.then_some(likely_opened + rate.window_ms())
    }

    /// Probes go one at a time, so none may still be in flight when a window is to be opened.
    fn would_delay_opening(&self, probe_at: Time, opening_at: Time) -> bool {
        let Counter { flights, history, .. } = self.counter;
        let is_still_to_send = flights.last_sent < opening_at;
        let answered_at = probe_at.max(self.now) + history.reply_time();
        is_still_to_send && opening_at < answered_at
    }

    /// A reset more than a window away may only say when a weighted window has faded out. Then units
    /// come back from a window before it, and the last call is kept to find out.
    fn probe_for_fading(&self, available: i64, demand: Demand) -> Option<Time> {
        let is_last = demand.is_last_that_fits(available);
        let may_fade = self.nothing_returns_by(self.now) && self.candidates.has(Counting::Weighted);
        let fading_begins = self.counter.nothing_returns_until - self.rate.window_ms();
        (is_last && may_fade).then(|| fading_begins + self.rate.time_for(demand.units))
    }

    /// When one call should risk a refusal to find out whether quota is back, before it is `certain`.
    /// Beside neighbours nothing else shows it, since they spend whatever is held back.
    fn trial_beside_neighbours(&self, certain: Time, demand: Demand) -> Option<Time> {
        let Self { counter, rate, candidates, .. } = *self;
        let last = counter.history.reading?;
        let neighbours = counter.neighbours.as_ref()?;
        let looked = last.sent.max(counter.flights.last_sent);
        let is_told_by_reset = looked < counter.trial_at;
        let may_risk = neighbours.may_risk_refusal() && self.reserved == 0;
        if !may_risk || is_told_by_reset || counter.flights.awaited() > 0 {
            return None;
        }
        let trickle = self.time_for_trickle(neighbours, demand).map(|time| looked + time);
        if let Some(at) = trickle.filter(|&at| at < certain) {
            return Some(at);
        }
        let at = match candidates.only(Counting::Token) {
            Some(token) => Forecast { candidates: token, ..*self }
                .first_room_after(looked, demand.units + SPARE_TOKENS),
            // Each try halves the span in which quota can return.
            None => {
                let used = last.used.min(rate.units() - demand.units + 1);
                candidates.soonest_below(&counter.history, rate, used, looked).midpoint(certain)
            }
        };
        // A small gain is not worth a refusal.
        (certain - at > rate.window_ms() / 8).then_some(at)
    }

    /// How long a call's units, and a few more, take to trickle back: as measured, or at an even pace
    /// if no refusal has yet shown that they do not. Only the free refusals are risked on this.
    fn time_for_trickle(&self, neighbours: &Neighbours, demand: Demand) -> Option<Time> {
        // What trickles back piles up, so a long backlog loses little by collecting it later.
        if demand.backlog > 2 * self.rate.units() {
            return None;
        }
        let may_trickle = !self.candidates.return_all_at_once();
        match self.counter.history.trickle {
            Some(step) if neighbours.free_refusals > 0 => {
                Some(step.saturating_mul(demand.units + SPARE_IF_MEASURED))
            }
            None if may_trickle && !neighbours.has_cost_a_refusal() => {
                Some(self.rate.time_for(demand.units + SPARE_IF_GUESSED))
            }
            _ => None,
        }
    }

    /// The first time from `from` on with room for `units`. Every rule forgets within two windows.
    fn first_room_after(&self, from: Time, units: i64) -> Time {
        let end = from + 2 * (self.rate.window_ms() + self.rate.transit() + self.rate.slack());
        first_time(from, end, |at| self.room(at) >= units)
    }

    /// A reset more than a window away is believed, unless the rule is known to be weighted.
    fn nothing_returns_by(&self, at: Time) -> bool {
        let Self { counter, policy, candidates, .. } = self;
        let is_weighted = candidates.has(Counting::Weighted) && !candidates.has(Counting::Fixed);
        at < counter.nothing_returns_until && (policy.guesses_window || !is_weighted)
    }

    /// The coming reset, if the rule is one under which all quota returns then and none before.
    fn reset_of_all(&self) -> Option<Time> {
        let at = self.counter.trial_at;
        (self.now < at && self.candidates.return_all_at_once()).then_some(at)
    }

    /// The room that there is when nothing is spent.
    fn room_when_idle(&self) -> i64 {
        let is_bounded = !self.policy.is_token_bucket() || self.accepted_limit < self.rate.units();
        if is_bounded { self.usable() } else { UNBOUNDED_ROOM }
    }

    /// The units of a window that this priority may use.
    fn usable(&self) -> i64 {
        self.accepted_limit - self.reserved
    }

    fn windows(&self, count: i64) -> Time {
        self.rate.time_for(count.saturating_mul(self.rate.units()))
    }

    /// The time of the one call that may leave without being certain, if it has not left yet.
    fn trial(&self) -> Option<Time> {
        let Counter { flights, trial_at, .. } = self.counter;
        (flights.last_sent < *trial_at && flights.awaited() == 0).then_some(*trial_at)
    }

    fn has_count(&self) -> bool {
        self.counter.feedback == Feedback::Count && self.counter.history.reading.is_some()
    }
}
