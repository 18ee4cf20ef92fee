//! Which counting rules still fit a host's replies.

use super::Policy;
use super::rules::{CELLS, Candidates};
use crate::time::Time;

/// What a host's buckets have shown about its rule, for each length of window.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Evidence(pub Vec<Findings>);

/// Bounds the record's size where windows are guessed. The one that changed longest ago goes.
const MOST_WINDOWS: usize = 16;

impl Evidence {
    pub(super) fn get(&self, window: Time, now: Time) -> Findings {
        let found = self.0.iter().find(|findings| findings.window == window);
        found.map_or(Findings::new(window, now), |findings| findings.aged(now))
    }

    pub(super) fn update(&mut self, window: Time, now: Time, change: impl FnOnce(&mut Findings)) {
        let before = self.get(window, now);
        let mut findings = before;
        change(&mut findings);
        if findings != before {
            self.0.retain(|findings| findings.window != window);
            if self.0.len() >= MOST_WINDOWS {
                self.0.remove(0);
            }
            self.0.push(findings);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Findings {
    pub window: Time,
    /// Candidates that never promised less than the server gave. The true one stays here whatever
    /// others spend.
    pub possible: Candidates,
    /// Those that also never promised more. The true one stays here unless others spend far more
    /// than they were seen to.
    pub likely: Candidates,
    /// The time as of which the phases hold.
    pub as_of: Time,
    /// Readings teach nothing until this time.
    pub ignore_until: Time,
    /// The declared start of a window that was in use when a call was refused.
    pub doubted_start: Option<Time>,
}

/// Two clocks are taken to drift apart by no more than one part in this many, which is
/// twice the error of a cheap crystal.
const DRIFT: i64 = 10_000;

impl Findings {
    fn new(window: Time, now: Time) -> Self {
        Self {
            window,
            possible: Candidates::ALL,
            likely: Candidates::ALL,
            as_of: now,
            ignore_until: 0,
            doubted_start: None,
        }
    }

    /// Widens the phases by the drift since they were found.
    fn aged(self, now: Time) -> Self {
        // If the clock has stepped back, nothing is known of the phases.
        if now + self.window / CELLS < self.as_of {
            let possible = self.possible.widen(CELLS);
            let likely = self.likely.widen(CELLS);
            return Self { possible, likely, as_of: now, ignore_until: 0, ..self };
        }
        let per_cell = (self.window / CELLS).max(1).saturating_mul(DRIFT);
        let cells = (now - self.as_of) / per_cell;
        Self {
            possible: self.possible.widen(cells),
            likely: self.likely.widen(cells),
            as_of: self.as_of + cells * per_cell,
            ..self
        }
    }

    /// The candidates to pace by. A declared rule is believed until the server proves it wrong.
    pub(super) fn candidates(&self, policy: &Policy) -> Candidates {
        let declared =
            policy.counting.and_then(|rule| self.likely.only(rule).or(self.possible.only(rule)));
        let rules = declared.unwrap_or(self.likely);
        let start = policy.window_start.filter(|&at| Some(at) != self.doubted_start);
        start.and_then(|at| rules.starting_near(at, self.window)).unwrap_or(rules)
    }

    /// Keeps the candidates that pass `test`, which the true rule passes in any traffic.
    pub(super) fn refute(&mut self, now: Time, test: impl FnOnce(Candidates) -> Candidates) {
        if now < self.ignore_until {
            return;
        }
        match test(self.possible).non_empty() {
            Some(possible) => {
                self.possible = possible;
                self.likely = self.likely.and(possible).non_empty().unwrap_or(possible);
            }
            // The server lost its counters, or has a rule of its own. Every history of the host
            // would give false evidence until its present calls are forgotten.
            None => {
                *self = Self { ignore_until: now + 2 * self.window, ..Self::new(self.window, now) }
            }
        }
    }

    /// Prefers the candidates that pass `test`, which the true rule passes unless others surprise us.
    pub(super) fn prefer(&mut self, now: Time, test: impl FnOnce(Candidates) -> Candidates) {
        if now >= self.ignore_until {
            self.likely = test(self.likely).non_empty().unwrap_or(self.likely);
        }
    }

    /// Others have appeared, and may have been what made some candidates unlikely.
    pub(super) fn reconsider(&mut self) {
        self.likely = self.possible;
    }

    /// Prefers the candidates that pass `test`, and so explain a refusal. If none does, nothing
    /// learned is trusted, except that a declared rule was wrong.
    pub(super) fn explain(&mut self, policy: &Policy, test: impl FnOnce(Candidates) -> Candidates) {
        self.doubted_start = policy.window_start;
        let explaining = test(self.possible);
        if let Some(likely) = self.likely.and(explaining).non_empty().or(explaining.non_empty()) {
            self.likely = likely;
            return;
        }
        let wrong = policy.counting.filter(|rule| !self.possible.has(*rule));
        self.possible = wrong.map_or(Candidates::ALL, Candidates::all_but);
        self.likely = self.possible;
    }
}
