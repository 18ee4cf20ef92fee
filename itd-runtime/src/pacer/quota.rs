//! A limit with its window, and the spans that follow from them.

use super::Millis;

/// Milliseconds. Signed and far from the ends of `i64`, so that sums and differences need no checks.
pub(super) type Time = i64;

/// About 9,000 years; still small in microseconds.
const LONGEST: Time = 1 << 48;

pub(super) fn time(millis: Millis) -> Time {
    Time::try_from(millis).map_or(LONGEST, |millis| millis.min(LONGEST))
}

pub(super) fn millis(time: Time) -> Millis {
    time.try_into().unwrap_or(0)
}

/// `a * b / c`, rounded up. No argument is negative.
pub(super) fn scale(a: i64, b: i64, c: i64) -> i64 {
    let c = i128::from(c.max(1));
    ((i128::from(a) * i128::from(b) + c - 1) / c).try_into().unwrap_or(i64::MAX)
}

/// The first time in `from..=to` that is `ready`, or `to`.
pub(super) fn first_time(mut from: Time, mut to: Time, ready: impl Fn(Time) -> bool) -> Time {
    if ready(from) {
        return from;
    }
    while from < to {
        let middle = from + (to - from) / 2;
        if ready(middle) {
            to = middle;
        } else {
            from = middle + 1;
        }
    }
    to
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Quota {
    pub limit: i64,
    pub window: Time,
}

impl Quota {
    pub(super) fn new(limit: u32, window: Millis) -> Self {
        Self { limit: limit.into(), window: time(window).max(1) }
    }

    /// The time that `calls` take at an even pace.
    pub(super) fn time_for(self, calls: i64) -> Time {
        scale(calls, self.window, self.limit).min(LONGEST)
    }

    pub(super) fn period_micros(self) -> i64 {
        scale(1000, self.window, self.limit)
    }

    /// Allows for rounding, and for two clocks that drift apart during a window.
    pub(super) fn slack(self) -> Time {
        self.window / 1000 + 1
    }

    /// How long a request that was given up may still be on its way.
    pub(super) fn transit(self) -> Time {
        (self.window / 20).min(1000)
    }

    /// How long other calls wait for a reply that would only make things clearer.
    pub(super) fn patience(self) -> Time {
        (self.window / 12).clamp(1000, 5000)
    }

    /// A reply that takes longer says too little about when it was counted to judge a rule by.
    pub(super) fn slow_reply(self) -> Time {
        self.window / 4
    }
}
