//! An *allowance* is quota for many calls, which a process reserves at once and then spends without
//! asking the store.
//!
//! To the records it is one long call: all of it is reserved when it is given, and what was spent
//! counts from when it is over. So it can pass no limit that such a call could not, and if its
//! process dies, it counts as spent when its lease runs out. It is given only from what is spare, so
//! near a limit each call is still judged by itself.

use std::sync::Arc;

use super::{Class, CounterTarget, Grant, Limit, Record, Records};
use crate::Rate;
use crate::counter::{Evidence, Ticket};
use crate::time::Time;

/// No allowance is spent for longer. That is how late its process may hear of another's pause.
pub(crate) const LONGEST_TERM: Time = 5000;
/// A smaller one would save no work.
pub(crate) const FEWEST_CALLS: i64 = 16;
/// One takes at most one part in this many of what is spare, and so leaves enough for the others.
const SHARES: i64 = 8;

/// Asks for an allowance.
#[derive(Debug)]
pub(crate) struct Application {
    pub class: Arc<Class>,
    /// What one call costs each counter.
    pub units: Box<[i64]>,
    /// How many calls it should hold.
    pub calls: i64,
    /// The calls that wait in this process.
    pub waiting_calls: i64,
    /// For how long calls may leave on it.
    pub term: Time,
}

/// An allowance as it is given.
#[derive(Debug)]
pub(crate) struct Allowance {
    pub grant: Grant,
    /// For each counter that is a bucket's: the rate that replies must go on showing.
    pub rates: Vec<Rate>,
    /// How many of its calls may be in flight.
    pub most_at_once: i64,
}

impl Records {
    /// Reserves as much of the application as every counter can spare, if that is worth it. The
    /// last call that leaves on it gets `lease` like any other.
    pub(super) fn allow(
        &mut self,
        application: &Application,
        process: u32,
        lease: Time,
        now: Time,
    ) -> Option<Allowance> {
        let Application { class, units, waiting_calls, term, .. } = application;
        let evidence = self.evidence(&class.target);
        let mut calls = application.calls;
        let mut most_at_once = i64::MAX;
        let mut rates = Vec::new();
        for (target, &units) in class.target.counters.iter().zip(units) {
            let record = self.record(&target.key);
            let spare = record.spare(target, &evidence, process, now) / units;
            if spare < *waiting_calls {
                return None;
            }
            calls = calls.min(spare / SHARES);
            if let Some(bucket) = target.bucket() {
                let counter = record.counters.of(&class.operation);
                most_at_once = most_at_once.min(counter.most_at_once(&bucket.policy(), units));
                rates.push(counter.rate(&bucket.policy()));
            }
        }
        if calls < FEWEST_CALLS || most_at_once == 0 {
            return None;
        }

        let ticket = Ticket::random();
        let reserved: Box<[i64]> = units.iter().map(|units| units * calls).collect();
        for (target, &units) in class.target.counters.iter().zip(&reserved) {
            self.record(&target.key).take(
                target,
                &class.operation,
                ticket,
                units,
                term + lease,
                now,
            );
        }
        Some(Allowance { grant: Grant { ticket, reserved, is_risked: false }, rates, most_at_once })
    }
}

impl Record {
    /// The units that are spare, less those that other processes than this one wait for.
    fn spare(
        &mut self,
        target: &CounterTarget,
        evidence: &Evidence,
        process: u32,
        now: Time,
    ) -> i64 {
        if self.pauses.hold(target.extent, now).is_some() || self.pauses.current.is_some() {
            return 0;
        }
        match &target.limit {
            // The sum of many calls cannot say which of several counters each was on.
            Limit::Bucket(_) if self.counters.are_several() => 0,
            Limit::Bucket(bucket) => {
                let counter = self.counters.of("");
                let spare = counter.spare(&bucket.policy(), evidence, now);
                spare - counter.backlogs.elsewhere(process, now)
            }
            Limit::Ceiling(ceiling) => {
                self.tally.advance(ceiling.memory, now);
                let spare = |&rate: &Rate| rate.spare(self.tally.available(rate, now).into());
                ceiling.rates.iter().map(spare).min().unwrap_or(i64::MAX)
            }
        }
    }
}
