//! What a reply says of a counter: its limit, its window, what is left, and when more returns.

use super::settle::EndedCall;
use super::spacing::Level;
use super::{Counter, Policy, Queueing};
use crate::Rate;
use crate::time::{LONGEST_WINDOW, Time, scale};

/// What a reply says of one counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub limit: Option<u32>,
    pub window: Option<Time>,
    pub remaining: Option<u32>,
    /// What is spent, for a server that says neither what remains nor its limit.
    pub used: Option<u32>,
    /// By how much `remaining` may be off, either way.
    pub rounding: u32,
    pub reset: Option<Reset>,
    /// A count was sent, and could not be read.
    pub garbled: bool,
    /// That, or another of the limit headers cannot be read.
    pub has_unreadable: bool,
}

impl Counts {
    /// Whether they show that `units` may not have been left.
    pub(crate) fn are_short_of(&self, units: i64) -> bool {
        self.remaining.is_some_and(|left| i64::from(left) - i64::from(self.rounding) < units)
    }
}

/// How long from now until the server says that there is quota again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reset {
    pub after: Time,
    /// By how much that may have been rounded.
    pub rounding: Time,
}

impl Reset {
    fn soonest(self) -> Time {
        (self.after - self.rounding).max(0)
    }
}

/// What the last reply gave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Feedback {
    /// A count of what is left. So it is assumed before the first reply.
    #[default]
    Count,
    /// No count.
    Silence,
    /// A count that could not be read.
    Garbled,
}

/// A guessed window is a multiple of this, so that the counters of one server agree on it.
const WINDOW_STEP: Time = 250;

impl Counter {
    /// Takes what every mode needs from a reply. Returns how much of a window's quota the server
    /// has counted, if it says so.
    pub(super) fn note_counts(
        &mut self,
        policy: &Policy,
        call: EndedCall,
        counts: Counts,
    ) -> Option<i64> {
        self.learn_rate(policy, call, counts);
        let rate = self.rate(policy);
        let remaining =
            counts.remaining.or(counts.used.map(|used| rate.limit.saturating_sub(used)));
        let remaining = remaining.map(i64::from);
        // The reset of a token bucket says when it is full, which no call need wait for.
        let reset = counts.reset.filter(|_| !policy.holds_whole_limit());
        let until_reset = reset.map(|reset| self.note_reset(rate, reset, call.ended));
        if let (Some(reset), Some(left), None) = (reset, remaining, counts.window)
            && policy.guesses_window
            && reset.soonest() > rate.time_for((rate.units() - left).max(0)) + rate.transit()
        {
            // Units that came back evenly would be back sooner. A window that is guessed a little too
            // long would speak against the true rule, so the reset is believed instead.
            self.nothing_returns_until = self.trial_at;
        }
        let units = call.units().max(1);
        if remaining.is_some_and(|left| left < units) {
            let pause = match policy.queueing {
                Queueing::PerHost(pause) => pause,
                Queueing::PerBucket => until_reset.unwrap_or(rate.time_for(units)),
            };
            self.paused_until = self.paused_until.max(call.ended + pause);
        }
        if let Some(flight) = &call.flight {
            self.spacing.land(self.accepted_rate(policy), flight, self.clock);
        }

        let remaining = remaining.filter(|&left| left <= rate.units() || policy.is_token_bucket());
        self.feedback = match remaining {
            Some(_) => Feedback::Count,
            None if counts.garbled => Feedback::Garbled,
            None => Feedback::Silence,
        };
        if policy.is_token_bucket() {
            self.note_level(policy, call, remaining?, counts);
            return None;
        }
        let used = rate.units() - remaining? + i64::from(counts.rounding);
        Some(used.min(rate.units()).max(call.units()))
    }

    fn learn_rate(&mut self, policy: &Policy, call: EndedCall, counts: Counts) {
        let before = self.rate(policy);
        self.limit = self.limit_shown(policy, call, counts).or(self.limit);
        let shown = match counts.reset {
            Some(reset) if policy.holds_whole_limit() => self.refill_shown(policy, counts, reset),
            Some(reset) if policy.rate.is_unlimited() => {
                self.window_shown(policy, call, counts, reset)
            }
            _ => None,
        };
        self.window = counts.window.or(shown).or(self.window);
        let after = self.rate(policy);
        // In a longer window, calls count that have been forgotten.
        if after.limit != before.limit || after.window > before.window {
            self.history.reading = None;
        }
        if after != before && policy.holds_whole_limit() {
            self.spacing.forget_level();
        }
    }

