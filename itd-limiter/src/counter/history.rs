//! The calls that are over, and the count that the server last reported.

use super::{Batch, Log, Opening, Refill};
use crate::Rate;
use crate::time::{Time, scale};

/// The server's count at some moment between `sent` and `received`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reading {
    pub sent: Time,
    pub received: Time,
    /// The history's `entered` when the call left and when it was over.
    /// They put calls in order, and unlike times they never tie.
    pub entered_before: i64,
    pub entered_after: i64,
    /// The call's cost.
    pub units: i64,
    /// `limit - remaining`, this call included.
    pub used: i64,
}

impl Reading {
    /// Whether the count holds nothing but this call.
    pub(super) fn is_first(&self) -> bool {
        self.used == self.units && self.units > 0
    }

    /// Whether this call left after the other was over, and so was counted after it.
    pub(super) fn follows(&self, earlier: &Self) -> bool {
        earlier.entered_after <= self.entered_before
    }

    /// The least that came back since `earlier`. Others' traffic can hide a return, not fake one.
    pub(super) fn returned_since(&self, earlier: &Self) -> i64 {
        if self.follows(earlier) { (earlier.used + self.units - self.used).max(0) } else { 0 }
    }

    /// Whether quota came back no faster than an even refill allows.
    pub(super) fn is_gradual(&self, earlier: &Self, rate: Rate) -> bool {
        let elapsed = self.received - earlier.sent + 2 * rate.slack();
        self.returned_since(earlier) <= scale(elapsed, rate.units(), rate.window_ms())
    }

    /// Units entered while this call was out, which the server may have counted on either side of it.
    pub(super) fn overlap(&self) -> i64 {
        (self.entered_after - self.entered_before - self.units).max(0)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct History {
    pub log: Log,
    pub refill: Refill,
    pub opening: Option<Opening>,
    /// The reading that the next is compared with.
    pub reading: Option<Reading>,
    /// The time per unit at which quota was last seen to trickle back.
    pub trickle: Option<Time>,
    /// When a reading was last held against the rules.
    pub judged_at: Time,
    /// Under any rule, no more than this is used, apart from the calls in flight.
    pub most_used: i64,
    /// All units ever entered.
    pub entered: i64,
    /// What open streams have reserved. The server may not have counted it yet.
    pub unsettled: i64,
}

impl History {
    /// Enters one of our calls that the server counted.
    pub(super) fn record(&mut self, rate: Rate, units: i64, sent: Time, received: Time) {
        let first = sent - rate.slack();
        let last = received + rate.slack();
        self.enter(rate, Batch { first, last, units, sure: units });
    }

    /// Enters a call with its count, which `replaces` the reading that the next is compared with.
    /// The call was `answered` before the reading was received, if it had to wait for a store.
    pub(super) fn record_reading(
        &mut self,
        rate: Rate,
        reading: Reading,
        answered: Time,
        replaces: bool,
    ) {
        self.record(rate, reading.units, reading.sent, answered);
        // The server may have counted this call before others that were answered sooner, so add those.
        let used = reading.used + reading.overlap() + self.unsettled;
        self.tighten(used);
        self.refill.tighten(rate, used, reading.received + rate.slack());
        if replaces {
            let reading = Reading { entered_after: self.entered, ..reading };
            self.opening = Opening::shown(self, rate, &reading, answered).or(self.opening);
            self.reading = Some(reading);
        }
    }

    /// Enters units that were counted by `now` if at all: lost calls, and others' traffic.
    pub(super) fn record_unsure(&mut self, rate: Rate, units: i64, now: Time) {
        if units > 0 {
            let last = now + rate.slack();
            self.enter(rate, Batch { first: last, last, units, sure: 0 });
        }
    }

    /// Takes back units that a call which left at `sent` had reserved and did not use.
    pub(super) fn give_back(&mut self, units: i64, sent: Time) {
        let removed = self.log.remove_unsure(units, sent);
        // A count may have taken them off already.
        if self.reading.is_none() {
            self.most_used = (self.most_used - removed).max(self.log.units_since(sent));
        }
    }

    /// Starts again from the bare fact that up to `used` units are spent.
    pub(super) fn restart_blind(&mut self, rate: Rate, used: i64, now: Time) {
        self.restart(rate, used, now);
        // The jump keeps the replies still to come from lowering `most_used`.
        self.entered += rate.units();
    }

    /// Starts again from one call's count. The other units in it may have been spent a moment ago.
    pub(super) fn restart_from(&mut self, rate: Rate, reading: Reading, answered: Time) {
        self.restart(rate, reading.used - reading.units + reading.overlap(), reading.received);
        self.judged_at = reading.received;
        self.record_reading(rate, reading, answered, true);
    }

    /// Starts again from a count that is of no call in the history, such as a refusal's: `used` units are spent.
    pub(super) fn restart_from_count(&mut self, rate: Rate, used: i64, sent: Time, received: Time) {
        self.restart_blind(rate, used, received);
        let entered_before = self.entered;
        self.reading = Some(Reading {
            sent,
            received,
            entered_before,
            entered_after: entered_before,
            units: 0,
            used,
        });
    }

    /// How long the call of the last reading took.
    pub(super) fn reply_time(&self) -> Time {
        self.reading.map_or(0, |last| last.received - last.sent)
    }

    pub(super) fn tighten(&mut self, used: i64) {
        self.most_used = self.most_used.min(used);
    }

    /// Notes how fast quota came back between two readings.
    pub(super) fn measure_trickle(&mut self, rate: Rate, earlier: &Reading, reading: &Reading) {
        let elapsed = reading.sent - earlier.sent;
        let trickle = match (reading.returned_since(earlier), self.trickle) {
            _ if reading.is_first() || !reading.is_gradual(earlier, rate) => None,
            // Nothing came back when something was due, so it is slower than was measured.
            (0, Some(trickle)) if elapsed >= trickle => Some(2 * trickle),
            (0, trickle) => trickle,
            (returned, _) => Some((elapsed / returned).max(rate.time_for(1))),
        };
        // Fewer than four returns in a window could be any rule's.
        self.trickle = trickle.filter(|trickle| *trickle < rate.window_ms() / 4);
    }

    /// Once every call is forgotten, so is the count: anything may have happened since.
    pub(super) fn forget(&mut self, until: Time) {
        self.log.forget(until);
        if self.log.newest().is_none() {
            *self = Self { entered: self.entered, ..Self::default() };
        }
    }

    /// The units were entered before, or are older than any call in flight, so `entered` stays.
    fn restart(&mut self, rate: Rate, used: i64, now: Time) {
        let entered = self.entered;
        *self = Self { unsettled: self.unsettled, ..Self::default() };
        self.record_unsure(rate, used.min(rate.units()), now);
        self.entered = entered;
    }

    fn enter(&mut self, rate: Rate, batch: Batch) {
        self.log.add(rate, batch);
        // A token bucket must hear of its units in order, and calls are not reported so.
        self.refill.spend(rate, batch.units, self.log.newest().unwrap_or(batch.last));
        self.most_used += batch.units;
        self.entered += batch.units;
    }
}
