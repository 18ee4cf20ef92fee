//! How one program keeps to an API's limits.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::{Counting, Pacing, Rate};
use crate::{Event, Store};

type BucketRule = dyn Fn(&BucketContext<'_>) -> Option<String> + Send + Sync;
type Listener = dyn Fn(&Event) + Send + Sync;
type WallClock = dyn Fn() -> SystemTime + Send + Sync;

/// How calls are queued and paced. A wrong value is reported when the limiter is built.
///
/// Options with a function or a store are equal only to their clones.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Options {
    pub(crate) pacing: Option<Pacing>,
    pub(crate) counting: Option<Counting>,
    pub(crate) retry_delays: Option<Vec<Duration>>,
    pub(crate) window: Option<Duration>,
    pub(crate) window_start: Option<SystemTime>,
    pub(crate) concurrency: Option<usize>,
    pub(crate) rps: Option<f64>,
    pub(crate) buckets: bool,
    pub(crate) bucket_concurrency: Option<usize>,
    pub(crate) bucket_overrides: BTreeMap<String, BucketOverride>,
    pub(crate) bucket_rule: Option<Supplied<BucketRule>>,
    pub(crate) ceilings: bool,
    pub(crate) ceiling_overrides: BTreeMap<String, Vec<Rate>>,
    pub(crate) address: String,
    pub(crate) store: Option<Supplied<dyn Store>>,
    pub(crate) listener: Option<Supplied<Listener>>,
    pub(crate) clock: Option<Supplied<WallClock>>,
}

impl Default for Options {
    /// Keeps to the limits as they are declared, with the pacing that they name.
    fn default() -> Self {
        Self {
            pacing: None,
            counting: None,
            retry_delays: None,
            window: None,
            window_start: None,
            concurrency: None,
            rps: None,
            buckets: true,
            bucket_concurrency: None,
            bucket_overrides: BTreeMap::new(),
            bucket_rule: None,
            ceilings: true,
            ceiling_overrides: BTreeMap::new(),
            address: String::new(),
            store: None,
            listener: None,
            clock: None,
        }
    }
}

impl Options {
    /// The defaults, with [`Pacing::Adaptive`].
    pub fn recommended() -> Self {
        Self::default().pacing(Pacing::Adaptive)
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

    /// The most requests in flight to one host. The default is the API's own figure, or else 500.
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { concurrency: Some(concurrency), ..self }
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

    /// Changes one bucket. It must be a declared one, unless there is a [`bucket`](Self::bucket)
    /// rule.
    pub fn bucket_override(mut self, bucket: impl AsRef<str>, change: BucketOverride) -> Self {
        self.bucket_overrides.insert(bucket.as_ref().to_owned(), change);
        self
    }

    /// Chooses each request's bucket; `None` leaves it to the routes. Each new name gets a queue of
    /// its own, with the limit of `default`. There may be 1024 such names.
    pub fn bucket(
        self,
        rule: impl Fn(&BucketContext<'_>) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self { bucket_rule: Some(Supplied(Arc::new(rule))), ..self }
    }

    /// The pause after each of a call's refusals. After the last, the call fails.
    pub fn retry_delays(self, delays: impl IntoIterator<Item = Duration>) -> Self {
        Self { retry_delays: Some(Vec::from_iter(delays)), ..self }
    }

    /// Replaces the declared window, as for a mock with a short one. The windows of buckets and
    /// ceilings change in proportion.
    pub fn window(self, window: Duration) -> Self {
        Self { window: Some(window), ..self }
    }

    /// Whether to keep to the declared ceilings, the limits that no header shows: yes.
    pub fn ceilings(self, ceilings: bool) -> Self {
        Self { ceilings, ..self }
    }

    /// Gives a declared ceiling these rates, whatever [`ceilings`](Self::ceilings) says. With none
    /// it is off.
    pub fn ceiling(
        mut self,
        name: impl Into<String>,
        rates: impl IntoIterator<Item = Rate>,
    ) -> Self {
        self.ceiling_overrides.insert(name.into(), Vec::from_iter(rates));
        self
    }

    /// Shares what is spent, paused and learned with every limiter that uses the same store.
    pub fn store(self, store: impl Store) -> Self {
        Self { store: Some(Supplied(Arc::new(store))), ..self }
    }

    /// Whether a [`store`](Self::store) has been set.
    #[doc(hidden)]
    pub fn has_store(&self) -> bool {
        self.store.is_some()
    }

    /// Names the network address that the requests leave from. In a store, limiters with different
    /// names share what is counted for an account or a credential, and nothing else.
    pub fn address(self, name: impl Into<String>) -> Self {
        Self { address: name.into(), ..self }
    }

    /// Calls `listener` for each wait, refusal, retry and outage of the store. It should return
    /// quickly.
    pub fn on_event(self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Supplied(Arc::new(listener))), ..self }
    }

    /// Like [`on_event`](Self::on_event), and keeps the listener that there is.
    #[doc(hidden)]
    pub fn also_on_event(self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        let earlier = self.listener.clone();
        self.on_event(move |event| {
            listener(event);
            earlier.iter().for_each(|earlier| earlier(event));
        })
    }

    /// Replaces the system's time of day, as in a test on a paused clock.
    pub fn clock(self, now: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        Self { clock: Some(Supplied(Arc::new(now))), ..self }
    }

    /// Only those that hold for any server: the pauses after refusals, the listener and the clock.
    #[doc(hidden)]
    pub fn for_another_server(&self) -> Self {
        let Self { retry_delays, listener, clock, .. } = self.clone();
        Self { retry_delays, listener, clock, ..Self::default() }
    }

    /// Whether a limiter with the options `other` does all that these ask for.
    #[doc(hidden)]
    pub fn paces_like(&self, other: &Self) -> bool {
        let store = self.store.clone().or(other.store.clone());
        Self { store, clock: other.clock.clone(), ..self.clone() } == *other
    }

    pub(crate) fn time_of_day(&self) -> SystemTime {
        self.clock.as_ref().map_or_else(SystemTime::now, |clock| clock())
    }
}

/// What a [`bucket`](Options::bucket) rule sees of a request.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct BucketContext<'a> {
    /// The operation, if the request fits a route.
    pub operation: Option<&'a str>,
    /// The method, in upper case.
    pub method: &'a str,
    /// The path with its parameters filled in, without the query.
    pub path: &'a str,
}

/// A function or a store of the user's, which can be neither shown nor compared.
pub(crate) struct Supplied<T: ?Sized>(pub Arc<T>);

impl<T: ?Sized> Clone for Supplied<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: ?Sized> Deref for Supplied<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: ?Sized> PartialEq for Supplied<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: ?Sized> fmt::Debug for Supplied<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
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
