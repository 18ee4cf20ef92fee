//! What a mock server or a proxy needs to know of a spec.

use std::time::Duration;

use itd_limiter::Limits;
use serde::{Deserialize, Serialize};

/// The routes and limits of an API, with a valid reply for every operation.
///
/// Its JSON form is read only by the release that wrote it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Blueprint {
    /// The name, hosts, buckets, ceilings and signals, and what each operation is charged.
    pub limits: Limits,
    /// The secrets that requests carry.
    pub credentials: Vec<Credential>,
    /// The operations, aliases included.
    pub routes: Vec<Route>,
    /// The code by which the API's own clients know a refusal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal_code: Option<String>,
    /// How long a proxy should let a request wait, if the spec says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proxy_max_wait: Option<Duration>,
}

impl Blueprint {
    /// An API of which nothing is known but `limits`.
    pub fn of_limits(limits: Limits) -> Self {
        Self {
            limits,
            credentials: Vec::new(),
            routes: Vec::new(),
            refusal_code: None,
            proxy_max_wait: None,
        }
    }
}

/// A secret that requests carry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Credential {
    /// The name in the spec.
    pub name: String,
    /// The header, which is empty for a key in the query.
    pub header: String,
    /// What stands before the secret, such as `Bearer ` with its space, or a cookie's name and `=`.
    pub prefix: String,
    /// The query parameter, if it travels in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// The path at which OAuth 2 issues it, on a server that stands in for the service's host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_path: Option<String>,
}

impl Credential {
    /// One that follows `prefix` in the header of this name.
    pub fn in_header(name: &str, header: &str, prefix: &str) -> Self {
        Self {
            name: name.to_owned(),
            header: header.to_ascii_lowercase(),
            prefix: prefix.to_owned(),
            query: None,
            token_path: None,
        }
    }

    /// Whether it travels as the cookie of this name.
    pub fn is_cookie(&self, name: &str) -> bool {
        self.header == "cookie" && self.prefix.strip_suffix('=') == Some(name)
    }

    /// Whether both travel in the same header, cookie or query parameter.
    pub fn shares_place(&self, other: &Self) -> bool {
        let is_same_cookie = self.header != "cookie" || self.prefix == other.prefix;
        self.header == other.header && self.query == other.query && is_same_cookie
    }

    /// The secret in a request that has this query, and whose headers `header` looks up.
    pub fn find<'a>(
        &self,
        query: Option<&str>,
        header: impl FnOnce(&str) -> Option<&'a str>,
    ) -> Option<String> {
        let after_prefix = |text: &str| {
            let (prefix, secret) = text.trim().split_at_checked(self.prefix.len())?;
            prefix.eq_ignore_ascii_case(&self.prefix).then(|| secret.trim().to_owned())
        };
        let secret = match &self.query {
            Some(param) => url::form_urlencoded::parse(query?.as_bytes())
                .find_map(|(key, value)| (key == *param).then(|| value.into_owned())),
            None if self.header == "cookie" => header("cookie")?.split(';').find_map(after_prefix),
            None => after_prefix(header(&self.header)?),
        };
        secret.filter(|secret| !secret.is_empty())
    }
}

/// One operation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Route {
    /// The id in the spec.
    pub id: String,
    /// The operation with the same method and path that this one stands for, or shares them with.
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
    /// How long an attempt may take, if the spec says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// Whether the request's body is a file, of any size.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub takes_bytes: bool,
    /// Whether the reply is a stream of events.
    pub stream: bool,
    /// Set if that stream is a WebSocket, and not server-sent events.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub socket: Option<Socket>,
    /// A whole reply, or the data of one event. `None` for a reply that needs no body. A page is
    /// the last one, unless there is a [second](Replies::second_page).
    pub sample: Option<serde_json::Value>,
    /// Whether there is no sample because even the smallest valid reply is too large to build.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sample_too_large: bool,
    /// Valid arguments for a call, optional ones included, by wire name. A file is `"@sample"`.
    pub sample_args: serde_json::Map<String, serde_json::Value>,
    /// The names of the arguments that are secrets.
    pub secret_args: Vec<String>,
    /// How its replies differ from plain JSON.
    #[serde(default, skip_serializing_if = "Replies::are_plain")]
    pub replies: Replies,
}

/// What a WebSocket's server has to know.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Socket {
    /// The subprotocols that clients offer.
    pub protocols: Vec<String>,
    /// What stands before the bearer token, if that comes as one more subprotocol.
    pub token_protocol: Option<String>,
    /// The text that asks for a sign of life.
    pub ping: Option<String>,
    /// The text that answers it.
    pub pong: Option<String>,
}

/// What an operation's replies have besides its sample.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Replies {
    /// The media type of a reply that is not JSON. The sample is then a string with its body.
    pub media_type: Option<String>,
    /// For a list that is paged by the `Link` header, the last page, which follows the sample.
    pub second_page: Option<serde_json::Value>,
    /// The header that holds the length of its list.
    pub total_header: Option<String>,
    /// Whether it may be answered with 304.
    pub not_modified: bool,
    /// The data of the event that ends its stream.
    pub stream_end: Option<String>,
    /// A valid body of an error, if the spec names a model for it.
    pub error: Option<serde_json::Value>,
}

impl Replies {
    fn are_plain(&self) -> bool {
        *self == Self::default()
    }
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
