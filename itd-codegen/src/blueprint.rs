//! What a mock server needs to know of a spec.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The routes and limits of an API, with a valid reply for every operation.
///
/// Its JSON form is read only by the release that wrote it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Blueprint {
    /// The name in the spec.
    pub name: String,
    /// The hosts; the first is the default.
    pub hosts: Vec<Host>,
    /// The window of a bucket that names no other.
    pub window: Duration,
    /// The reply header that holds a bucket's limit.
    pub limit_header: Option<String>,
    /// The reply header that holds what is left of it.
    pub remaining_header: Option<String>,
    /// The reply header that says when the window ends.
    pub reset_header: Option<Reset>,
    /// The name of the server's counting rule, if the spec declares it.
    pub counting: Option<String>,
    /// The rate-limit buckets.
    pub buckets: Vec<Bucket>,
    /// The limits that no header shows.
    pub ceilings: Vec<Ceiling>,
    /// The secrets that requests carry.
    pub credentials: Vec<Credential>,
    /// The operations, aliases included.
    pub routes: Vec<Route>,
}

/// A server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Host {
    /// The name in the spec.
    pub name: String,
    /// Whether it sends the API's limit headers.
    pub limit_headers: bool,
}

/// The name and unit of a header that says when a window ends.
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
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum KeyPart {
    /// The value of the credential with this name.
    Credential(String),
    /// The value of the path parameter with this name.
    Param(String),
}

/// A limit that no header shows. [`Route::ceilings`] says what it covers.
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

/// A secret that travels in a header.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Credential {
    /// The name in the spec.
    pub name: String,
    /// The header.
    pub header: String,
    /// What stands before the secret, such as `Bearer ` with its space.
    pub prefix: String,
}

/// One operation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Route {
    /// The id in the spec.
    pub id: String,
    /// The operation with the same method and path that this one stands for.
    pub alias_of: Option<String>,
    /// The HTTP method, in upper case.
    pub method: String,
    /// The path, with `{name}` for each parameter.
    pub path: String,
    /// The name of its host.
    pub host: String,
    /// The name of its bucket.
    pub bucket: String,
    /// The names of all the ceilings that cover it.
    pub ceilings: Vec<String>,
    /// The credentials that it carries.
    pub auth: Vec<Auth>,
    /// Whether the reply is a stream of server-sent events.
    pub stream: bool,
    /// A whole reply, or the data of one event. `None` for a reply that needs no body. A page is
    /// the last one.
    pub sample: Option<serde_json::Value>,
    /// Whether there is no sample because even the smallest valid reply is too large to build.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sample_too_large: bool,
    /// Valid arguments for a call, optional ones included, by wire name. A file is `"@sample"`.
    pub sample_args: serde_json::Map<String, serde_json::Value>,
    /// The names of the arguments that are secrets.
    pub secret_args: Vec<String>,
}

/// A credential that a route takes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Auth {
    /// The name of the credential.
    pub credential: String,
    /// Whether a request without it is refused.
    pub required: bool,
}
