//! The server's side of a rate limit: five ways to count "N units a window", and bursts.

use std::collections::VecDeque;
use std::time::Duration;

use itd_runtime::Counting;

/// One quota, counted by one rule. A request costs one unit or more.
///
/// Times are since the server's start and must not decrease. A refused request is not counted.
#[derive(Clone, Debug)]
pub struct Counter {
    limit: u32,
    window: Nanos,
    phase: Nanos,
    /// `None` if the burst is all there is to the rule.
    rule: Option<Tally>,
    /// The size of a token bucket that refills at the limit's pace, and what it has counted.
    burst: Option<(u32, Tally)>,
}

/// Wide enough for any `Duration` times any limit.
type Nanos = u128;

/// What one rule remembers.
#[derive(Clone, Debug)]
enum Tally {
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
        /// The time of each request, and the units spent up to and including it.
        admitted: VecDeque<(Nanos, u128)>,
        /// The units spent before the first of them.
        forgotten: u128,
    },
    /// A unit adds `window` to the debt, and each nanosecond pays off `limit`.
    Token {
        at: Nanos,
        debt: Nanos,
    },
}

impl Counter {
    /// An unused quota. Where windows follow the clock, the server starts `phase` into one.
    pub fn new(counting: Counting, limit: u32, window: Duration, phase: Duration) -> Self {
        let clock = |weighted| Tally::Clock { weighted, index: 0, used: 0, previous: 0 };
        let rule = match counting {
            Counting::Fixed => Tally::Fixed { ends_at: 0, used: 0 },
            Counting::Aligned => clock(false),
            Counting::Weighted => clock(true),
            Counting::Token => Tally::Token { at: 0, debt: 0 },
            // The strictest rule also stands in for any that the runtime adds.
            _ => Tally::Sliding { admitted: VecDeque::new(), forgotten: 0 },
        };
        let window = window.as_nanos().max(1);
        Self { limit, window, phase: phase.as_nanos() % window, rule: Some(rule), burst: None }
    }

    /// Admits at most `size` units in a row. That resizes a token bucket, and adds to other rules.
    #[must_use]
    pub fn burst(mut self, size: u32) -> Self {
        self.rule.take_if(|rule| matches!(rule, Tally::Token { .. }));
        Self { burst: Some((size, Tally::Token { at: 0, debt: 0 })), ..self }
    }

    /// Units a window.
    pub fn limit(&self) -> u32 {
        self.limit
    }

    /// Changes the limit. What has been spent still counts.
    pub fn set_limit(&mut self, limit: u32) {
        self.limit = limit;
    }

    /// How many units would be admitted now.
    pub fn left(&self, now: Duration) -> u32 {
        self.left_at(self.clock(now))
    }

    /// Whether nothing that was spent still counts.
    pub fn is_idle(&self, now: Duration) -> bool {
        self.counts(self.clock(now)).all(|(used, _)| used == 0)
    }

    /// Counts one unit if the quota allows it, and says whether it did.
    pub fn spend(&mut self, now: Duration) -> bool {
        self.spend_units(now, 1)
    }

    /// Counts all of `units` or none, and says which.
    pub fn spend_units(&mut self, now: Duration, units: u32) -> bool {
        if self.left(now) < units {
            return false;
        }
        let now = self.clock(now);
        for tally in self.rule.iter_mut().chain(self.burst.as_mut().map(|(_, tally)| tally)) {
            tally.add(units, now, self.limit, self.window);
        }
        true
    }

    /// How long until one unit would be admitted: zero if it would be now.
    pub fn wait(&self, now: Duration) -> Duration {
        self.wait_for(now, 1)
    }

    /// How long until the whole quota is back.
    pub fn reset(&self, now: Duration) -> Duration {
        self.until(now, |at| self.main_count(at).0 == 0)
    }

    /// How long until `units` would be admitted. For more than ever are, it is some long time.
    pub fn wait_for(&self, now: Duration, units: u32) -> Duration {
        self.until(now, |at| self.left_at(at) >= units)
    }

    /// What a header says is left. Beside a rule of windows a burst is a guard in front of the
    /// server, which no header shows.
    pub fn remaining(&self, now: Duration) -> u32 {
        self.main_count(self.clock(now)).1
    }

