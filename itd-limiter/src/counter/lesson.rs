//! What refusals teach of a server that is stricter than its limits and headers say.
//!
//! A call that was refused in a burst shows that the burst is smaller. One that was refused at an
//! even pace, or told to wait long, shows that the limit is lower. The cause may pass, so both are
//! eased again, and less often each time that easing is refused.

use super::Flight;
use super::spacing::Burst;
use crate::time::{Time, scale};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Lesson {
    pub burst: i64,
    pub limit: i64,
    /// When it was last tightened or eased.
    pub since: Time,
    /// How long after that it is eased.
    pub eases_after: Time,
    /// Its last change was an easing.
    pub eased: bool,
    /// The limit was lowered, and no call has been admitted since.
    pub untried: bool,
}

/// The units that were admitted in the window before a refusal, and the time since the first of them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Admitted {
    pub units: i64,
    pub span: Time,
}

/// In windows after a refusal. The first is long enough to show that the new pace is accepted. At the latest,
/// trying again costs about one refusal an hour at a window of a minute.
const FIRST_EASING: i64 = 2;
const LATEST_EASING: i64 = 64;
/// `Retry-After` is rounded up to a second.
const ROUNDING: Time = 1000;

impl Lesson {
    /// One that allows everything that `full` does.
    pub(super) fn new(full: Burst, now: Time) -> Self {
        Self {
            burst: full.size,
            limit: full.rate.units(),
            since: now,
            eases_after: FIRST_EASING * full.rate.window_ms(),
            eased: false,
            untried: false,
        }
    }

    /// Learns from a call that was refused, perhaps with a `wait`.
    pub(super) fn tighten(
        &mut self,
        full: Burst,
        flight: &Flight,
        admitted: Admitted,
        wait: Option<Time>,
        now: Time,
    ) {
        let rate = full.rate.at_most(self.limit);
        let window = full.rate.window_ms();
        if let Some(ahead) = flight.ahead {
            self.burst = self.burst.min(ahead.max(1));
        }
        let long_wait = wait.filter(|&wait| wait > rate.time_for(flight.units) + ROUNDING);
        let limit = match long_wait {
            Some(wait) => {
                Some(scale(admitted.units, window, (admitted.span + wait - ROUNDING).max(window)))
            }
            // The calls so far may span much less than a window, so the limit falls by half at most.
            None if flight.ahead.is_none() => Some(admitted.units.max(self.limit / 2)),
            None => None,
        };
        // While nothing is admitted, further refusals say nothing about the pace.
        if let Some(limit) = limit.filter(|_| !self.untried) {
            // By an eighth at least, so that a window longer than declared is found in a few steps.
            self.limit = limit.min(self.limit - (self.limit / 8).max(1)).max(1);
            self.untried = true;
        }
        if std::mem::take(&mut self.eased) {
            self.eases_after = (4 * self.eases_after).min(LATEST_EASING * window);
        }
        self.since = now;
    }

    /// The lesson as it stands at `now`, or nothing once it allows everything that `full` does.
    pub(super) fn eased(mut self, full: Burst, now: Time) -> Option<Self> {
        let limit = full.rate.units();
        while self.next_easing() <= now {
            if self.burst >= full.size && self.limit >= limit {
                return None;
            }
            self.burst = (2 * self.burst).clamp(1, full.size);
            self.limit = (self.limit + limit + 1) / 2;
            self.since = self.next_easing();
            self.eased = true;
        }
        Some(self)
    }

    pub(super) fn next_easing(&self) -> Time {
        self.since + self.eases_after
    }
}
