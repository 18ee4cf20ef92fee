//! Whether a call may leave: it is charged to its counter and all its ceilings, or to none.
//!
//! A pure state machine that is handed the time, and whose records can be stored.
//!
//! - `target`: which records a charge comes to; `named` is what replies have said of that.
//! - `record`: the three kinds of record; `counters` and `tally` are the insides of two.
//! - `wait`: why a call may not leave yet, and which other calls that holds.
//! - `view`: estimates and what is left, which change nothing.

mod counters;
mod named;
mod record;
mod tally;
mod target;
mod view;
mod wait;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

pub(crate) use self::counters::{Counters, SideCounter};
pub(crate) use self::record::{AnyRecord, Key, Kind, Pause, Record, Records};
pub(crate) use self::tally::Tally;
pub(crate) use self::target::{CeilingTarget, Target, Targets};
pub use self::view::Quota;
pub(crate) use self::wait::{Extent, Hold};
pub use self::wait::{Wait, WaitReason};
use crate::counter::{Backlog, Demand, Departure, Evidence, Outcome, Ticket};
use crate::limits::Name;
use crate::time::{Time, duration};
use crate::{Priority, Rate};

/// How long what was learned of a host's counting rule is kept: 30 days.
const EVIDENCE_LIFETIME: Time = 30 * 24 * 60 * 60 * 1000;

/// What a call is charged to, and how it ranks. Calls of one class wait for the same things.
#[derive(Debug)]
pub(crate) struct Class {
    pub target: Target,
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
    pub units: i64,
    /// The units that wait in this process, this call's included.
    pub backlog: i64,
    pub lease: Time,
    /// How much longer it can wait, if it has a `max_wait`.
    pub time_left: Option<Duration>,
}

/// How a call that was granted has ended.
#[derive(Debug)]
pub(crate) struct Report {
    pub class: Arc<Class>,
    /// The class that the server counted it in, if that is another.
    pub moved: Option<Arc<Class>>,
    pub ticket: Ticket,
    pub outcome: Outcome,
    /// A pause for the record of the counter, an account's ceiling or the whole host.
    pub pause: Option<(Key, Pause)>,
    /// When it ended, by this process's clock.
    pub ended: Instant,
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
}

#[derive(Debug)]
pub(crate) enum Verdict {
    Granted,
    Held(Hold),
    /// What holds an earlier claim of the round holds this one too.
    Behind,
}

#[derive(Debug)]
pub(crate) struct Decision {
    /// One for each claim.
    pub verdicts: Vec<Verdict>,
    /// The reports taught something of a host's counting rule, so its other buckets may wait less.
    pub learned: bool,
    /// The records must be saved. Asking in vain changes nothing that matters.
    pub changed: bool,
}

impl Report {
    pub(crate) fn unsent(class: Arc<Class>, ticket: Ticket, ended: Instant) -> Self {
        Self { class, moved: None, ticket, outcome: Outcome::Unsent, pause: None, ended }
    }

    pub(crate) fn classes(&self) -> impl Iterator<Item = &Class> {
        std::iter::once(&*self.class).chain(self.moved.as_deref())
    }
}

impl Round {
    pub(crate) fn targets(&self) -> impl Iterator<Item = &Target> {
        let reported = self.reports.iter().flat_map(Report::classes).map(|class| &class.target);
        reported.chain(self.claims.iter().map(|claim| &claim.class.target))
    }

    /// Gives each claim in turn to `judge`, apart from those behind one that is held.
    pub(crate) fn judge(&self, mut judge: impl FnMut(&Claim) -> Result<(), Hold>) -> Vec<Verdict> {
        let mut verdicts = Vec::with_capacity(self.claims.len());
        for claim in &self.claims {
            let is_behind = self.claims.iter().zip(&verdicts).any(|(earlier, verdict)| {
                matches!(verdict, Verdict::Held(hold) if hold.extent.covers(&earlier.class, &claim.class))
            });
            verdicts.push(if is_behind {
                Verdict::Behind
            } else {
                judge(claim).map_or_else(Verdict::Held, |()| Verdict::Granted)
            });
        }
        verdicts
    }
}

impl Records {
    /// Enters the reports, then judges the claims. No lease is longer than `longest_lease`.
    pub(crate) fn decide(&mut self, round: &Round, longest_lease: Time, now: Time) -> Decision {
        let rewound = round
            .targets()
            .fold(false, |any, target| self.rewind(target, now + longest_lease, now) | any);
        let learned = self.settle_all(round, now);
        let verdicts = round.judge(|claim| self.grant(claim, round.process, longest_lease, now));
        let mut changed = rewound || !round.reports.is_empty();
        for (claim, verdict) in round.claims.iter().zip(&verdicts) {
            changed |= match verdict {
                Verdict::Granted => true,
                _ if claim.class.priority == Priority::Low => {
                    self.note_low_wait(&claim.class.target)
                }
                _ => false,
            };
        }
        Decision { verdicts, learned, changed }
    }

