//! The first release's view of the limits, which is now derived from [`Limits`].

use std::time::Duration;

use itd_limiter::{Limits, Scope, TimeUnit};
use serde::{Deserialize, Serialize};

use super::{Blueprint, Credential, Route};
use crate::model::never_checked;

impl Blueprint {
    pub(crate) fn new(limits: Limits, credentials: Vec<Credential>, routes: Vec<Route>) -> Self {
        let hosts = (limits.hosts.iter())
            .map(|host| Host { name: host.name.clone(), limit_headers: host.limit_headers });
        let key_part = |part: &itd_limiter::KeyPart| match part.clone() {
            itd_limiter::KeyPart::Credential(name) => KeyPart::Credential(name),
            itd_limiter::KeyPart::Param(name) => KeyPart::Param(name),
            other => never_checked(other),
        };
        let buckets = limits.buckets.iter().map(|bucket| Bucket {
            name: bucket.name.clone(),
            limit: bucket.limit,
            window: bucket.window.unwrap_or(limits.window),
            per: bucket.per.iter().map(key_part).collect(),
        });
        let ceilings = limits.ceilings.iter().map(|ceiling| Ceiling {
            name: ceiling.name.clone(),
            per_account: ceiling.scope == Scope::Account,
            rates: ceiling.rates.iter().map(|rate| (rate.limit, rate.window)).collect(),
            host: ceiling.host.clone(),
        });
        let signals = limits.signals.clone();
        Self {
            name: limits.name.clone(),
            hosts: hosts.collect(),
            window: limits.window,
            limit_header: signals.limit_header,
            remaining_header: signals.remaining_header,
            reset_header: signals.reset_header.and_then(|header| match header.unit? {
                TimeUnit::Seconds => Some(Reset::Seconds(header.name)),
                TimeUnit::Epoch => Some(Reset::Epoch(header.name)),
                _ => None,
            }),
            counting: limits.counting.map(|counting| counting.to_string()),
            buckets: buckets.collect(),
            ceilings: ceilings.collect(),
            limits,
            credentials,
            routes,
            errors: super::Errors::default(),
        }
    }
}

/// A server.
#[deprecated = "read `Blueprint::limits`"]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Host {
    /// The name in the spec.
    pub name: String,
    /// Whether it sends the API's limit headers.
    pub limit_headers: bool,
}

/// The name and unit of a header that says when a window ends.
#[deprecated = "read `Blueprint::limits`"]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reset {
    /// Seconds from now.
    Seconds(String),
    /// Seconds since the Unix epoch.
    Epoch(String),
}

/// A group of operations that share a counter.
#[deprecated = "read `Blueprint::limits`"]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bucket {
    /// The name in the spec.
    pub name: String,
    /// Requests in a window.
    pub limit: u32,
    /// Its own window, or else the API's.
    pub window: Duration,
    /// What the server keeps separate counters for.
    pub per: Vec<KeyPart>,
}

/// One part of a counter's key.
#[deprecated = "read `Blueprint::limits`"]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum KeyPart {
    /// The value of the credential with this name.
    Credential(String),
    /// The value of the path parameter with this name.
    Param(String),
}

/// A limit that no header shows. [`Route::ceilings`](super::Route::ceilings) says what it covers.
#[deprecated = "read `Blueprint::limits`"]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ceiling {
    /// The name in the spec.
    pub name: String,
    /// Whether it counts each account apart, rather than the whole address.
    pub per_account: bool,
    /// Requests and the window they fit in; all hold at once.
    pub rates: Vec<(u32, Duration)>,
    /// A host whose every request it covers, even one to an unknown path.
    pub host: Option<String>,
}
