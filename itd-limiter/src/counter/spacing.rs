//! A token bucket of our own, for a server that takes only so many calls in a row.
//!
//! Nobody knows when between its departure and its reply a call took its token, so the latest moment
//! is assumed. Then no jitter can bring two calls closer together than the server allows.

use super::{Flight, Flights};
use crate::Rate;
use crate::time::{LONGEST, Time};

/// So many units in a row, which come back evenly.
#[derive(Clone, Copy, Debug)]
pub(super) struct Burst {
    pub size: i64,
    pub rate: Rate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Spacing {
    /// When every token is back, in microseconds.
    pub full_at: i64,
    /// All units that ever left.
    pub departed: i64,
}

/// A request has reached the server this long after leaving, a new connection included. Without a
/// bound, slow replies would make the calls go one at a time.
const ARRIVAL: Time = 1000;
/// Both our clock and the server's round to a millisecond.
const ROUNDING: Time = 2;

impl Spacing {
    pub(super) fn depart(&mut self, rate: Rate, units: i64, now: Time) {
        self.departed += units;
        self.full_at = self.full_at.max(now * 1000) + refill(rate, units);
    }

    pub(super) fn refund(&mut self, rate: Rate, flight: &Flight) {
        self.departed -= flight.units;
        self.full_at -= refill(rate, flight.units);
    }

    /// Notes that a call was over at `now`.
    pub(super) fn land(&mut self, rate: Rate, flight: &Flight, now: Time) {
        let before = self.full_at;
        let late = self.full_after(rate, flight, now) + ROUNDING * 1000;
        // A late arrival moves the schedule by no more than the call was out.
        self.full_at = late.clamp(before, before + (ARRIVAL + ROUNDING) * 1000);
    }

    /// The server had `left` tokens after a call. If that is fewer than we thought, others took some.
    pub(super) fn correct(&mut self, burst: Burst, left: i64, flight: &Flight, now: Time) {
        let missing = burst.size - left.min(burst.size);
        // The server rounds down, so nearly one more may be there.
        if missing > 0 && self.full_at < flight.sent * 1000 + burst.rate.micros_for(missing - 1) {
            self.full_at = now * 1000 + refill(burst.rate, missing);
        }
    }

    /// Calls that kept to no burst, or to a larger one, have run up a debt. No server remembers more
    /// than two windows of it.
    pub(super) fn forgive(&mut self, burst: Burst, now: Time) {
        let most = refill(burst.rate, burst.size) + 2 * burst.rate.span() * 1000;
        self.full_at = self.full_at.min(now * 1000 + most);
    }

    /// When the last of `units` has a token.
    pub(super) fn ready_at(&self, burst: Burst, flights: &Flights, units: i64, now: Time) -> Time {
        let full_at = self.full_with(burst.rate, flights, now);
        let at = match units - burst.size {
            spare @ ..=0 => full_at - refill(burst.rate, -spare),
            missing => full_at.max(now * 1000) + refill(burst.rate, missing),
        };
        (at + 999).div_euclid(1000).min(now + LONGEST)
    }

    pub(super) fn available(&self, burst: Burst, flights: &Flights, now: Time) -> i64 {
        let owed = (self.full_with(burst.rate, flights, now) - now * 1000).max(0);
        let period = refill(burst.rate, 1);
        burst.size - (owed + period - 1) / period
    }

    /// For a call that leaves less than half a period after the one `before`: by how many units the
    /// calls so far are ahead of an even pace.
    pub(super) fn ahead(&self, rate: Rate, before: Time, now: Time) -> Option<i64> {
        let period = refill(rate, 1);
        let owed = (self.full_at - now * 1000).max(0);
        ((now - before) * 2000 < period).then_some((owed + period / 2) / period)
    }

    fn full_with(&self, rate: Rate, flights: &Flights, now: Time) -> i64 {
        let latest = self.full_at + ARRIVAL * 1000;
        let each = flights.iter().map(|flight| self.full_after(rate, flight, now).min(latest));
        each.fold(self.full_at, i64::max)
    }

    /// When every token is back, if `flight` and all the calls after it arrived as late as it can.
    fn full_after(&self, rate: Rate, flight: &Flight, now: Time) -> i64 {
        let since = (self.departed - flight.position).max(0);
        now.min(flight.sent + ARRIVAL) * 1000 + refill(rate, since)
    }
}

/// The microseconds in which `units` come back. Servers round their rates down (nginx to a
/// thousandth of a request a second), so a hundredth is added.
fn refill(rate: Rate, units: i64) -> i64 {
    let period = rate.micros_for(1);
    (period + period / 100).saturating_mul(units).min(LONGEST * 1000)
}
