//! The two ways to declare a limit: as a bucket, which replies may report on, or as a ceiling.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::CountSources;

/// A group of operations that the server counts together.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Bucket {
    /// What charges and routes call it.
    pub name: String,
    /// The units in a window, until a reply's header gives another number. It may be
    /// [`UNLIMITED`](Self::UNLIMITED).
    pub limit: u32,
    /// The window, if it is not the API's.
    pub window: Option<Duration>,
    /// How many units may be spent in a row. They come back evenly, at `limit` in a window, so with
    /// a burst of 1 calls are evenly spaced. It may be [`WHOLE_LIMIT`](Self::WHOLE_LIMIT).
    pub burst: Option<u32>,
    /// A bound on its requests in flight.
    pub concurrency: Option<u32>,
    /// What the server keeps separate counters for.
    pub per: Vec<KeyPart>,
    /// Where replies tell what is left of it, if not where the API's
    /// [signals](field@crate::Signals::counts) say. Those tell only of a call's first bucket.
    #[serde(default, skip_serializing_if = "CountSources::is_empty")]
    pub counts: CountSources,
    /// The places in a reply whose numbers add up to the call's true cost. In a stream, the last
    /// event that has any of them holds. The difference from what was reserved is then settled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cost_at: Vec<String>,
    /// The place of how many units had to be left for the call to be admitted, where that is more
    /// than it costs in the end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needed_at: Option<String>,
}

impl Bucket {
    /// The [`limit`](Self::limit) of a bucket that has none.
    pub const UNLIMITED: u32 = u32::MAX;
    /// The [`burst`](field@Self::burst) of a token bucket that holds as many units as its limit,
    /// whatever replies say that is.
    pub const WHOLE_LIMIT: u32 = u32::MAX;

    /// A bucket of `limit` units in the API's window, which is a minute by default.
    pub fn new(name: impl Into<String>, limit: u32) -> Self {
        Self {
            name: name.into(),
            limit,
            window: None,
            burst: None,
            concurrency: None,
            per: Vec::new(),
            counts: CountSources::default(),
            cost_at: Vec::new(),
            needed_at: None,
        }
    }

    /// A bucket with no known limit. Its calls wait only when replies say so: in limit headers, or
    /// by a refusal.
    pub fn unlimited(name: impl Into<String>) -> Self {
        Self::new(name, Self::UNLIMITED)
    }

    /// Whether it is declared to have no limit.
    pub fn is_unlimited(&self) -> bool {
        self.limit == Self::UNLIMITED
    }

    setters! {
        window: Duration => Some,
        burst: u32 => Some,
        concurrency: u32 => Some,
        per: impl Into<Vec<KeyPart>>,
        counts: CountSources,
        needed_at: impl Into<String> => Some,
    }

    list_setters!(cost_at);

    /// Whether replies tell what a call has truly cost.
    pub(crate) fn is_settled(&self) -> bool {
        !self.cost_at.is_empty()
    }

    /// The places in a reply's body that tell of it.
    pub(crate) fn places(&self) -> impl Iterator<Item = &str> {
        let costs = self.cost_at.iter().chain(&self.needed_at).map(String::as_str);
        self.counts.places().chain(costs)
    }
}

/// One thing that a bucket has a counter for each value of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum KeyPart {
    /// The [credential](crate::Charge::credential) of this name, or else the call's account.
    Credential(String),
    /// The [parameter](crate::Charge::param) of this name. A call may lack it.
    Param(String),
    /// The request [header](crate::Charge::header) of this name. A call may lack it.
    Header(String),
}

/// A limit that no header shows. It counts requests, whatever they cost, each for a whole window.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Ceiling {
    /// What charges and routes call it.
    pub name: String,
    /// Whose requests it counts.
    pub scope: Scope,
    /// Its limits, all of which hold at once.
    pub rates: Vec<Rate>,
    /// A host whose every request it covers. It covers other requests when their charge names it.
    pub host: Option<String>,
}

impl Ceiling {
    /// A ceiling over the charges that name it.
    pub fn new(name: impl Into<String>, scope: Scope, rates: impl Into<Vec<Rate>>) -> Self {
        Self { name: name.into(), scope, rates: rates.into(), host: None }
    }

    setters! { host: impl Into<String> => Some }
}

/// Whose requests a ceiling counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scope {
    /// Everything from one network address.
    Address,
    /// Everything by one account.
    Account,
}

/// So many requests in so much time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rate {
    /// The requests.
    pub limit: u32,
    /// The time.
    pub window: Duration,
}

impl Rate {
    /// `limit` requests in any `window`.
    pub const fn new(limit: u32, window: Duration) -> Self {
        Self { limit, window }
    }
}
