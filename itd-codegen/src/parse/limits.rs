//! The keys that describe rate limits, as written.

use std::num::NonZeroU32;
use std::time::Duration;

use itd_limiter::{Counting, Pacing, RefusalScope, Scope, TimeUnit};
use serde_json::{Value as Json, json};

use super::format::{Key, Words};
use super::section::{self, Keys, define, words};
use super::shape::{Either, Map, Scalar, Shape, mismatch};
use super::yaml::{Node, Value};
use crate::diagnostics::{At, Report};

define! {
    RateLimit {
        /// The time that a bucket's limit is for. The default is 60s.
        window: Key<Duration>,
        /// The most requests in flight to one host. The default is 500.
        concurrency: Key<NonZeroU32>,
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
        /// The replies besides a 429 with which the server turns a request away, undone.
        refused_with: Vec<At<Refusal>>,
        /// The header of a refusal that says how long to wait, if it is not `Retry-After`.
        wait_header: Key<TimeHeader>,
        /// What a number at `errors.wait` counts. The default is seconds, unless its key ends in `_ms`.
        wait_unit: Key<WaitUnit>,
        /// The header of a refusal that says which calls it applies to.
        scope_header: Key<ScopeHeader>,
        /// The error codes of refusals that waiting does not cure.
        final_codes: Words,
        /// The pauses after one refusal, two in a row, and so on. After the last the call fails.
        retry_delays: Key<Vec<Duration>>,
        /// How long the proxy lets a request wait, unless it is told otherwise. The default is 15s.
        proxy_max_wait: Key<Duration>,
        /// The pacing of a client that chooses none. The default is `adaptive`.
        pacing: Key<Pacing>,
        /// How the server counts, if that is known.
        counting: Key<Counting>,
        /// What the server keeps separate counters for: `account`, credentials, parameters in braces, and headers.
        per: KeyParts,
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
        status: Key<Status>,
        /// With `limited`, only a reply that names a wait or has nothing left is a refusal.
        when: Key<When>,
        /// The error code that the reply must have.
        code: Key<Spelled>,
        /// Text that its message must have in it, in any letter case.
        message: Key<String>,
        /// A place in its body, which must hold the text `is`.
        at: Key<String>,
        /// The text at that place.
        is: Key<Spelled>,
        /// The bucket whose calls alone are refused so.
        bucket: Key<String>,
        /// Which calls such a refusal pauses.
        scope: Key<RefusalScope>,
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
        /// The most units that may be spent in a row. They come back evenly. With `limit`, it is a token bucket of that size.
        burst: Key<Burst>,
        /// The most requests in flight.
        concurrency: Key<NonZeroU32>,
        /// Replaces `rate_limit.per`.
        per: KeyParts,
        /// The reply header that holds this bucket's limit.
        limit_header: Key<String>,
        /// The reply header that holds what is left of it.
        remaining_header: Key<String>,
        /// The reply header that holds how much of it is spent.
        used_header: Key<String>,
        /// The reply header that says when its quota returns.
        reset_header: Key<TimeHeader>,
        /// The place of its limit in a reply's body.
        limit_at: Key<String>,
        /// The place of what is left of it.
        remaining_at: Key<String>,
        /// The place of how many units come back in a second.
        refill_at: Key<String>,
        /// What is left is rounded to the nearest multiple of this.
        rounded_to: Key<NonZeroU32>,
        /// The places whose numbers add up to a request's true cost, in its reply or its stream's last event.
        cost_at: Words,
        /// The place of how many units had to be left for the request, if that is more than it costs.
        needed_at: Key<String>,
    }
}

/// What a bucket has a counter for each value of.
pub(crate) type KeyParts = Vec<Either<At<String>, HeaderKey>>;

define! {
    HeaderKey, needs "header" {
        /// A request header. Its value is stored and shown, so it must be no secret.
        header: Key<String>,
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

/// A bucket's burst, as the limiter holds it.
#[derive(Clone, Copy)]
pub(crate) struct Burst(pub(crate) u32);

/// The word for a burst that is as large as the limit.
pub(crate) const WHOLE_LIMIT: &str = "limit";

impl Shape for Burst {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        match &node.value {
            Value::Text(word) if word == WHOLE_LIMIT => {
                Some(Self(itd_limiter::Bucket::WHOLE_LIMIT))
            }
            _ => NonZeroU32::read(node, report).map(|units| Self(units.get())),
        }
    }

    fn schema() -> Json {
        json!({ "anyOf": [NonZeroU32::schema(), { "enum": [WHOLE_LIMIT] }] })
    }
}

/// The HTTP status of a whole reply.
#[derive(Clone, Copy)]
pub(crate) struct Status(pub(crate) u16);

impl Shape for Status {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let status = match &node.value {
            Value::Integer(number) => u16::try_from(*number).ok(),
            Value::Text(text) => text.parse().ok(),
            _ => None,
        };
        let status = status.filter(|status| (200..=599).contains(status)).map(Self);
        status.or_else(|| mismatch(node, "a status", "write one from 200 to 599", report))
    }

    fn schema() -> Json {
        json!({ "type": "integer", "minimum": 200, "maximum": 599 })
    }
}

/// A string, an integer or a boolean, as text.
pub(crate) struct Spelled(pub(crate) String);

impl Shape for Spelled {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let Scalar(value) = Scalar::read(node, report)?;
        Some(Self(value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
    }

    fn schema() -> Json {
        Scalar::schema()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WaitUnit {
    Seconds,
    Milliseconds,
}

#[derive(Clone, Copy)]
pub(crate) enum When {
    Always,
    Limited,
}

words!(WaitUnit, "unit", "seconds" => Seconds, "milliseconds" => Milliseconds);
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
