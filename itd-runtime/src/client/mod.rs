//! The client that generated clients wrap.

mod builder;
mod estimate;
mod identity;

use std::fmt;
use std::future::ready;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use http::HeaderMap;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, debug_span};

pub use self::builder::ClientBuilder;
use self::identity::Identity;
use crate::auth::TokenSource;
use crate::cache::Cache;
use crate::rate_limit::ApiLimiter;
use crate::request::{Download, DownloadRequest, Job, Split};
use crate::table::{Api, Endpoint, Method};
use crate::transport::NetworkSettings;
use crate::{
    Authenticator, BoxFuture, BucketState, CallOptions, Draft, Error, Events, Priority, Quota,
    RawRequest, Reply, RetryOptions, Transport, lock,
};

/// Sends the requests of one API within its limits. Clones share everything.
///
/// Calls run on tokio. The first one starts a timer task there, which ends with the last clone.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    identity: Arc<Identity>,
}

struct Shared {
    config: Config,
    transport: Arc<dyn Transport>,
    /// What the transport was made from, unless it is the user's own.
    network: Option<NetworkSettings>,
    cache: Option<Cache>,
    /// Each task that closing waits for holds a receiver.
    tasks: watch::Sender<()>,
    /// Empty once the client is disposed of.
    life: Mutex<Option<Life>>,
}

pub(crate) struct Config {
    pub api: &'static Api,
    /// The URL of each of the API's hosts, with no slash at the end.
    pub hosts: Vec<String>,
    pub headers: HeaderMap,
    pub retry: RetryOptions,
    pub timeout: Duration,
    pub max_wait: Option<Duration>,
    pub max_reply_size: usize,
}

#[derive(Clone)]
pub(crate) struct Life {
    pub limiter: Arc<ApiLimiter>,
    /// Cancelled by the next `close`.
    pub closed: CancellationToken,
}

impl Client {
    /// Starts setting up a client of `api`.
    pub fn builder(api: &'static Api) -> ClientBuilder {
        ClientBuilder::new(api)
    }

