//! How one program keeps to an API's limits.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use super::{Counting, Pacing, Rate};

/// How calls are queued and paced. A wrong value is reported when the limiter is built.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct Options {
    /// Replaces the pacing of the [`Limits`](crate::Limits).
    pub pacing: Option<Pacing>,
    /// Replaces their counting rule.
    pub counting: Option<Counting>,
    /// Replaces their pauses after refusals.
    pub retry_delays: Option<Vec<Duration>>,
    /// Replaces their window, as for a mock with a short one. The windows of buckets and ceilings
    /// change in proportion.
    pub window: Option<Duration>,
    /// For a rule that follows the server's clock: any time at which a window began, to within
    /// 1/128 of a window by our clock. It is believed until a call is refused.
    pub window_start: Option<SystemTime>,
    /// The most requests in flight to one host. The default is 6.
    pub concurrency: usize,
    /// The most requests that start in a second, for each host. They are spaced evenly.
    pub rps: Option<f64>,
    /// With `false`, each host has one queue, and a pause holds all its requests. Overrides,
    /// `bucket_concurrency`, `Smooth` and `Adaptive` then have no effect. The default is `true`.
    pub buckets: bool,
    /// The most requests in flight in one bucket. The default is `concurrency`.
    pub bucket_concurrency: Option<usize>,
    /// Changes to buckets, by name.
    pub bucket_overrides: BTreeMap<String, BucketOverride>,
    /// Whether charges name buckets that the limits lack, up to 1024 of them. By default such a
    /// name is taken for a mistake: a charge is warned of, and an override is an error.
    pub custom_buckets: bool,
    /// Whether to keep to the declared ceilings. The default is yes.
    pub ceilings: bool,
    /// Other rates for ceilings, by name, whatever `ceilings` says. One with none is off.
    pub ceiling_overrides: BTreeMap<String, Vec<Rate>>,
    /// Names the network address that the requests leave from. In a store, limiters with different
    /// names share what is counted for an account or a credential, and nothing else.
    pub address: String,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            pacing: None,
            counting: None,
            retry_delays: None,
            window: None,
            window_start: None,
            concurrency: 6,
            rps: None,
            buckets: true,
            bucket_concurrency: None,
            bucket_overrides: BTreeMap::new(),
            custom_buckets: false,
            ceilings: true,
            ceiling_overrides: BTreeMap::new(),
            address: String::new(),
        }
    }
}

impl Options {
    setters! {
        pacing: Pacing => Some,
        counting: Counting => Some,
        retry_delays: impl Into<Vec<Duration>> => Some,
        window: Duration => Some,
        window_start: SystemTime => Some,
        concurrency: usize,
        rps: impl Into<f64> => Some,
        buckets: bool,
        bucket_concurrency: usize => Some,
        custom_buckets: bool,
        ceilings: bool,
        address: impl Into<String>,
    }

    /// Adds to [`bucket_overrides`](Self::bucket_overrides).
    pub fn bucket_override(mut self, bucket: impl Into<String>, change: BucketOverride) -> Self {
        self.bucket_overrides.insert(bucket.into(), change);
        self
    }

    /// Adds to [`ceiling_overrides`](Self::ceiling_overrides).
    pub fn ceiling_override(
        mut self,
        name: impl Into<String>,
        rates: impl Into<Vec<Rate>>,
    ) -> Self {
        self.ceiling_overrides.insert(name.into(), rates.into());
        self
    }
}

/// Changes to one bucket. What is not set stays as it was.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[must_use]
pub struct BucketOverride {
    pub(crate) limit: Option<u32>,
    pub(crate) burst: Option<u32>,
    pub(crate) concurrency: Option<usize>,
    pub(crate) rps: Option<f64>,
}

impl BucketOverride {
    /// No change.
    pub fn new() -> Self {
        Self::default()
    }

    /// The limit that holds until a reply's header gives another.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// How many units may be spent in a row.
    pub fn burst(self, burst: u32) -> Self {
        Self { burst: Some(burst), ..self }
    }

    /// The most requests in flight.
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { concurrency: Some(concurrency), ..self }
    }

    /// The most requests that start in a second.
    pub fn rps(self, rps: impl Into<f64>) -> Self {
        Self { rps: Some(rps.into()), ..self }
    }
}
