//! The lines in which jobs of several calls wait for each other, such as posts with their uploads.
//!
//! The limiter sees only a job's current call, so the calls that are still to come are counted here.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use itd_limiter::{Charge, Priority};
use tokio::sync::OwnedMutexGuard;

use crate::lock;

/// So many calls with each charge.
pub(crate) type Calls = Vec<(Charge, usize)>;

#[derive(Default, Clone)]
pub(crate) struct Lines(Arc<Mutex<HashMap<LineName, Line>>>);

/// Which jobs wait for each other.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct LineName {
    pub owner: Owner,
    /// That of a job's last call.
    pub operation: &'static str,
    pub priority: Priority,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    Account(String),
    /// The address of a login, which may learn its account only with its first call.
    Login(usize),
}

/// It has at least one job.
struct Line {
    /// Held by the job whose turn it is. tokio hands it on in the order of asking.
    front: Arc<tokio::sync::Mutex<()>>,
    /// The charges of the first job, which stand for those of all.
    step: Charge,
    last: Charge,
    jobs: usize,
    /// The calls that the jobs have yet to begin.
    steps_to_come: usize,
    lasts_to_come: usize,
}

impl Line {
    /// The calls to come of its first `jobs`, taking all jobs to be of one size.
    fn to_come(&self, jobs: usize) -> Calls {
        let share = |calls: usize| calls.saturating_mul(jobs.min(self.jobs)) / self.jobs;
        vec![
            (self.step.clone(), share(self.steps_to_come)),
            (self.last.clone(), share(self.lasts_to_come)),
        ]
    }
}

impl Lines {
    /// Counts a job of `steps` calls and a last one into the line of this name.
    pub(crate) fn join(
        &self,
        name: LineName,
        step: Charge,
        steps: usize,
        last: Charge,
    ) -> PlaceInLine {
        let mut lines = lock(&self.0);
        let line = lines.entry(name.clone()).or_insert_with(|| Line {
            front: Arc::default(),
            step,
            last,
            jobs: 0,
            steps_to_come: 0,
            lasts_to_come: 0,
        });
        line.jobs += 1;
        line.steps_to_come += steps;
        line.lasts_to_come += 1;
        let front = Arc::clone(&line.front);
        PlaceInLine { lines: self.clone(), name, front, turn: None, calls_to_come: steps + 1 }
    }

    /// The calls that would leave before the last of `jobs` more in the line of this name: those of
    /// the same owner, and those of others.
    pub(crate) fn ahead_of(&self, wanted: &LineName, jobs: usize) -> (Calls, Calls) {
        let lines = lock(&self.0);
        let own_length = lines.get(wanted).map_or(0, |line| line.jobs).saturating_add(jobs);
        let mut own = Vec::new();
        let mut others = Vec::new();
        for (name, line) in lines.iter() {
            if name.operation != wanted.operation || name.priority < wanted.priority {
                continue;
            }
            if name.owner == wanted.owner {
                own.extend(line.to_come(line.jobs));
            } else {
                // Lines advance side by side, so another gets no further than ours.
                others.extend(line.to_come(own_length));
            }
        }
        (own, others)
    }
}

/// A job's place in its line. Dropping it lets the next job begin.
pub(crate) struct PlaceInLine {
    lines: Lines,
    name: LineName,
    front: Arc<tokio::sync::Mutex<()>>,
    turn: Option<OwnedMutexGuard<()>>,
    /// Its steps that have not begun, and its last call unless that has.
    calls_to_come: usize,
}

impl PlaceInLine {
    /// Waits until the jobs that asked before it have ended.
    pub(crate) async fn reach_front(&mut self) {
        if self.turn.is_none() {
            self.turn = Some(Arc::clone(&self.front).lock_owned().await);
        }
    }

    /// Notes that the limiter now knows of one more of its calls.
    pub(crate) fn begin_call(&mut self) {
        let mut lines = lock(&self.lines.0);
        let Some(line) = lines.get_mut(&self.name) else { return };
        match self.calls_to_come {
            0 => return,
            1 => line.lasts_to_come -= 1,
            _ => line.steps_to_come -= 1,
        }
        self.calls_to_come -= 1;
    }
}

impl Drop for PlaceInLine {
    fn drop(&mut self) {
        let mut lines = lock(&self.lines.0);
        let Some(line) = lines.get_mut(&self.name) else { return };
        line.jobs -= 1;
        line.steps_to_come -= self.calls_to_come.saturating_sub(1);
        line.lasts_to_come -= self.calls_to_come.min(1);
        if line.jobs == 0 {
            lines.remove(&self.name);
        }
    }
}
