//! Each request counts for exactly one window.

use crate::pacer::log::Log;
use crate::pacer::quota::Time;

pub(super) fn most(log: &Log, window: Time, at: Time) -> i64 {
    log.iter().filter(|batch| at < batch.last + window).map(|batch| batch.units).sum()
}

pub(super) fn least(log: &Log, window: Time, at: Time) -> i64 {
    log.iter().filter(|batch| at < batch.first + window).map(|batch| batch.sure).sum()
}
