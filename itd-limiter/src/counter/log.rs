//! When the recent units were spent, in bounded space.

use crate::Rate;
use crate::time::Time;

/// Units that the server counted, if at all, between two times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Batch {
    pub first: Time,
    pub last: Time,
    /// The most that it holds. The units that are not sure may be older than `first`.
    pub units: i64,
    /// Our calls that are known to have been counted.
    pub sure: i64,
}

/// Batches in the order of `last`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Log(pub Vec<Batch>);

/// Keeps a stored record near a kilobyte. Merging only blurs times, which makes forecasts later but
/// never wrong.
const MOST_BATCHES: usize = 32;

impl Log {
    pub(super) fn add(&mut self, rate: Rate, batch: Batch) {
        let place = self.0.partition_point(|other| other.last <= batch.last);
        self.0.insert(place, batch);
        // A blur that can waste no more than a ten-thousandth of a window's quota.
        let negligible = rate.units().saturating_mul(rate.window_ms()) / 10_000;
        if place > 0 && self.blur(place) <= negligible {
            self.merge(place);
        } else if self.0.len() > MOST_BATCHES {
            self.merge((1..self.0.len()).min_by_key(|index| self.blur(*index)).unwrap_or(1));
        }
    }

    /// What merging a batch with the one before would leave vague, in units times milliseconds.
    fn blur(&self, index: usize) -> i64 {
        let older = self.0[index - 1];
        let newer = self.0[index];
        (older.units + newer.units).saturating_mul(newer.last - older.first)
    }

    fn merge(&mut self, index: usize) {
        let older = self.0.remove(index - 1);
        let newer = &mut self.0[index - 1];
        newer.first = newer.first.min(older.first);
        newer.units += older.units;
        newer.sure += older.sure;
    }

    pub(super) fn forget(&mut self, until: Time) {
        self.0.drain(..self.0.partition_point(|batch| batch.last <= until));
    }

    /// Takes up to `units` unsure ones out of the batches after `since`, and returns how many there
    /// were. The oldest go first, as the newer ones count for longer.
    pub(super) fn remove_unsure(&mut self, units: i64, since: Time) -> i64 {
        let mut removed = 0;
        for batch in self.0.iter_mut().filter(|batch| batch.last > since) {
            let part = (batch.units - batch.sure).min(units - removed);
            batch.units -= part;
            removed += part;
        }
        removed
    }

    pub(super) fn units(&self) -> i64 {
        self.units_since(Time::MIN)
    }

    /// The units that may have been counted after `time`.
    pub(super) fn units_since(&self, time: Time) -> i64 {
        self.iter().filter(|batch| batch.last > time).map(|batch| batch.units).sum()
    }

    pub(super) fn newest(&self) -> Option<Time> {
        self.0.last().map(|batch| batch.last)
    }

    pub(super) fn has_unsure(&self) -> bool {
        self.iter().any(|batch| batch.sure < batch.units)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Batch> {
        self.0.iter()
    }
}
