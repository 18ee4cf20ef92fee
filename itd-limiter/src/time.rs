//! Time arithmetic that cannot overflow, and a calendar clock that tests can pause.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::time::Instant;

/// Milliseconds: a span, or a time since the Unix epoch by the store's clock. Signed and far from
/// the ends of `i64`, even in microseconds, so that sums and differences need no checks.
pub(crate) type Time = i64;

/// About 9,000 years.
pub(crate) const LONGEST: Time = 1 << 48;

/// No window is longer than 31 days. A reset further off is in another unit than we think.
pub(crate) const LONGEST_WINDOW: Time = 31 * 24 * 60 * 60 * 1000;

/// Longer than any program runs, and short enough to add to any time.
const FOREVER: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);

/// Whole milliseconds, rounded up so that no wait is cut short.
pub(crate) fn millis(duration: Duration) -> Time {
    let duration = duration.min(FOREVER);
    duration.as_secs().cast_signed() * 1000
        + Time::from(duration.subsec_nanos().div_ceil(1_000_000))
}

/// A negative span is zero.
pub(crate) fn duration(span: Time) -> Duration {
    Duration::from_millis(span.try_into().unwrap_or(0))
}

pub(crate) fn since_epoch(time: SystemTime) -> Time {
    let millis = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
    Time::try_from(millis).map_or(LONGEST, |millis| millis.min(LONGEST))
}

pub(crate) fn after(start: Instant, duration: Duration) -> Instant {
    start + duration.min(FOREVER)
}

/// `a * b / c`, rounded up. No argument is negative.
pub(crate) fn scale(a: i64, b: i64, c: i64) -> i64 {
    let c = i128::from(c.max(1));
    ((i128::from(a) * i128::from(b) + c - 1) / c).try_into().unwrap_or(i64::MAX)
}

/// The first time in `from..=to` that is `ready`, or `to`.
pub(crate) fn first_time(mut from: Time, mut to: Time, ready: impl Fn(Time) -> bool) -> Time {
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

/// The time of day, advanced by tokio's clock: it never steps back.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Clock {
    set_at: Instant,
    set_to: Time,
}

impl Clock {
    pub(crate) fn set_to(now: Time) -> Self {
        Self { set_at: Instant::now(), set_to: now }
    }

    pub(crate) fn now(&self) -> Time {
        self.set_to + self.set_at.elapsed().min(FOREVER).as_millis() as Time
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::set_to(since_epoch(SystemTime::now()))
    }
}
