//! A window opens with the first request after the previous one ended.

use serde::{Deserialize, Serialize};

use crate::pacer::ledger::{Ledger, Reading};
use crate::pacer::log::Batch;
use crate::pacer::quota::{Quota, Time};

/// A window opened between two times.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::pacer) struct Opening {
    from: Time,
    to: Time,
    /// The `ended` of the reading that showed it.
    shown_by: i64,
}

impl Opening {
    /// The opening that a reading shows: its call was the first, or the count fell since the last.
    pub(in crate::pacer) fn shown(
        ledger: &Ledger,
        quota: Quota,
        reading: &Reading,
    ) -> Option<Self> {
        let from = if reading.used == 1 {
            reading.sent - quota.slack()
        } else {
            let earlier = ledger.reading.filter(|earlier| reading.returned_since(earlier) > 0)?;
            let soonest = earliest_end(ledger, quota, &earlier).unwrap_or(0);
            soonest.max(earlier.sent - quota.slack()).min(reading.received)
        };
        Some(Self { from, to: reading.received + quota.slack(), shown_by: reading.ended })
    }
}

pub(super) fn most(ledger: &Ledger, window: Time, at: Time) -> i64 {
    let end = |batch: &Batch| match ledger.opening {
        Some(opening) if batch.last < opening.from => opening.to,
        Some(opening) if batch.last < opening.from + window => opening.to + window,
        _ => Time::MAX,
    };
    let counts = ledger.log.iter().filter(|batch| at < end(batch).min(batch.last + window));
    counts.map(|batch| batch.units).sum()
}

/// The soonest that the window of a reading can end, if its opening was seen.
pub(super) fn earliest_end(ledger: &Ledger, quota: Quota, reading: &Reading) -> Option<Time> {
    let opening = ledger.opening?;
    let within = reading.ended == opening.shown_by || reading.began >= opening.shown_by;
    within.then_some(opening.from + quota.window)
}

/// Nothing comes back before the window ends.
pub(super) fn allows(ledger: &Ledger, quota: Quota, earlier: &Reading, reading: &Reading) -> bool {
    reading.returned_since(earlier) == 0
        || earliest_end(ledger, quota, earlier).is_none_or(|end| end <= reading.received)
}
