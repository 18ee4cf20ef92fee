//! How long calls would wait, if they were made now.

use std::time::Duration;

use crate::admission::{Class, Key, Target};
use crate::counter::{Demand, Estimate};
use crate::time::Time;
use crate::{Charge, Error, Limiter, Wait, WaitReason};

/// So many calls that are all alike.
struct Load {
    class: Class,
    cost: i64,
    calls: i64,
    /// With those of `calls`, the units that leave before the last of them does.
    units: i64,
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
        let wait = self.longest_wait(plan, beside, |estimate| estimate.at_most).await?;
        Ok(wait.map_or(Duration::ZERO, |wait| wait.delay))
    }

    /// Checks a plan before any of it is begun. Unlike an estimate, it hopes for the best of what is
    /// not known yet, such as how the server counts.
    ///
    /// # Errors
    ///
    /// [`Error::WaitTooLong`] if its last call is certain to wait longer than `max_wait`.
    pub async fn check_plan(
        &self,
        plan: &[(Charge, usize)],
        max_wait: Duration,
    ) -> Result<(), Error> {
        let wait = self.longest_wait(plan, &[], |estimate| estimate.at_least).await?;
        wait.filter(|wait| wait.delay > max_wait)
            .map_or(Ok(()), |wait| Err(Error::WaitTooLong(wait)))
    }

    /// Every limit works off its calls at the same time, so the slowest decides.
    async fn longest_wait(
        &self,
        plan: &[(Charge, usize)],
        beside: &[(Charge, usize)],
        bound: fn(Estimate) -> Time,
    ) -> Result<Option<Wait>, Error> {
        let (mut plan, beside) = (self.loads(plan)?, self.loads(beside)?);
        self.0.catch_up().await;
        self.add_waiting(&mut plan);
        let sum = |shares: &dyn Fn(&Target) -> bool, amount: fn(&Load) -> i64| {
            let sharing = plan.iter().chain(&beside).filter(|load| shares(&load.class.target));
            sharing.map(amount).fold(0, i64::saturating_add).min(i64::MAX / 2)
        };
        let calls_under =
            |key: &Key| sum(&|it| it.keys().any(|(_, other)| other == key), |load| load.calls);

        let mut keys: Vec<_> = plan.iter().flat_map(|load| load.class.target.keys()).collect();
        keys.sort_unstable();
        keys.dedup();
        let waits = self.0.keeper.current(&keys, |records, now| {
            let waits = plan.iter().filter_map(|Load { class, cost, .. }| {
                let backlog = sum(&|other| other.key == class.target.key, |load| load.units);
                let demand = Demand { units: *cost, backlog, priority: class.priority };
                records.estimate(class, calls_under, demand, bound, now)
            });
            waits.collect::<Vec<_>>()
        });
        let waits = waits.await;
        let spaced = plan.iter().flat_map(|Load { class: Class { target, .. }, .. }| {
            let gaps = [
                (target.bucket.gap, calls_under(&target.key)),
                (self.0.targets.host_gap(), calls_under(target.host_pause_key())),
            ];
            gaps.map(|(gap, calls)| Wait {
                reason: WaitReason::Rps,
                delay: gap.saturating_mul((calls - 1).try_into().unwrap_or(u32::MAX)),
            })
        });
        Ok(spaced.chain(waits).max_by_key(|wait| wait.delay))
    }

    fn loads(&self, charges: &[(Charge, usize)]) -> Result<Vec<Load>, Error> {
        let mut loads = Vec::new();
        for (charge, calls) in charges {
            let (target, operation) = (self.0.targets.find(charge)?, charge.operation.clone());
            let class = Class { target, operation, priority: charge.priority };
            let calls = i64::from(u32::try_from(*calls).unwrap_or(u32::MAX));
            let cost = i64::from(charge.cost);
            if calls > 0 {
                loads.push(Load { class, cost, calls, units: calls.saturating_mul(cost) });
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
                let (calls, units) = self.0.inspect(|queues| queues.ahead_of(class, (u64::MAX, 0)));
                plan[index].calls += calls;
                plan[index].units = plan[index].units.saturating_add(units);
            }
        }
    }
}
