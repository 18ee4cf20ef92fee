//! Questions to the records that charge nothing.

use std::time::Duration;

use super::{Class, CounterTarget, Extent, Hold, Limit, Record, Records, Target, Wait};
use crate::counter::{Demand, Estimate, Evidence};
use crate::time::{Time, duration};
use crate::{Priority, Scope};

/// What is left of a bucket or a ceiling, under one of its rates.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quota {
    /// The bucket's or ceiling's name.
    pub name: String,
    /// A ceiling's scope; a bucket has none.
    pub ceiling: Option<Scope>,
    /// The units in a window.
    pub limit: u32,
    /// The window.
    pub window: Duration,
    /// The units that are known to fit now.
    pub available: u32,
    /// The time until the next request could leave.
    pub wait: Duration,
}

impl Records {
    /// The most that one call of this class can take from the counter with this index.
    pub(crate) fn capacity(&self, class: &Class, index: usize, now: Time) -> i64 {
        let counter = &class.target.counters[index];
        // A limit that turns every call away could never be corrected, so it is believed only a while.
        match self.by_key.get(&counter.key).filter(|record| record.expires > now) {
            Some(record) => record.capacity(counter, &class.operation),
            None => Record::default().capacity(counter, &class.operation),
        }
    }

    /// The longest of the waits before the last of some calls could leave. `demand` gives what they
    /// ask of the counter with each index. `bound` picks a figure while a counter's is uncertain.
    pub(crate) fn estimate(
        &mut self,
        class: &Class,
        demand: impl Fn(usize) -> Demand,
        bound: fn(Estimate) -> Time,
        now: Time,
    ) -> Option<Wait> {
        let evidence = self.evidence(&class.target);
        let holds = class.target.counters.iter().enumerate().filter_map(|(index, counter)| {
            let record = self.record(&counter.key);
            record.estimate(counter, &evidence, &class.operation, demand(index), bound, now)
        });
        Some(Hold::longest(holds)?.wait)
    }

    /// Whether nothing narrower than its host holds a call of this class.
    pub(crate) fn is_ready(&mut self, class: &Class, now: Time) -> bool {
        let evidence = self.evidence(&class.target);
        let one = Demand::single(class.priority);
        let mut narrow = class.target.counters.iter().filter(|it| it.extent != Extent::Host);
        narrow.all(|counter| {
            let record = self.record(&counter.key);
            record
                .estimate(counter, &evidence, &class.operation, one, |it| it.at_most, now)
                .is_none()
        })
    }

    /// What is left of a counter: one entry for each of its rates. A bucket's needs its `target`.
    pub(crate) fn quota(
        &mut self,
        counter: &CounterTarget,
        target: Option<&Target>,
        now: Time,
    ) -> Vec<Quota> {
        let evidence = target.map(|target| self.evidence(target)).unwrap_or_default();
        let record = self.record(&counter.key);
        let mut quotas = record.unpaused_quota(counter, &evidence, now);
        let paused = duration(record.pauses.left(now));
        for quota in quotas.iter_mut().filter(|_| !paused.is_zero()) {
            quota.available = 0;
            quota.wait = quota.wait.max(paused);
        }
        quotas
    }
}

impl Record {
    pub(super) fn estimate(
        &mut self,
        target: &CounterTarget,
        evidence: &Evidence,
        operation: &str,
        demand: Demand,
        bound: fn(Estimate) -> Time,
        now: Time,
    ) -> Option<Hold> {
        let paused = self.pauses.hold(target.extent, now).filter(|hold| !hold.tentative);
        let full = match &target.limit {
            Limit::Bucket(bucket) => {
                let counters = self.counters.all_of(operation, bucket.policy());
                let delays = counters.map(|(counter, policy)| {
                    let units = demand.units.min(counter.capacity(&policy).into());
                    bound(counter.estimate(&policy, evidence, Demand { units, ..demand }, now))
                });
                // Whatever comes of the quota, the caller should learn of the refusal.
                let reason =
                    paused.as_ref().map_or(target.wait_reason(), |it| it.wait.reason.clone());
                let delay = delays.max().filter(|&delay| delay > 0);
                delay.map(|delay| Hold::new(target.extent, reason, duration(delay)))
            }
            Limit::Ceiling(ceiling) => {
                let priority = self.fairness.rank(demand.priority);
                self.ceiling_hold(target, ceiling, priority, demand.backlog, now)
            }
        };
        Hold::longest(full.into_iter().chain(paused))
    }

    fn unpaused_quota(
        &mut self,
        target: &CounterTarget,
        evidence: &Evidence,
        now: Time,
    ) -> Vec<Quota> {
        match &target.limit {
            Limit::Bucket(bucket) => {
                let one = Demand::single(Priority::Normal);
                let counters = self.counters.all_of("", bucket.policy());
                let quotas = counters.map(|(counter, policy)| Quota {
                    name: bucket.bucket.name.clone(),
                    ceiling: None,
                    limit: counter.rate(&policy).limit,
                    window: counter.rate(&policy).window,
                    available: counter.available(&policy, evidence, now),
                    wait: duration(counter.estimate(&policy, evidence, one, now).at_most),
                });
                quotas.collect()
            }
            Limit::Ceiling(ceiling) => {
                self.tally.advance(ceiling.memory, now);
                let quotas = ceiling.rates.iter().map(|&rate| Quota {
                    name: ceiling.name.clone(),
                    ceiling: Some(target.scope),
                    limit: rate.limit,
                    window: rate.window,
                    available: self.tally.available(rate, now),
                    wait: duration(self.tally.wait(rate, 1, now)),
                });
                quotas.collect()
            }
        }
    }
}
