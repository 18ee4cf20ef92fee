//! The server's side of a rate limit: five ways to count "N requests a window".

use std::collections::VecDeque;
use std::time::Duration;

use itd_runtime::Counting;

/// One quota, counted by one rule.
///
/// Times are since the server's start and must not decrease. A refused request is not counted.
#[derive(Clone, Debug)]
pub struct Counter {
    limit: u32,
    window: Nanos,
    phase: Nanos,
    state: State,
}

/// Wide enough for any `Duration` times any limit.
type Nanos = u128;

#[derive(Clone, Debug)]
enum State {
    Fixed {
        ends_at: Nanos,
        used: u32,
    },
    Clock {
        weighted: bool,
        index: Nanos,
        used: u32,
        previous: u32,
    },
    Sliding {
        admitted: VecDeque<Nanos>,
    },
    /// A request adds `window` to the debt, and each nanosecond pays off `limit`.
    Token {
        at: Nanos,
        debt: Nanos,
    },
}

impl Counter {
    /// An unused quota. Where windows follow the clock, the server starts `phase` into one.
    pub fn new(counting: Counting, limit: u32, window: Duration, phase: Duration) -> Self {
        let clock = |weighted| State::Clock { weighted, index: 0, used: 0, previous: 0 };
        let state = match counting {
            Counting::Fixed => State::Fixed { ends_at: 0, used: 0 },
            Counting::Aligned => clock(false),
            Counting::Weighted => clock(true),
            Counting::Token => State::Token { at: 0, debt: 0 },
            // The strictest rule also stands in for any that the runtime adds.
            _ => State::Sliding { admitted: VecDeque::new() },
        };
        let window = window.as_nanos().max(1);
        Self { limit, window, phase: phase.as_nanos() % window, state }
    }

    /// Requests a window.
    pub fn limit(&self) -> u32 {
        self.limit
    }

    /// Changes the limit. What has been spent still counts.
    pub fn set_limit(&mut self, limit: u32) {
        self.limit = limit;
    }

    /// How many requests would be admitted now.
    pub fn left(&self, now: Duration) -> u32 {
        self.limit.saturating_sub(self.used(self.clock(now)))
    }

    /// Counts a request if the quota allows it, and says whether it did.
    pub fn spend(&mut self, now: Duration) -> bool {
        if self.left(now) == 0 {
            return false;
        }
        let (now, window) = (self.clock(now), self.window);
        match &mut self.state {
            State::Fixed { ends_at, used } => {
                if now >= *ends_at {
                    (*ends_at, *used) = (now + window, 0);
                }
                *used += 1;
            }
            State::Clock { index, used, previous, .. } => {
                (*used, *previous) = shift(*used, *previous, (now / window).saturating_sub(*index));
                *index = now / window;
                *used += 1;
            }
            State::Sliding { admitted } => {
                admitted.drain(..admitted.partition_point(|at| at + window <= now));
                admitted.push_back(now);
            }
            State::Token { at, debt } => {
                *debt =
                    debt.saturating_sub(now.saturating_sub(*at) * Nanos::from(self.limit)) + window;
                *at = now;
            }
        }
        true
    }

    /// How long until a request would be admitted: zero if one would be now.
    pub fn wait(&self, now: Duration) -> Duration {
        self.until_left(now, 1)
    }

    /// How long until the whole quota is back.
    pub fn reset(&self, now: Duration) -> Duration {
        self.until_left(now, self.limit)
    }

    /// Every rule forgets within two windows, and none takes quota back, so bisection serves all.
    fn until_left(&self, now: Duration, units: u32) -> Duration {
        let now = self.clock(now);
        let (mut low, mut high) = (0, 2 * self.window);
        while low < high {
            let middle = low.midpoint(high);
            if self.limit.saturating_sub(self.used(now + middle)) >= units {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        Duration::from_nanos(low.try_into().unwrap_or(u64::MAX))
    }

    fn clock(&self, now: Duration) -> Nanos {
        now.as_nanos() + self.phase
    }

    fn used(&self, now: Nanos) -> u32 {
        let window = self.window;
        let used = match &self.state {
            State::Fixed { ends_at, used } => {
                if now < *ends_at {
                    Nanos::from(*used)
                } else {
                    0
                }
            }
            State::Clock { weighted, index, used, previous } => {
                let (used, previous) =
                    shift(*used, *previous, (now / window).saturating_sub(*index));
                let overlap = if *weighted { window - now % window } else { 0 };
                Nanos::from(used) + Nanos::from(previous) * overlap / window
            }
            State::Sliding { admitted } => {
                (admitted.len() - admitted.partition_point(|at| at + window <= now)) as Nanos
            }
            State::Token { at, debt } => debt
                .saturating_sub(now.saturating_sub(*at) * Nanos::from(self.limit))
                .div_ceil(window),
        };
        used.try_into().unwrap_or(u32::MAX)
    }
}

/// The counts of the current and the previous window, `windows` later.
fn shift(used: u32, previous: u32, windows: Nanos) -> (u32, u32) {
    match windows {
        0 => (used, previous),
        1 => (0, used),
        _ => (0, 0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secs(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    /// Six a minute, 20 s into a window, with three spent at 0 s and three at 5 s.
    fn exhausted(counting: Counting) -> Counter {
        let mut counter = Counter::new(counting, 6, secs(60), secs(20));
        for at in [0, 0, 0, 5, 5, 5] {
            assert!(counter.spend(secs(at)));
        }
        assert!(!counter.spend(secs(5)));
        counter
    }

    #[test]
    fn each_rule_gives_quota_back_in_its_own_way() {
        let times = [9, 10, 39, 45, 60, 65, 100];
        for (counting, left) in [
            (Counting::Fixed, [0, 0, 0, 0, 6, 6, 6]),
            (Counting::Aligned, [0, 0, 0, 6, 6, 6, 6]),
            (Counting::Weighted, [0, 0, 0, 1, 2, 3, 6]),
            (Counting::Sliding, [0, 0, 0, 0, 3, 6, 6]),
            (Counting::Token, [0, 1, 3, 4, 6, 6, 6]),
        ] {
            let counter = exhausted(counting);
            assert_eq!(times.map(|at| counter.left(secs(at))), left, "{counting}");
        }
    }

    #[test]
    fn the_wait_ends_exactly_when_a_request_is_admitted() {
        for &counting in Counting::ALL {
            let mut counter = exhausted(counting);
            let at = secs(5) + counter.wait(secs(5));
            assert!(!counter.spend(at - Duration::from_nanos(1)), "{counting}");
            assert!(counter.spend(at), "{counting}");
            assert_eq!(counter.left(at + counter.reset(at)), 6, "{counting}");
        }
    }

    #[test]
    fn a_new_limit_keeps_what_was_spent() {
        for &counting in Counting::ALL {
            let mut counter = exhausted(counting);
            counter.set_limit(8);
            assert_eq!(counter.left(secs(5)), 2, "{counting}");
        }
    }
}
