//! Time arithmetic that cannot overflow, and a calendar clock that tests can pause.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::time::Instant;

use crate::pacer::Millis;

/// Longer than any program runs, and short enough to add to any time.
const FOREVER: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);

/// Whole milliseconds, rounded up so that no wait is cut short.
pub(crate) fn millis(duration: Duration) -> Millis {
    duration.min(FOREVER).as_nanos().div_ceil(1_000_000) as Millis
}

pub(crate) fn since_epoch(time: SystemTime) -> Millis {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as Millis
}

pub(crate) fn after(start: Instant, duration: Duration) -> Instant {
    start + duration.min(FOREVER)
}

/// The time of day, advanced by tokio's clock: it never steps back.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Clock {
    set_at: Instant,
    set_to: Millis,
}

impl Clock {
    pub(crate) fn set_to(now: Millis) -> Self {
        Self { set_at: Instant::now(), set_to: now }
    }

    pub(crate) fn now(&self) -> Millis {
        self.set_to.saturating_add(self.set_at.elapsed().as_millis() as Millis)
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::set_to(since_epoch(SystemTime::now()))
    }
}
