//! How much waits in the other processes that share a counter.

use crate::time::Time;

/// What waited in one process when it last sent a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Backlog {
    pub process: u32,
    pub units: i64,
    /// A process that has sent nothing more by this time is taken to be gone.
    pub until: Time,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Backlogs(pub Vec<Backlog>);

/// The total only decides whether a probe is worth it, and this many are enough to show that.
const MOST_PROCESSES: usize = 8;

impl Backlogs {
    /// The units that wait in processes other than this one.
    pub(crate) fn elsewhere(&self, process: u32, now: Time) -> i64 {
        let others = self.0.iter().filter(|other| other.process != process && now < other.until);
        others.fold(0, |total, other| total.saturating_add(other.units))
    }

    pub(crate) fn note(&mut self, backlog: Backlog, now: Time) {
        let current = now..=backlog.until;
        self.0.retain(|other| other.process != backlog.process && current.contains(&other.until));
        if backlog.units > 0 && self.0.len() < MOST_PROCESSES {
            self.0.push(backlog);
        }
    }
}
