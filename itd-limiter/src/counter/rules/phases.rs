//! Where in time the boundaries of a server's windows may lie.

use crate::time::Time;

/// A set of the 128 equal cells into which a window is cut, counted from the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Phases(pub u128);

/// As many as fit one integer. A cell of a minute is under half a second.
pub(in crate::counter) const CELLS: i64 = 128;

impl Phases {
    pub(super) const ALL: Self = Self(u128::MAX);
    pub(super) const NONE: Self = Self(0);

    /// The phases that put a boundary between two times.
    pub(super) fn between(from: Time, to: Time, window: Time) -> Self {
        let first = cell(from, window);
        match cell(to + 1, window) - first + 1 {
            cells @ 0..CELLS => Self(((1u128 << cells) - 1).rotate_left(rotation(first))),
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
        let mut set = self.0;
        for _ in 0..cells.min(CELLS) {
            set |= set.rotate_left(1) | set.rotate_right(1);
        }
        Self(set)
    }

    /// Whether a boundary may lie at `at`.
    pub(super) fn contains(self, at: Time, window: Time) -> bool {
        self.0.rotate_right(rotation(cell(at, window))) & 1 == 1
    }

    /// For each run of neighbouring cells, the time into a window at which it ends.
    pub(super) fn run_ends(self, window: Time) -> impl Iterator<Item = Time> {
        let ends = self.0 & !self.0.rotate_right(1);
        let cells = (0..CELLS).filter(move |index| ends >> index & 1 == 1);
        cells.map(move |index| (index + 1) * window / CELLS + 1)
    }

    /// The soonest that the window which holds `at` can end.
    pub(super) fn earliest_end(self, at: Time, window: Time) -> Time {
        let here = cell(at, window);
        let ahead = self.0.rotate_right(rotation(here)).trailing_zeros();
        ((here + i64::from(ahead)) * window).div_euclid(CELLS).max(at)
    }

    /// The latest that the window which holds `at` can end.
    pub(super) fn latest_end(self, at: Time, window: Time) -> Time {
        let here = cell(at, window);
        let ahead = self.0.rotate_right(rotation(here));
        if ahead & 1 == 1 {
            return at + window;
        }
        ((here + CELLS - i64::from(ahead.leading_zeros())) * window).div_euclid(CELLS) + 1
    }
}

fn cell(at: Time, window: Time) -> i64 {
    (at * CELLS).div_euclid(window)
}

fn rotation(cell: i64) -> u32 {
    cell.rem_euclid(CELLS) as u32
}
