//! The counters behind one bucket. It is declared to have one, and replies may show more:
//!
//! - operations whose replies report different limits cannot be on the same counter;
//! - a `RateLimit` header with several policies tells of as many counters, which all must allow a call.

use super::record::Ending;
use crate::counter::{Counter, Counts, Evidence, Outcome, Policy, Queueing, Settlement, Ticket};
use crate::time::Time;

/// These bound the record's size against a server that makes limits up.
const MOST_COUNTERS: usize = 8;
const MOST_EXEMPT: usize = 64;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Counters {
    /// The counter of every operation that has not shown itself to be on another. Boxed, as most
    /// records are not a bucket's.
    pub main: Option<Box<Counter>>,
    /// The last operation to report `main`'s limit. If it reports another, the limit has changed.
    pub last_reporter: Option<String>,
    pub separate: Vec<SeparateCounter>,
    pub policies: Vec<PolicyCounter>,
}

/// Counts some operations in place of the main counter.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SeparateCounter {
    pub operations: Vec<String>,
    pub counter: Counter,
}

/// Counts calls beside their own counter, which has the policy with the shortest window.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct PolicyCounter {
    pub name: String,
    /// The operations whose last reply listed only other policies.
    pub exempt: Vec<String>,
    pub counter: Counter,
}

impl Counters {
    /// The operation's own counter.
    pub(super) fn of(&mut self, operation: &str) -> &mut Counter {
        own_counter(&mut self.main, &mut self.separate, operation)
    }

    /// Every counter that a call of `operation` spends from, its own first.
    pub(super) fn all_of(
        &mut self,
        operation: &str,
        policy: Policy,
    ) -> impl Iterator<Item = (&mut Counter, Policy)> {
        let own = own_counter(&mut self.main, &mut self.separate, operation);
        let further = self.policies.iter_mut().filter(move |it| !contains(&it.exempt, operation));
        let further = further.map(move |it| (&mut it.counter, policy.undeclared()));
        std::iter::once((own, policy)).chain(further)
    }

    pub(super) fn capacity(&self, policy: &Policy, operation: &str) -> u32 {
        let separate = self.separate.iter().find(|it| contains(&it.operations, operation));
        match separate.map(|it| &it.counter).or(self.main.as_deref()) {
            Some(counter) => counter.capacity(policy),
            None => Counter::default().capacity(policy),
        }
    }

    pub(super) fn are_several(&self) -> bool {
        !self.separate.is_empty() || !self.policies.is_empty()
    }

    /// Whether one operation may be held while another has quota.
    pub(super) fn differ_by_operation(&self) -> bool {
        !self.separate.is_empty() || self.policies.iter().any(|it| !it.exempt.is_empty())
    }

    /// Settles a call on the counters that its reply reports.
    pub(super) fn settle(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        ending: &Ending<'_>,
        now: Time,
    ) {
        let Ending { operation, ticket, settlement, .. } = *ending;
        if policy.queueing == Queueing::PerBucket {
            self.add_policies(ending);
            if let Some(limit) = settlement.outcome.counts().limit {
                self.assign(operation, limit);
            }
        }
        self.of(operation).settle(policy, evidence, ticket, settlement, now);
        for further in &mut self.policies {
            if let Some(outcome) = further.outcome(ending) {
                let settlement = Settlement { outcome, ..settlement };
                further.counter.settle(&policy.undeclared(), evidence, ticket, settlement, now);
            }
        }
        // A lost call stays in flight under no ticket, so only counters that it was not on are left.
        self.withdraw(policy, ticket, now);
    }

    /// Gives a call's units back to each counter that still holds them.
    pub(super) fn withdraw(&mut self, policy: &Policy, ticket: Ticket, now: Time) {
        let settlement =
            Settlement { outcome: Outcome::Uncounted, reserved: 0, cost: 0, age: 0, lateness: 0 };
        let own =
            self.separate.iter_mut().map(|it| &mut it.counter).chain(self.main.as_deref_mut());
        let further = self.policies.iter_mut().map(|it| (&mut it.counter, policy.undeclared()));
        for (counter, policy) in own.map(|counter| (counter, *policy)).chain(further) {
            if counter.flights.has(ticket) {
                counter.settle(&policy, &mut Evidence::default(), ticket, settlement, now);
            }
        }
    }

