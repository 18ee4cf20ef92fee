//! Time arithmetic that cannot overflow.

use std::time::Duration;

use tokio::time::Instant;

/// Longer than any program runs, and short enough to add to any time.
const FOREVER: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);

pub(crate) fn after(start: Instant, duration: Duration) -> Instant {
    start + duration.min(FOREVER)
}
