//! The counters behind one bucket. It should have one, but our map of the server may be wrong:
//! operations whose replies report different limits cannot be on the same counter.

use crate::counter::{Counter, Evidence, Outcome, Policy, Queueing, Ticket};
use crate::time::Time;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Counters {
    /// The counter of every operation that has not shown itself to be on another.
    pub main: Counter,
    /// The last operation to report `main`'s limit. If it reports another, the limit has changed.
    pub witness: Option<String>,
    pub sides: Vec<SideCounter>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SideCounter {
    pub operations: Vec<String>,
    pub counter: Counter,
}

/// Bounds the record's size against a server that makes limits up.
const MOST_SIDES: usize = 8;

impl Counters {
    pub(super) fn of(&mut self, operation: &str) -> &mut Counter {
        let side =
            self.sides.iter_mut().find(|side| side.operations.iter().any(|o| o == operation));
        side.map_or(&mut self.main, |side| &mut side.counter)
    }

    /// Settles a call on the counter whose limit its reply reports.
    pub(super) fn settle(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        operation: &str,
        ticket: Ticket,
        outcome: Outcome,
        now: Time,
    ) {
        if let (Some(limit), Queueing::PerBucket) = (outcome.counts().limit, policy.queueing) {
            self.assign(operation, limit);
        }
        self.of(operation).settle(policy, evidence, ticket, outcome, now);
        // If it was charged to another, that one never counted it.
        let sides = self.sides.iter_mut().map(|side| &mut side.counter);
        for counter in sides.chain([&mut self.main]).filter(|counter| counter.flights.has(ticket)) {
            counter.settle(policy, evidence, ticket, Outcome::Unsent, now);
        }
    }

    pub(super) fn expires_at(&self, policy: &Policy) -> Time {
        let sides = self.sides.iter().map(|side| side.counter.expires_at(policy));
        sides.fold(self.main.expires_at(policy), Time::max)
    }

    fn assign(&mut self, operation: &str, limit: u32) {
        let is_witness = self.witness.as_deref() == Some(operation);
        if self.of(operation).limit == Some(limit) && (is_witness || self.main.limit != Some(limit))
        {
            return;
        }
        self.sides.iter_mut().for_each(|side| side.operations.retain(|other| other != operation));
        self.sides.retain(|side| !side.operations.is_empty());

        let is_apart = self.witness.is_some()
            && !is_witness
            && self.main.limit.is_some_and(|main| main != limit);
        match self.sides.iter().position(|side| side.counter.limit == Some(limit)) {
            Some(index) if is_apart => self.sides[index].operations.push(operation.to_owned()),
            None if is_apart && self.sides.len() < MOST_SIDES => {
                let counter = Counter { limit: Some(limit), ..Counter::default() };
                self.sides.push(SideCounter { operations: vec![operation.to_owned()], counter });
            }
            // The limit has changed. A side counter that saw it first is merged back.
            _ => {
                self.sides.retain(|side| side.counter.limit != Some(limit));
                self.witness = Some(operation.to_owned());
            }
        }
    }
}
