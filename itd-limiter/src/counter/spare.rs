//! Quota that is so far from running out that calls may spend it without being judged one by one.

use super::settle::EndedCall;
use super::{Counter, Counts, Evidence, Feedback, Policy};
use crate::time::Time;
use crate::{Pacing, Rate};

impl Counter {
    /// The units that can be taken with half of the limit still left. There are none while it
    /// matters when exactly each call leaves, or what its reply says.
    pub(crate) fn spare(&self, policy: &Policy, evidence: &Evidence, now: Time) -> i64 {
        let is_spaced = policy.mode() == Pacing::Smooth || policy.burst.is_some();
        let is_in_doubt = self.awaits_first_count(policy)
            || self.neighbours.is_some()
            || self.lesson.is_some()
            || now < self.paused_until.max(self.one_at_a_time_until);
        if is_spaced || is_in_doubt {
            return 0;
        }
        self.rate(policy).spare(self.available(policy, evidence, now).into())
    }

    /// How many calls of so many `units` one more allowance may have out at once. Where calls go in
    /// waves, it shares one with the other allowances and with the calls that have none.
    pub(crate) fn most_at_once(&self, policy: &Policy, units: i64) -> i64 {
        let goes_in_waves = policy.mode() == Pacing::Adaptive
            && policy.starts_slowly
            && self.feedback != Feedback::Count;
        let allowances = self.flights.iter().filter(|flight| flight.units > units).count();
        if goes_in_waves { self.wave(units) / (allowances as i64 + 2) } else { i64::MAX }
    }

    /// Enters the calls of an allowance. Their replies showed up to `used` units as spent.
    pub(super) fn enter_sum(&mut self, policy: &Policy, calls: EndedCall, used: i64) {
        let rate = self.rate(policy);
        // No calls in flight are taken off the count: they may be allowances that will never be
        // spent, and would hide what neighbours have.
        let units = calls.units().max(used - self.history.most_used);
        // One of them may have been given up, and still be on its way.
        self.history.record_unsure(rate, units, self.clock + rate.transit());
    }
}

impl Rate {
    /// How many of the `available` units are beyond half of the limit.
    pub(crate) fn spare(self, available: i64) -> i64 {
        available - self.units() / 2
    }
}

impl Counts {
    /// The units that they show as spent, which with no count are none.
    pub(crate) fn spent(&self, rate: Rate) -> i64 {
        let limit = i64::from(self.limit.unwrap_or(rate.limit));
        match self.remaining {
            Some(left) => limit - i64::from(left) + i64::from(self.rounding),
            None => self.used.unwrap_or(0).into(),
        }
    }

    /// Whether they say nothing but that some of `rate` is still spare.
    pub(crate) fn confirm_spare(&self, rate: Rate) -> bool {
        let is_same_rate = self.limit.is_none_or(|limit| limit == rate.limit)
            && self.window.is_none_or(|window| window == rate.window_ms());
        let is_spare = (0..rate.spare(rate.units())).contains(&self.spent(rate));
        is_same_rate && is_spare && !self.garbled
    }
}
