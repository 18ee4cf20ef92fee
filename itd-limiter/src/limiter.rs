//! The handle.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::SystemTime;

use http::{Method, Uri};

use crate::admission::{Class, Kind, Target, Targets};
use crate::event::Listener;
use crate::queue::{Shared, Waiting, WallClock};
use crate::store::Keeper;
use crate::time::{Clock, since_epoch};
use crate::{
    Bucket, Charge, Error, Event, Host, InvalidLimits, KeyPart, Limits, Options, Permit,
    QueueState, Quota, Store,
};

/// Keeps calls inside one API's limits. Clones share everything.
///
/// It runs on tokio. The first call starts a task there, which ends with the last clone.
#[derive(Clone)]
pub struct Limiter(pub(crate) Arc<Shared>);

/// Sets a [`Limiter`] up.
#[must_use]
pub struct LimiterBuilder {
    limits: Limits,
    options: Options,
    store: Option<Arc<dyn Store>>,
    listener: Listener,
    clock: WallClock,
}

impl Limiter {
    /// A limiter with the default [`Options`], whose quota is its own.
    ///
    /// # Errors
    ///
    /// If there is no bucket, a number is zero, or a name refers to nothing.
    pub fn new(limits: Limits) -> Result<Self, InvalidLimits> {
        Self::builder(limits).build()
    }

    /// Starts setting up a limiter with options, a store or a listener.
    pub fn builder(limits: Limits) -> LimiterBuilder {
        let (listener, clock) = (Arc::new(Event::log), Arc::new(SystemTime::now));
        LimiterBuilder { limits, options: Options::default(), store: None, listener, clock }
    }

    /// Waits until a request with this charge may be sent.
    ///
    /// Dropping the future frees its place, and charges nothing.
    ///
    /// # Errors
    ///
    /// If the charge can never fit, or needs longer than its `max_wait`.
    pub fn acquire(
        &self,
        charge: Charge,
    ) -> impl Future<Output = Result<Permit, Error>> + Send + use<> {
        // Boxed, so that the charge takes no room in the future while the call waits.
        let (shared, charge) = (self.0.clone(), Box::new(charge));
        async move {
            let mut waiting = Waiting::join(&shared, charge)?;
            waiting.granted().await
        }
    }

    /// The charge of a request, by the [routes](field@Limits::routes). One that fits none is in `default`.
    ///
    /// A URI that starts with a host's URL goes to that host, and any other to the first.
    pub fn charge_for(&self, method: &Method, uri: &Uri) -> Charge {
        let (limits, whole) = (self.limits(), uri.to_string());
        let whole = whole.split('?').next().unwrap_or_default();
        let path_on =
            |host: &Host| whole.strip_prefix(&host.url).filter(|path| path.starts_with('/'));
        let fitting = limits.hosts.iter().filter_map(|host| Some((host, path_on(host)?)));
        let (host, path) =
            fitting.min_by_key(|(_, path)| path.len()).unwrap_or((&limits.hosts[0], uri.path()));
        match limits.find_route(&host.name, method.as_str(), path) {
            Some(route) => route.charge(path),
            None => Charge::default().host(host.name.clone()),
        }
    }

