//! Setting a client up.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::HeaderMap;
use itd_limiter::{Limiter, Store};
use tokio_util::task::TaskTracker;
use url::Url;

use super::{Cache, Client, Identity, Resources, Shared};
use crate::describe::{Settings, base_url, parse_header};
use crate::sign::TokenSource;
use crate::table::Api;
use crate::transport::{Network, NetworkSettings, Timeouts};
use crate::wait::Lines;
use crate::{CacheOptions, Error, RateLimitOptions, RetryOptions, Secret, Transport};

/// Builds a [`Client`]. Wrong options are reported by [`build`](Self::build).
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    api: &'static Api,
    base_url: Option<String>,
    host_urls: Vec<(String, String)>,
    headers: Vec<(String, Secret)>,
    identity: Identity,
    rate_limit: Option<RateLimitOptions>,
    default_store: Option<Arc<dyn Store>>,
    limiter_of: Option<Client>,
    connections_of: Option<Client>,
    retry: RetryOptions,
    timeout: Duration,
    connect_timeout: Duration,
    max_wait: Option<Duration>,
    max_reply_size: usize,
    proxy: Option<Secret>,
    transport: Option<Arc<dyn Transport>>,
    cache: Option<CacheOptions>,
}

impl ClientBuilder {
    pub(super) fn new(api: &'static Api) -> Self {
        Self {
            api,
            base_url: None,
            host_urls: Vec::new(),
            headers: Vec::new(),
            identity: Identity::default(),
            rate_limit: None,
            default_store: None,
            limiter_of: None,
            connections_of: None,
            retry: RetryOptions::default(),
            timeout: Duration::from_secs(30),
            connect_timeout: Duration::from_secs(10),
            max_wait: None,
            max_reply_size: 16 * 1024 * 1024,
            proxy: None,
            transport: None,
            cache: None,
        }
    }

    /// Points every host that [`host_url`](Self::host_url) does not name at `url`, so that a client
    /// set up for a test server reaches no real one.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// Points one of the spec's hosts at `url`.
    pub fn host_url(mut self, host: impl Into<String>, url: impl Into<String>) -> Self {
        self.host_urls.push((host.into(), url.into()));
        self
    }

    /// Sets one of the spec's credentials. It is sent only with operations that declare it.
    pub fn credential(mut self, name: &'static str, secret: impl Into<TokenSource>) -> Self {
        self.identity.set(name, secret.into());
        self
    }

    /// Names the account whose ceilings the calls count against. Without a name, clients are of
    /// one account if their first credential is the same.
    pub fn account(mut self, name: impl Into<String>) -> Self {
        self.identity.account = Some(name.into());
        self
    }

    /// Sets how calls are queued and paced.
    pub fn rate_limit(mut self, options: RateLimitOptions) -> Self {
        self.rate_limit = Some(options);
        self
    }

    /// Sets the quota store for the case that the rate-limit options name none.
    #[doc(hidden)]
    pub fn default_store(mut self, store: impl Store) -> Self {
        self.default_store = Some(Arc::new(store));
        self
    }

    /// Whether a mock answers at the real API's URL, which then does not tell the two apart.
    #[doc(hidden)]
    pub fn is_mocking_real_host(&self) -> bool {
        let is_mock = self.transport.as_ref().is_some_and(|given| given.is_mock());
        let Some(host) = self.api.limits.hosts.first().filter(|_| is_mock) else { return false };
        let used = self.url_given_for(&host.name).unwrap_or(&host.url);
        match (Url::parse(used), Url::parse(&host.url)) {
            (Ok(used), Ok(real)) => used.origin() == real.origin(),
            _ => false,
        }
    }

    /// Joins the queues of another client of the same API, whose rate-limit options then apply. It
    /// is an error to give this one others.
    pub fn share_limiter(mut self, other: &Client) -> Self {
        self.limiter_of = Some(other.clone());
        self
    }

    /// Uses the connections of another client, if this one would make the same: to the same hosts,
    /// through the same proxy and with the same timeouts.
    #[doc(hidden)]
    pub fn share_connections(mut self, other: &Client) -> Self {
        self.connections_of = Some(other.clone());
        self
    }

    /// Sets [`RateLimitOptions::address`] in the rate-limit options given so far.
    pub fn address(mut self, name: impl Into<String>) -> Self {
        self.rate_limit = Some(self.rate_limit.unwrap_or_default().address(name));
        self
    }

    /// Sets ordinary retries.
    pub fn retry(mut self, options: RetryOptions) -> Self {
        self.retry = options;
        self
    }

