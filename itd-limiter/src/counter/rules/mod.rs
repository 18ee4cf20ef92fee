//! What a history implies under each counting rule.
//!
//! Each rule bounds the server's count from both sides, given only that every call was counted
//! between its departure and its reply. The upper bound decides what may be sent; a reading outside
//! the bounds speaks against the rule.

mod aligned;
mod fixed;
mod phases;
pub(super) mod sliding;
mod token;
mod weighted;

pub(crate) use fixed::Opening;
pub(super) use phases::CELLS;
pub(crate) use phases::Phases;
pub(crate) use token::Refill;

use super::history::{History, Reading};
use crate::Counting;
use crate::Rate;
use crate::time::{Time, first_time};

/// A set of candidates: rules, and for those that follow the server's clock, its phases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Candidates {
    pub fixed: bool,
    pub aligned: Phases,
    pub weighted: Phases,
    pub sliding: bool,
    pub token: bool,
}

impl Candidates {
    pub(super) const ALL: Self = Self {
        fixed: true,
        aligned: Phases::ALL,
        weighted: Phases::ALL,
        sliding: true,
        token: true,
    };
    const NONE: Self = Self {
        fixed: false,
        aligned: Phases::NONE,
        weighted: Phases::NONE,
        sliding: false,
        token: false,
    };

    pub(super) fn all_but(counting: Counting) -> Self {
        match counting {
            Counting::Fixed => Self { fixed: false, ..Self::ALL },
            Counting::Aligned => Self { aligned: Phases::NONE, ..Self::ALL },
            Counting::Weighted => Self { weighted: Phases::NONE, ..Self::ALL },
            Counting::Sliding => Self { sliding: false, ..Self::ALL },
            Counting::Token => Self { token: false, ..Self::ALL },
        }
    }

    pub(super) fn has(self, counting: Counting) -> bool {
        self.only(counting).is_some()
    }

    /// The candidates of one rule, if any.
    pub(super) fn only(self, counting: Counting) -> Option<Self> {
        let Self { fixed, aligned, weighted, sliding, token } = self;
        let only = match counting {
            Counting::Fixed => Self { fixed, ..Self::NONE },
            Counting::Aligned => Self { aligned, ..Self::NONE },
            Counting::Weighted => Self { weighted, ..Self::NONE },
            Counting::Sliding => Self { sliding, ..Self::NONE },
            Counting::Token => Self { token, ..Self::NONE },
        };
        only.non_empty()
    }

    pub(super) fn is_one_rule(self) -> bool {
        Counting::ALL.iter().filter(|&&rule| self.has(rule)).count() == 1
    }

    /// Whether, under each of them, a window's quota comes back all at once.
    pub(super) fn return_all_at_once(self) -> bool {
        self.weighted.is_empty() && !self.sliding && !self.token
    }

    pub(super) fn non_empty(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self {
            fixed: self.fixed && other.fixed,
            aligned: self.aligned.and(other.aligned),
            weighted: self.weighted.and(other.weighted),
            sliding: self.sliding && other.sliding,
            token: self.token && other.token,
        }
    }

    /// What to go by with no count to learn from: the limit holds in every sliding window.
    pub(super) fn unobserved(declared: Option<Counting>) -> Self {
        let declared = declared.and_then(|counting| Self::ALL.only(counting));
        declared.unwrap_or(Self::NONE).with_sliding()
    }

    pub(super) fn with_sliding(self) -> Self {
        Self { sliding: true, ..self }
    }

    pub(super) fn widen(self, cells: i64) -> Self {
        Self { aligned: self.aligned.widen(cells), weighted: self.weighted.widen(cells), ..self }
    }

    /// The candidates, if any, with a window that begins within one cell's time of `at`.
    pub(super) fn starting_near(self, at: Time, window: Time) -> Option<Self> {
        let near = Phases::between(at, at, window).widen(1);
        self.and(Self { aligned: near, weighted: near, ..Self::ALL }).non_empty()
    }

    /// The candidates that fit a reset between two times. Only an aligned window's is unambiguous.
    pub(super) fn resetting(self, from: Time, to: Time, window: Time) -> Self {
        Self { aligned: self.aligned.and(Phases::between(from, to, window)), ..self }
    }

    /// Whether an aligned window can end between two times.
    pub(super) fn may_reset(self, from: Time, to: Time, window: Time) -> bool {
        !self.aligned.and(Phases::between(from, to, window)).is_empty()
    }

