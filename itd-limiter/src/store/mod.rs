//! Where the records are kept. A store only holds bytes; `keeper` runs the records on them,
//! `health` says whether they can be reached, and `outage` what may leave without them.

mod health;
mod keeper;
mod loaded;
#[cfg(feature = "local")]
mod local;
mod memory;
mod outage;
mod polling;
#[cfg(feature = "redis")]
mod redis;

use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub(crate) use self::keeper::{Keeper, Ruling};
#[cfg(feature = "local")]
pub use self::local::LocalStore;
pub use self::memory::MemoryStore;
#[cfg(feature = "redis")]
pub use self::redis::RedisStore;

/// Why a store could not be used.
pub type StoreError = Box<dyn std::error::Error + Send + Sync>;

/// What the methods of a [`Store`] return.
pub type StoreFuture<'a, T> = Pin<Box<dyn Future<Output = Result<T, StoreError>> + Send + 'a>>;

/// Shares quota between limiters: values that expire, with a clock and an atomic compare-and-swap.
///
/// It holds no lock between the two calls, so a process that dies blocks nobody. The limiter puts
/// a timeout on both, and paces itself cautiously while they fail.
pub trait Store: Send + Sync + 'static {
    /// Reads the values that have not expired, all at one moment, and the store's time.
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot>;

    /// Makes all the changes if each key still has its old value, and otherwise none.
    ///
    /// `has_turn` says that the limiter has waited as its last [`Swap::Conflict`] asked. A store
    /// that hands out turns makes other writers wait for theirs; any other store can ignore it.
    fn swap<'a>(&'a self, changes: &'a [Change], has_turn: bool) -> StoreFuture<'a, Swap>;
}

impl<T: Store + ?Sized> Store for Arc<T> {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        T::load(self, keys)
    }

    fn swap<'a>(&'a self, changes: &'a [Change], has_turn: bool) -> StoreFuture<'a, Swap> {
        T::swap(self, changes, has_turn)
    }
}

/// How [`Store::swap`] ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Swap {
    /// All the changes were made.
    Done,
    /// None was, as another writer came first.
    Conflict {
        /// When to load and try again. With zero the limiter picks a short random time, which will
        /// do for a store that answers at once.
        retry_after: Duration,
    },
}

/// What [`Store::load`] found.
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

/// One write of [`Store::swap`].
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
