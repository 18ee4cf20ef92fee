//! Time arithmetic that cannot overflow, and pauses that grow.

use std::time::Duration;

use tokio::time::Instant;

/// Longer than any program runs, and short enough to add to any time.
const FOREVER: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);

pub(crate) fn after(start: Instant, duration: Duration) -> Instant {
    start + duration.min(FOREVER)
}

/// Pauses that double with each failure in a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Backoff {
    /// The pause after the first failure.
    pub first: Duration,
    /// Where the doubling ends.
    pub longest: Duration,
}

impl Backoff {
    /// How far a pause is moved at random, either way.
    const JITTER: f64 = 0.3;

    /// The pause after so many `failures` in a row, counted from 1.
    pub fn pause(&self, failures: u32) -> Duration {
        let factor = 2_u32.saturating_pow(failures.saturating_sub(1));
        self.first.saturating_mul(factor).min(self.longest)
    }

    /// The same, moved by up to 30%, so that clients which failed together do not return in step.
    pub fn jittered_pause(&self, failures: u32) -> Duration {
        let factor = 1.0 + Self::JITTER * (2.0 * fastrand::f64() - 1.0);
        self.pause(failures).min(FOREVER).mul_f64(factor)
    }
}
