//! The state of the queues and of the quota.

use std::time::Duration;

use itd_limiter::QueueState;

use super::limits::declared_name;
use crate::table::{Api, Scope};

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
    /// The arguments that this counter is kept for, such as a session's id.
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

impl BucketState {
    pub(super) fn of(api: &Api, queue: QueueState) -> Self {
        let QueueState { url, host, bucket, key, limit, remaining, active, pending, .. } = queue;
        let host = declared_name(api, &host);
        Self { destination: url, host, bucket, key, limit, remaining, active, pending }
    }
}

/// What is left of a bucket, or of one rate of a ceiling.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quota {
    /// The name in the spec.
    pub name: &'static str,
    /// A ceiling's scope; a bucket has none.
    pub ceiling: Option<Scope>,
    /// Units in a window.
    pub limit: u32,
    /// The window.
    pub window: Duration,
    /// Units that are known to fit now.
    pub available: u32,
    /// The time until the next request could leave.
    pub wait: Duration,
}

impl Quota {
    pub(super) fn of(api: &Api, quota: itd_limiter::Quota) -> Self {
        let itd_limiter::Quota { name, ceiling, limit, window, available, wait, .. } = quota;
        Self { name: declared_name(api, &name), ceiling, limit, window, available, wait }
    }
}