    fn limit_shown(&self, policy: &Policy, call: EndedCall, counts: Counts) -> Option<u32> {
        // A token bucket may report its size as its limit, which says nothing about its rate.
        let has_own_size = policy.is_token_bucket() && !policy.holds_whole_limit();
        let size = policy.burst.filter(|_| has_own_size);
        let stated = counts.limit.filter(|&limit| size.is_none_or(|size| limit.abs_diff(size) > 1));

        // With no limit header, more remaining than the limit allows shows that it is higher.
        let rate = self.rate(policy);
        let known = if rate.is_unlimited() { 0 } else { rate.limit };
        let known = known.max(size.map_or(0, |size| size.saturating_add(1)));
        let implied = counts.remaining.map(|left| i64::from(left) + call.units());
        let implied = implied.and_then(|limit| u32::try_from(limit).ok());
        stated.or(implied.filter(|&limit| limit > known))
    }

    /// Where no limit is declared, resets correct the window.
    fn window_shown(
        &mut self,
        policy: &Policy,
        call: EndedCall,
        counts: Counts,
        reset: Reset,
    ) -> Option<Time> {
        let rate = self.rate(policy);
        if rate.is_unlimited() {
            return None;
        }
        if reset.soonest() > rate.window_ms() + rate.transit() {
            return Some(reset.after);
        }
        let used = rate.units() - i64::from(counts.remaining.filter(|_| policy.guesses_window)?);
        if used <= call.units() {
            self.found_unspent_at = Some(call.sent);
        }
        // A window that opened with our call ends at the reset. If units come back evenly instead,
        // the reset is only the time that the spent ones take. The longer of the two is safe.
        let after = reset.after + reset.rounding;
        let since_opening = self.clock + after - self.found_unspent_at?;
        let longest = since_opening.max(scale(after, rate.units(), used.max(1)));
        // Each change costs what was learned of the rule, so a small one is not made.
        (longest <= rate.window_ms() * 3 / 4).then(|| (longest / WINDOW_STEP + 1) * WINDOW_STEP)
    }

    /// The time that a token bucket takes to fill shows a window that is far longer than we
    /// thought, as when the headers tell of a day's limit in place of a minute's.
    fn refill_shown(&self, policy: &Policy, counts: Counts, reset: Reset) -> Option<Time> {
        let rate = self.rate(policy);
        // An empty one may be in debt.
        let left = i64::from(counts.remaining.filter(|&left| left > 0)?);
        let missing = rate.units() - left + i64::from(counts.rounding);
        let window = scale(reset.soonest(), rate.units(), missing.max(1)).min(LONGEST_WINDOW);
        (missing > 0 && window > rate.window_ms() * 3 / 2).then_some(window)
    }

    /// Returns how long to wait for the reset, from when the reply came: `answered`.
    fn note_reset(&mut self, rate: Rate, Reset { after, rounding }: Reset, answered: Time) -> Time {
        // No rule holds a unit for longer than two windows, so a later reset is not believed.
        let after = after.min(2 * rate.window_ms() + rounding);
        // A reset may mean one unit or all of them, so it earns one call.
        self.trial_at = self.trial_at.max(answered + after);
        if after - rounding <= rate.window_ms() + rate.transit() {
            return after.min(rate.window_ms() + rate.transit());
        }
        // Rounding does not explain it: the server's window is longer than we were told.
        self.nothing_returns_until = self.trial_at;
        after
    }

    /// Holds our copy of a token bucket against the server's count.
    fn note_level(&mut self, policy: &Policy, call: EndedCall, left: i64, counts: Counts) {
        let full = self.full_burst(policy);
        let missing = (full.size - left).max(0);
        // A count is rounded down, if no worse.
        let mut least = missing - 1 - i64::from(counts.rounding);
        if let Some(reset) = counts.reset.filter(|_| left == 0 && policy.holds_whole_limit()) {
            least = least.max(full.rate.units_in(reset.soonest()));
        }
        let level = Level {
            least_missing: least,
            most_missing: least.max(missing + i64::from(counts.rounding)),
            sent: call.sent,
            uncounted: self.flights.units()
                + self.history.log.units_since(call.sent)
                + self.history.unsettled,
        };
        self.spacing.raise_to(full, level, &self.flights, self.clock);
        // Beside a burst of its own the count may be of a window, and an empty bucket may be in debt.
        if policy.holds_whole_limit() && left > 0 && self.lesson(policy).is_none() {
            self.spacing.lower_to(full, level, self.clock);
        }
        self.one_at_a_time_until = 0;
    }
}
