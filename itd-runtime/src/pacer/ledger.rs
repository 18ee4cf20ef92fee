//! The calls that are over, and the count that the server last reported.

use serde::{Deserialize, Serialize};

use super::log::{Batch, Log};
use super::quota::{Quota, Time, scale};
use super::rules::{Opening, Refill};

/// The server's count at some moment between `sent` and `received`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Reading {
    pub sent: Time,
    pub received: Time,
    /// The ledger's `entered` when the call left and when it was over. Unlike times, these never tie.
    pub began: i64,
    pub ended: i64,
    /// `limit - remaining`, this call included.
    pub used: i64,
}

impl Reading {
    /// Whether this call left after the other was over, and so was counted after it.
    pub(super) fn follows(&self, earlier: &Self) -> bool {
        earlier.ended <= self.began
    }

    /// The least that came back since `earlier`. Others' traffic can hide a return, not fake one.
    pub(super) fn returned_since(&self, earlier: &Self) -> i64 {
        if self.follows(earlier) { (earlier.used + 1 - self.used).max(0) } else { 0 }
    }

    /// Whether quota came back no faster than an even refill allows.
    pub(super) fn is_gradual(&self, earlier: &Self, quota: Quota) -> bool {
        let elapsed = self.received - earlier.sent + 2 * quota.slack();
        self.returned_since(earlier) <= scale(elapsed, quota.limit, quota.window)
    }

    /// Units entered while this call was out, which the server may have counted on either side of it.
    pub(super) fn overlap(&self) -> i64 {
        (self.ended - self.began - 1).max(0)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub log: Log,
    pub refill: Refill,
    pub opening: Option<Opening>,
    /// The reading that the next is compared with.
    pub reading: Option<Reading>,
    /// The time per unit at which quota was last seen to trickle back.
    pub drip: Option<Time>,
    /// When a reading was last held against the rules.
    pub judged_at: Time,
    /// Under any rule, no more than this is used, apart from the calls in flight.
    cap: i64,
    /// All units ever entered.
    entered: i64,
}

impl Ledger {
    pub(super) fn cap(&self) -> i64 {
        self.cap
    }

    pub(super) fn entered(&self) -> i64 {
        self.entered
    }

    /// Enters one of our calls that the server counted.
    pub(super) fn record(&mut self, quota: Quota, sent: Time, received: Time) {
        let (first, last) = (sent - quota.slack(), received + quota.slack());
        self.enter(quota, Batch { first, last, units: 1, sure: 1 });
    }

    /// Enters a call with its count, which `replaces` the reading that the next is compared with.
    pub(super) fn record_reading(&mut self, quota: Quota, reading: Reading, replaces: bool) {
        self.record(quota, reading.sent, reading.received);
        // An overtaken reply has an overlap that makes up for its low count, so it frees nothing.
        let used = reading.used + reading.overlap();
        self.tighten(used);
        self.refill.tighten(quota, used, reading.received + quota.slack());
        if replaces {
            let reading = Reading { ended: self.entered, ..reading };
            self.opening = Opening::shown(self, quota, &reading).or(self.opening);
            self.reading = Some(reading);
        }
    }

    /// Enters units that were counted by `now` if at all: lost calls, and others' traffic.
    pub(super) fn record_unsure(&mut self, quota: Quota, units: i64, now: Time) {
        if units > 0 {
            let last = now + quota.slack();
            self.enter(quota, Batch { first: last, last, units, sure: 0 });
        }
    }

    /// Starts again from the bare fact that up to `used` units are spent.
    pub(super) fn restart(&mut self, quota: Quota, used: i64, now: Time) {
        // The jump keeps the replies still to come from lowering the new cap.
        *self = Self { entered: self.entered + quota.limit, ..Self::default() };
        self.record_unsure(quota, used.min(quota.limit), now);
    }

    /// Starts again from one call's count. The other units in it may have been spent a moment ago.
    pub(super) fn restart_from(&mut self, quota: Quota, reading: Reading) {
        let overlap = reading.overlap();
        self.restart(quota, reading.used - 1 + overlap, reading.received);
        self.judged_at = reading.received;
        let (began, ended) = (self.entered - overlap, self.entered + 1);
        self.record_reading(quota, Reading { began, ended, ..reading }, true);
    }

    /// Starts again from a refusal, which shows that nothing is left.
    pub(super) fn restart_empty(&mut self, quota: Quota, sent: Time, received: Time) {
        self.restart(quota, quota.limit, received);
        let (began, ended) = (self.entered, self.entered);
        self.reading = Some(Reading { sent, received, began, ended, used: quota.limit });
    }

    pub(super) fn tighten(&mut self, used: i64) {
        self.cap = self.cap.min(used);
    }

    /// Notes how fast quota came back between two readings.
    pub(super) fn measure_drip(&mut self, quota: Quota, earlier: &Reading, reading: &Reading) {
        let elapsed = reading.sent - earlier.sent;
        let drip = match (reading.returned_since(earlier), self.drip) {
            _ if reading.used == 1 || !reading.is_gradual(earlier, quota) => None,
            (0, Some(drip)) if elapsed >= drip => Some(2 * drip),
            (0, drip) => drip,
            (returned, _) => Some((elapsed / returned).max(quota.time_for(1))),
        };
        self.drip = drip.filter(|drip| *drip < quota.window / 4);
    }

    /// Once every call is forgotten, so is the count: anything may have happened since.
    pub(super) fn forget(&mut self, until: Time) {
        self.log.forget(until);
        if self.log.newest().is_none() {
            *self = Self { entered: self.entered, ..Self::default() };
        }
    }

    fn enter(&mut self, quota: Quota, batch: Batch) {
        self.log.add(quota, batch);
        self.refill.spend(quota, batch.units, batch.last);
        self.cap += batch.units;
        self.entered += batch.units;
    }
}
