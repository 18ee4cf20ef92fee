//! A request counts in full until its aligned window ends, and fades out during the next.

use super::Phases;
use crate::pacer::log::Log;
use crate::pacer::quota::Time;

pub(super) fn most(log: &Log, window: Time, phases: Phases, at: Time) -> i64 {
    let ends = log.iter().map(|batch| (batch.units, phases.latest_end(batch.last, window)));
    weigh(ends, window, at)
}

pub(super) fn least(log: &Log, window: Time, phases: Phases, at: Time) -> i64 {
    let ends = log.iter().map(|batch| (batch.sure, phases.earliest_end(batch.first, window)));
    weigh(ends, window, at)
}

/// Sums units, given with the end of their window. The server rounds the sum down.
fn weigh(ends: impl Iterator<Item = (i64, Time)>, window: Time, at: Time) -> i64 {
    let weight = |end: Time| i128::from((end + window - at).clamp(0, window));
    let total: i128 = ends.map(|(units, end)| i128::from(units) * weight(end)).sum();
    (total / i128::from(window)) as i64
}