    /// Makes a call, and returns its reply if the status is 2xx.
    ///
    /// Dropping the future frees its place at once. Its quota is given back if nothing was sent.
    pub fn execute(
        &self,
        draft: Draft,
        options: CallOptions,
    ) -> BoxFuture<'static, Result<Reply, Error>> {
        let endpoint = draft.endpoint();
        if let Some(authenticator) = self.authenticator().filter(|a| a.takes_over(endpoint)) {
            return authenticator.take_over(self, draft, options);
        }
        if let Some(split) = Split::of(&draft) {
            return Box::pin(split.send(self.clone(), options));
        }
        let span = debug_span!("call", operation = endpoint.id);
        match (Job::new(self, draft, options).map(Box::new), &self.shared.cache) {
            (Ok(job), Some(cache)) => Box::pin(cache.clone().run(job).instrument(span)),
            (Ok(job), None) => Box::pin(job.reply().instrument(span)),
            (Err(error), _) => Box::pin(ready(Err(error))),
        }
    }

    /// Opens a stream of server-sent events. Opening it is paced and retried like any call; once
    /// open it holds no slot, and the timeout is how long it may stay silent.
    pub fn open(
        &self,
        draft: Draft,
        options: CallOptions,
    ) -> BoxFuture<'static, Result<Events, Error>> {
        let span = debug_span!("stream", operation = draft.endpoint().id);
        let job = Job::new(self, draft, options).map(Box::new);
        Box::pin(async move { job?.events().await }.instrument(span))
    }

    /// Makes a call, and returns as soon as the head of a successful reply has come. The body
    /// then holds no slot, and the timeout is how long it may stall. It is never cached.
    pub fn fetch(
        &self,
        draft: Draft,
        options: CallOptions,
    ) -> BoxFuture<'static, Result<Download, Error>> {
        let span = debug_span!("download", operation = draft.endpoint().id);
        let job = Job::new(self, draft, options).map(Box::new);
        let write = self.shared.cache.clone().zip(job.as_ref().ok());
        let write = write.and_then(|(cache, job)| cache.during_write(&job.plan));
        let download = async move {
            let _write = write;
            job?.download().await
        };
        Box::pin(download.instrument(span))
    }

    /// Starts a download of a URL that a reply gave: absolute, or relative to the first host.
    pub fn download(&self, url: impl AsRef<str>) -> DownloadRequest {
        DownloadRequest::new(self.clone(), url.as_ref())
    }

    /// Starts a request to a route that the spec does not have. `path` is sent as it is written.
    pub fn request(&self, method: Method, path: &str) -> RawRequest {
        RawRequest::new(self.clone(), method, path)
    }

    /// A view of this client with one credential set. All else is shared.
    #[must_use]
    pub fn with_credential(&self, name: &'static str, secret: impl Into<TokenSource>) -> Self {
        self.view(|identity| identity.set(name, secret.into()))
    }

    /// A view of this client with another authenticator. All else is shared.
    #[must_use]
    pub fn with_authenticator(&self, authenticator: Arc<dyn Authenticator>) -> Self {
        self.view(|identity| identity.authenticator = Some(authenticator))
    }

    /// A view of this client whose calls have `priority`, unless they name another. All else is
    /// shared.
    #[must_use]
    pub fn with_priority(&self, priority: Priority) -> Self {
        self.view(|identity| identity.priority = priority)
    }

    /// The queue of each bucket that has been used, sorted by destination and name.
    pub fn rate_limit_state(&self) -> Vec<BucketState> {
        self.life().map(|life| life.limiter.state()).unwrap_or_default()
    }

    /// What is left of every bucket and ceiling of the first host, after what all users of the
    /// store have spent. A counter that is kept for each value of an argument is left out.
    pub async fn quota(&self) -> Vec<Quota> {
        self.identify().await;
        match self.life() {
            Ok(life) => life.limiter.quota(self).await,
            Err(_) => Vec::new(),
        }
    }

    /// Changes a bucket's declared limit while the client runs, for APIs whose limits are agreed
    /// elsewhere. A limit header still takes precedence.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) for an unknown bucket or a limit of zero.
    pub fn set_limit(&self, bucket: impl AsRef<str>, limit: u32) -> Result<(), Error> {
        self.life()?.limiter.set_limit(bucket.as_ref(), limit)
    }

    /// Fails the calls that are waiting and ends the open streams; requests in flight finish. What
    /// was spent and paused is kept, so later calls go on at the same pace. It returns when the
    /// quota store has what is known so far.
    pub async fn close(&self) {
        let life = lock(&self.shared.life).as_mut().map(|life| Life {
            limiter: life.limiter.clone(),
            closed: std::mem::take(&mut life.closed),
        });
        self.end(life).await;
    }

    /// Closes the client for good and forgets its rate-limit state. A quota store keeps its own.
    pub async fn dispose(&self) {
        let life = lock(&self.shared.life).take();
        self.end(life).await;
    }

    /// Completes at the next [`close`](Self::close), or at once if the client was disposed of.
    pub fn closed(&self) -> impl Future<Output = ()> + Send + use<> {
        let closed = self.life().map(|life| life.closed);
        async move {
            if let Ok(closed) = closed {
                closed.cancelled().await;
            }
        }
    }

    /// How long a call with `options` may wait, for work that waits before it makes the call.
    pub fn max_wait(&self, options: &CallOptions) -> Option<std::time::Duration> {
        options.clone().into_overrides().max_wait.or(self.config().max_wait)
    }

    /// The time of day by the transport's clock.
    pub fn now(&self) -> SystemTime {
        self.shared.transport.now()
    }

    /// The URL of the API's first host, with no slash at the end.
    pub fn base_url(&self) -> &str {
        self.config().hosts.first().map_or("", String::as_str)
    }

    pub(crate) async fn identify(&self) {
        if let Some(authenticator) = self.authenticator() {
            authenticator.identify().await;
        }
    }

    async fn end(&self, life: Option<Life>) {
        let Some(Life { limiter, closed }) = life else { return };
        closed.cancel();
        self.shared.tasks.closed().await;
        if let Some(authenticator) = self.authenticator() {
            authenticator.settle().await;
        }
        limiter.core.flush().await;
    }

    /// Starts work that must finish whatever becomes of the caller. Closing the client awaits it.
    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let running = self.shared.tasks.subscribe();
        tokio::spawn(async move {
            let _running = running;
            work.await
        })
    }

    fn view(&self, change: impl FnOnce(&mut Identity)) -> Self {
        let mut view = self.clone();
        change(Arc::make_mut(&mut view.identity));
        view
    }

    /// A view with no means to sign a request, which still counts as this account.
    pub(crate) fn anonymous(&self) -> Self {
        let (account, priority) = (Some(self.account()), self.priority());
        self.view(|identity| *identity = Identity { account, priority, ..Identity::default() })
    }

    pub(crate) fn api(&self) -> &'static Api {
        self.config().api
    }

    pub(crate) fn config(&self) -> &Config {
        &self.shared.config
    }

    pub(crate) fn transport(&self) -> &dyn Transport {
        &*self.shared.transport
    }

    pub(crate) fn life(&self) -> Result<Life, Error> {
        lock(&self.shared.life).clone().ok_or_else(Error::closed)
    }

    pub(crate) fn host_of(&self, endpoint: &Endpoint) -> Result<usize, Error> {
        let mut hosts = self.api().hosts.iter();
        let host = hosts.position(|host| endpoint.host.is_none_or(|name| name == host.name));
        host.ok_or_else(|| Error::config("the operation's host is not one of the API's"))
    }

    pub(crate) fn authenticator(&self) -> Option<&dyn Authenticator> {
        self.identity.authenticator.as_deref()
    }

    pub(crate) fn priority(&self) -> Priority {
        self.identity.priority
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("api", &self.api().name)
            .field("hosts", &self.config().hosts)
            .finish_non_exhaustive()
    }
}
