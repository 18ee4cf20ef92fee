//! What a proxy paces, and within which bounds.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use itd_codegen::blueprint::Credential;
use itd_codegen::{Blueprint, Spec};
use itd_limiter::{Bucket, Ceiling, DEFAULT_BUCKET, Host, KeyPart, Limits, Options, Rate, Scope};
use url::Url;

/// The ceiling that [`Config::limit`] adds.
const GIVEN_LIMIT: &str = "limit";
/// Long enough for a limit of a minute to return under any way of counting.
const MAX_WAIT_WITHOUT_SPEC: Duration = Duration::from_secs(120);
/// The name, header and prefix of the usual API keys. Another `Authorization` may be a signature,
/// which would give each request a counter of its own.
const USUAL_CREDENTIALS: [(&str, &str, &str); 5] = [
    ("bearer", "authorization", "Bearer "),
    ("basic", "authorization", "Basic "),
    ("token", "authorization", "Token "),
    ("bot", "authorization", "Bot "),
    ("api_key", "x-api-key", ""),
];

/// What a [`Proxy`](crate::Proxy) paces, and within which bounds.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Config {
    pub(crate) blueprint: Blueprint,
    /// The origins of the hosts as the API was first described, wherever they are pointed later.
    pub(crate) site_origins: Vec<String>,
    /// How requests are paced, and where quota is shared: adaptively, and nowhere.
    pub options: Options,
    /// Where to listen: on a free port of 127.0.0.1.
    pub address: SocketAddr,
    /// How long a request may wait, over all its attempts: as the spec says, or 15 s. Clients commonly give up after
    /// 30 s, and the host needs some of that. With no spec it is 2 minutes.
    pub max_wait: Duration,
    /// How many requests may be without a reply at once: 16,384.
    pub max_queue: usize,
    /// How long a host may take to begin a reply, where the spec names no time: 30 s.
    pub timeout: Duration,
    /// The public domain names by which callers may reach the proxy: none.
    pub allowed_hosts: Vec<String>,
}

impl Config {
    /// Paces the API of `spec`.
    pub fn for_spec(spec: &Spec) -> Self {
        Self::for_blueprint(spec.blueprint())
    }

    /// Paces the API at `url` by its replies alone, for each API key apart.
    pub fn for_upstream(url: &str) -> Self {
        let bucket = Bucket::unlimited(DEFAULT_BUCKET).per([KeyPart::Credential("account".into())]);
        let limits = Limits::new("upstream").host(Host::new("api", url)).bucket(bucket);
        let mut blueprint = Blueprint::of_limits(limits);
        for (name, header, prefix) in USUAL_CREDENTIALS {
            blueprint.credentials.push(Credential::in_header(name, header, prefix));
        }
        blueprint.proxy_max_wait = Some(MAX_WAIT_WITHOUT_SPEC);
        Self::for_blueprint(blueprint)
    }

    #[doc(hidden)]
    pub fn for_blueprint(blueprint: Blueprint) -> Self {
        let urls = blueprint.limits.hosts.iter().filter_map(|host| Url::parse(&host.url).ok());
        Self {
            site_origins: urls.map(|url| url.origin().ascii_serialization()).collect(),
            max_wait: blueprint.proxy_max_wait.unwrap_or(Duration::from_secs(15)),
            blueprint,
            options: Options::recommended(),
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            max_queue: 16_384,
            timeout: Duration::from_secs(30),
            allowed_hosts: Vec::new(),
        }
    }

    /// The API's hosts, whose URLs may be changed. The first is the default.
    pub fn hosts_mut(&mut self) -> &mut [Host] {
        &mut self.blueprint.limits.hosts
    }

    /// Sets [`timeout`](Self::timeout), and lets it replace those of the spec's `routes`.
    pub fn replace_timeouts(&mut self, timeout: Duration) {
        self.timeout = timeout;
        for route in &mut self.blueprint.limits.routes {
            route.timeout = None;
        }
    }

    /// Keeps all requests to the first host within `rates`, whatever the replies say.
    pub fn limit(&mut self, rates: &[Rate]) {
        let limits = &mut self.blueprint.limits;
        let mut ceiling = Ceiling::new(GIVEN_LIMIT, Scope::Address, rates);
        ceiling.host = limits.hosts.first().map(|first| first.name.clone());
        limits.ceilings.retain(|other| other.name != GIVEN_LIMIT);
        limits.ceilings.push(ceiling);
        // As an option too, so that it holds when the spec's own ceilings are off.
        self.options = self.options.clone().ceiling(GIVEN_LIMIT, rates.iter().copied());
    }
}