    /// How long an attempt may take where the spec names no time: 30 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How long making a connection may take, with its proxy and TLS handshakes: 10 s. A request
    /// that got no connection is repeated, whatever its operation. A custom
    /// [`transport`](Self::transport) makes its own connections, and is not bound by this.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connect_timeout = timeout;
        self
    }

    /// How long each call may wait in all, unless it says otherwise: for ever.
    pub fn max_wait(mut self, max_wait: Duration) -> Self {
        self.max_wait = Some(max_wait);
        self
    }

    /// The most bytes that a reply may take once it is decompressed: 16 MiB.
    pub fn max_reply_size(mut self, bytes: usize) -> Self {
        self.max_reply_size = bytes;
        self
    }

    /// Sends everything through an HTTP or SOCKS5 proxy. Without it, the usual environment
    /// variables apply.
    pub fn proxy(mut self, url: impl Into<Secret>) -> Self {
        self.proxy = Some(url.into());
        self
    }

    /// Replaces the network, as with a mock in the same process.
    pub fn transport(mut self, transport: impl Transport) -> Self {
        self.transport = Some(Arc::new(transport));
        self
    }

    /// Sets the `User-Agent` header.
    pub fn user_agent(self, user_agent: impl AsRef<str>) -> Self {
        self.header("user-agent", user_agent)
    }

    /// Sends a header with every request, to every host.
    pub fn header(mut self, name: impl Into<String>, value: impl AsRef<str>) -> Self {
        self.headers.push((name.into(), value.as_ref().into()));
        self
    }

    /// Turns the read cache on.
    pub fn cache(mut self, options: CacheOptions) -> Self {
        self.cache = Some(options);
        self
    }

    /// Makes the client. It opens no connection and starts no task.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config), naming the option that is wrong.
    pub fn build(self) -> Result<Client, Error> {
        let urls = self.urls()?;
        let hosts: Vec<String> =
            urls.iter().map(|url| url.as_str().trim_end_matches('/').to_owned()).collect();
        let headers = self.default_headers().map_err(|error| Error::config(error.message()))?;
        for (name, source) in &self.identity.credentials {
            if let Some(fault) = source.fault() {
                return Err(Error::config(format!("the {name} {fault}")));
            }
        }
        let timeouts = Timeouts { connect: self.connect_timeout, attempt: self.timeout };
        let network = NetworkSettings { hosts: urls, proxy: self.proxy.clone(), timeouts };
        let transport = self.transport_for(&network)?;
        let resources = self.resources(&hosts, &transport)?;
        // Once closed, the tracker's `wait` ends whenever no task runs. It still takes new ones.
        let tasks = TaskTracker::new();
        tasks.close();

        let Self { api, retry, timeout, max_wait, max_reply_size, .. } = self;
        let settings = Settings { api, hosts, headers, retry, timeout, max_wait, max_reply_size };
        let shared = Shared {
            settings: Arc::new(settings),
            transport,
            network: self.transport.is_none().then_some(network),
            cache: self.cache.map(Cache::new),
            tasks,
            resources: Mutex::new(Some(resources)),
        };
        Ok(Client { shared: Arc::new(shared), identity: Arc::new(self.identity) })
    }

    fn transport_for(&self, network: &NetworkSettings) -> Result<Arc<dyn Transport>, Error> {
        match (&self.transport, &self.connections_of) {
            (Some(_), _) if network.proxy.is_some() => {
                Err(Error::config("a proxy cannot be combined with a custom transport"))
            }
            (Some(transport), _) => Ok(transport.clone()),
            (None, Some(other)) if other.shared.network.as_ref() == Some(network) => {
                Ok(other.shared.transport.clone())
            }
            (None, _) => Ok(Arc::new(Network::new(network)?)),
        }
    }

    /// A new limiter, or that of the client whose queues this one joins.
    fn resources(
        &self,
        hosts: &[String],
        transport: &Arc<dyn Transport>,
    ) -> Result<Resources, Error> {
        let Some(other) = &self.limiter_of else {
            let mut limits = self.api.limits.clone();
            for (host, url) in limits.hosts.iter_mut().zip(hosts) {
                host.url.clone_from(url);
            }
            let transport = Arc::clone(transport);
            let mut options = self.rate_limit.clone().unwrap_or_default();
            if let Some(store) = self.default_store.clone().filter(|_| !options.has_store()) {
                options = options.store(store);
            }
            let limiter = Limiter::with_options(limits, options.clock(move || transport.now()))?;
            return Ok(Resources { limiter, lines: Lines::default(), closed: Default::default() });
        };
        if other.api().limits.name != self.api.limits.name || other.settings().hosts != hosts {
            return Err(Error::config("clients that share queues need the same hosts"));
        }
        let resources = other.resources()?;
        if self.rate_limit.as_ref().is_some_and(|own| !own.paces_like(resources.limiter.options()))
        {
            return Err(Error::config(
                "clients that share queues have one set of rate-limit options: give them only to \
                 the first client",
            ));
        }
        Ok(Resources { closed: Default::default(), ..resources })
    }

    fn urls(&self) -> Result<Vec<Url>, Error> {
        let hosts = &self.api.limits.hosts;
        for (name, _) in &self.host_urls {
            if hosts.iter().all(|host| host.name != *name) {
                return Err(Error::config(format!("the API has no host {name:?}")));
            }
        }
        let urls = hosts
            .iter()
            .map(|host| base_url(&host.name, self.url_given_for(&host.name).unwrap_or(&host.url)));
        urls.collect()
    }

    fn url_given_for(&self, host: &str) -> Option<&String> {
        let own = self.host_urls.iter().rfind(|(name, _)| name == host).map(|(_, url)| url);
        let mut services = self.api.token_services.iter();
        let is_anothers = services.any(|it| it.has_own_host && it.endpoint.host == Some(host));
        own.or(self.base_url.as_ref().filter(|_| !is_anothers))
    }

    fn default_headers(&self) -> Result<HeaderMap, Error> {
        let agent = format!("{}-api/{}", self.api.limits.name, env!("CARGO_PKG_VERSION"));
        let public = [("user-agent", agent.as_str())].into_iter().chain(self.api.headers.to_vec());
        let mut headers = HeaderMap::new();
        for (name, value) in public {
            let (name, mut value) = parse_header(name, value)?;
            value.set_sensitive(false);
            headers.insert(name, value);
        }
        for (name, value) in &self.headers {
            let (name, value) = parse_header(name, value.expose())?;
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("api", &self.api.limits.name)
            .field("rate_limit", &self.rate_limit)
            .finish_non_exhaustive()
    }
}
