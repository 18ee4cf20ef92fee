//! A bucket of tokens that refills evenly.

use serde::{Deserialize, Serialize};

use crate::pacer::quota::{Quota, Time, scale};

/// The latest time at which the bucket is full again, in microseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::pacer) struct Refill(i64);

impl Refill {
    pub(in crate::pacer) fn spend(&mut self, quota: Quota, units: i64, at: Time) {
        self.0 = self.0.max(at * 1000) + duration(quota, units);
        self.tighten(quota, quota.limit, at);
    }

    /// No more than `used` tokens were missing at `at`.
    pub(in crate::pacer) fn tighten(&mut self, quota: Quota, used: i64, at: Time) {
        self.0 = self.0.min(at * 1000 + duration(quota, used));
    }

    pub(super) fn most(self, quota: Quota, at: Time) -> i64 {
        scale((self.0 - at * 1000).max(0), quota.limit, quota.window * 1000)
    }
}

fn duration(quota: Quota, units: i64) -> i64 {
    scale(units.min(quota.limit), quota.window * 1000, quota.limit)
}
