//! A request counts in full until its aligned window ends, and fades out during the next.

use super::{Phases, aligned};
use crate::pacer::ledger::Reading;
use crate::pacer::log::Log;
use crate::pacer::quota::{Quota, Time, scale};

pub(super) fn most(log: &Log, window: Time, phases: Phases, at: Time) -> i64 {
    let ends = log.iter().map(|batch| (batch.units, phases.latest_end(batch.last, window)));
    weigh(ends, window, at)
}

pub(super) fn least(log: &Log, window: Time, phases: Phases, at: Time) -> i64 {
    let ends = log.iter().map(|batch| (batch.sure, phases.earliest_end(batch.first, window)));
    weigh(ends, window, at)
}

/// Whether units can fade as fast as two readings show, given that `reading` follows `used` units.
///
/// The previous window fades evenly, so what has faded so far bounds the rate. This rules out a
/// boundary in the middle of a burst, where `most` and `least` are too far apart to say anything.
pub(super) fn fades_enough(
    log: &Log,
    quota: Quota,
    phases: Phases,
    [earlier, reading]: [&Reading; 2],
    used: i64,
) -> bool {
    let window = quota.window;
    let (from, to) = (earlier.sent - quota.slack(), reading.received + quota.slack());
    if log.has_unsure() || phases.earliest_end(from, window) <= to {
        return true;
    }
    let started = phases.latest_end(from, window) - window;
    let faded = aligned::most(log, window, phases, from - window) - used;
    reading.returned_since(earlier) <= scale(faded.max(0), to - from, to - started)
}

/// Sums units, given with the end of their window. The server rounds the sum down.
fn weigh(ends: impl Iterator<Item = (i64, Time)>, window: Time, at: Time) -> i64 {
    let weight = |end: Time| i128::from((end + window - at).clamp(0, window));
    let total: i128 = ends.map(|(units, end)| i128::from(units) * weight(end)).sum();
    (total / i128::from(window)) as i64
}
