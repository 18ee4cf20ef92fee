//! Each request counts for exactly one window.

use crate::counter::log::Log;
use crate::time::Time;

pub(in crate::counter) fn most(log: &Log, window: Time, at: Time) -> i64 {
    log.iter().filter(|batch| at < batch.last + window).map(|batch| batch.units).sum()
}

pub(super) fn least(log: &Log, window: Time, at: Time) -> i64 {
    log.iter().filter(|batch| at < batch.first + window).map(|batch| batch.sure).sum()
}
