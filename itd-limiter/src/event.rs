//! What the limiter tells of itself.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::Wait;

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

impl Event {
    /// Writes the event to `tracing`, as a limiter with no listener does.
    pub fn log(&self) {
        match self {
            Self::Waiting { .. } => tracing::debug!("{self}"),
            Self::StoreRejoined => tracing::info!("{self}"),
            Self::Refused { .. } | Self::StoreLost { .. } => tracing::warn!("{self}"),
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
            Self::StoreLost { error } => write!(f, "{error}; pacing cautiously until it is back"),
            Self::StoreRejoined => f.write_str("the quota store is back"),
        }
    }
}
