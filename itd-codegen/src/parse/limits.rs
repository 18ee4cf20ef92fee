//! The keys that describe rate limits, as written.

use std::num::NonZeroU32;
use std::time::Duration;

use itd_limiter::{Cost, Counting, Pacing, RefusalScope, Scope, TimeUnit};
use serde_json::{Value as Json, json};

use super::format::{Key, Words};
use super::section::{self, Keys, define, words};
use super::shape::{Map, Shape, mismatch};
use super::yaml::{Node, Value};
use crate::diagnostics::{At, Report};

define! {
    RateLimit {
        /// The time that a bucket's limit is for. The default is 60s.
        window: Key<Duration>,
        /// Whether to read limit headers, for each host that does not say. The default is true.
        limit_headers: Key<bool>,
        /// The reply header that holds a bucket's limit.
        limit_header: Key<String>,
        /// The reply header that holds what is left of it.
        remaining_header: Key<String>,
        /// The reply header that holds how much of it is spent.
        used_header: Key<String>,
        /// The reply header that says when quota returns.
        reset_header: Key<TimeHeader>,
        /// The reply header that names the counter which a request was charged to.
        bucket_header: Key<String>,
        /// The statuses besides 429 with which the server turns a request away, undone.
        refused_with: Vec<At<Refusal>>,
        /// The header of a refusal that says how long to wait, if it is not `Retry-After`.
        wait_header: Key<TimeHeader>,
        /// The header of a refusal that says which calls it applies to.
        scope_header: Key<ScopeHeader>,
        /// The error codes of refusals that waiting does not cure.
        final_codes: Words,
        /// The pauses after one refusal, two in a row, and so on. After the last the call fails.
        retry_delays: Key<Vec<Duration>>,
        /// The pacing of a client that chooses none. The default is `adaptive`.
        pacing: Key<Pacing>,
        /// How the server counts, if that is known.
        counting: Key<Counting>,
        /// What the server keeps separate counters for: credentials, and parameters in braces.
        per: Words,
    }
}

define! {
    TimeHeader or name, needs "name" {
        /// The header.
        name: Key<String>,
        /// What a bare number in it counts. By default its size tells.
        unit: Key<TimeUnit>,
    }
}

define! {
    Refusal or status, needs "status" {
        /// The status.
        status: Key<ErrorStatus>,
        /// With `limited`, only a reply that names a wait or has nothing left is a refusal.
        when: Key<When>,
    }
}

define! {
    ScopeHeader, needs "name" "values" {
        /// The header.
        name: Key<String>,
        /// What a refusal pauses, for each value of the header.
        values: Map<RefusalScope>,
    }
}

define! {
    Bucket or limit, needs "limit" {
        /// Its documentation.
        doc: Key<String>,
        /// Why it should no longer be named, and what to name.
        deprecated: Key<String>,
        /// Units in a window, or `unlimited`. A request costs one, unless its operation has a `cost`.
        limit: Key<Limit>,
        /// Replaces `rate_limit.window`.
        window: Key<Duration>,
        /// The most units that may be spent in a row. They come back evenly.
        burst: Key<NonZeroU32>,
        /// The most requests in flight.
        concurrency: Key<NonZeroU32>,
        /// Replaces `rate_limit.per`.
        per: Words,
    }
}

define! {
    Ceiling, needs "scope" "limits" {
        /// Its documentation.
        doc: Key<String>,
        /// Whose requests it counts.
        scope: Key<Scope>,
        /// Requests by window, such as `{ 1m: 30, 1h: 200 }`. All hold at once.
        limits: Map<NonZeroU32>,
        /// A host whose every request it covers.
        host: Key<String>,
        /// The operations it covers.
        operations: Words,
    }
}

/// A bucket's limit, as the limiter holds it.
#[derive(Clone, Copy)]
pub(crate) struct Limit(pub(crate) u32);

/// The word for no limit.
pub(crate) const UNLIMITED: &str = "unlimited";

impl Shape for Limit {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        match &node.value {
            Value::Text(word) if word == UNLIMITED => Some(Self(itd_limiter::Bucket::UNLIMITED)),
            Value::Text(word) if word.parse::<i64>().is_err() => {
                mismatch(node, "a whole number", "write one above zero, or `unlimited`", report)
            }
            _ => NonZeroU32::read(node, report).map(|units| Self(units.get())),
        }
    }

    fn schema() -> Json {
        json!({ "anyOf": [NonZeroU32::schema(), { "enum": [UNLIMITED] }] })
    }
}

/// An HTTP status from 400 to 599.
#[derive(Clone, Copy)]
pub(crate) struct ErrorStatus(pub(crate) u16);

impl Shape for ErrorStatus {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let status = match &node.value {
            Value::Integer(number) => u16::try_from(*number).ok(),
            Value::Text(text) => text.parse().ok(),
            _ => None,
        };
        let status = status.filter(|status| (400..=599).contains(status)).map(Self);
        status.or_else(|| mismatch(node, "an error status", "write one from 400 to 599", report))
    }

    fn schema() -> Json {
        json!({ "type": "integer", "minimum": 400, "maximum": 599 })
    }
}

impl Shape for Cost {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        match &node.value {
            Value::Text(name) if name.parse::<i64>().is_err() => Some(Self::Items(name.clone())),
            _ => NonZeroU32::read(node, report).map(|units| Self::Units(units.get())),
        }
    }

    fn schema() -> Json {
        json!({ "anyOf": [NonZeroU32::schema(), String::schema()] })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum When {
    Always,
    Limited,
}

words!(When, "condition", "always" => Always, "limited" => Limited);
words!(
    Pacing, "pacing",
    "react" => React, "smooth" => Smooth, "off" => Off, "adaptive" => Adaptive
);
words!(
    Counting, "counting rule",
    "fixed" => Fixed, "aligned" => Aligned, "weighted" => Weighted,
    "sliding" => Sliding, "token" => Token
);
words!(Scope, "scope", "address" => Address, "account" => Account);
words!(RefusalScope, "scope", "counter" => Counter, "action" => Action, "host" => Host);
words!(
    TimeUnit, "unit",
    "seconds" => Seconds, "milliseconds" => Milliseconds,
    "epoch" => Epoch, "epoch_milliseconds" => EpochMilliseconds
);
