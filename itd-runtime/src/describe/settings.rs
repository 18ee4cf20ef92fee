//! What holds for every call of a client.

use std::time::Duration;

use http::HeaderMap;
use url::Url;

use super::RetryOptions;
use crate::Error;
use crate::table::{Api, Endpoint};

pub(crate) struct Settings {
    pub api: &'static Api,
    /// The URL of each of the API's hosts, with no slash at the end.
    pub hosts: Vec<String>,
    pub headers: HeaderMap,
    pub retry: RetryOptions,
    pub timeout: Duration,
    pub max_wait: Option<Duration>,
    pub max_reply_size: usize,
}

impl Settings {
    /// The index of its host.
    pub(crate) fn host_of(&self, endpoint: &Endpoint) -> Result<usize, Error> {
        let mut hosts = self.api.limits.hosts.iter();
        let host = hosts.position(|host| endpoint.host.is_none_or(|name| name == host.name));
        host.ok_or_else(|| Error::config("the operation's host is not one of the API's"))
    }
}

/// Reads the URL that is given for the host of this name.
///
/// # Errors
///
/// If paths cannot be added to it, or it holds a secret.
pub fn base_url(host: &str, url: &str) -> Result<Url, Error> {
    let is_base = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none()
    };
    Url::parse(url).ok().filter(is_base).ok_or_else(|| {
        let rule = "must start with http:// or https:// and have no password or query";
        Error::config(format!("the URL of the host {host:?} {rule}"))
    })
}