    /// No rule takes quota back, and each forgets a limit's worth within two windows, so bisection
    /// serves all.
    fn until(&self, now: Duration, holds: impl Fn(Nanos) -> bool) -> Duration {
        let most = self.tallies().map(|(size, _)| size).max().unwrap_or(0);
        let limits = Nanos::from(most.div_ceil(self.limit.max(1)).max(1));
        let now = self.clock(now);
        let mut low = 0;
        let mut high = 2 * self.window * limits;
        while low < high {
            let middle = low.midpoint(high);
            if holds(now + middle) {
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

    /// Each with the most that it may count.
    fn tallies(&self) -> impl Iterator<Item = (u32, &Tally)> {
        let rule = self.rule.iter().map(|tally| (self.limit, tally));
        rule.chain(self.burst.iter().map(|(size, tally)| (*size, tally)))
    }

    /// The units used and left, by each tally.
    fn counts(&self, now: Nanos) -> impl Iterator<Item = (u32, u32)> {
        self.tallies().map(move |(size, tally)| {
            let used = tally.used(now, self.limit, self.window);
            (used, size.saturating_sub(used))
        })
    }

    /// The count of the rule, or of the burst if that stands alone.
    fn main_count(&self, now: Nanos) -> (u32, u32) {
        self.counts(now).next().unwrap_or_default()
    }

    fn left_at(&self, now: Nanos) -> u32 {
        self.counts(now).map(|(_, left)| left).min().unwrap_or(0)
    }
}

impl Tally {
    fn add(&mut self, units: u32, now: Nanos, limit: u32, window: Nanos) {
        match self {
            Self::Fixed { ends_at, used } => {
                if now >= *ends_at {
                    (*ends_at, *used) = (now + window, 0);
                }
                *used += units;
            }
            Self::Clock { index, used, previous, .. } => {
                (*used, *previous) = shift(*used, *previous, (now / window).saturating_sub(*index));
                *index = now / window;
                *used += units;
            }
            Self::Sliding { admitted, forgotten } => {
                let old = admitted.partition_point(|(at, _)| at + window <= now);
                let total = admitted.back().map_or(*forgotten, |(_, total)| *total);
                *forgotten = admitted.drain(..old).next_back().map_or(*forgotten, |(_, sum)| sum);
                admitted.push_back((now, total + u128::from(units)));
            }
            Self::Token { at, debt } => {
                let paid = now.saturating_sub(*at) * Nanos::from(limit);
                (*at, *debt) = (now, debt.saturating_sub(paid) + window * Nanos::from(units));
            }
        }
    }

    fn used(&self, now: Nanos, limit: u32, window: Nanos) -> u32 {
        let used = match self {
            Self::Fixed { ends_at, used } if now < *ends_at => Nanos::from(*used),
            Self::Fixed { .. } => 0,
            Self::Clock { weighted, index, used, previous } => {
                let (used, previous) =
                    shift(*used, *previous, (now / window).saturating_sub(*index));
                let overlap = if *weighted { window - now % window } else { 0 };
                Nanos::from(used) + Nanos::from(previous) * overlap / window
            }
            Self::Sliding { admitted, forgotten } => {
                let total =
                    |calls: usize| calls.checked_sub(1).map_or(*forgotten, |i| admitted[i].1);
                total(admitted.len())
                    - total(admitted.partition_point(|(at, _)| at + window <= now))
            }
            Self::Token { at, debt } => {
                debt.saturating_sub(now.saturating_sub(*at) * Nanos::from(limit)).div_ceil(window)
            }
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
    fn a_request_of_several_units_counts_as_that_many_or_not_at_all() {
        for &counting in Counting::ALL {
            let mut counter = Counter::new(counting, 6, secs(60), secs(20));
            assert!(counter.spend_units(secs(0), 3) && !counter.spend_units(secs(0), 4));
            assert!(counter.spend_units(secs(5), 3), "{counting}");
            let one_by_one = exhausted(counting);
            for at in (5..130).map(secs) {
                assert_eq!(counter.left(at), one_by_one.left(at), "{counting} at {at:?}");
            }
            assert!(counter.spend_units(secs(130), 4) && counter.left(secs(130)) == 2);
        }
    }

    #[test]
    fn a_burst_may_exceed_the_limit_unless_windows_count_too() {
        let counter = |counting| Counter::new(counting, 2, secs(10), secs(0)).burst(9);
        assert_eq!(counter(Counting::Fixed).left(secs(0)), 2);
        let mut tokens = counter(Counting::Token);
        assert!(tokens.spend_units(secs(0), 9));
        assert_eq!((tokens.wait(secs(0)), tokens.reset(secs(0))), (secs(5), secs(45)));
    }

    #[test]
    fn a_window_is_remembered_after_the_burst_is_back() {
        let mut counter = Counter::new(Counting::Fixed, 6, secs(60), secs(0)).burst(2);
        assert!(counter.spend(secs(0)));
        assert_eq!((counter.left(secs(30)), counter.remaining(secs(30))), (2, 5));
        assert_eq!(counter.reset(secs(30)), secs(30));
        assert!(!counter.is_idle(secs(30)) && counter.is_idle(secs(60)));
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
