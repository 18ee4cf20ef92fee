//! Our copy of the server's token bucket, which takes only so many units in a row.
//!
//! Nobody knows when between its departure and its reply a call took its tokens, so the latest moment
//! is assumed. Then no jitter can bring two calls closer together than the server allows.

use super::{Flight, Flights};
use crate::Rate;
use crate::time::{LONGEST, Time, scale};

/// So many units in a row, which come back evenly.
#[derive(Clone, Copy, Debug)]
pub(super) struct Burst {
    pub size: i64,
    pub rate: Rate,
}

/// How many tokens a reply says were missing, at some moment since its call left.
#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub least_missing: i64,
    pub most_missing: i64,
    pub sent: Time,
    /// The units of our other calls that it may not hold yet.
    pub uncounted: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Spacing {
    /// When every token is back, in microseconds.
    pub full_at: i64,
    /// All units that ever left.
    pub departed: i64,
    /// When a reply last gave the server's level.
    pub level_at: Option<Time>,
    /// The tokens that went missing unforeseen, and when the last did. As many are left untouched.
    pub shortfall: i64,
    pub shortfall_at: Time,
}

/// A request has reached the server this long after leaving, a new connection included. Without a
/// bound, slow replies would make the calls go one at a time.
const ARRIVAL: Time = 1000;
/// Calls that leave further apart than this are taken to arrive in order.
const OVERTAKING: Time = 250;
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

    /// Takes `more` tokens for a call that has left, or gives some back if that is negative.
    pub(super) fn charge(&mut self, rate: Rate, more: i64, flights: &Flights, now: Time) {
        if more >= 0 {
            self.full_at = self.full_at.max(now * 1000) + refill(rate, more);
            return;
        }
        // Tokens that have come back by themselves must not pay for the calls in flight.
        let needed = flights.iter().map(|flight| self.full_after(rate, flight, flight.sent));
        let needed = needed.max().unwrap_or(0).min(self.full_at);
        self.full_at = (self.full_at - refill(rate, -more)).max(needed);
    }

    /// A call that left at `sent` has cost `more` than it reserved. Returns how much of that a
    /// level has shown already, and so must neither be charged again nor put down to neighbours.
    pub(super) fn explain_shortfall(&mut self, more: i64, sent: Time) -> i64 {
        let explained = if sent < self.shortfall_at { more.min(self.shortfall).max(0) } else { 0 };
        self.shortfall -= explained;
        explained
    }

    /// Notes that a call was over at `now`.
    pub(super) fn land(&mut self, rate: Rate, flight: &Flight, now: Time) {
        let late = self.full_after(rate, flight, now) + ROUNDING * 1000;
        // A late arrival moves the schedule by no more than the call was out.
        self.full_at = late.clamp(self.full_at, self.full_at + (ARRIVAL + ROUNDING) * 1000);
    }

    /// If the server has fewer tokens than we thought, neighbours took some, or calls cost more than
    /// they reserved.
    pub(super) fn raise_to(&mut self, burst: Burst, level: Level, flights: &Flights, now: Time) {
        let had_level = self.has_level(burst.rate, now);
        self.level_at = Some(now);

        // Some servers count when a request arrives, and others when they reply.
        let after = |time: Time| flights.iter().filter(move |flight| flight.sent > time);
        let later: i64 = after(level.sent + OVERTAKING).map(|flight| flight.units).sum();
        let full_at = |arrival: Time, missing: i64| {
            let by_arrival = arrival * 1000 + refill(burst.rate, missing + later);
            by_arrival.min(now * 1000 + refill(burst.rate, missing))
        };
        let is_behind = self.full_at < full_at(level.sent, level.least_missing.max(0));
        if level.most_missing == 0 || !is_behind {
            return;
        }
        if !had_level {
            // They may have been taken before we began.
            self.full_at = level.latest_full_at(burst.rate, now);
            return;
        }
        let raised = full_at(now.min(level.sent + ARRIVAL), level.most_missing);
        let lost = burst.rate.units_in((raised - self.full_at.max(level.sent * 1000)) / 1000);
        self.shortfall = self.margin(burst, now) + lost.max(1);
        self.shortfall_at = now;
        self.full_at = raised;
    }

    /// If the server has more tokens than we thought, calls cost less than they reserved.
    pub(super) fn lower_to(&mut self, burst: Burst, level: Level, now: Time) {
        self.full_at = self.full_at.min(level.latest_full_at(burst.rate, now));
    }

    /// For a bucket whose size has changed. The next level says where it stands.
    pub(super) fn forget_level(&mut self) {
        *self = Self { departed: self.departed, ..Self::default() };
    }

    pub(super) fn has_level(&self, rate: Rate, now: Time) -> bool {
        self.level_at.is_some_and(|at| now < at + 2 * rate.window_ms())
    }

    /// The tokens to leave for whoever took the last ones. That wastes none, since a bucket that is
    /// not full goes on filling. It halves in each quarter of a window.
    pub(super) fn margin(&self, burst: Burst, now: Time) -> i64 {
        let halvings =
            4.0 * (now - self.shortfall_at).max(0) as f64 / burst.rate.window_ms() as f64;
        ((self.shortfall as f64 / halvings.exp2()).round() as i64).min(burst.size / 2)
    }

    /// Calls that kept to no burst, or to a larger one, have run up a debt. No server remembers more
    /// than two windows of it.
    pub(super) fn forgive(&mut self, burst: Burst, now: Time) {
        let most = refill(burst.rate, burst.size) + 2 * burst.rate.window_ms() * 1000;
        self.full_at = self.full_at.min(now * 1000 + most);
    }

    pub(super) fn rewind(&mut self, step: Time) {
        self.full_at -= step * 1000;
        self.level_at = self.level_at.map(|at| at - step);
        self.shortfall_at = (self.shortfall_at - step).max(0);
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
        burst.size - scale(owed, burst.size, refill(burst.rate, burst.size))
    }

    /// For a call that leaves less than half a period after the one `before`: by how many units the
    /// calls so far are ahead of an even pace.
    pub(super) fn ahead(&self, rate: Rate, before: Time, now: Time) -> Option<i64> {
        let period = refill(rate, 1);
        let owed = (self.full_at - now * 1000).max(0);
        ((now - before) * 2000 < period).then_some((owed + period / 2) / period)
    }

    /// The units that have left since `flight` beyond an even pace, and so may have arrived before it.
    pub(super) fn overtaking(&self, rate: Rate, flight: &Flight, now: Time) -> Option<i64> {
        let later = self.departed - flight.position - flight.units;
        Some(later - rate.units_in(now - flight.sent)).filter(|&units| units > 0)
    }

    fn full_with(&self, rate: Rate, flights: &Flights, now: Time) -> i64 {
        let latest = self.full_at + ARRIVAL * 1000;
        let each = flights.iter().map(|flight| self.full_after(rate, flight, now).min(latest));
        each.fold(self.full_at, i64::max)
    }

    /// When every token is back, if `flight` and all the calls after it arrived as late as they can
    /// have by `now`.
    fn full_after(&self, rate: Rate, flight: &Flight, now: Time) -> i64 {
        let since = (self.departed - flight.position).max(0);
        now.min(flight.sent + ARRIVAL) * 1000 + refill(rate, since)
    }
}

impl Level {
    fn latest_full_at(self, rate: Rate, now: Time) -> i64 {
        (now + ROUNDING) * 1000 + refill(rate, self.most_missing + self.uncounted)
    }
}

/// The microseconds in which `units` come back. Servers round their rates down (nginx to a
/// thousandth of a request a second), so a hundredth is added.
fn refill(rate: Rate, units: i64) -> i64 {
    let micros = rate.micros_for(units);
    micros + micros / 100
}
