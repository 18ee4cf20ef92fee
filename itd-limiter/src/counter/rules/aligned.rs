//! Windows follow the server's clock, and a request counts until its window ends.

use super::Phases;
use crate::counter::log::Log;
use crate::time::Time;

pub(super) fn most(log: &Log, window: Time, phases: Phases, at: Time) -> i64 {
    let counts = log.iter().filter(|batch| at < phases.latest_end(batch.last, window));
    counts.map(|batch| batch.units).sum()
}

pub(super) fn least(log: &Log, window: Time, phases: Phases, at: Time) -> i64 {
    let counts = log.iter().filter(|batch| at < phases.earliest_end(batch.first, window));
    counts.map(|batch| batch.sure).sum()
}
