//! What is certain to be admitted, and when.

use super::rules::sliding;
use super::{Candidates, Counter, Demand, Departure, Evidence, Feedback, Policy, probe};
use crate::time::{Time, first_time};
use crate::{Counting, Priority, Rate};

/// A counter's future under the candidate rules, if no further call leaves.
#[derive(Clone, Copy)]
pub(super) struct Forecast<'a> {
    counter: &'a Counter,
    policy: &'a Policy,
    rate: Rate,
    candidates: Candidates,
    /// The limit that refusals have left, and the part of it that this priority may not use.
    accepted: i64,
    reserve: i64,
    now: Time,
}

/// The room of a token bucket, whose spacing alone holds calls back.
const AMPLE: i64 = 1 << 40;

impl<'a> Forecast<'a> {
    pub(super) fn new(
        counter: &'a Counter,
        policy: &'a Policy,
        evidence: &Evidence,
        priority: Priority,
    ) -> Self {
        let (rate, now) = (counter.rate(policy), counter.clock);
        let learned = evidence.get(rate.span(), now).candidates(policy);
        let candidates = match counter.history.reading {
            None => Candidates::unobserved(policy.counting),
            Some(_) if counter.feedback == Feedback::Count => learned,
            Some(_) => learned.with_sliding(),
        };
        let accepted = counter.accepted_rate(policy).units();
        Self {
            counter,
            policy,
            rate,
            candidates,
            accepted,
            reserve: priority.reserve(accepted),
            now,
        }
    }

    /// The most that can be used at `at`, apart from calls in flight and others' traffic.
    pub(super) fn used(&self, at: Time) -> i64 {
        let history = &self.counter.history;
        if self.is_frozen(at) {
            return history.cap;
        }
        history.cap.min(self.candidates.most(history, self.rate, at))
    }

    pub(super) fn available(&self, at: Time) -> i64 {
        self.room(at) - self.counter.flights.units()
    }

    pub(super) fn departure(&self, demand: Demand) -> Departure {
        let Self { counter, rate, candidates, now, .. } = *self;
        // A request that hangs holds the others up for a while, not until it times out.
        let patience = counter.flights.last_sent + rate.patience();
        let after_reply = (counter.flights.awaited() > 0 && now < patience)
            .then_some(Departure::AfterReply(patience));
        if self.goes_alone()
            && let Some(wait) = after_reply
        {
            return wait;
        }
        let available = self.available(now);
        if available < demand.units {
            let certain = self.time_of(demand.units);
            return Departure::at(self.gamble(certain, demand).unwrap_or(certain), now);
        }
        // Without counts a probe shows nothing.
        if demand.backlog <= available || !self.has_count() {
            return Departure::Now;
        }
        // Others would spend what is held back.
        let probe = || probe::plan(counter, rate, candidates, available, self.reserve, demand);
        match counter.crowd.is_none().then(probe).flatten().or(self.thaw_probe(available, demand)) {
            // A probe goes alone, or its count could be read two ways.
            Some(at) => after_reply
                .unwrap_or(Departure::at(self.trial().map_or(at, |trial| trial.min(at)), now)),
            // Whoever spent before us may still be there, and overlapping replies would hide it.
            None if available < 2 * demand.units && counter.history.log.has_unsure() => {
                after_reply.unwrap_or(Departure::Now)
            }
            None => Departure::Now,
        }
    }

    /// When the last of `units` may leave, at the latest.
    pub(super) fn last_of(&self, units: i64) -> Time {
        let (available, usable) = (self.available(self.now), self.usable());
        if units <= available {
            self.now
        } else if self.candidates.only(Counting::Token) == Some(self.candidates) {
            let first = (available + 1).clamp(1, usable);
            self.time_of(first) + self.rate.time_for(units - first)
        } else {
            let windows = (units - 1) / usable;
            self.time_of(units - windows * usable) + self.windows(windows)
        }
    }

    /// When the last of `units` may leave, if what is not known yet turns out well.
    pub(super) fn soonest_of(&self, units: i64) -> Time {
        if self.awaits_first_count() {
            // The limit itself may be another.
            self.now
        } else if self.candidates.is_one_rule() || !self.has_count() {
            self.last_of(units)
        } else {
            // A whole window's quota may come back at any moment, but only once in a window.
            let missing = units - self.available(self.now).max(0);
            self.now + self.windows((missing - 1).max(0) / self.usable())
        }
    }

