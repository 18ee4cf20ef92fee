//! What the limiter shows of itself.

use std::fmt;
use std::time::Duration;

use crate::Error;
use crate::table::Scope;

/// One bucket's queue in this process.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct BucketState {
    /// The host's URL.
    pub destination: String,
    /// The host's name in the spec.
    pub host: &'static str,
    /// The bucket. With one queue for each host, it is `default`.
    pub bucket: String,
    /// The path parameters that this counter is kept for, such as a session's id.
    pub key: Option<String>,
    /// The limit that a reply last gave.
    pub limit: Option<u32>,
    /// The remaining quota that a reply last gave.
    pub remaining: Option<u32>,
    /// Calls that hold one of the bucket's slots, in flight or waiting for the host.
    pub active: usize,
    /// Calls that wait for one of the bucket's slots.
    pub pending: usize,
}

/// What is left of a bucket, or of one rate of a ceiling.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quota {
    /// The name in the spec.
    pub name: &'static str,
    /// A ceiling's scope; a bucket has none.
    pub ceiling: Option<Scope>,
    /// Requests in a window.
    pub limit: u32,
    /// The window.
    pub window: Duration,
    /// Requests that are known to fit now.
    pub available: u32,
    /// The time until the next request could leave.
    pub wait: Duration,
}

/// Something that delays a call.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum RateLimitEvent {
    /// The first call of a queue has to wait, and with it those behind it.
    #[non_exhaustive]
    Wait {
        /// The first call's operation.
        operation: &'static str,
        /// Its bucket.
        bucket: String,
        /// What it waits for.
        reason: WaitReason,
        /// How long, as far as is known.
        delay: Duration,
    },
    /// The server answered 429.
    #[non_exhaustive]
    Refused {
        /// The operation.
        operation: &'static str,
        /// Its bucket.
        bucket: String,
        /// How long its queue now pauses.
        pause: Duration,
    },
    /// An attempt failed, and will be repeated.
    #[non_exhaustive]
    Retry {
        /// The operation.
        operation: &'static str,
        /// The number of the next attempt, from 2.
        attempt: u32,
        /// The pause before it.
        delay: Duration,
        /// What went wrong.
        error: Error,
    },
    /// The quota store failed. Calls go on at a cautious pace.
    #[non_exhaustive]
    StoreLost {
        /// What went wrong.
        error: Error,
    },
    /// The quota store works again.
    StoreRejoined,
}

/// What a call waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitReason {
    /// Its bucket's quota.
    Quota,
    /// The ceiling with this name.
    Ceiling(&'static str),
    /// The end of the pause after a 429.
    Refusal,
    /// Its turn under an `rps` option.
    Rps,
    /// Its turn at the cautious pace that is kept while the quota store is down.
    StoreDown,
}

impl WaitReason {
    /// A stable name in snake case.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Quota => "quota",
            Self::Ceiling(_) => "ceiling",
            Self::Refusal => "refusal",
            Self::Rps => "rps",
            Self::StoreDown => "store_down",
        }
    }
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Quota => f.write_str("the bucket's quota"),
            Self::Ceiling(name) => write!(f, "the ceiling \"{name}\""),
            Self::Refusal => f.write_str("the pause after a 429"),
            Self::Rps => f.write_str("the limit on requests a second"),
            Self::StoreDown => f.write_str("the cautious pace while the quota store is down"),
        }
    }
}

impl fmt::Display for RateLimitEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wait { operation, reason, delay, .. } => {
                write!(f, "{operation} waits {:.1} s for {reason}", delay.as_secs_f64())
            }
            Self::Refused { operation, pause, .. } => {
                write!(f, "{operation} was refused; pausing for {:.1} s", pause.as_secs_f64())
            }
            Self::Retry { attempt, delay, error, .. } => {
                write!(f, "{error}; attempt {attempt} follows in {:.1} s", delay.as_secs_f64())
            }
            Self::StoreLost { error } => write!(f, "{error}; pacing cautiously until it is back"),
            Self::StoreRejoined => f.write_str("the quota store is back"),
        }
    }
}

impl RateLimitEvent {
    pub(super) fn log(&self) {
        match self {
            Self::Wait { .. } => tracing::debug!("{self}"),
            Self::Retry { .. } | Self::StoreRejoined => tracing::info!("{self}"),
            Self::Refused { .. } | Self::StoreLost { .. } => tracing::warn!("{self}"),
        }
    }

    #[cfg(feature = "metrics")]
    pub(super) fn measure(&self, api: &'static str) {
        use metrics::{counter, histogram};

        match self {
            Self::Wait { bucket, reason, delay, .. } => {
                let (bucket, reason) = (bucket.clone(), reason.as_str());
                histogram!("api_client_wait_seconds", "api" => api, "bucket" => bucket, "reason" => reason)
                    .record(*delay);
            }
            Self::Refused { bucket, .. } => {
                counter!("api_client_refusals_total", "api" => api, "bucket" => bucket.clone())
                    .increment(1);
            }
            Self::Retry { operation, .. } => {
                counter!("api_client_retries_total", "api" => api, "operation" => *operation)
                    .increment(1);
            }
            Self::StoreLost { .. } => {
                counter!("api_client_store_outages_total", "api" => api).increment(1)
            }
            Self::StoreRejoined => {}
        }
    }
}
