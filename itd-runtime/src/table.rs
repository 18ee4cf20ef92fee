//! The facts of an API, as generated code states them.
//!
//! Each is built by a chain of `const fn`s, so a later release can add a fact without breaking
//! code that was generated earlier.

use std::fmt;
use std::time::Duration;

use itd_limiter::Signals;
pub use itd_limiter::{DEFAULT_BUCKET, Rate, Scope};

pub use crate::auth::service::TokenService;
pub use crate::error::{ErrorCase, ErrorShape};
pub use crate::request::{Generated, Socket};
use crate::{Counting, Pacing};

/// Defines a `const` setter for each field; `=> expr` wraps the argument.
macro_rules! setters {
    ($($field:ident: $type:ty $(=> $wrap:path)?),* $(,)?) => {$(
        #[doc = concat!("Sets `", stringify!($field), "`.")]
        #[must_use]
        pub const fn $field(mut self, $field: $type) -> Self {
            self.$field = $($wrap)?($field);
            self
        }
    )*};
}
pub(crate) use setters;

/// Everything about an API that is not a single operation.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Api {
    /// The name in the spec.
    pub name: &'static str,
    /// The hosts; the first is the default.
    pub hosts: &'static [Host],
    /// The rate-limit buckets.
    pub buckets: &'static [Bucket],
    /// The limits that no header shows.
    pub ceilings: &'static [Ceiling],
    /// Headers sent with every request.
    pub headers: &'static [(&'static str, &'static str)],
    /// What a raw request sends, if the client has it.
    pub credentials: &'static [Credential],
    /// Where its error bodies hold their parts.
    pub errors: ErrorShape,
    /// The window of a bucket that names no other: 60 s.
    pub window: Duration,
    /// The reply header that holds a bucket's limit.
    pub limit_header: Option<&'static str>,
    /// The reply header that holds what is left of it.
    pub remaining_header: Option<&'static str>,
    /// The reply header that says when the window ends.
    pub reset_header: Option<Reset>,
    /// The rest of how the server reports quota and refusals. The three headers above, where they
    /// are set, replace its own.
    pub signals: Option<fn() -> Signals>,
    /// The pauses after consecutive refusals: 1, 5, 30, 60 and 90 s.
    pub retry_delays: &'static [Duration],
    /// The pacing of a client that chooses none: [`Pacing::React`].
    pub pacing: Pacing,
    /// How the server counts, if that is known.
    pub counting: Option<Counting>,
    /// Where OAuth 2 issues its credentials.
    pub token_services: &'static [TokenService],
}

impl Api {
    /// An API with no ceilings, whose limit headers are the common ones or none.
    pub const fn new(
        name: &'static str,
        hosts: &'static [Host],
        buckets: &'static [Bucket],
    ) -> Self {
        const RETRY_DELAYS: &[Duration] = &[
            Duration::from_secs(1),
            Duration::from_secs(5),
            Duration::from_secs(30),
            Duration::from_secs(60),
            Duration::from_secs(90),
        ];
        Self {
            name,
            hosts,
            buckets,
            ceilings: &[],
            headers: &[],
            credentials: &[],
            errors: ErrorShape::DEFAULT,
            window: Duration::from_secs(60),
            limit_header: None,
            remaining_header: None,
            reset_header: None,
            signals: None,
            retry_delays: RETRY_DELAYS,
            pacing: Pacing::React,
            counting: None,
            token_services: &[],
        }
    }

    setters! {
        ceilings: &'static [Ceiling],
        headers: &'static [(&'static str, &'static str)],
        credentials: &'static [Credential],
        errors: ErrorShape,
        window: Duration,
        limit_header: &'static str => Some,
        remaining_header: &'static str => Some,
        reset_header: Reset => Some,
        signals: fn() -> Signals => Some,
        retry_delays: &'static [Duration],
        pacing: Pacing,
        counting: Counting => Some,
        token_services: &'static [TokenService],
    }
}

/// The name and unit of a header that says when a window ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reset {
    /// Seconds from now.
    Seconds(&'static str),
    /// Seconds since the Unix epoch.
    Epoch(&'static str),
}

/// A server, with queues and quota of its own.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Host {
    /// The name in the spec.
    pub name: &'static str,
    /// Where it is, unless the client says otherwise.
    pub url: &'static str,
    /// Whether it sends the API's limit headers: yes.
    pub limit_headers: bool,
    /// Whether a client's `base_url` points it elsewhere: yes. Another party's host stays.
    pub follows_base_url: bool,
}

impl Host {
    /// A host that sends whichever limit headers the API has.
    pub const fn new(name: &'static str, url: &'static str) -> Self {
        Self { name, url, limit_headers: true, follows_base_url: true }
    }

    setters! { limit_headers: bool, follows_base_url: bool }
}

