//! What the limiter tells of itself.

use std::borrow::Cow;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use crate::{Limits, Options, Wait};

/// Something that delays a call.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Event {
    /// The first call of a queue has to wait, and with it those behind it.
    #[non_exhaustive]
    Waiting {
        /// The first call's operation, or nothing if its charge names none.
        operation: Cow<'static, str>,
        /// Its bucket.
        bucket: String,
        /// For what, and how long.
        wait: Wait,
    },
    /// The server refused a call.
    #[non_exhaustive]
    Refused {
        /// The call's operation, or nothing if its charge names none.
        operation: Cow<'static, str>,
        /// Its bucket.
        bucket: String,
        /// How long its queue now pauses.
        pause: Duration,
    },
    /// An attempt failed, and a generated client will repeat it.
    Retry {
        /// The call's operation.
        operation: Cow<'static, str>,
        /// The number of the next attempt, from 2.
        attempt: u32,
        /// The pause before it.
        delay: Duration,
        /// What went wrong.
        error: Arc<dyn std::error::Error + Send + Sync>,
    },
    /// The store failed. Calls go on at a cautious pace.
    #[non_exhaustive]
    StoreLost {
        /// What went wrong.
        error: Arc<dyn std::error::Error + Send + Sync>,
    },
    /// The store works again.
    StoreRejoined,
}

pub(crate) type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

/// Tells each event to the log, the metrics and the user's listener.
#[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
pub(crate) fn listener(limits: &Limits, options: &Options) -> Listener {
    let api = limits.name.clone();
    let users_listener = options.listener.clone();
    Arc::new(move |event| {
        event.log();
        #[cfg(feature = "metrics")]
        event.measure(api.clone());
        if let Some(listener) = &users_listener {
            // Its panic has been reported, and must not end the task that every call waits for.
            let _ = catch_unwind(AssertUnwindSafe(|| listener(event)));
        }
    })
}

impl Event {
    fn log(&self) {
        match self {
            Self::Waiting { .. } => tracing::debug!("{self}"),
            Self::Retry { .. } | Self::StoreRejoined => tracing::info!("{self}"),
            Self::Refused { .. } | Self::StoreLost { .. } => tracing::warn!("{self}"),
        }
    }

    #[cfg(feature = "metrics")]
    fn measure(&self, api: String) {
        use metrics::{counter, histogram};

        match self.clone() {
            Self::Waiting { bucket, wait, .. } => {
                let reason = wait.reason.as_str();
                histogram!("api_client_wait_seconds", "api" => api, "bucket" => bucket, "reason" => reason)
                    .record(wait.delay);
            }
            Self::Refused { bucket, .. } => {
                counter!("api_client_refusals_total", "api" => api, "bucket" => bucket)
                    .increment(1);
            }
            Self::Retry { operation, .. } => {
                counter!("api_client_retries_total", "api" => api, "operation" => operation)
                    .increment(1);
            }
            Self::StoreLost { .. } => {
                counter!("api_client_store_outages_total", "api" => api).increment(1);
            }
            Self::StoreRejoined => {}
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn call<'a>(operation: &'a str, bucket: &'a str) -> &'a str {
            if operation.is_empty() { bucket } else { operation }
        }
        match self {
            Self::Waiting { operation, bucket, wait } => {
                let seconds = wait.delay.as_secs_f64();
                write!(f, "{} waits {seconds:.1} s for {}", call(operation, bucket), wait.reason)
            }
            Self::Refused { operation, bucket, pause } => {
                let seconds = pause.as_secs_f64();
                write!(f, "{} was refused; pausing for {seconds:.1} s", call(operation, bucket))
            }
            Self::Retry { attempt, delay, error, .. } => {
                write!(f, "{error}; attempt {attempt} follows in {:.1} s", delay.as_secs_f64())
            }
            Self::StoreLost { error } => write!(f, "{error}; pacing cautiously until it is back"),
            Self::StoreRejoined => f.write_str("the quota store is back"),
        }
    }
}