    /// How much of a rule is left, from 0 to 1.
    pub(super) fn share(self, counting: Counting) -> f64 {
        match counting {
            Counting::Aligned => self.aligned.share(),
            Counting::Weighted => self.weighted.share(),
            _ => self.has(counting).into(),
        }
    }

    /// The most that any candidate can have counted at `at`, of what is in the history.
    pub(super) fn most(self, history: &History, rate: Rate, at: Time) -> i64 {
        let log = &history.log;
        let window = rate.window_ms();
        // The exact bound costs more, and matters only near the limit.
        let near_limit = 2 * history.most_used >= rate.units();
        let weighted = if near_limit { weighted::most_exactly } else { weighted::most };
        let counts = [
            self.fixed.then(|| fixed::most(history, window, at)),
            (!self.aligned.is_empty()).then(|| aligned::most(log, window, self.aligned, at)),
            (!self.weighted.is_empty()).then(|| weighted(log, window, self.weighted, at)),
            self.sliding.then(|| sliding::most(log, window, at)),
            self.token.then(|| history.refill.most(rate, at)),
        ];
        counts.into_iter().flatten().max().unwrap_or(0)
    }

    /// The soonest time from `from` on at which the count may be below `used`, under some candidate.
    pub(super) fn soonest_below(
        self,
        history: &History,
        rate: Rate,
        used: i64,
        from: Time,
    ) -> Time {
        let log = &history.log;
        let window = rate.window_ms();
        let fixed_end = history.reading.and_then(|last| fixed::earliest_end(history, rate, &last));
        first_time(from, from + 2 * window, |at| {
            let has_ended = || self.fixed && fixed_end.is_none_or(|end| end <= at);
            let has_turned =
                || !self.aligned.is_empty() && self.aligned.earliest_end(from, window) <= at;
            let has_faded = || {
                !self.weighted.is_empty() && weighted::least(log, window, self.weighted, at) < used
            };
            let has_slid = || self.sliding && sliding::least(log, window, at) < used;
            let has_refilled = || self.token && history.refill.most(rate, at) < used;
            has_ended() || has_turned() || has_faded() || has_slid() || has_refilled()
        })
    }

    /// The candidates that can leave as much as `reading` shows. Neighbours only lower what is left, so they cannot save the rest.
    ///
    /// The history does not yet hold the reading's own call.
    pub(super) fn not_overcounting(self, history: &History, rate: Rate, reading: &Reading) -> Self {
        let Some(earlier) = &history.reading else { return self };
        let log = &history.log;
        let window = rate.window_ms();
        let from = earlier.sent - rate.slack();
        let at = reading.received + rate.slack();
        let allowed = |least: i64| least - reading.overlap() + reading.units <= reading.used;
        let gradual = reading.is_gradual(earlier, rate);
        let weighted = if gradual { self.weighted } else { Phases::NONE };
        let aligned = match reading.returned_since(earlier) {
            0 => self.aligned,
            _ => self.aligned.and(Phases::between(from, at, window)),
        };
        Self {
            fixed: self.fixed && fixed::allows(history, rate, earlier, reading),
            aligned: aligned.filter(|phase| allowed(aligned::least(log, window, phase, at))),
            weighted: weighted.filter(|phase| allowed(weighted::least(log, window, phase, at))),
            sliding: self.sliding && allowed(sliding::least(log, window, at)),
            token: self.token && gradual,
        }
    }

    /// The candidates under which the history can account for `used` units before `reading`'s own.
    pub(super) fn not_undercounting(
        self,
        history: &History,
        rate: Rate,
        reading: &Reading,
        used: i64,
    ) -> Self {
        let Some(earlier) = &history.reading else { return self };
        let reaches = |rules: Self| rules.most(history, rate, reading.sent) >= used;
        let fades =
            |phase| weighted::fades_enough(&history.log, rate, phase, [earlier, reading], used);
        let rule = |counting| self.only(counting).is_some_and(reaches);
        Self {
            fixed: rule(Counting::Fixed),
            aligned: self.aligned.filter(|aligned| reaches(Self { aligned, ..Self::NONE })),
            weighted: self
                .weighted
                .filter(|weighted| reaches(Self { weighted, ..Self::NONE }) && fades(weighted)),
            sliding: rule(Counting::Sliding),
            token: rule(Counting::Token),
        }
    }
}
