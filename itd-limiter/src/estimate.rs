//! How long calls would wait, if they were made now.

use std::time::Duration;

use crate::admission::{Ask, Class, Key};
use crate::counter::Demand;
use crate::queue::Ahead;
use crate::{Charge, Error, Limiter, Wait, WaitReason};

/// So many calls that are all alike.
struct Load {
    class: Class,
    /// What each asks of each counter.
    asks: Vec<Ask>,
    calls: i64,
    /// The calls that wait before them.
    ahead: Ahead,
}

impl Load {
    /// The units that leave the counter `key` until its last call has.
    fn units_of(&self, key: &Key) -> i64 {
        let Some(index) = self.index_of(key) else { return 0 };
        self.calls.saturating_mul(self.asks[index].units).saturating_add(self.ahead.units_of(index))
    }

    fn calls_under(&self, key: &Key) -> i64 {
        self.index_of(key).map_or(0, |_| self.calls + self.ahead.calls)
    }

    fn index_of(&self, key: &Key) -> Option<usize> {
        self.class.target.counters.iter().position(|counter| counter.key == *key)
    }
}

impl Limiter {
    /// How long it would be until the last of `calls` more calls with this charge could leave, behind
    /// those that are waiting now. The replies' own time is not included.
    ///
    /// # Errors
    ///
    /// If the charge names a host or a ceiling that the limits lack.
    pub async fn estimate(&self, charge: &Charge, calls: usize) -> Result<Duration, Error> {
        self.estimate_plan(&[(charge.clone(), calls)], &[]).await
    }

    /// Like [`estimate`](Self::estimate), for a `plan` of so many calls with each charge.
    ///
    /// `beside` is for calls that others will make meanwhile. They count only where they share a
    /// counter or a ceiling with the plan.
    ///
    /// # Errors
    ///
    /// If a charge names a host or a ceiling that the limits lack.
    pub async fn estimate_plan(
        &self,
        plan: &[(Charge, usize)],
        beside: &[(Charge, usize)],
    ) -> Result<Duration, Error> {
        let wait = self.longest_wait(plan, beside).await?;
        Ok(wait.map_or(Duration::ZERO, |wait| wait.delay))
    }

    /// Checks a plan before any of it is begun, so that no quota is spent on half a job.
    ///
    /// # Errors
    ///
    /// [`Error::WaitTooLong`] if its [estimate](Self::estimate_plan) is longer than `max_wait`.
    #[doc(hidden)]
    pub async fn check_plan(
        &self,
        plan: &[(Charge, usize)],
        beside: &[(Charge, usize)],
        max_wait: Duration,
    ) -> Result<(), Error> {
        match self.longest_wait(plan, beside).await? {
            Some(wait) if wait.delay > max_wait => Err(Error::WaitTooLong(wait)),
            _ => Ok(()),
        }
    }

    /// Every limit works off its calls at the same time, so the slowest decides.
    async fn longest_wait(
        &self,
        plan: &[(Charge, usize)],
        beside: &[(Charge, usize)],
    ) -> Result<Option<Wait>, Error> {
        let mut plan = self.loads(plan)?;
        let beside = self.loads(beside)?;
        self.0.catch_up().await;
        self.add_waiting(&mut plan);
        let total = |key: &Key, amount: fn(&Load, &Key) -> i64| {
            let amounts = plan.iter().chain(&beside).map(|load| amount(load, key));
            amounts.fold(0, i64::saturating_add).min(i64::MAX / 2)
        };

        let mut keys: Vec<_> = plan.iter().flat_map(|load| load.class.target.keys()).collect();
        keys.sort_unstable();
        keys.dedup();
        let for_quota = self.0.keeper.current(&keys, |records, now| {
            let waits = plan.iter().filter_map(|Load { class, asks, .. }| {
                let demand = |index: usize| Demand {
                    units: asks[index].units,
                    backlog: total(&class.target.counters[index].key, Load::units_of),
                    priority: class.priority,
                };
                records.estimate(class, demand, |estimate| estimate.at_most, now)
            });
            waits.collect::<Vec<_>>()
        });
        let for_quota = for_quota.await;
        let for_rps = plan.iter().flat_map(|Load { class: Class { target, .. }, .. }| {
            let gaps = [
                (target.bucket.gap, total(&target.key, Load::calls_under)),
                (self.0.targets.host_gap(), total(target.host_pause_key(), Load::calls_under)),
            ];
            gaps.map(|(gap, calls)| Wait {
                reason: WaitReason::Rps,
                delay: gap.saturating_mul((calls - 1).try_into().unwrap_or(u32::MAX)),
            })
        });
        Ok(for_rps.chain(for_quota).max_by_key(|wait| wait.delay))
    }

    fn loads(&self, charges: &[(Charge, usize)]) -> Result<Vec<Load>, Error> {
        let mut loads = Vec::new();
        for (charge, calls) in charges {
            let target = self.0.targets.find(charge)?;
            let amounts = target.amounts(charge);
            let class = Class {
                target,
                account: charge.account.as_str().into(),
                operation: charge.operation.clone(),
                priority: charge.priority,
            };
            let calls = i64::from(u32::try_from(*calls).unwrap_or(u32::MAX));
            if calls > 0 {
                loads.push(Load {
                    asks: class.asks(&amounts),
                    class,
                    calls,
                    ahead: Ahead::default(),
                });
            }
        }
        Ok(loads)
    }

    /// Adds the calls that wait now, once for each target: to its load of the lowest priority.
    fn add_waiting(&self, plan: &mut [Load]) {
        plan.sort_by_key(|load| load.class.priority);
        for index in 0..plan.len() {
            let class = &plan[index].class;
            if plan[..index].iter().all(|earlier| earlier.class.target != class.target) {
                plan[index].ahead =
                    self.0.inspect(|queues| queues.ahead_of_new(class, plan[index].calls));
            }
        }
    }
}
