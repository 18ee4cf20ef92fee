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
    pub reads_counts: bool,
    /// Nothing is declared of the window but the API's default, so resets may shorten it.
    pub guesses_window: bool,
    /// Nobody has said how many requests the server takes at once.
    pub starts_slowly: bool,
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
        let has_no_windows = self.counting.is_none_or(|rule| rule == Counting::Token);
        self.holds_whole_limit() || self.burst.is_some() && has_no_windows
    }

    /// Whether it is a token bucket whose size is its limit.
    pub(super) fn holds_whole_limit(&self) -> bool {
        self.burst == Some(Bucket::WHOLE_LIMIT)
    }

    /// For a further limit that only replies tell of.
    pub(crate) fn undeclared(self) -> Self {
        let rate = Rate::new(Bucket::UNLIMITED, self.rate.window);
        Self { rate, burst: None, guesses_window: true, starts_slowly: false, ..self }
    }
}

impl Rate {
    pub(crate) fn is_unlimited(self) -> bool {
        self.limit == Bucket::UNLIMITED
    }

    pub(crate) fn units(self) -> i64 {
        self.limit.into()
    }

    pub(crate) fn window_ms(self) -> Time {
        millis(self.window).max(1)
    }

    /// The same window with no more than `units` in it, and at least one.
    pub(crate) fn at_most(self, units: i64) -> Self {
        Self::new(self.limit.min(units.max(1).try_into().unwrap_or(u32::MAX)), self.window)
    }

    /// The time that `units` take at an even pace.
    pub(crate) fn time_for(self, units: i64) -> Time {
        scale(units, self.window_ms(), self.units()).min(LONGEST)
    }

    /// The units that come back in `span` at an even pace.
    pub(super) fn units_in(self, span: Time) -> i64 {
        scale(span.max(0), self.units(), self.window_ms()).min(4 * self.units())
    }

    /// The time for `units` in microseconds, as a unit may take less than a millisecond.
    pub(super) fn micros_for(self, units: i64) -> i64 {
        scale(units, self.window_ms() * 1000, self.units()).min(LONGEST * 1000)
    }

    /// Allows for rounding, and for two clocks that drift apart by a thousandth during a window.
    pub(super) fn slack(self) -> Time {
        self.window_ms() / 1000 + 1
    }

    /// How long a request that was given up may still be on its way: a second, but never so long
    /// that waiting it out costs over a twentieth of the quota.
    pub(super) fn transit(self) -> Time {
        (self.window_ms() / 20).min(1000)
    }

    /// How long other calls wait for a reply that would only make things clearer. Nearly every
    /// reply comes within a second, or within twice the `usual` time. Past five seconds a caller would
    /// take the wait for a hang.
    pub(super) fn patience(self, usual: Time) -> Time {
        (self.window_ms() / 12).max(2 * usual).clamp(1000, 5000)
    }

    /// A reply that takes longer says too little about when it was counted to judge a rule by.
    pub(super) fn slow_reply(self) -> Time {
        self.window_ms() / 4
    }
}
