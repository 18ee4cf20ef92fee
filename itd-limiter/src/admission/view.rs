//! Questions to the records that charge nothing.

use std::time::Duration;

use super::{CeilingTarget, Class, Extent, Hold, Key, Records, Target, Wait, WaitReason};
use crate::counter::{Counter, Demand, Estimate};
use crate::time::{Time, duration};
use crate::{Priority, Scope};

/// What is left of a bucket, or of one rate of a ceiling.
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
    /// The most that one call of this class can cost.
    pub(crate) fn capacity(&mut self, class: &Class, now: Time) -> u32 {
        // A limit that turns every call away could never be corrected, so it is believed only a while.
        let record = self.buckets.get_mut(&class.target.key).filter(|record| record.expires > now);
        let mut unused = Counter::default();
        let counter = record.map_or(&mut unused, |record| record.state.of(&class.operation));
        counter.capacity(&class.target.policy())
    }

    /// The longest of the waits before the last call of `demand` could leave. `calls` gives their
    /// number under each ceiling.
    /// `bound` picks a figure while the counter's is uncertain.
    pub(crate) fn estimate(
        &mut self,
        class: &Class,
        calls: impl Fn(&Key) -> i64,
        demand: Demand,
        bound: fn(Estimate) -> Time,
        now: Time,
    ) -> Option<Wait> {
        let (target, evidence) = (&class.target, self.evidence(&class.target));
        let record = self.buckets.entry(target.key.clone()).or_default();
        let paused = record.paused(Extent::Bucket, now);
        let counter = record.state.of(&class.operation);
        let delay = bound(counter.estimate(&target.policy(), &evidence, demand, now));
        // Whatever comes of the quota, the caller should learn of the refusal.
        let reason = paused.as_ref().map_or(WaitReason::Quota, |hold| hold.wait.reason.clone());
        let quota = (delay > 0).then(|| Hold::new(Extent::Bucket, reason, duration(delay)));
        let ceilings = (target.ceilings.iter()).filter_map(|ceiling| {
            self.ceiling_hold(ceiling, class.priority, calls(&ceiling.key), now)
        });
        Some(Hold::longest(ceilings.chain(quota).chain(paused))?.wait)
    }

    /// Whether nothing narrower than its host holds a call of this class.
    pub(crate) fn is_ready(&mut self, class: &Class, now: Time) -> bool {
        let one = Demand { units: 1, backlog: 1, priority: class.priority };
        let (target, evidence) = (&class.target, self.evidence(&class.target));
        let record = self.buckets.entry(target.key.clone()).or_default();
        let quota =
            record.state.of(&class.operation).estimate(&target.policy(), &evidence, one, now);
        let mut narrow = target.ceilings.iter().filter(|ceiling| ceiling.extent != Extent::Host);
        record.pause_left(now).max(quota.at_most) == 0
            && narrow.all(|ceiling| self.ceiling_hold(ceiling, class.priority, 1, now).is_none())
    }

    pub(crate) fn bucket_quota(&mut self, target: &Target, now: Time) -> Quota {
        let (policy, evidence) = (target.policy(), self.evidence(target));
        let record = self.buckets.entry(target.key.clone()).or_default();
        let (counter, paused) = (&record.state.main, record.pause_left(now));
        let one = Demand { units: 1, backlog: 1, priority: Priority::Normal };
        Quota {
            name: target.bucket.name.clone(),
            ceiling: None,
            limit: counter.rate(&policy).limit,
            window: counter.rate(&policy).window,
            available: if paused > 0 { 0 } else { counter.available(&policy, &evidence, now) },
            wait: duration(paused.max(counter.estimate(&policy, &evidence, one, now).at_most)),
        }
    }

    pub(crate) fn ceiling_quota(&mut self, ceiling: &CeilingTarget, now: Time) -> Vec<Quota> {
        let record = self.ceilings.entry(ceiling.key.clone()).or_default();
        record.state.advance(ceiling.memory, now);
        let paused = record.pause_left(now);
        let quotas = ceiling.rates.iter().map(|&rate| Quota {
            name: ceiling.name.to_string(),
            ceiling: Some(ceiling.scope),
            limit: rate.limit,
            window: rate.window,
            available: if paused > 0 { 0 } else { record.state.available(rate, now) },
            wait: duration(paused.max(record.state.wait(rate, 1, now))),
        });
        quotas.collect()
    }
}
