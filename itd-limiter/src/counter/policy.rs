//! What is declared of one counter, and the spans that follow from its rate.

use crate::time::{LONGEST, Time, millis, scale};
use crate::{Bucket, Counting, Pacing, Rate};

/// What the limits and the options say about one counter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Policy {
    pub pacing: Pacing,
    pub queueing: Queueing,
    /// Holds until a header says otherwise.
    pub rate: Rate,
    pub burst: Option<u32>,
    /// Whether replies may bring a count.
    pub reads_headers: bool,
    /// The declared rule.
    pub counting: Option<Counting>,
    /// A time at which one of the server's windows is declared to begin.
    pub window_start: Option<Time>,
}

/// Which calls share a counter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Queueing {
    PerBucket,
    /// All of a host's. They pause for this long when a reply says that nothing is left.
    PerHost(Time),
}

impl Policy {
    /// One queue for a host mixes the headers of many counters, so they can only be reacted to.
    pub(crate) fn mode(&self) -> Pacing {
        match (self.pacing, self.queueing) {
            (Pacing::Smooth | Pacing::Adaptive, Queueing::PerHost(_)) => Pacing::React,
            (pacing, _) => pacing,
        }
    }

    /// Whether the burst says all there is to know. With a rule of windows, both hold.
    pub(super) fn is_token_bucket(&self) -> bool {
        self.burst.is_some() && self.counting.is_none_or(|rule| rule == Counting::Token)
    }
}

impl Rate {
    pub(crate) fn is_unlimited(self) -> bool {
        self.limit == Bucket::UNLIMITED
    }

    pub(crate) fn units(self) -> i64 {
        self.limit.into()
    }

    /// The window.
    pub(crate) fn span(self) -> Time {
        millis(self.window).max(1)
    }

    /// The same window with no more than `units` in it, and at least one.
    pub(crate) fn at_most(self, units: i64) -> Self {
        Self::new(self.limit.min(units.max(1).try_into().unwrap_or(u32::MAX)), self.window)
    }

    /// The time that `units` take at an even pace.
    pub(crate) fn time_for(self, units: i64) -> Time {
        scale(units, self.span(), self.units()).min(LONGEST)
    }

    /// The same in microseconds, as a unit may take less than a millisecond.
    pub(super) fn micros_for(self, units: i64) -> i64 {
        scale(units, self.span() * 1000, self.units()).min(LONGEST * 1000)
    }

    /// Allows for rounding, and for two clocks that drift apart by a thousandth during a window.
    pub(super) fn slack(self) -> Time {
        self.span() / 1000 + 1
    }

    /// How long a request that was given up may still be on its way: a second, but never so long
    /// that waiting it out costs over a twentieth of the quota.
    pub(super) fn transit(self) -> Time {
        (self.span() / 20).min(1000)
    }

    /// How long other calls wait for a reply that would only make things clearer. Nearly every
    /// reply comes within a second, and past five a caller would take the wait for a hang.
    pub(super) fn patience(self) -> Time {
        (self.span() / 12).clamp(1000, 5000)
    }

    /// A reply that takes longer says too little about when it was counted to judge a rule by.
    pub(super) fn slow_reply(self) -> Time {
        self.span() / 4
    }
}
