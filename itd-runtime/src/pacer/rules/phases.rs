//! Where in time the boundaries of a server's windows may lie.

use serde::{Deserialize, Serialize};

use crate::pacer::quota::Time;

/// A set of the 128 equal cells into which a window is cut, counted from the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u64; 2]", into = "[u64; 2]")]
pub(in crate::pacer) struct Phases(u128);

pub(in crate::pacer) const CELLS: i64 = 128;

impl From<[u64; 2]> for Phases {
    fn from([high, low]: [u64; 2]) -> Self {
        Self(u128::from(high) << 64 | u128::from(low))
    }
}

impl From<Phases> for [u64; 2] {
    fn from(Phases(cells): Phases) -> Self {
        [(cells >> 64) as u64, cells as u64]
    }
}

impl Phases {
    pub(super) const ALL: Self = Self(u128::MAX);
    pub(super) const NONE: Self = Self(0);

    /// The phases that put a boundary between two times.
    pub(super) fn between(from: Time, to: Time, window: Time) -> Self {
        let first = cell(from, window);
        match cell(to + 1, window) - first + 1 {
            cells @ 0..CELLS => Self(((1u128 << cells) - 1).rotate_left(turn(first))),
            _ => Self::ALL,
        }
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(super) fn share(self) -> f64 {
        f64::from(self.0.count_ones()) / CELLS as f64
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The cells that pass a test, each tried alone.
    pub(super) fn filter(self, keep: impl Fn(Self) -> bool) -> Self {
        let cells = (0..CELLS).map(|index| 1 << index).filter(|cell| self.0 & cell != 0);
        Self(cells.filter(|cell| keep(Self(*cell))).sum())
    }

    /// Adds `cells` neighbours on each side.
    pub(super) fn widen(self, cells: i64) -> Self {
        let widen = |set: u128, _| set | set.rotate_left(1) | set.rotate_right(1);
        Self((0..cells.min(CELLS)).fold(self.0, widen))
    }

    /// The soonest that the window which holds `at` can end.
    pub(super) fn earliest_end(self, at: Time, window: Time) -> Time {
        let here = cell(at, window);
        let ahead = self.0.rotate_right(turn(here)).trailing_zeros();
        ((here + i64::from(ahead)) * window).div_euclid(CELLS).max(at)
    }

    /// The latest that the window which holds `at` can end.
    pub(super) fn latest_end(self, at: Time, window: Time) -> Time {
        let here = cell(at, window);
        let ahead = self.0.rotate_right(turn(here));
        if ahead & 1 == 1 {
            return at + window;
        }
        ((here + CELLS - i64::from(ahead.leading_zeros())) * window).div_euclid(CELLS) + 1
    }
}

fn cell(at: Time, window: Time) -> i64 {
    (at * CELLS).div_euclid(window)
}

fn turn(cell: i64) -> u32 {
    cell.rem_euclid(CELLS) as u32
}
