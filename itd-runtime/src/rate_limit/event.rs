//! What delays calls, told to the log, the metrics and the listener.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use http::StatusCode;
use itd_limiter::{Event, WaitReason as Reason};

use super::limits::declared_name;
use super::options::Listener;
use crate::table::Api;
use crate::{Error, ErrorKind};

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
        /// For [`WaitReason::Refusal`], the status of the reply that began the pause.
        status: Option<StatusCode>,
        /// How long, as far as is known.
        delay: Duration,
    },
    /// The server refused a call for its rate.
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
    /// The end of the pause after a refusal, or after another reply that asked for one.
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
            Self::Wait { operation, status: Some(status), delay, .. } => {
                let (seconds, status) = (delay.as_secs_f64(), status.as_u16());
                write!(f, "{operation} waits {seconds:.1} s for the pause after a {status}")
            }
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
    /// `None` for an event that has no counterpart here.
    pub(super) fn of(api: &Api, event: &Event) -> Option<Self> {
        // Our charges borrow the names of their operations from the tables.
        Some(match event.clone() {
            Event::Waiting { operation: Cow::Borrowed(operation), bucket, wait, .. } => {
                let (reason, status) = match wait.reason {
                    Reason::Quota => (WaitReason::Quota, None),
                    Reason::Ceiling(name) => (WaitReason::Ceiling(declared_name(api, &name)), None),
                    Reason::Refusal { status, .. } => (WaitReason::Refusal, Some(status)),
                    Reason::Rps => (WaitReason::Rps, None),
                    Reason::StoreDown => (WaitReason::StoreDown, None),
                    _ => return None,
                };
                Self::Wait { operation, bucket, reason, status, delay: wait.delay }
            }
            Event::Refused { operation: Cow::Borrowed(operation), bucket, pause, .. } => {
                Self::Refused { operation, bucket, pause }
            }
            Event::StoreLost { error, .. } => {
                let foreign = || Error::new(ErrorKind::Storage, error.to_string());
                Self::StoreLost { error: error.downcast_ref().cloned().unwrap_or_else(foreign) }
            }
            Event::StoreRejoined => Self::StoreRejoined,
            _ => return None,
        })
    }

    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    pub(super) fn announce(&self, api: &Api, listener: Option<&Listener>) {
        match self {
            Self::Wait { .. } => tracing::debug!("{self}"),
            Self::Retry { .. } | Self::StoreRejoined => tracing::info!("{self}"),
            Self::Refused { .. } | Self::StoreLost { .. } => tracing::warn!("{self}"),
        }
        #[cfg(feature = "metrics")]
        self.measure(api.name);
        if let Some(listener) = listener {
            listener(self);
        }
    }

    #[cfg(feature = "metrics")]
    fn measure(&self, api: &'static str) {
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