    pub(super) fn longest_window(&self, policy: &Policy) -> Time {
        let windows = self.iter().map(|counter| counter.rate(policy).window_ms());
        windows.max().unwrap_or(policy.rate.window_ms())
    }

    pub(super) fn expires_at(&self, policy: &Policy) -> Time {
        self.iter().map(|counter| counter.expires_at(policy)).max().unwrap_or(0)
    }

    pub(super) fn clock_stepped_back(&self, policy: &Policy, now: Time) -> bool {
        self.main.as_ref().is_some_and(|main| main.clock_stepped_back(policy, now))
    }

    fn iter(&self) -> impl Iterator<Item = &Counter> {
        let separate = self.separate.iter().map(|it| &it.counter);
        let further = self.policies.iter().map(|it| &it.counter);
        self.main.as_deref().into_iter().chain(separate).chain(further)
    }

    fn add_policies(&mut self, ending: &Ending<'_>) {
        for (name, _) in ending.policies.iter().skip(1) {
            let is_new = self.policies.iter().all(|known| *known.name != **name);
            if is_new && self.policies.len() < MOST_COUNTERS {
                let counter = Counter::beside(self.of(ending.operation));
                self.policies.push(PolicyCounter {
                    name: name.to_string(),
                    exempt: Vec::new(),
                    counter,
                });
            }
        }
    }

    /// Puts `operation` on the counter that has this limit.
    fn assign(&mut self, operation: &str, limit: u32) {
        let main_limit = self.main.as_ref().and_then(|main| main.limit);
        let is_last_reporter = self.last_reporter.as_deref() == Some(operation);
        let is_in_place = self.of(operation).limit == Some(limit);
        if is_in_place && (is_last_reporter || main_limit != Some(limit)) {
            return;
        }
        for separate in &mut self.separate {
            separate.operations.retain(|other| other != operation);
        }
        self.separate.retain(|separate| !separate.operations.is_empty());

        let is_apart = self.last_reporter.is_some()
            && !is_last_reporter
            && main_limit.is_some_and(|main| main != limit);
        match self.separate.iter().position(|it| it.counter.limit == Some(limit)) {
            Some(index) if is_apart => self.separate[index].operations.push(operation.to_owned()),
            None if is_apart && self.separate.len() < MOST_COUNTERS => {
                let counter = Counter { limit: Some(limit), ..Counter::default() };
                self.separate
                    .push(SeparateCounter { operations: vec![operation.to_owned()], counter });
            }
            // The limit has changed. A separate counter that saw it first is merged back.
            _ => {
                self.separate.retain(|separate| separate.counter.limit != Some(limit));
                self.last_reporter = Some(operation.to_owned());
            }
        }
    }
}

impl PolicyCounter {
    /// What became of a call under this policy, if it is under it. Notes who is exempt.
    fn outcome(&mut self, ending: &Ending<'_>) -> Option<Outcome> {
        let is_exempt = contains(&self.exempt, ending.operation);
        if ending.policies.is_empty() {
            return (!is_exempt).then(|| match ending.settlement.outcome {
                Outcome::Refused(..) => Outcome::RefusedElsewhere(Counts::default()),
                outcome => outcome.with_counts(Counts::default()),
            });
        }
        let listed = ending.policies.iter().find(|(name, _)| **name == *self.name);
        if listed.is_some() {
            self.exempt.retain(|other| other != ending.operation);
        } else if !is_exempt && self.exempt.len() < MOST_EXEMPT {
            self.exempt.push(ending.operation.to_owned());
        }
        listed.map(|(_, outcome)| *outcome)
    }
}

fn own_counter<'a>(
    main: &'a mut Option<Box<Counter>>,
    separate: &'a mut [SeparateCounter],
    operation: &str,
) -> &'a mut Counter {
    match separate.iter_mut().find(|it| contains(&it.operations, operation)) {
        Some(separate) => &mut separate.counter,
        None => main.get_or_insert_default(),
    }
}

fn contains(operations: &[String], operation: &str) -> bool {
    operations.iter().any(|other| other == operation)
}
