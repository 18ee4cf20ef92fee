//! Keeping web pages from using the proxy.
//!
//! A page can make the browser send requests to this machine, also under a domain name that the
//! page's owner points here. The proxy would pass them on as the user's own.

use std::net::SocketAddr;

use hyper::HeaderMap;
use hyper::header::{HOST, ORIGIN};
use url::{Host, Url};

use crate::Config;
use crate::problem::Problem;

/// The endings of names that nobody can register in public.
const PRIVATE_SUFFIXES: &[&str] = &[".localhost", ".local", ".internal", ".svc", ".home.arpa"];

/// Tells the user's own programs from web pages.
pub(crate) struct Callers {
    allowed_hosts: Vec<String>,
    /// Clients that imitate the API's own site send its origin.
    site_origins: Vec<String>,
}

impl Callers {
    pub(crate) fn new(config: &Config) -> Self {
        let hosts = config.blueprint.limits.hosts.iter();
        let urls = hosts.filter_map(|host| Url::parse(&host.url).ok());
        let mut site_origins = config.site_origins.clone();
        site_origins.extend(urls.map(|url| url.origin().ascii_serialization()));
        Self { allowed_hosts: config.allowed_hosts.clone(), site_origins }
    }

    /// Fails if a request names the proxy by a stranger's domain, or comes from another site's page.
    pub(crate) fn check(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let host = text(HOST.as_str());
        if host.as_ref().is_some_and(|host| !self.is_own_name(host)) {
            return Err(Problem::Forbidden(
                "the Host is not the proxy's; permit it with --allow-host",
            ));
        }
        let is_known_origin = |origin: &str| {
            origin.strip_prefix("http://").is_some_and(|name| host.as_deref() == Some(name))
                || self.site_origins.iter().any(|site| site == origin)
        };
        let is_from_a_page = text(ORIGIN.as_str()).is_some_and(|origin| !is_known_origin(&origin))
            || text("sec-fetch-site")
                .is_some_and(|site| site == "cross-site" || site == "same-site");
        if is_from_a_page {
            return Err(Problem::Forbidden("web pages may not use the proxy"));
        }
        Ok(())
    }

    fn is_own_name(&self, host: &str) -> bool {
        // Nearly every request has an address, which is quicker to read than a URL.
        if host.parse::<SocketAddr>().is_ok() {
            return true;
        }
        let Ok(url) = Url::parse(&format!("http://{host}")) else { return false };
        match url.host() {
            Some(Host::Domain(name)) => {
                !name.contains('.')
                    || PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
                    || self.allowed_hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
            }
            address => address.is_some(),
        }
    }
}
