//! About how many processes share a host's records.
//!
//! Each sets one of 128 bits, so the record's size does not depend on their number. The count
//! follows from the bits that are still clear ("linear counting"), to within a tenth or so.

use crate::time::Time;

/// A process counts for one to two of these after it last asked for quota.
pub(super) const PERIOD: Time = 5 * 60 * 1000;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Census {
    /// When the current period began.
    pub since: Time,
    pub current: u128,
    pub previous: u128,
}

impl Census {
    /// Counts a process. Returns whether that must be stored.
    pub(super) fn enrol(&mut self, process: u32, now: Time) -> bool {
        let before = *self;
        let age = now.saturating_sub(self.since).saturating_abs();
        if age >= PERIOD {
            let previous = if age < 2 * PERIOD { self.current } else { 0 };
            *self = Self { since: now, current: 0, previous };
        }
        self.current |= 1 << (process % u128::BITS);
        *self != before
    }

    /// It stops growing at about 700.
    pub(crate) fn processes(&self) -> i64 {
        let bits = f64::from(u128::BITS);
        let clear = f64::from((self.current | self.previous).count_zeros()).max(0.5);
        (bits * (bits / clear).ln()).round() as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_counts_the_processes_of_the_last_two_periods() {
        let mut random = fastrand::Rng::with_seed(1);
        for fleet in [1, 4, 32, 128] {
            let mut census = Census::default();
            for _ in 0..fleet {
                census.enrol(random.u32(..), 10 * PERIOD);
            }
            assert!((census.processes() - fleet).abs() <= fleet / 6, "{}", census.processes());

            let counted = census.processes();
            assert!(census.enrol(7, 11 * PERIOD));
            assert!(!census.enrol(7, 11 * PERIOD + 1));
            assert!(census.processes() >= counted);
            census.enrol(7, 12 * PERIOD);
            assert_eq!(census.processes(), 1);
        }
    }
}
