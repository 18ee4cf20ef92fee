//! What other programs spend of the same quota, seen only as counts higher than expected.

use crate::Rate;
use crate::time::{Time, scale};

/// Others have lately spent `units` in `span` of watching.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Crowd {
    pub units: i64,
    pub span: Time,
    pub last_seen: Time,
}

impl Crowd {
    /// Adds what a reading shows of the `elapsed` time since the one before.
    pub(super) fn watch(
        crowd: &mut Option<Self>,
        rate: Rate,
        units: i64,
        elapsed: Time,
        now: Time,
    ) {
        if units > 0 {
            // The first sighting says little about a rate, so it is spread over some more time.
            let span = rate.span() / 30;
            crowd.get_or_insert(Self { units: 0, span, last_seen: now }).last_seen = now;
        }
        let Some(crowd) = crowd else { return };
        crowd.units += units.max(0);
        crowd.span += elapsed.clamp(0, rate.span());
        if crowd.span > 4 * rate.span() || crowd.units > 4 * rate.units() {
            (crowd.units, crowd.span) = ((crowd.units + 1) / 2, crowd.span / 2);
        }
    }

    pub(super) fn expected(&self, rate: Rate, span: Time) -> i64 {
        scale(self.units, span.clamp(0, rate.span()), self.span)
    }

    /// The units to leave alone when the last count is `age` old. One always remains ours.
    pub(super) fn allowance(&self, rate: Rate, age: Time) -> i64 {
        let margin =
            (1 + self.expected(rate, rate.span()).min(self.units).isqrt()).min(rate.units() / 4);
        self.expected(rate, age).saturating_add(margin).min(rate.units() - 1)
    }

    pub(super) fn expires_at(&self, rate: Rate) -> Time {
        self.last_seen + 10 * rate.span()
    }
}
