//! How calls are queued and paced.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use itd_limiter::{Options, Store};

use super::store;
use crate::table::{Method, Rate};
use crate::{BucketOverride, Counting, Pacing, QuotaStore, RateLimitEvent};

pub(super) type BucketFn = dyn Fn(&BucketContext<'_>) -> Option<String> + Send + Sync;
pub(super) type Listener = dyn Fn(&RateLimitEvent) + Send + Sync;

/// How calls are queued and paced. Most programs want [`recommended`](Self::recommended).
///
/// A wrong value is reported when the client is built.
#[derive(Clone)]
#[must_use]
pub struct RateLimitOptions {
    pub(super) core: Options,
    pub(super) bucket: Option<Arc<BucketFn>>,
    pub(super) store: Option<Arc<dyn Store>>,
    pub(super) listener: Option<Arc<Listener>>,
}

impl Default for RateLimitOptions {
    /// The spec's pacing, and no ceilings.
    fn default() -> Self {
        let core = Options::default().ceilings(false);
        Self { core, bucket: None, store: None, listener: None }
    }
}

impl RateLimitOptions {
    /// [`Pacing::Adaptive`], and the spec's ceilings.
    pub fn recommended() -> Self {
        Self::default().pacing(Pacing::Adaptive).ceilings(true)
    }

    /// What the remaining quota does to the pace.
    pub fn pacing(self, pacing: Pacing) -> Self {
        Self { core: self.core.pacing(pacing), ..self }
    }

    /// How the server counts, so that [`Pacing::Adaptive`] need not find out.
    pub fn counting(self, counting: Counting) -> Self {
        Self { core: self.core.counting(counting), ..self }
    }

    /// For a rule that follows the server's clock: any time at which a window began, to within
    /// 1/128 of a window by our clock. `UNIX_EPOCH` says that windows begin on the full minute.
    /// It is believed until a call is refused.
    pub fn window_start(self, time: SystemTime) -> Self {
        Self { core: self.core.window_start(time), ..self }
    }

    /// The most requests in flight to one host: 6.
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { core: self.core.concurrency(concurrency), ..self }
    }

    /// The most requests that start in a second, for each host. They are spaced evenly.
    pub fn rps(self, rps: impl Into<f64>) -> Self {
        Self { core: self.core.rps(rps), ..self }
    }

    /// With `false`, each host has one queue, and a pause holds all its requests. Overrides,
    /// `bucket_concurrency`, `Smooth` and `Adaptive` then have no effect.
    pub fn buckets(self, buckets: bool) -> Self {
        Self { core: self.core.buckets(buckets), ..self }
    }

    /// The most requests in flight in one bucket: as many as `concurrency`.
    pub fn bucket_concurrency(self, concurrency: usize) -> Self {
        Self { core: self.core.bucket_concurrency(concurrency), ..self }
    }

    /// Changes one bucket. Its name must be the spec's, unless there is a custom
    /// [`bucket`](Self::bucket) rule.
    pub fn bucket_override(mut self, bucket: impl AsRef<str>, change: BucketOverride) -> Self {
        self.core.bucket_overrides.insert(bucket.as_ref().to_owned(), change);
        self
    }

    /// Chooses each request's bucket; `None` leaves it to the spec. Each new name gets a queue of
    /// its own, with the limit of `default`. There may be 1024 such names.
    pub fn bucket(
        self,
        rule: impl Fn(&BucketContext<'_>) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self { core: self.core.custom_buckets(true), bucket: Some(Arc::new(rule)), ..self }
    }

    /// The pause after each of a call's refusals. After the last, the call fails.
    pub fn retry_delays(self, delays: impl IntoIterator<Item = Duration>) -> Self {
        Self { core: self.core.retry_delays(Vec::from_iter(delays)), ..self }
    }

    /// Replaces the spec's window, as for a mock with a short one. The windows of the spec's
    /// buckets and ceilings change in proportion.
    pub fn window(self, window: Duration) -> Self {
        Self { core: self.core.window(window), ..self }
    }

    /// Whether to keep to the spec's ceilings: the limits that no header shows.
    pub fn ceilings(self, ceilings: bool) -> Self {
        Self { core: self.core.ceilings(ceilings), ..self }
    }

    /// Gives one of the spec's ceilings these rates, whatever [`ceilings`](Self::ceilings) says.
    /// With none it is off.
    pub fn ceiling(
        mut self,
        name: impl Into<String>,
        rates: impl IntoIterator<Item = Rate>,
    ) -> Self {
        self.core.ceiling_overrides.insert(name.into(), rates.into_iter().collect());
        self
    }

    /// Shares what is spent, paused and learned with every client that uses the same store.
    pub fn store(self, store: impl QuotaStore) -> Self {
        Self { store: Some(store::for_limiter(store)), ..self }
    }

    /// Names the network address that the requests leave from. In a store, clients with different
    /// names share their accounts' ceilings and nothing else that the address is counted for.
    pub fn address(self, name: impl Into<String>) -> Self {
        Self { core: self.core.address(name), ..self }
    }

    /// Calls `listener` for each wait, refusal and retry. It should return quickly.
    pub fn on_event(self, listener: impl Fn(&RateLimitEvent) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    /// Rules, stores and listeners cannot be compared, so they are the same only in a clone.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        fn address<T: ?Sized>(part: Option<&Arc<T>>) -> Option<*const ()> {
            part.map(|part| Arc::as_ptr(part).cast())
        }
        self.core == other.core
            && address(self.bucket.as_ref()) == address(other.bucket.as_ref())
            && address(self.store.as_ref()) == address(other.store.as_ref())
            && address(self.listener.as_ref()) == address(other.listener.as_ref())
    }
}

impl fmt::Debug for RateLimitOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RateLimitOptions")
            .field("pacing", &self.core.pacing)
            .field("concurrency", &self.core.concurrency)
            .field("rps", &self.core.rps)
            .field("buckets", &self.core.buckets)
            .field("bucket_overrides", &self.core.bucket_overrides)
            .field("ceilings", &self.core.ceilings)
            .finish_non_exhaustive()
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
