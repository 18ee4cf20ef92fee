//! How a server reports its quota and its refusals.

use serde::{Deserialize, Serialize};

use super::ErrorPlaces;

/// How a server reports quota and refusals. The default suits most servers.
///
/// A 429 is always a refusal, and `Retry-After` always names a wait.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Signals {
    /// Where a reply tells of the call's first bucket, unless that has
    /// [sources of its own](field@crate::Bucket::counts). If none is named, the common families of
    /// headers are read: `X-RateLimit-*`, `RateLimit-*`, and `RateLimit` with `RateLimit-Policy`.
    pub counts: CountSources,
    /// The header that names the counter which a request was charged to, such as Discord's
    /// `X-RateLimit-Bucket`. [Operations](crate::Charge::operation) with the same name share a
    /// counter, whatever their buckets, and it is still kept [`per`](field@crate::Bucket::per) value.
    pub bucket_header: Option<String>,
    /// A header that says how long to wait after a refusal, in place of `Retry-After`.
    pub wait_header: Option<TimeHeader>,
    /// A header that says which calls a refusal applies to.
    pub scope_header: Option<ScopeHeader>,
    /// The replies with which the server turns a request away without carrying it out. The first
    /// rule that fits holds.
    pub refused_with: Vec<RefusalRule>,
    /// The error codes of refusals that waiting does not cure, such as having no credit left. They
    /// pause nothing, and the call is not repeated.
    pub final_codes: Vec<String>,
    /// Where the body of an error has its code, its message and its wait.
    pub errors: ErrorPlaces,
}

impl Signals {
    setters! {
        counts: CountSources,
        bucket_header: impl Into<String> => Some,
        wait_header: TimeHeader => Some,
        scope_header: ScopeHeader => Some,
        errors: ErrorPlaces,
    }

    /// Adds to [`refused_with`](field@Self::refused_with).
    pub fn refused_with(mut self, rule: RefusalRule) -> Self {
        self.refused_with.push(rule);
        self
    }

    /// Adds to [`final_codes`](Self::final_codes).
    pub fn final_code(mut self, code: impl Into<String>) -> Self {
        self.final_codes.push(code.into());
        self
    }
}

/// The headers, or the places in the body, in which a reply tells what is left of a bucket.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct CountSources {
    /// The header that holds the limit.
    pub limit_header: Option<String>,
    /// The header that holds how much of it is left, which may be written `8/40`.
    pub remaining_header: Option<String>,
    /// The header that holds how much of it is spent, which may be written `32/40`.
    pub used_header: Option<String>,
    /// The header that says when quota returns.
    pub reset_header: Option<TimeHeader>,
    /// The place of the limit.
    pub limit_at: Option<String>,
    /// The place of how much is left.
    pub remaining_at: Option<String>,
    /// The place of how many units come back in a second.
    pub refill_at: Option<String>,
    /// What is left is rounded to the nearest multiple of this.
    pub rounded_to: Option<u32>,
}

impl CountSources {
    setters! {
        limit_header: impl Into<String> => Some,
        remaining_header: impl Into<String> => Some,
        used_header: impl Into<String> => Some,
        reset_header: TimeHeader => Some,
        limit_at: impl Into<String> => Some,
        remaining_at: impl Into<String> => Some,
        refill_at: impl Into<String> => Some,
        rounded_to: u32 => Some,
    }

    /// Whether it names no header and no place.
    pub fn is_empty(&self) -> bool {
        !self.has_headers() && self.places().next().is_none()
    }

    pub(crate) fn has_headers(&self) -> bool {
        self.limit_header.is_some()
            || self.remaining_header.is_some()
            || self.used_header.is_some()
            || self.reset_header.is_some()
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = &str> {
        [&self.limit_at, &self.remaining_at, &self.refill_at].into_iter().flatten().map(|it| &**it)
    }
}

/// A header that holds a time: a number, a date, or a duration such as `6m0s`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct TimeHeader {
    /// The header.
    pub name: String,
    /// What a bare number means. By default it is seconds from now, unless it is as large as an
    /// epoch time.
    pub unit: Option<TimeUnit>,
}

impl TimeHeader {
    /// A header whose numbers are told apart by their size.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), unit: None }
    }

    setters! { unit: TimeUnit => Some }
}

/// What a number that stands for a time counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TimeUnit {
    /// Seconds from now.
    Seconds,
    /// Milliseconds from now.
    Milliseconds,
    /// Seconds since the Unix epoch.
    Epoch,
    /// Milliseconds since the Unix epoch.
    EpochMilliseconds,
}

/// Replies that are refusals: those with one status, of which all else that is given is true.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct RefusalRule {
    /// The status, which may be 200.
    pub status: u16,
    /// The reply names a wait or says that nothing is left, as with GitHub's 403.
    pub when_limited: bool,
    /// It has this error code.
    pub code: Option<String>,
    /// Its message has this text in it, in any letter case.
    pub message: Option<String>,
    /// Its body has, at the place that comes first, the text that comes second.
    pub value: Option<(String, String)>,
    /// It answers a call whose first bucket this is.
    pub bucket: Option<String>,
    /// Which calls such a refusal pauses. By default the reply shows that.
    pub scope: Option<RefusalScope>,
}

impl RefusalRule {
    /// Every reply with this status, as with nginx's 503.
    pub fn status(status: u16) -> Self {
        Self {
            status,
            when_limited: false,
            code: None,
            message: None,
            value: None,
            bucket: None,
            scope: None,
        }
    }

    setters! {
        when_limited: bool,
        code: impl Into<String> => Some,
        message: impl Into<String> => Some,
        bucket: impl Into<String> => Some,
        scope: RefusalScope => Some,
    }

    /// Sets [`value`](field@Self::value).
    pub fn value(self, place: impl Into<String>, text: impl Into<String>) -> Self {
        Self { value: Some((place.into(), text.into())), ..self }
    }
}

/// A header that says which calls a refusal applies to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct ScopeHeader {
    /// The header.
    pub name: String,
    /// What its values mean. Their letter case does not matter.
    pub values: Vec<(String, RefusalScope)>,
}

impl ScopeHeader {
    /// A header with no known values yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), values: Vec::new() }
    }

    /// Adds to [`values`](Self::values).
    pub fn value(mut self, value: impl Into<String>, scope: RefusalScope) -> Self {
        self.values.push((value.into(), scope));
        self
    }
}

/// Which calls a refusal pauses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RefusalScope {
    /// Those of the same counter.
    Counter,
    /// The account's calls under the same account ceiling. With no such ceiling, the counter's.
    Action,
    /// Every call from this address to the host.
    Host,
}