    /// Starts counting the calls that overtake low work. Returns whether that is news to a record.
    fn note_low_wait(&mut self, target: &Target) -> bool {
        let bucket = self.buckets.get_mut(&target.key).is_some_and(Record::note_low_wait);
        let limiting = target.ceilings.iter().filter(|ceiling| !ceiling.rates.is_empty());
        limiting.fold(bucket, |any, ceiling| {
            self.ceilings.get_mut(&ceiling.key).is_some_and(Record::note_low_wait) | any
        })
    }

    /// Charges the call to its counter and all its ceilings, or to none.
    pub(crate) fn grant(
        &mut self,
        claim: &Claim,
        process: u32,
        longest_lease: Time,
        now: Time,
    ) -> Result<(), Hold> {
        let Class { target, operation, priority } = &*claim.class;
        // The narrowest hold is given first, so that it stops as few other calls as can be.
        let (wide, narrow): (Vec<_>, Vec<_>) = (target.ceilings.iter())
            .filter_map(|ceiling| self.ceiling_hold(ceiling, *priority, 1, now))
            .partition(|hold| hold.extent == Extent::Host);
        Hold::longest(narrow).map_or(Ok(()), Err)?;

        let (policy, evidence) = (target.policy(), self.evidence(target));
        let record = self.buckets.entry(target.key.clone()).or_default();
        record.paused(Extent::Bucket, now).map_or(Ok(()), Err)?;
        let rank = record.rank(*priority);
        let extent = if record.state.sides.is_empty() { Extent::Bucket } else { Extent::Class };
        let counter = record.state.of(operation);
        // The limit may have been lowered since the call joined. Then the server has the last word.
        let units = claim.units.min(counter.capacity(&policy).into());
        let backlog = claim.backlog.saturating_add(counter.backlogs.elsewhere(process, now));
        let quota = |delay| Hold::new(extent, WaitReason::Quota, duration(delay));
        let mut departure = |backlog| {
            counter.departure(&policy, &evidence, Demand { units, backlog, priority: rank }, now)
        };
        let departure = match departure(backlog) {
            // A call that cannot wait so long is not held back for the sake of those behind it.
            Departure::At(at) if claim.time_left.is_some_and(|left| left < duration(at - now)) => {
                departure(units)
            }
            departure => departure,
        };
        match departure {
            Departure::Now => Hold::longest(wide).map_or(Ok(()), Err)?,
            Departure::At(at) => {
                return Err(Hold { tentative: counter.flights.awaited() > 0, ..quota(at - now) });
            }
            Departure::AfterReply(at) => {
                return Err(Hold { tentative: true, recheck: duration(at - now), ..quota(0) });
            }
        }

        let lease = claim.lease.min(longest_lease);
        counter.depart(&policy, claim.ticket, units, lease, now);
        let until = now + counter.rate(&policy).span();
        counter.backlogs.note(Backlog { process, units: claim.backlog - claim.units, until }, now);
        record.note_grant(*priority);
        record.keep_for(target, now + lease);
        for ceiling in target.ceilings.iter().filter(|ceiling| !ceiling.rates.is_empty()) {
            let record = self.ceilings.entry(ceiling.key.clone()).or_default();
            record.state.depart(claim.ticket, now + lease);
            record.note_grant(*priority);
            record.keep(now + lease + ceiling.memory);
        }
        Ok(())
    }

    /// Enters the reports. Returns whether they taught something of a host's counting rule.
    pub(crate) fn settle_all(&mut self, round: &Round, now: Time) -> bool {
        round.reports.iter().fold(false, |any, report| {
            // A busy store may hear of a call seconds late, which a ceiling must not add to its
            // window. `now` was read after the round began, so this is never too early.
            let delay = round.began.saturating_duration_since(report.ended).as_millis() as Time;
            self.settle(report, now - delay, now) | any
        })
    }