    /// What is left of every bucket of the first host, and of every ceiling, for the account and the
    /// credentials of `caller`. A bucket with a counter for each value of a parameter is left out,
    /// and so is an unlimited one until a reply gives it a limit.
    pub async fn quota(&self, caller: &Charge) -> Vec<Quota> {
        let Shared { targets, keeper, .. } = &*self.0;
        let single = (targets.limits.buckets.iter())
            .filter(|bucket| bucket.per.iter().all(|part| !matches!(part, KeyPart::Param(_))));
        let buckets = single.filter_map(|bucket| {
            let charge =
                Charge { bucket: bucket.name.clone().into(), host: None, ..caller.clone() };
            targets.find(&charge).ok().filter(|target| target.bucket.name == bucket.name)
        });
        let (buckets, ceilings): (Vec<_>, _) =
            (buckets.collect(), targets.ceilings(&caller.account, |_| true));
        let mut keys: Vec<_> = buckets.iter().flat_map(Target::keys).collect();
        keys.extend(ceilings.iter().map(|ceiling| (Kind::Ceiling, &ceiling.key)));
        keys.sort_unstable();
        keys.dedup();

        self.0.catch_up().await;
        let quotas = keeper.current(&keys, |records, now| {
            let all = buckets.iter().map(|target| records.bucket_quota(target, now));
            let mut quotas: Vec<_> = all.filter(|it| it.limit != Bucket::UNLIMITED).collect();
            quotas.extend(ceilings.iter().flat_map(|ceiling| records.ceiling_quota(ceiling, now)));
            quotas
        });
        quotas.await
    }

    /// The queue of each counter that this limiter has used, sorted by host and bucket.
    pub fn queues(&self) -> Vec<QueueState> {
        let may_leave =
            |class: &Class| self.0.keeper.last_seen(|records, now| records.is_ready(class, now));
        let mut queues = self.0.inspect(|queues| queues.state(&self.limits().hosts, may_leave));
        queues.sort_by_cached_key(|q| {
            (q.url.clone(), q.host.clone(), q.bucket.clone(), q.key.clone())
        });
        queues
    }

    /// Changes a bucket's declared limit, for APIs whose limits are agreed elsewhere. A limit header
    /// still takes precedence.
    ///
    /// # Errors
    ///
    /// For an unknown bucket or a limit of zero.
    pub fn set_limit(&self, bucket: &str, limit: u32) -> Result<(), InvalidLimits> {
        self.0.targets.set_limit(bucket, limit)?;
        self.0.change(|queues, _| queues.reopen());
        Ok(())
    }

    /// Waits until the store, if there is one, has heard of every call that has ended, for 6 s at
    /// most. Call it before the program ends.
    pub async fn flush(&self) {
        if self.0.keeper.has_store() {
            self.0.catch_up().await;
        }
    }

    /// The limits as they were declared.
    pub fn limits(&self) -> &Limits {
        &self.0.targets.limits
    }

    /// The options that it was built with.
    pub fn options(&self) -> &Options {
        &self.0.targets.options
    }
}

impl LimiterBuilder {
    /// Sets how calls are queued and paced.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Shares what is spent, paused and learned with every limiter that uses the same store.
    pub fn store(self, store: impl Store) -> Self {
        Self { store: Some(Arc::new(store)), ..self }
    }

    /// Calls `listener` for each wait, refusal and outage, in place of [logging](Event::log) it. It
    /// should return quickly.
    pub fn on_event(self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        // Its panic has been reported, and must not end the task that every call waits for.
        let listener = move |event: &Event| _ = catch_unwind(AssertUnwindSafe(|| listener(event)));
        Self { listener: Arc::new(listener), ..self }
    }

    /// Replaces the system's time of day, as in a test on a paused clock.
    pub fn clock(self, now: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        Self { clock: Arc::new(now), ..self }
    }

    /// Makes the limiter. It opens no connection and starts no task.
    ///
    /// # Errors
    ///
    /// If there is no bucket, a number is zero, or a name refers to nothing.
    pub fn build(self) -> Result<Limiter, InvalidLimits> {
        let Self { limits, options, store, listener, clock } = self;
        let targets = Targets::new(limits, options)?;
        let keeper = Keeper::new(store, listener.clone(), Clock::set_to(since_epoch(clock())));
        Ok(Limiter(Arc::new(Shared::new(targets, keeper, listener, clock))))
    }
}

impl fmt::Debug for Limiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Limiter").field("api", &self.limits().name).finish_non_exhaustive()
    }
}

impl fmt::Debug for LimiterBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = f.debug_struct("LimiterBuilder");
        debug
            .field("api", &self.limits.name)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
