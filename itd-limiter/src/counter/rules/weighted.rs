//! A request counts in full until its aligned window ends, and fades out during the next.

use super::{Phases, aligned};
use crate::Rate;
use crate::counter::history::Reading;
use crate::counter::log::Log;
use crate::time::{Time, scale};

/// A quick bound, which takes the worst phase for each batch by itself.
pub(super) fn most(log: &Log, window: Time, phases: Phases, at: Time) -> i64 {
    let ends = log.iter().map(|batch| (batch.units, phases.latest_end(batch.last, window)));
    weigh(ends, window, at)
}

/// The exact bound, as all the batches meet the same phase. With the phase unknown it allows an even
/// pace at the full rate, where [`most`] allows two thirds of it.
///
/// The count grows as the boundary moves later, and drops when it passes a batch. So it is highest
/// with the boundary just before a batch, or as late as the phases allow.
pub(super) fn most_exactly(log: &Log, window: Time, phases: Phases, at: Time) -> i64 {
    let before_batches =
        log.iter().map(|batch| batch.last).filter(|&at| phases.contains(at, window));
    let count = |boundary: Time| {
        let end = |last: Time| last + window - (last - boundary).rem_euclid(window);
        weigh(log.iter().map(|batch| (batch.units, end(batch.last))), window, at)
    };
    before_batches.chain(phases.run_ends(window)).map(count).max().unwrap_or(0)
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
    rate: Rate,
    phases: Phases,
    [earlier, reading]: [&Reading; 2],
    used: i64,
) -> bool {
    let window = rate.window_ms();
    let from = earlier.sent - rate.slack();
    let to = reading.received + rate.slack();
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
