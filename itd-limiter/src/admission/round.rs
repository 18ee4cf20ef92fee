//! What the queues ask of the records, and the answers.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::record::Ending;
use super::{Allowance, Application, Hold, Key, Pause, Target};
use crate::Priority;
use crate::counter::{Outcome, Settlement, Ticket};
use crate::limits::Name;
use crate::time::Time;

/// What a call is charged to, and how it ranks. Calls of one class wait for the same things.
#[derive(Debug)]
pub(crate) struct Class {
    pub target: Target,
    pub account: Key,
    pub operation: Name,
    pub priority: Priority,
}

/// A place in line: the order of a call's turn, and then of its joining, as a turn can be copied.
pub(crate) type Place = (u64, u64);

/// A waiting call that asks to leave.
#[derive(Debug)]
pub(crate) struct Claim {
    pub class: Arc<Class>,
    pub place: Place,
    pub ticket: Ticket,
    /// One for each of its counters.
    pub asks: Vec<Ask>,
    /// The calls that wait in this process, this one included, and their units of the first counter.
    pub waiting_calls: i64,
    pub waiting_units: i64,
    pub lease: Time,
    /// How much longer it can wait, if it has a `max_wait`.
    pub time_left: Option<Duration>,
}

/// What a call wants of one counter.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ask {
    pub units: i64,
    pub is_estimate: bool,
}

/// The right to leave.
#[derive(Debug)]
pub(crate) struct Grant {
    pub ticket: Ticket,
    /// The units of each counter.
    pub reserved: Box<[i64]>,
    /// It leaves on no quota of its first counter, to find out if some is back.
    pub is_risked: bool,
}

/// The policies of a reply's `RateLimit` header by name, the shortest window first.
pub(crate) type PolicyOutcomes = Vec<(Box<str>, Outcome)>;

/// How a call that was granted has ended.
#[derive(Debug)]
pub(crate) struct Report {
    pub class: Arc<Class>,
    /// The class that the server counted it in, if that is another.
    pub moved: Option<Arc<Class>>,
    pub ticket: Ticket,
    /// One for each of its counters.
    pub settlements: Vec<Settlement>,
    /// They belong to the first counter.
    pub policies: PolicyOutcomes,
    /// A pause for one of the counters.
    pub pause: Option<(Key, Pause)>,
    /// When it ended, by this process's clock.
    pub ended: Instant,
    /// Dropped with the report, which tells whoever waits that the records have no need of it.
    #[expect(dead_code, reason = "only its drop matters")]
    pub receipt: Option<oneshot::Sender<()>>,
}

/// All that the queues have for the records at one moment.
#[derive(Debug)]
pub(crate) struct Round {
    /// Tells this process from the others that share the records.
    pub process: u32,
    /// When it was put together, by this process's clock.
    pub began: Instant,
    pub reports: Vec<Report>,
    /// In the order in which they should leave.
    pub claims: Vec<Claim>,
    pub applications: Vec<Application>,
}

#[derive(Debug)]
pub(crate) enum Verdict {
    Granted(Grant),
    Held(Hold),
    /// What holds an earlier claim of the round holds this one too.
    Behind,
}

#[derive(Debug)]
pub(crate) struct Decision {
    /// One for each claim.
    pub verdicts: Vec<Verdict>,
    /// One for each application.
    pub allowances: Vec<Option<Allowance>>,
    /// The reports taught something of a host's counting rule, so its other buckets may wait less.
    pub learned: bool,
    /// The records must be saved. Asking in vain changes nothing that matters.
    pub changed: bool,
}

impl Verdict {
    /// Whether only a reply can tell how long the call must wait.
    pub(crate) fn awaits_reply(&self) -> bool {
        matches!(self, Self::Held(hold) if hold.wait.delay.is_zero())
    }
}

impl Report {
    /// The same `outcome` for every counter, and no reply.
    pub(crate) fn new(class: Arc<Class>, grant: &Grant, outcome: Outcome, ended: Instant) -> Self {
        let settle =
            |&reserved| Settlement { outcome, reserved, cost: reserved, age: 0, lateness: 0 };
        Self {
            class,
            moved: None,
            ticket: grant.ticket,
            settlements: grant.reserved.iter().map(settle).collect(),
            policies: Vec::new(),
            pause: None,
            ended,
            receipt: None,
        }
    }

    /// As the first counter sees it.
    pub(crate) fn outcome(&self) -> Outcome {
        self.settlements[0].outcome
    }

    /// Whether the server has asked for a pause or for a slower pace.
    pub(crate) fn is_setback(&self) -> bool {
        let is_refused = |it: &Settlement| matches!(it.outcome, Outcome::Refused(..));
        self.pause.is_some() || self.settlements.iter().any(is_refused)
    }

    pub(crate) fn classes(&self) -> impl Iterator<Item = &Class> {
        std::iter::once(&*self.class).chain(self.moved.as_deref())
    }

    /// What it says to the counter with this index and key.
    pub(super) fn ending(&self, index: usize, key: &Key, ended_by: Time, now: Time) -> Ending<'_> {
        let settlement = self.settlements[index];
        let lateness = now - ended_by;
        Ending {
            operation: &self.class.operation,
            ticket: self.ticket,
            settlement: Settlement { age: settlement.age + lateness, lateness, ..settlement },
            policies: if index == 0 { &self.policies } else { &[] },
            pause: self.pause.as_ref().filter(|(paused, _)| paused == key).map(|(_, pause)| pause),
            ended_by,
        }
    }
}

impl Round {
    pub(crate) fn targets(&self) -> impl Iterator<Item = &Target> {
        let reported = self.reports.iter().flat_map(Report::classes).map(|class| &class.target);
        let claimed = self.claims.iter().map(|claim| &claim.class.target);
        reported.chain(claimed).chain(self.applications.iter().map(|it| &it.class.target))
    }

    /// The keys of the records that it needs, each once.
    pub(crate) fn keys(&self) -> Vec<&Key> {
        let mut keys: Vec<_> = self.targets().flat_map(Target::keys).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// Gives each claim in turn to `judge`, apart from those behind one that is held.
    pub(crate) fn judge(
        &self,
        mut judge: impl FnMut(&Claim) -> Result<Grant, Hold>,
    ) -> Vec<Verdict> {
        let mut verdicts = Vec::with_capacity(self.claims.len());
        for claim in &self.claims {
            let holds_it = |(earlier, verdict): (&Claim, &Verdict)| match verdict {
                Verdict::Held(hold) => hold.extent.covers(&earlier.class, &claim.class),
                Verdict::Granted(_) | Verdict::Behind => false,
            };
            let verdict = if self.claims.iter().zip(&verdicts).any(holds_it) {
                Verdict::Behind
            } else {
                judge(claim).map_or_else(Verdict::Held, Verdict::Granted)
            };
            verdicts.push(verdict);
        }
        verdicts
    }
}
