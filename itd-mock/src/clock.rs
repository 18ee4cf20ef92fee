//! The mock's time, which follows tokio's clock and so stands still when that is paused.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Clock {
    start: Instant,
    start_ms: i64,
}

impl Clock {
    pub(crate) fn start() -> Self {
        Self { start: Instant::now(), start_ms: Timestamp::now().as_millisecond() }
    }

    pub(crate) fn elapsed(self) -> Duration {
        self.start.elapsed()
    }

    pub(crate) fn since_epoch(self) -> Duration {
        self.now().as_duration().unsigned_abs()
    }

    /// The time of day, in whole milliseconds as servers give it.
    pub(crate) fn now(self) -> Timestamp {
        let elapsed = i64::try_from(self.elapsed().as_millis()).unwrap_or(i64::MAX);
        Timestamp::from_millisecond(self.start_ms.saturating_add(elapsed)).unwrap_or(Timestamp::MAX)
    }
}
