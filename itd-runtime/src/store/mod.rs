//! Where quota is shared. A store only keeps bytes; all pacing is done by the limiter.

#[cfg(feature = "local")]
mod local;
mod memory;
#[cfg(feature = "redis")]
mod redis;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

#[cfg(feature = "local")]
pub use self::local::LocalStore;
pub use self::memory::MemoryStore;
#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
use crate::{BoxFuture, Error};

/// Values that expire, with a clock and an atomic compare-and-swap.
///
/// It holds no lock between the two calls, so a client that dies blocks nobody. The limiter puts
/// a timeout on both, and paces itself cautiously while they fail.
pub trait QuotaStore: Send + Sync + 'static {
    /// Reads the values that have not expired, all at one moment, and the store's time.
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> BoxFuture<'a, Result<Snapshot, Error>>;

    /// Makes all the changes if each key still has its old value, and otherwise none. Returns which.
    fn swap<'a>(&'a self, changes: &'a [Change]) -> BoxFuture<'a, Result<bool, Error>>;
}

impl<T: QuotaStore + ?Sized> QuotaStore for Arc<T> {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> BoxFuture<'a, Result<Snapshot, Error>> {
        T::load(self, keys)
    }

    fn swap<'a>(&'a self, changes: &'a [Change]) -> BoxFuture<'a, Result<bool, Error>> {
        T::swap(self, changes)
    }
}

/// What [`QuotaStore::load`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Snapshot {
    /// The store's time, which all its clients go by.
    pub now: SystemTime,
    /// One for each key, in order.
    pub values: Vec<Option<Vec<u8>>>,
}

impl Snapshot {
    /// The values of the keys at the time `now`.
    pub fn new(now: SystemTime, values: Vec<Option<Vec<u8>>>) -> Self {
        Self { now, values }
    }
}

/// One write of [`QuotaStore::swap`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Change {
    /// The key.
    pub key: String,
    /// The value that it must still have.
    pub old: Option<Vec<u8>>,
    /// The value that it gets. It is never empty.
    pub new: Vec<u8>,
    /// How long that is kept.
    pub lifetime: Duration,
}

impl Change {
    /// Replaces `old` with `new`, for `lifetime`.
    pub fn new(
        key: impl Into<String>,
        old: Option<Vec<u8>>,
        new: Vec<u8>,
        lifetime: Duration,
    ) -> Self {
        Self { key: key.into(), old, new, lifetime }
    }
}