/// A group of operations that share one counter on the server.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Bucket {
    /// The name in the spec.
    pub name: &'static str,
    /// Units in a window. A request takes one, unless it has another [`Cost`]. With no limit it is
    /// [`itd_limiter::Bucket::UNLIMITED`].
    pub limit: u32,
    /// The window, if it is not the API's.
    pub window: Option<Duration>,
    /// How many units may be spent in a row, if fewer than the limit.
    pub burst: Option<u32>,
    /// A bound on its requests in flight.
    pub concurrency: Option<u32>,
    /// What the server keeps separate counters for.
    pub per: &'static [KeyPart],
}

impl Bucket {
    /// A bucket with one counter.
    pub const fn new(name: &'static str, limit: u32) -> Self {
        Self { name, limit, window: None, burst: None, concurrency: None, per: &[] }
    }

    /// A bucket with no known limit.
    pub const fn unlimited(name: &'static str) -> Self {
        Self::new(name, itd_limiter::Bucket::UNLIMITED)
    }

    setters! {
        window: Duration => Some,
        burst: u32 => Some,
        concurrency: u32 => Some,
        per: &'static [KeyPart],
    }
}

/// One part of a counter's key. A part that a call lacks counts as empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyPart {
    /// The value of the credential with this name. Only a digest of it is stored.
    Credential(&'static str),
    /// The value of the path parameter with this wire name, or of what [`Endpoint::per`] names.
    Param(&'static str),
}

/// A limit that no header shows. Each request counts for one whole window.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Ceiling {
    /// The name in the spec.
    pub name: &'static str,
    /// Whose requests it counts.
    pub scope: Scope,
    /// Its limits, all of which hold at once.
    pub rates: &'static [Rate],
    /// A host whose every request it covers, raw ones too. Other requests are covered when their
    /// [`Endpoint::ceilings`] name it.
    pub host: Option<&'static str>,
}

impl Ceiling {
    /// A ceiling over the endpoints that name it.
    pub const fn new(name: &'static str, scope: Scope, rates: &'static [Rate]) -> Self {
        Self { name, scope, rates, host: None }
    }

    setters! { host: &'static str => Some }
}

/// A secret that a request carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Credential {
    /// The name in the spec.
    pub name: &'static str,
    /// The header that carries it, which is empty for a key in the query.
    pub header: &'static str,
    /// What stands before it in that header.
    pub prefix: &'static str,
    /// Whether a call without it fails before leaving: yes.
    pub required: bool,
    /// The query parameter that carries it, if one does.
    pub query: Option<&'static str>,
}

impl Credential {
    /// `Authorization: Bearer <secret>`.
    pub const fn bearer(name: &'static str) -> Self {
        Self::in_header(name, "authorization").prefix("Bearer ")
    }

    /// `<header>: <secret>`.
    pub const fn in_header(name: &'static str, header: &'static str) -> Self {
        Self { name, header, prefix: "", required: true, query: None }
    }

    /// `?<param>=<secret>`.
    pub const fn in_query(name: &'static str, param: &'static str) -> Self {
        Self { query: Some(param), ..Self::in_header(name, "") }
    }

    /// The same credential, sent only if the client has it.
    #[must_use]
    pub const fn optional(mut self) -> Self {
        self.required = false;
        self
    }

    setters! { prefix: &'static str }
}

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
    /// What a request takes from its bucket: one unit.
    pub cost: Cost,
    /// The ceilings that cover it, apart from those over its whole host.
    pub ceilings: &'static [&'static str],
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
    /// Each [`KeyPart::Param`] of its bucket that its path lacks, with the wire name of the argument
    /// that holds the value.
    pub per: &'static [(&'static str, &'static str)],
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
            cost: Cost::Units(1),
            ceilings: &[],
            auth: &[],
            retry: method.retry(),
            timeout: None,
            socket: None,
            headers: &[],
            idempotency_key: None,
            per: &[],
            generated: &[],
            split: None,
            reply_format: ReplyFormat::Json,
            follows_redirects: false,
            not_modified: false,
            stream_end: None,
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
        cost: Cost,
        per: &'static [(&'static str, &'static str)],
        generated: &'static [Generated],
        ceilings: &'static [&'static str],
        auth: &'static [Credential],
        retry: RetryClass,
        reply_format: ReplyFormat,
        follows_redirects: bool,
        not_modified: bool,
        stream_end: &'static str => Some,
        timeout: Duration => Some,
        socket: &'static Socket => Some,
        headers: &'static [(&'static str, &'static str)],
        idempotency_key: &'static str => Some,
    }
}

/// The units that a request takes from its bucket. It takes at least one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cost {
    /// Always this many.
    Units(u32),
    /// One for each item of the list with this wire name, in the query or the body.
    Items(&'static str),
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
