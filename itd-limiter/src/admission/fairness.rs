//! Keeps a call that waits for a counter from being passed over for ever.

use std::time::Duration;

use super::record::Request;
use crate::Priority;
use crate::time::{Time, millis};

/// A call that has not come back this long after its units were due has gone.
const GRACE: Time = 2000;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Fairness {
    /// While low work waits, how many other calls have been granted.
    pub overtakes: Option<u8>,
    /// At most one for each priority.
    pub earmarks: Vec<Earmark>,
}

/// Units that are kept for a costly call as they come back. Otherwise the cheap calls of other
/// queues would take them one by one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Earmark {
    pub call: u64,
    pub priority: Priority,
    pub units: i64,
    pub until: Time,
    /// How many calls of a higher priority have been granted meanwhile.
    pub overtakes: u8,
}

impl Earmark {
    fn is_due(&self) -> bool {
        self.overtakes >= Priority::MOST_OVERTAKES
    }

    /// The higher of two is served first.
    fn rank(&self) -> (bool, Priority) {
        (self.is_due(), self.priority)
    }
}

impl Fairness {
    /// Low work that has been overtaken often enough may take from the reserve, or it would starve.
    pub(super) fn rank(&self, priority: Priority) -> Priority {
        let is_due = self.overtakes >= Some(Priority::MOST_OVERTAKES);
        if is_due { priority.max(Priority::Normal) } else { priority }
    }

    /// Starts counting the calls that overtake low work. Returns whether that must be stored.
    pub(super) fn note_low_wait(&mut self) -> bool {
        let is_news = self.overtakes.is_none();
        self.overtakes.get_or_insert(0);
        is_news
    }

    /// Keeps the request's units for it, if no other of its priority came first. Returns whether
    /// that must be stored.
    pub(super) fn earmark(&mut self, request: &Request<'_>, delay: Duration, now: Time) -> bool {
        self.earmarks.retain(|earmark| now < earmark.until);
        let due = now + millis(delay);
        let Request { call, priority, demand, .. } = *request;
        let new = Earmark { call, priority, units: demand.units, until: due + GRACE, overtakes: 0 };
        match self.earmarks.iter_mut().find(|earmark| earmark.priority == priority) {
            None => self.earmarks.push(new),
            Some(own) if own.call == call && own.until < due + GRACE / 2 => {
                *own = Earmark { overtakes: own.overtakes, ..new };
            }
            Some(_) => return false,
        }
        true
    }

    /// The units that the request must leave.
    pub(super) fn earmarked_for_others(&self, request: &Request<'_>, now: Time) -> i64 {
        let own = self.earmarks.iter().find(|earmark| earmark.call == request.call);
        let rank = own.map_or((false, request.priority), Earmark::rank);
        let others = self.earmarks.iter().filter(|it| it.call != request.call && now < it.until);
        others.filter(|earmark| earmark.rank() >= rank).map(|earmark| earmark.units).sum()
    }

    pub(super) fn note_grant(&mut self, request: &Request<'_>) {
        self.overtakes = match request.priority {
            Priority::Low => None,
            _ => self.overtakes.map(|count| count.min(Priority::MOST_OVERTAKES - 1) + 1),
        };
        self.earmarks.retain(|earmark| earmark.call != request.call);
        for earmark in self.earmarks.iter_mut().filter(|it| it.priority < request.priority) {
            earmark.overtakes = earmark.overtakes.saturating_add(1);
        }
    }
}
