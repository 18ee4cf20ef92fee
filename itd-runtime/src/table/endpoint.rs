//! The facts of one operation.

use std::fmt;
use std::time::Duration;

use itd_limiter::{DEFAULT_BUCKET, Route};

use super::{Credential, Generated, Socket, setters};

/// One operation.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Endpoint {
    /// The id in the spec.
    pub id: &'static str,
    /// The HTTP method.
    pub method: Method,
    /// The path, with `{name}` for each parameter.
    pub path: &'static str,
    /// The host, if it is not the first.
    pub host: Option<&'static str>,
    /// The bucket: [`DEFAULT_BUCKET`].
    pub bucket: &'static str,
    /// Adds what else decides its charge, such as a cost or ceilings, to its [`route`](Self::route).
    pub charged: Option<fn(Route) -> Route>,
    /// The credentials it carries: none.
    pub auth: &'static [Credential],
    /// When it may be sent again: as [`Method::retry`] says.
    pub retry: RetryClass,
    /// How long an attempt may take, or a stream stay silent, if not the client's timeout.
    pub timeout: Option<Duration>,
    /// Makes its stream a WebSocket, in place of server-sent events.
    pub socket: Option<&'static Socket>,
    /// Headers that it always sends.
    pub headers: &'static [(&'static str, &'static str)],
    /// A header that gets a fresh UUID for each call, the same for all its attempts.
    pub idempotency_key: Option<&'static str>,
    /// The keys of its JSON body that get a fresh id.
    pub generated: &'static [Generated],
    /// The key of a list in the JSON body, and the most items of it that go in one request.
    pub split: Option<(&'static str, usize)>,
    /// What the body of a successful reply is: JSON.
    pub reply_format: ReplyFormat,
    /// Whether a redirect is followed: no.
    pub follows_redirects: bool,
    /// Whether a 304 is a success: no.
    pub not_modified: bool,
    /// Whether a 202 says that the answer is still being made: no.
    pub not_ready: bool,
    /// The data of the event that ends its stream.
    pub stream_end: Option<&'static str>,
}

impl Endpoint {
    /// An operation on the first host, in the default bucket, with no credentials.
    pub const fn new(id: &'static str, method: Method, path: &'static str) -> Self {
        Self {
            id,
            method,
            path,
            host: None,
            bucket: DEFAULT_BUCKET,
            charged: None,
            auth: &[],
            retry: method.retry(),
            timeout: None,
            socket: None,
            headers: &[],
            idempotency_key: None,
            generated: &[],
            split: None,
            reply_format: ReplyFormat::Json,
            follows_redirects: false,
            not_modified: false,
            not_ready: false,
            stream_end: None,
        }
    }

    /// What its requests are charged.
    pub fn route(&self) -> Route {
        let mut route =
            Route::new(self.method.as_str(), self.path).operation(self.id).bucket(self.bucket);
        route.host = self.host.map(str::to_owned);
        match self.charged {
            Some(charged) => charged(route),
            None => route,
        }
    }

    /// Sends a longer list than `size` at `key` in several requests, and merges their replies.
    #[must_use]
    pub const fn split(mut self, key: &'static str, size: usize) -> Self {
        self.split = Some((key, size));
        self
    }

    setters! {
        host: &'static str => Some,
        bucket: &'static str,
        charged: fn(Route) -> Route => Some,
        generated: &'static [Generated],
        auth: &'static [Credential],
        retry: RetryClass,
        reply_format: ReplyFormat,
        follows_redirects: bool,
        not_modified: bool,
        not_ready: bool,
        stream_end: &'static str => Some,
        timeout: Duration => Some,
        socket: &'static Socket => Some,
        headers: &'static [(&'static str, &'static str)],
        idempotency_key: &'static str => Some,
    }
}

/// What the body of a successful reply is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplyFormat {
    /// JSON, or events that hold it. A web page in its place is an error.
    Json,
    /// Any text.
    Text,
    /// Any bytes.
    Bytes,
}

/// When an operation may be sent again. Every operation is repeated after a refusal, and if its
/// request was certainly not processed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RetryClass {
    /// A read: repeated after any transient failure, and may be cached.
    Safe,
    /// A write that has the same effect twice as once: repeated after any transient failure.
    Idempotent,
    /// A write that is never repeated once it may have reached the server.
    Unsafe,
}

/// An HTTP method.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Method {
    Get,
    Head,
    Options,
    Post,
    Put,
    Patch,
    Delete,
}

impl Method {
    /// The name on the wire.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Head => "HEAD",
            Self::Options => "OPTIONS",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
        }
    }

    /// The retry class of an operation that states none: only reads are repeated.
    pub const fn retry(self) -> RetryClass {
        match self {
            Self::Get | Self::Head | Self::Options => RetryClass::Safe,
            Self::Post | Self::Put | Self::Patch | Self::Delete => RetryClass::Unsafe,
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
