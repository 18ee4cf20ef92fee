//! A window opens with the first request after the previous one ended.

use crate::Rate;
use crate::counter::history::{History, Reading};
use crate::counter::log::Batch;
use crate::time::Time;

/// A window opened between two times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Opening {
    pub from: Time,
    pub to: Time,
    /// The `entered_after` of the reading that showed it.
    pub shown_by: i64,
}

impl Opening {
    /// The opening that a reading shows: its call was the first, or the count fell since the last.
    pub(in crate::counter) fn shown(
        history: &History,
        rate: Rate,
        reading: &Reading,
        answered: Time,
    ) -> Option<Self> {
        let from = if reading.is_first() {
            reading.sent - rate.slack()
        } else {
            let earlier = history.reading.filter(|earlier| reading.returned_since(earlier) > 0)?;
            let soonest = earliest_end(history, rate, &earlier).unwrap_or(0);
            soonest.max(earlier.sent - rate.slack()).min(answered)
        };
        Some(Self { from, to: answered + rate.slack(), shown_by: reading.entered_after })
    }
}

pub(super) fn most(history: &History, window: Time, at: Time) -> i64 {
    let end = |batch: &Batch| match history.opening {
        Some(opening) if batch.last < opening.from => opening.to,
        Some(opening) if batch.last < opening.from + window => opening.to + window,
        _ => Time::MAX,
    };
    let counts = history.log.iter().filter(|batch| at < end(batch).min(batch.last + window));
    counts.map(|batch| batch.units).sum()
}

/// The soonest that the window of a reading can end, if its opening was seen.
pub(super) fn earliest_end(history: &History, rate: Rate, reading: &Reading) -> Option<Time> {
    let opening = history.opening?;
    let within =
        reading.entered_after == opening.shown_by || reading.entered_before >= opening.shown_by;
    within.then_some(opening.from + rate.window_ms())
}

/// Nothing comes back before the window ends.
pub(super) fn allows(history: &History, rate: Rate, earlier: &Reading, reading: &Reading) -> bool {
    reading.returned_since(earlier) == 0
        || earliest_end(history, rate, earlier).is_none_or(|end| end <= reading.received)
}
