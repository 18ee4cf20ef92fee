//! The client that generated clients wrap.

mod builder;
mod cache;
mod download;
mod estimate;
mod extensions;
mod identity;
mod raw;
mod sequence;
mod split;
mod start;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use itd_limiter::{Charge, Limiter};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::builder::ClientBuilder;
use self::cache::Cache;
pub use self::cache::CacheOptions;
pub use self::download::DownloadRequest;
use self::identity::Identity;
pub use self::raw::RawRequest;
pub use self::sequence::Sequence;
use crate::describe::{Settings, WaitBudget};
use crate::sign::{Session, TokenSource};
use crate::table::{Api, Method};
use crate::transport::NetworkSettings;
use crate::wait::Lines;
use crate::{BucketState, CallOptions, Error, Priority, Quota, Transport, lock};

/// Sends the requests of one API within its limits. Clones share everything.
///
/// Calls run on tokio. The first one starts a timer task there, which ends with the last clone.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    identity: Arc<Identity>,
}

struct Shared {
    settings: Arc<Settings>,
    transport: Arc<dyn Transport>,
    /// What the transport was made from, unless it is the user's own.
    network: Option<NetworkSettings>,
    cache: Option<Cache>,
    /// The tasks that closing waits for.
    tasks: TaskTracker,
    /// Empty once the client is disposed of.
    resources: Mutex<Option<Resources>>,
}

/// What a client has until it is disposed of.
#[derive(Clone)]
struct Resources {
    limiter: Limiter,
    lines: Lines,
    /// Cancelled by the next `close`.
    closed: CancellationToken,
}

impl Client {
    /// Starts setting up a client of `api`.
    pub fn builder(api: &'static Api) -> ClientBuilder {
        ClientBuilder::new(api)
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

    /// A view of this client with another session. All else is shared.
    #[doc(hidden)]
    #[must_use]
    pub fn with_session(&self, session: Arc<dyn Session>) -> Self {
        self.view(|identity| identity.session = Some(session))
    }

    /// A view of this client whose calls have `priority`, unless they name another. All else is
    /// shared.
    #[must_use]
    pub fn with_priority(&self, priority: Priority) -> Self {
        self.view(|identity| identity.priority = priority)
    }

    /// The queue of each bucket that has been used, sorted by destination and name.
    pub fn rate_limit_state(&self) -> Vec<BucketState> {
        self.resources().map(|resources| resources.limiter.queues()).unwrap_or_default()
    }

    /// What is left of every bucket and ceiling of the first host, after what all users of the
    /// store have spent. A counter that is kept for each value of an argument is left out.
    pub async fn quota(&self) -> Vec<Quota> {
        self.identify().await;
        match self.resources() {
            Ok(resources) => {
                resources.limiter.quota(&self.identify_charge(Charge::default())).await
            }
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
        Ok(self.resources()?.limiter.set_limit(bucket.as_ref(), limit)?)
    }

    /// Fails the calls that are waiting and ends the open streams; requests in flight finish. What
    /// was spent and paused is kept, so later calls go on at the same pace. It returns when the
    /// quota store has what is known so far.
    pub async fn close(&self) {
        let resources = lock(&self.shared.resources).as_mut().map(|resources| {
            let closed = std::mem::take(&mut resources.closed);
            Resources { closed, ..resources.clone() }
        });
        self.end(resources).await;
    }

    /// Closes the client for good and forgets its rate-limit state. A quota store keeps its own.
    pub async fn dispose(&self) {
        let resources = lock(&self.shared.resources).take();
        self.end(resources).await;
    }

    /// Completes at the next [`close`](Self::close), or at once if the client was disposed of.
    pub fn closed(&self) -> impl Future<Output = ()> + Send + use<> {
        let closed = self.resources().map(|resources| resources.closed);
        async move {
            if let Ok(closed) = closed {
                closed.cancelled().await;
            }
        }
    }

    /// The time that a call with `options` may wait, for work that waits before it makes the call.
    /// [`CallOptions::within`] makes the call go on with what is left.
    #[doc(hidden)]
    pub fn wait_budget(&self, options: &CallOptions) -> WaitBudget {
        options.clone().into_overrides().wait_budget(self.settings())
    }

    /// The time of day by the transport's clock.
    pub fn now(&self) -> SystemTime {
        self.shared.transport.now()
    }

    /// The URL of the API's first host, with no slash at the end.
    pub fn base_url(&self) -> &str {
        self.settings().hosts.first().map_or("", String::as_str)
    }

    /// Finds out the account without a request, for reports that are made before any call.
    pub(crate) async fn identify(&self) {
        if let Some(session) = self.session() {
            // A store that cannot be read is reported by the first call.
            let _ = session.load().await;
        }
    }

    async fn end(&self, resources: Option<Resources>) {
        let Some(Resources { limiter, closed, .. }) = resources else { return };
        closed.cancel();
        self.shared.tasks.wait().await;
        if let Some(session) = self.session() {
            Arc::clone(session).close().await;
        }
        limiter.flush().await;
    }

    /// Starts work that must finish whatever becomes of the caller. Closing the client awaits it.
    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.shared.tasks.spawn(work)
    }

    fn view(&self, change: impl FnOnce(&mut Identity)) -> Self {
        let mut view = self.clone();
        change(Arc::make_mut(&mut view.identity));
        view
    }

    pub(crate) fn api(&self) -> &'static Api {
        self.settings().api
    }

    fn settings(&self) -> &Arc<Settings> {
        &self.shared.settings
    }

    fn resources(&self) -> Result<Resources, Error> {
        lock(&self.shared.resources).clone().ok_or_else(Error::closed)
    }

    pub(crate) fn session(&self) -> Option<&Arc<dyn Session>> {
        self.identity.session.as_ref()
    }

    pub(crate) fn priority(&self) -> Priority {
        self.identity.priority
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("api", &self.api().limits.name)
            .field("hosts", &self.settings().hosts)
            .finish_non_exhaustive()
    }
}