    /// When there is room for `units`, or all there can be, if the calls in flight are counted now.
    pub(super) fn time_of(&self, units: i64) -> Time {
        let Self { counter, rate, now, .. } = *self;
        let units = if self.room_when_idle() < units { self.usable() } else { units };
        if self.available(now) >= units {
            return now;
        }
        let mut landed = counter.clone();
        for flight in counter.flights.iter() {
            landed.history.record_unsure(rate, flight.units, flight.sent.max(now));
        }
        let forecast = Forecast { counter: &landed, ..*self };
        let certain = forecast.time_from(now + 1, units);
        // A trial is for the one unit that a reset promises, which is not for low work to take.
        match self.trial().filter(|_| units + self.reserve == 1) {
            Some(trial) => certain.min(trial.max(now)),
            None => certain,
        }
    }

    fn room(&self, at: Time) -> i64 {
        let Self { counter, rate, .. } = *self;
        let mut room = AMPLE;
        if !self.policy.is_token_bucket() {
            room = rate.units() - self.used(at);
            let age = counter.history.reading.map_or(0, |last| at - last.sent);
            // Others may seem to take everything, so after a window of silence one call goes to look.
            if let Some(crowd) =
                counter.crowd.as_ref().filter(|_| age <= rate.span() + rate.transit())
            {
                room -= crowd.at_most(rate, age);
            }
        }
        if self.accepted < rate.units() {
            room = room.min(self.accepted - sliding::most(&counter.history.log, rate.span(), at));
        }
        room - self.reserve
    }

    /// When one call should risk a refusal to find out whether quota is back, before it is `certain`.
    /// In a crowd nothing else shows it, since others spend whatever is held back as a probe.
    fn gamble(&self, certain: Time, demand: Demand) -> Option<Time> {
        let Self { counter, rate, candidates, .. } = *self;
        let last = counter.history.reading.filter(|_| counter.flights.awaited() == 0)?;
        counter.crowd.as_ref().filter(|crowd| crowd.may_risk_refusal() && self.reserve == 0)?;
        let looked = last.sent.max(counter.flights.last_sent);
        let at = match candidates.only(Counting::Token) {
            // A few spare tokens make the count fall by more than others could hide.
            Some(token) => {
                Forecast { candidates: token, ..*self }.time_from(looked, demand.units + 3)
            }
            // Each try halves the span in which quota can return.
            None => {
                let used = last.used.min(rate.units() - demand.units + 1);
                candidates.soonest_below(&counter.history, rate, used, looked).midpoint(certain)
            }
        };
        // A reset header has told already, and a small gain is not worth a refusal.
        (counter.trial_at <= looked && certain - at > rate.span() / 8).then_some(at)
    }

    /// The first time from `from` on with room for `units`. Every rule forgets within two windows.
    fn time_from(&self, from: Time, units: i64) -> Time {
        let end = from + 2 * (self.rate.span() + self.rate.transit() + self.rate.slack());
        first_time(from, end, |at| self.room(at) >= units)
    }

    /// A reset more than a window away is believed, unless the rule is known to be weighted.
    fn is_frozen(&self, at: Time) -> bool {
        let Self { counter, candidates, .. } = self;
        at < counter.frozen_until
            && (candidates.has(Counting::Fixed) || !candidates.has(Counting::Weighted))
    }

    /// Such a reset may only say when a weighted window has faded out. Then units come back from a
    /// window before it, and the last call is kept to find out.
    fn thaw_probe(&self, available: i64, demand: Demand) -> Option<Time> {
        let is_last = available < 2 * demand.units;
        let at = self.counter.frozen_until - self.rate.span() + self.rate.time_for(demand.units);
        (is_last && self.is_frozen(self.now) && self.candidates.has(Counting::Weighted))
            .then_some(at)
    }

    /// The room that there is when nothing is spent.
    fn room_when_idle(&self) -> i64 {
        let is_bounded = !self.policy.is_token_bucket() || self.accepted < self.rate.units();
        if is_bounded { self.usable() } else { AMPLE }
    }

    /// The units of a window that this priority may use.
    fn usable(&self) -> i64 {
        self.accepted - self.reserve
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

    fn awaits_first_count(&self) -> bool {
        let Counter { feedback, history, .. } = self.counter;
        self.policy.reads_headers && *feedback == Feedback::Count && history.reading.is_none()
    }

    /// With no count to rely on, one call finds out, so that at worst one is refused.
    fn goes_alone(&self) -> bool {
        let Self { counter, rate, now, .. } = *self;
        let is_old =
            counter.history.reading.is_some_and(|last| now - last.received > rate.transit());
        self.awaits_first_count()
            || self.has_count() && counter.crowd.is_some() && is_old
            || now < counter.one_at_a_time_until
    }
}
