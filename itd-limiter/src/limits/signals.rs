//! How a server reports its quota and its refusals.

use serde::{Deserialize, Serialize};

/// How a server reports quota and refusals. The default suits most servers.
///
/// If none of the four limit headers is named, the common families are read: `X-RateLimit-*`,
/// `RateLimit-*`, and `RateLimit` with `RateLimit-Policy`. A 429 is always a refusal, and
/// `Retry-After` always names a wait.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Signals {
    /// The header that holds a bucket's limit.
    pub limit_header: Option<String>,
    /// The header that holds how much of it is left.
    pub remaining_header: Option<String>,
    /// The header that holds how much of it is spent.
    pub used_header: Option<String>,
    /// The header that says when quota returns.
    pub reset_header: Option<TimeHeader>,
    /// The header that names the counter which a request was charged to, such as Discord's
    /// `X-RateLimit-Bucket`. [Operations](crate::Charge::operation) with the same name share a
    /// counter, whatever their buckets, and it is still kept [`per`](field@crate::Bucket::per) value.
    pub bucket_header: Option<String>,
    /// A header that says how long to wait after a refusal, in place of `Retry-After`.
    pub wait_header: Option<TimeHeader>,
    /// A header that says which calls a refusal applies to.
    pub scope_header: Option<ScopeHeader>,
    /// The statuses besides 429 with which the server turns a request away without carrying it out.
    pub refused_with: Vec<RefusalStatus>,
    /// The [error codes](crate::Permit::note_error) of refusals that waiting does not cure, such as
    /// having no credit left. They pause nothing, and the call is not repeated.
    pub final_codes: Vec<String>,
}

impl Signals {
    setters! {
        limit_header: impl Into<String> => Some,
        remaining_header: impl Into<String> => Some,
        used_header: impl Into<String> => Some,
        reset_header: TimeHeader => Some,
        bucket_header: impl Into<String> => Some,
        wait_header: TimeHeader => Some,
        scope_header: ScopeHeader => Some,
    }

    /// Adds to [`refused_with`](field@Self::refused_with).
    pub fn refused_with(mut self, status: RefusalStatus) -> Self {
        self.refused_with.push(status);
        self
    }

    /// Adds to [`final_codes`](Self::final_codes).
    pub fn final_code(mut self, code: impl Into<String>) -> Self {
        self.final_codes.push(code.into());
        self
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

/// What a number in a [`TimeHeader`] counts.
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

/// A status that means a refusal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RefusalStatus {
    /// Every reply with this status, as with nginx's 503.
    Always(u16),
    /// Only a reply that names a wait or says that nothing is left, as with GitHub's 403.
    WhenLimited(u16),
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
