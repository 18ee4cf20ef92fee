//! When the recent units were spent, in bounded space.

use serde::{Deserialize, Serialize};

use super::quota::{Quota, Time};

/// Units that the server counted, if at all, between two times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Batch {
    pub first: Time,
    pub last: Time,
    /// The most that it holds. The units that are not sure may be older than `first`.
    pub units: i64,
    /// Our calls that are known to have been counted.
    pub sure: i64,
}

/// Batches in the order of `last`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub(super) struct Log(Vec<Batch>);

/// The state is written for every call, so a batch is stored as small numbers: the time since the
/// one before, its span, its sure units and the others.
type Stored = Vec<[i64; 4]>;

impl From<Stored> for Log {
    fn from(stored: Stored) -> Self {
        let mut last: Time = 0;
        let batches = stored.into_iter().map(|[step, span, sure, unsure]| {
            last = last.saturating_add(step);
            Batch {
                first: last.saturating_sub(span),
                last,
                units: sure.saturating_add(unsure),
                sure,
            }
        });
        Self(batches.collect())
    }
}

impl From<Log> for Stored {
    fn from(log: Log) -> Self {
        let mut before = 0;
        let batches = log.0.into_iter().map(|Batch { first, last, units, sure }| {
            [last - std::mem::replace(&mut before, last), last - first, sure, units - sure]
        });
        batches.collect()
    }
}

/// Merging only blurs times, which makes forecasts later but never wrong.
const MOST_BATCHES: usize = 32;

impl Log {
    pub(super) fn add(&mut self, quota: Quota, batch: Batch) {
        let place = self.0.partition_point(|other| other.last <= batch.last);
        self.0.insert(place, batch);
        let negligible = quota.limit.saturating_mul(quota.window) / 10_000;
        if place > 0 && self.blur(place) <= negligible {
            self.merge(place);
        } else if self.0.len() > MOST_BATCHES {
            self.merge((1..self.0.len()).min_by_key(|index| self.blur(*index)).unwrap_or(1));
        }
    }

    /// What merging a batch with the one before would leave vague, in units times milliseconds.
    fn blur(&self, index: usize) -> i64 {
        let (older, newer) = (self.0[index - 1], self.0[index]);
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
