//! The counters that a call spends from, each with the limit that it keeps to.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use super::named::CounterNames;
use super::prices::Prices;
use super::{Ask, Class, Extent, Key, WaitReason};
use crate::counter::Policy;
use crate::limits::Amount;
use crate::time::Time;
use crate::{Bucket, Charge, Rate, Scope};

/// The counters of a call. It waits in the queue of the first, which is a bucket's.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    pub host: usize,
    /// The buckets, then the ceilings. The last has no limit, and only takes a pause of the whole host.
    pub counters: Vec<CounterTarget>,
    /// The record of what is known of the host's counting rule.
    pub evidence_key: Key,
    /// The first counter's key and bucket.
    pub key: Key,
    pub bucket: Arc<BucketTarget>,
    /// The parameters in that key.
    pub label: Option<String>,
    /// That counter is one of many in its bucket, which come and go.
    pub is_keyed: bool,
    /// What replies call it. That stands in the key in place of the bucket.
    pub(super) name: Option<Arc<str>>,
    pub(super) policy: Policy,
}

/// One counter of a call.
#[derive(Debug, Clone)]
pub(crate) struct CounterTarget {
    pub key: Key,
    pub limit: Limit,
    /// Whose calls it counts.
    pub scope: Scope,
    /// Which other calls wait with one that it holds.
    pub extent: Extent,
}

#[derive(Debug, Clone)]
pub(crate) enum Limit {
    /// Replies may tell what is left, and refusals teach.
    Bucket(BucketLimit),
    /// Only our own calls tell what is left.
    Ceiling(Arc<CeilingTarget>),
}

#[derive(Debug, Clone)]
pub(crate) struct BucketLimit {
    pub bucket: Arc<BucketTarget>,
    pub(super) policy: Policy,
    /// Its key has the value of a parameter in it.
    pub(super) has_parameters: bool,
}

/// A bucket with the options applied.
#[derive(Debug)]
pub(crate) struct BucketTarget {
    pub name: String,
    /// The bucket as it is declared, or the one that it is like.
    pub declared: Bucket,
    pub concurrency: usize,
    /// The least time between two starts.
    pub gap: Duration,
    pub window: Duration,
    pub(super) has_stated_concurrency: bool,
    pub(super) limit: AtomicU32,
    pub(super) burst: Option<u32>,
    pub(super) names: CounterNames,
    pub(super) prices: Prices,
}

/// A ceiling with the options applied. One that is off has no rates, and still takes a pause.
#[derive(Debug)]
pub(crate) struct CeilingTarget {
    pub name: String,
    pub rates: Vec<Rate>,
    /// How long a request matters to it. Others in the store may use the declared rates.
    pub memory: Time,
}

impl Target {
    /// The policy of the first counter.
    pub(crate) fn policy(&self) -> Policy {
        self.bucket.with_current_limit(self.policy)
    }

    /// The record that takes a pause of the whole host.
    pub(crate) fn host_pause_key(&self) -> &Key {
        self.counters.last().map_or(&self.key, |counter| &counter.key)
    }

    /// The counters that are buckets', which come first.
    pub(crate) fn buckets(&self) -> impl Iterator<Item = &BucketLimit> {
        self.counters.iter().map_while(CounterTarget::bucket)
    }

    /// What `charge` asks of each of those.
    pub(crate) fn amounts(&self, charge: &Charge) -> Arc<[Amount]> {
        let further = self.buckets().skip(1).filter_map(|limit| {
            let (_, amount) = charge.also.iter().find(|(name, _)| *name == limit.bucket.name)?;
            Some(amount)
        });
        std::iter::once(&charge.amount).chain(further).cloned().collect()
    }

    /// Notes what a reply to `operation` calls its counter.
    pub(crate) fn note_name(&self, operation: &str, name: &str) {
        self.bucket.names.note(self.host, operation, name, self.bucket.window);
    }

    /// The keys of all the records that its calls read.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.counters.iter().map(|counter| &counter.key).chain([&self.evidence_key])
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.keys().eq(other.keys())
    }
}

impl Class {
    /// What a call with these `amounts` would ask of each counter now. A ceiling counts requests.
    pub(crate) fn asks(&self, amounts: &[Amount]) -> Vec<Ask> {
        let ask = |(index, counter): (usize, &CounterTarget)| match counter.bucket() {
            Some(limit) => Ask {
                units: limit.bucket.prices.expected(&counter.key, &self.operation, &amounts[index]),
                is_estimate: amounts[index].likeness.is_some(),
            },
            None => Ask { units: 1, is_estimate: false },
        };
        self.target.counters.iter().enumerate().map(ask).collect()
    }

    /// Notes that a call needed so many `units` of the counter with this index.
    pub(crate) fn note_price(&self, index: usize, amount: &Amount, units: i64) {
        let counter = &self.target.counters[index];
        if let Some(limit) = counter.bucket() {
            limit.bucket.prices.note(&counter.key, &self.operation, amount, units);
        }
    }
}

impl CounterTarget {
    pub(crate) fn bucket(&self) -> Option<&BucketLimit> {
        match &self.limit {
            Limit::Bucket(bucket) => Some(bucket),
            Limit::Ceiling(_) => None,
        }
    }

    /// The window of its limit, or the longest of them.
    pub(crate) fn window(&self) -> Time {
        match &self.limit {
            Limit::Bucket(bucket) => bucket.policy.rate.window_ms(),
            Limit::Ceiling(ceiling) => ceiling.memory,
        }
    }

    /// The time that `units` take at an even pace under the declared limit, if it has one.
    pub(crate) fn time_for(&self, units: i64) -> Option<Time> {
        match &self.limit {
            Limit::Bucket(bucket) => Some(bucket.policy().rate.time_for(units)),
            Limit::Ceiling(ceiling) => ceiling.rates.iter().map(|rate| rate.time_for(units)).max(),
        }
    }

    /// Whether it is a bucket's, and not the one whose queue the call waits in.
    pub(super) fn is_further_bucket(&self) -> bool {
        self.bucket().is_some() && self.extent != Extent::Bucket
    }

    pub(super) fn wait_reason(&self) -> WaitReason {
        match &self.limit {
            Limit::Bucket(it) if self.is_further_bucket() => {
                WaitReason::Bucket(it.bucket.name.clone())
            }
            Limit::Bucket(_) => WaitReason::Quota,
            Limit::Ceiling(ceiling) => WaitReason::Ceiling(ceiling.name.clone()),
        }
    }
}

impl BucketLimit {
    pub(crate) fn policy(&self) -> Policy {
        self.bucket.with_current_limit(self.policy)
    }
}

impl BucketTarget {
    /// The declared limit can change while calls wait.
    fn with_current_limit(&self, policy: Policy) -> Policy {
        Policy { rate: Rate::new(self.limit.load(Relaxed), self.window), ..policy }
    }
}

impl CeilingTarget {
    pub(super) fn capacity(&self) -> i64 {
        self.rates.iter().map(|rate| rate.units()).min().unwrap_or(u32::MAX.into())
    }
}
