//! A bucket of tokens that refills evenly.

use crate::Rate;
use crate::time::{Time, scale};

/// The latest time at which the bucket is full again, in microseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Refill(pub i64);

impl Refill {
    pub(in crate::counter) fn spend(&mut self, rate: Rate, units: i64, at: Time) {
        self.0 = self.0.max(at * 1000) + duration(rate, units);
        self.tighten(rate, rate.units(), at);
    }

    /// No more than `used` tokens were missing at `at`.
    pub(in crate::counter) fn tighten(&mut self, rate: Rate, used: i64, at: Time) {
        self.0 = self.0.min(at * 1000 + duration(rate, used));
    }

    pub(super) fn most(self, rate: Rate, at: Time) -> i64 {
        scale((self.0 - at * 1000).max(0), rate.units(), rate.window_ms() * 1000)
    }
}

fn duration(rate: Rate, units: i64) -> i64 {
    rate.micros_for(units.min(rate.units()))
}
