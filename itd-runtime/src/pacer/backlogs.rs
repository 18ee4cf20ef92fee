//! How many calls wait in the other processes that share a counter.

use serde::{Deserialize, Serialize};

use super::quota::Time;

/// For each queue: its id, the calls behind its first, and until when to believe that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Backlogs(Vec<(u32, usize, Time)>);

/// A queue that waits asks again every second or so; one that stops asking is gone.
const LIFETIME: Time = 4000;
const MOST_QUEUES: usize = 8;

impl Backlogs {
    /// Notes one queue's backlog, and returns the total of all.
    pub(super) fn share(&mut self, queue: u32, backlog: usize, now: Time) -> usize {
        // The time is rounded so that asking again seldom changes what is stored.
        let until = now - now % LIFETIME + 2 * LIFETIME;
        let current = now..=until;
        self.0.retain(|(id, _, until)| *id != queue && current.contains(until));
        let total = self.0.iter().fold(backlog, |total, other| total.saturating_add(other.1));
        if backlog > 1 && self.0.len() < MOST_QUEUES {
            let place = self.0.partition_point(|other| other.0 < queue);
            self.0.insert(place, (queue, backlog - 1, until));
        }
        total
    }
}
