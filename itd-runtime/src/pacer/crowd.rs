//! Traffic that others spend from the same quota, seen only as counts higher than expected.

use serde::{Deserialize, Serialize};

use super::quota::{Quota, Time, scale};

/// Others have lately spent `units` in `span` of watching.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Crowd {
    units: i64,
    span: Time,
    last_seen: Time,
}

impl Crowd {
    /// Adds what a reading shows of the `elapsed` time since the one before.
    pub(super) fn watch(
        crowd: &mut Option<Self>,
        quota: Quota,
        units: i64,
        elapsed: Time,
        now: Time,
    ) {
        if units > 0 {
            // The first sighting says little about a rate, so it is spread over some more time.
            let span = quota.window / 30;
            crowd.get_or_insert(Self { units: 0, span, last_seen: now }).last_seen = now;
        }
        let Some(crowd) = crowd else { return };
        crowd.units += units.max(0);
        crowd.span += elapsed.clamp(0, quota.window);
        if crowd.span > 4 * quota.window || crowd.units > 4 * quota.limit {
            (crowd.units, crowd.span) = ((crowd.units + 1) / 2, crowd.span / 2);
        }
    }

    /// The units to leave alone when the last count is `age` old. One always remains ours.
    pub(super) fn allowance(&self, quota: Quota, age: Time) -> i64 {
        let expected = |span: Time| scale(self.units, span.clamp(0, quota.window), self.span);
        let margin = (1 + expected(quota.window).min(self.units).isqrt()).min(quota.limit / 4);
        expected(age).saturating_add(margin).min(quota.limit - 1)
    }

    pub(super) fn expires_at(&self, quota: Quota) -> Time {
        self.last_seen + 10 * quota.window
    }
}
