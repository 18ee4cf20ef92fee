//! The handle.

use std::fmt;
use std::sync::Arc;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, Method, Uri};

use crate::admission::{Class, Target, Targets};
use crate::event;
use crate::queue::{Shared, Waiting};
use crate::store::Keeper;
use crate::time::{Clock, since_epoch};
use crate::{
    Arguments, Bucket, BucketContext, BucketState, Charge, Error, Event, Host, InvalidLimits,
    KeyPart, Limits, Options, Permit, Quota, Route, Router,
};

/// Keeps calls inside one API's limits. Clones share everything.
///
/// It runs on tokio. The first call starts a task there, which ends with the last clone.
#[derive(Clone)]
pub struct Limiter(pub(crate) Arc<Shared>);

impl Limiter {
    /// A limiter with the default [`Options`], whose quota is its own.
    ///
    /// # Errors
    ///
    /// If there is no bucket, a number is zero, or a name refers to nothing.
    pub fn new(limits: Limits) -> Result<Self, InvalidLimits> {
        Self::with_options(limits, Options::default())
    }

    /// A limiter with options, such as a store. It opens no connection and starts no task.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn with_options(limits: Limits, options: Options) -> Result<Self, InvalidLimits> {
        let listener = event::listener(&limits, &options);
        let store = options.store.clone().map(|store| store.0);
        let clock = Clock::set_to(since_epoch(options.time_of_day()));
        let keeper = Keeper::new(store, listener.clone(), clock);
        let targets = Targets::new(limits, options)?;
        Ok(Self(Arc::new(Shared::new(targets, keeper, listener))))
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
        let mut charge = Box::new(charge);
        let shared = self.0.clone();
        async move {
            if charge.turn.is_some_and(|turn| turn.last_refusal.is_some()) {
                Box::pin(Waiting::wait_alone(&shared, &mut charge)).await?;
            }
            let mut waiting = Waiting::join(&shared, charge)?;
            waiting.granted().await
        }
    }

    /// The API's routes, for finding that of a request.
    #[doc(hidden)]
    pub fn router(&self) -> &Router {
        &self.0.router
    }

    /// Looks for the parts of a request to `route` that its [charge](Self::charge) depends on.
    #[doc(hidden)]
    pub fn arguments_for(&self, route: &Route) -> Arguments {
        route.arguments(self.limits())
    }

    /// The charge of a request to `route`, apart from whose it is. `path` is the one that is sent,
    /// below the host's URL.
    #[doc(hidden)]
    pub fn charge(&self, route: &Route, path: &str, arguments: &Arguments) -> Charge {
        let charge = route.charge(self.limits(), path, arguments);
        let operation = Some(route.operation.as_str()).filter(|name| !name.is_empty());
        let context = BucketContext { operation, method: &route.method, path };
        match self.options().bucket_rule.as_ref().and_then(|rule| rule(&context)) {
            Some(bucket) => charge.in_bucket(bucket),
            None => charge,
        }
    }

    /// The charge of a request with no body, by the [routes](field@Limits::routes). One that fits none is in `default`.
    ///
    /// A URI that starts with a host's URL goes to that host, and any other to the first.
    pub fn charge_for(&self, method: &Method, uri: &Uri) -> Charge {
        self.charge_for_request(method, uri, &HeaderMap::new(), &[])
    }

    /// The same for a request with these headers, and a body that is JSON or a URL-encoded form.
    pub fn charge_for_request(
        &self,
        method: &Method,
        uri: &Uri,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Charge {
        let url = uri.to_string();
        let (host, path) = self.host_of(&url).unwrap_or((&self.limits().hosts[0], uri.path()));
        let unlisted = Route::unlisted(method).host(&host.name);
        let route = self.router().find(&host.name, method.as_str(), path).unwrap_or(&unlisted);

        let mut arguments = self.arguments_for(route);
        arguments.read_headers(|name| Some(headers.get(name)?.as_bytes()));
        if arguments.wants_any() {
            arguments.read_url_encoded(uri.query().unwrap_or_default().as_bytes());
            match headers.get(CONTENT_TYPE).map(|kind| kind.as_bytes().to_ascii_lowercase()) {
                Some(kind) if kind.starts_with(b"application/x-www-form-urlencoded") => {
                    arguments.read_url_encoded(body);
                }
                _ => arguments.read_json(body),
            }
        }
        self.charge(route, path, &arguments)
    }

    /// The host with the longest URL that `url` is under, and the path below that.
    fn host_of<'a>(&self, url: &'a str) -> Option<(&Host, &'a str)> {
        let url = url.split('?').next()?;
        let path_on =
            |host: &Host| url.strip_prefix(&host.url).filter(|path| path.starts_with('/'));
        let fitting = self.limits().hosts.iter().filter_map(|host| Some((host, path_on(host)?)));
        fitting.min_by_key(|(_, path)| path.len())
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
        let buckets: Vec<_> = buckets.collect();
        let ceilings = targets.ceilings(&caller.account, |_| true);
        let mut keys: Vec<_> = buckets.iter().flat_map(Target::keys).collect();
        keys.extend(ceilings.iter().map(|ceiling| &ceiling.key));
        keys.sort_unstable();
        keys.dedup();

        self.0.catch_up().await;
        let quotas = keeper.current(&keys, |records, now| {
            let mut quotas = Vec::new();
            for target in &buckets {
                quotas.extend(records.quota(&target.counters[0], Some(target), now));
            }
            quotas.retain(|quota| quota.limit != Bucket::UNLIMITED);
            for ceiling in &ceilings {
                quotas.extend(records.quota(ceiling, None, now));
            }
            quotas
        });
        quotas.await
    }

    /// The queue of each counter that this limiter has used, sorted by host and bucket.
    pub fn queues(&self) -> Vec<BucketState> {
        let may_leave =
            |class: &Class| self.0.keeper.last_seen(|records, now| records.is_ready(class, now));
        let mut queues = self.0.inspect(|queues| queues.state(&self.limits().hosts, may_leave));
        queues.sort_by_cached_key(|q| {
            (q.destination.clone(), q.host.clone(), q.bucket.clone(), q.key.clone())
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
        self.0.change(|queues, now| queues.reopen(now));
        Ok(())
    }

    /// Waits until the store, if there is one, has heard of every call that has ended, for 6 s at
    /// most. Call it before the program ends.
    pub async fn flush(&self) {
        if self.0.keeper.has_store() {
            self.0.catch_up().await;
        }
    }

    /// Reports an event of the client that this limiter paces, as it does its own.
    #[doc(hidden)]
    pub fn announce(&self, event: &Event) {
        (self.0.listener)(event);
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

impl fmt::Debug for Limiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Limiter").field("api", &self.limits().name).finish_non_exhaustive()
    }
}