    fn settle(&mut self, report: &Report, ended_by: Time, now: Time) -> bool {
        let Report { ticket, pause, .. } = report;
        let (class, outcome) = match &report.moved {
            Some(moved) => (moved, self.transfer(report, moved, now)),
            None => (&report.class, report.outcome),
        };
        let (target, known) = (&class.target, self.evidence(&class.target));
        let mut evidence = known.clone();
        let record = self.buckets.entry(target.key.clone()).or_default();
        let before = record.state.of(&class.operation).accepted_rate(&target.policy());
        record.state.settle(
            &target.policy(),
            &mut evidence,
            &class.operation,
            *ticket,
            outcome,
            now,
        );
        record.keep_for(target, now);
        let accepted = record.state.of(&class.operation).accepted_rate(&target.policy());
        let learned = evidence != known;
        if learned {
            let record = self.rules.entry(target.rule_key.clone()).or_default();
            record.state = evidence;
            record.keep(now + EVIDENCE_LIFETIME);
        }
        for ceiling in &target.ceilings {
            if let Some(record) = self.ceilings.get_mut(&ceiling.key) {
                record.state.settle(*ticket, outcome != Outcome::Unsent, ended_by);
            }
        }
        if let Some((key, pause)) = pause {
            let kind = if *key == target.key { Kind::Bucket } else { Kind::Ceiling };
            let mut pause = pause.clone();
            // A retry delay is a blind guess. A refusal that taught a lower limit has told when to go on.
            let is_guess =
                matches!(outcome, Outcome::Refused(counts, None) if counts.limit.is_none());
            if is_guess && accepted.limit < before.limit {
                pause.length = pause.length.min(accepted.time_for(1));
            }
            self.pause(kind, key, &pause, now);
        }
        learned
    }

    /// Moves a call's charge to the counter that its reply named. Returns what to settle there.
    fn transfer(&mut self, report: &Report, to: &Class, now: Time) -> Outcome {
        let (Report { class, ticket, .. }, policy) = (report, to.target.policy());
        let from = &mut self.buckets.entry(class.target.key.clone()).or_default().state;
        let units = from.of(&class.operation).flights.units_of(*ticket).unwrap_or(1);
        let unused = &mut Evidence::default();
        from.settle(&policy, unused, &class.operation, *ticket, Outcome::Unsent, now);
        let record = self.buckets.entry(to.target.key.clone()).or_default();
        record.state.of(&to.operation).depart(&policy, *ticket, units, 1, now);
        match report.outcome {
            // That counter did not see it leave, so no counting rule may be judged by its count.
            Outcome::Admitted(counts) => Outcome::RefusedElsewhere(counts),
            outcome => outcome,
        }
    }

    /// Pauses a counter or a ceiling, unless it is paused for longer already.
    pub(crate) fn pause(&mut self, kind: Kind, key: &Key, pause: &Pause, now: Time) {
        match kind {
            Kind::Bucket => self.buckets.entry(key.clone()).or_default().extend_pause(pause, now),
            Kind::Ceiling => self.ceilings.entry(key.clone()).or_default().extend_pause(pause, now),
            Kind::Rule => {}
        }
    }

    /// Counts what was sent while the record `key` could not be reached, as if it left now.
    pub(crate) fn catch_up(&mut self, target: &Target, key: &Key, units: u32, now: Time) {
        if let Some(ceiling) = target.ceilings.iter().find(|ceiling| ceiling.key == *key) {
            let record = self.ceilings.entry(key.clone()).or_default();
            record.state.count(now, units);
            return record.keep(now + ceiling.memory);
        }
        let (policy, record) = (target.policy(), self.buckets.entry(key.clone()).or_default());
        let counter = &mut record.state.main;
        counter.depart(
            &policy,
            Ticket::random(),
            units.min(counter.capacity(&policy)).into(),
            0,
            now,
        );
        record.keep_for(target, now);
    }

    /// Pulls back what a clock that stepped back has left in the future. Returns whether there was any.
    fn rewind(&mut self, target: &Target, last_lease_end: Time, now: Time) -> bool {
        let mut rewound = self.buckets.get_mut(&target.key).is_some_and(|record| {
            record.rewind_pause(now) | record.state.main.clock_stepped_back(&target.policy(), now)
        });
        for ceiling in &target.ceilings {
            rewound |= self.ceilings.get_mut(&ceiling.key).is_some_and(|record| {
                record.rewind_pause(now) | record.state.rewind(last_lease_end, now)
            });
        }
        rewound
    }

    /// What keeps the last of `calls` more requests from fitting under a ceiling.
    fn ceiling_hold(
        &mut self,
        ceiling: &CeilingTarget,
        priority: Priority,
        calls: i64,
        now: Time,
    ) -> Option<Hold> {
        let mut unused = Record::<Tally>::default();
        let record = self.ceilings.get_mut(&ceiling.key).unwrap_or(&mut unused);
        record.state.advance(ceiling.memory, now);
        let rank = record.rank(priority);
        let usable = |rate: &Rate| rate.at_most(rate.units() - rank.reserve(rate.units()));
        let delay = record.state.wait_under(ceiling.rates.iter().map(usable), calls, now);
        let full = (delay > 0).then(|| {
            Hold::new(
                ceiling.extent,
                WaitReason::Ceiling(ceiling.name.to_string()),
                duration(delay),
            )
        });
        Hold::longest(full.into_iter().chain(record.paused(ceiling.extent, now)))
    }
}
