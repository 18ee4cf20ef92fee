//! How calls are queued and paced.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::table::{Method, Rate};
use crate::{Counting, Pacing, QuotaStore, RateLimitEvent};

pub(super) type BucketFn = dyn Fn(&BucketContext<'_>) -> Option<String> + Send + Sync;
pub(super) type Listener = dyn Fn(&RateLimitEvent) + Send + Sync;

/// How calls are queued and paced. Most programs want [`recommended`](Self::recommended).
///
/// A wrong value is reported when the client is built.
#[derive(Clone)]
#[must_use]
pub struct RateLimitOptions {
    pub(super) pacing: Option<Pacing>,
    pub(super) counting: Option<Counting>,
    pub(super) window_start: Option<SystemTime>,
    pub(super) concurrency: usize,
    pub(super) rps: Option<f64>,
    pub(super) buckets: bool,
    pub(super) bucket_concurrency: Option<usize>,
    pub(super) bucket_overrides: BTreeMap<String, BucketOverride>,
    pub(super) bucket: Option<Arc<BucketFn>>,
    pub(super) retry_delays: Option<Vec<Duration>>,
    pub(super) window: Option<Duration>,
    pub(super) ceilings: bool,
    pub(super) ceiling_overrides: BTreeMap<String, Vec<Rate>>,
    pub(super) store: Option<Arc<dyn QuotaStore>>,
    pub(super) address: String,
    pub(super) listener: Option<Arc<Listener>>,
}

impl Default for RateLimitOptions {
    /// The spec's pacing, which is usually [`Pacing::React`], and no ceilings.
    fn default() -> Self {
        Self {
            pacing: None,
            counting: None,
            window_start: None,
            concurrency: 6,
            rps: None,
            buckets: true,
            bucket_concurrency: None,
            bucket_overrides: BTreeMap::new(),
            bucket: None,
            retry_delays: None,
            window: None,
            ceilings: false,
            ceiling_overrides: BTreeMap::new(),
            store: None,
            address: String::new(),
            listener: None,
        }
    }
}

impl RateLimitOptions {
    /// [`Pacing::Adaptive`], and the spec's ceilings.
    pub fn recommended() -> Self {
        Self::default().pacing(Pacing::Adaptive).ceilings(true)
    }

    /// What the remaining quota does to the pace.
    pub fn pacing(self, pacing: Pacing) -> Self {
        Self { pacing: Some(pacing), ..self }
    }

    /// How the server counts, so that [`Pacing::Adaptive`] need not find out.
    pub fn counting(self, counting: Counting) -> Self {
        Self { counting: Some(counting), ..self }
    }

    /// For a rule that follows the server's clock: any time at which a window began, to within
    /// 1/128 of a window by our clock. `UNIX_EPOCH` says that windows begin on the full minute.
    /// It is believed until a call is refused.
    pub fn window_start(self, time: SystemTime) -> Self {
        Self { window_start: Some(time), ..self }
    }

    /// The most requests in flight to one host: 6.
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { concurrency, ..self }
    }

    /// The most requests that start in a second, for each host. They are spaced evenly.
    pub fn rps(self, rps: impl Into<f64>) -> Self {
        Self { rps: Some(rps.into()), ..self }
    }

    /// With `false`, each host has one queue, and a pause holds all its requests. Overrides,
    /// `bucket_concurrency`, `Smooth` and `Adaptive` then have no effect.
    pub fn buckets(self, buckets: bool) -> Self {
        Self { buckets, ..self }
    }

    /// The most requests in flight in one bucket: as many as `concurrency`.
    pub fn bucket_concurrency(self, concurrency: usize) -> Self {
        Self { bucket_concurrency: Some(concurrency), ..self }
    }

    /// Changes one bucket. Its name must be the spec's, unless there is a custom
    /// [`bucket`](Self::bucket) rule.
    pub fn bucket_override(mut self, bucket: impl AsRef<str>, change: BucketOverride) -> Self {
        self.bucket_overrides.insert(bucket.as_ref().to_owned(), change);
        self
    }

    /// Chooses each request's bucket; `None` leaves it to the spec. Each new name gets a queue of
    /// its own, with the limit of `default`. There may be 1024 such names.
    pub fn bucket(
        self,
        rule: impl Fn(&BucketContext<'_>) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self { bucket: Some(Arc::new(rule)), ..self }
    }

    /// The pause after each of a call's 429s. After the last, the call fails.
    pub fn retry_delays(self, delays: impl IntoIterator<Item = Duration>) -> Self {
        Self { retry_delays: Some(delays.into_iter().collect()), ..self }
    }

    /// Replaces the spec's window, as for a mock with a short one. The windows of the spec's
    /// buckets and ceilings change in proportion.
    pub fn window(self, window: Duration) -> Self {
        Self { window: Some(window), ..self }
    }

    /// Whether to keep to the spec's ceilings: the limits that no header shows.
    pub fn ceilings(self, ceilings: bool) -> Self {
        Self { ceilings, ..self }
    }

    /// Gives one of the spec's ceilings these rates, whatever [`ceilings`](Self::ceilings) says.
    /// With none it is off.
    pub fn ceiling(
        mut self,
        name: impl Into<String>,
        rates: impl IntoIterator<Item = Rate>,
    ) -> Self {
        self.ceiling_overrides.insert(name.into(), rates.into_iter().collect());
        self
    }

    /// Shares what is spent, paused and learned with every client that uses the same store.
    pub fn store(self, store: impl QuotaStore) -> Self {
        Self { store: Some(Arc::new(store)), ..self }
    }

    /// Names the network address that the requests leave from. In a store, clients with different
    /// names share their accounts' ceilings and nothing else that the address is counted for.
    pub fn address(self, name: impl Into<String>) -> Self {
        Self { address: name.into(), ..self }
    }

    /// Calls `listener` for each wait, refusal and retry. It should return quickly.
    pub fn on_event(self, listener: impl Fn(&RateLimitEvent) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }
}

impl fmt::Debug for RateLimitOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RateLimitOptions")
            .field("pacing", &self.pacing)
            .field("concurrency", &self.concurrency)
            .field("rps", &self.rps)
            .field("buckets", &self.buckets)
            .field("bucket_overrides", &self.bucket_overrides)
            .field("ceilings", &self.ceilings)
            .finish_non_exhaustive()
    }
}

/// Changes to one bucket. What is not set stays as it was.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[must_use]
pub struct BucketOverride {
    pub(super) limit: Option<u32>,
    pub(super) concurrency: Option<usize>,
    pub(super) rps: Option<f64>,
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

    /// The most requests in flight.
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { concurrency: Some(concurrency), ..self }
    }

    /// The most requests that start in a second.
    pub fn rps(self, rps: impl Into<f64>) -> Self {
        Self { rps: Some(rps.into()), ..self }
    }
}

/// What a custom [`bucket`](RateLimitOptions::bucket) rule sees.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct BucketContext<'a> {
    /// The operation's id; a raw request has none.
    pub operation: Option<&'static str>,
    /// The method.
    pub method: Method,
    /// The path with its parameters filled in, without the query.
    pub path: &'a str,
}
