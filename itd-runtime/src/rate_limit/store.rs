//! Stores that fail with our [`Error`], and the limiter's [`Store`] in terms of them.

use std::sync::Arc;
use std::time::Duration;

use itd_limiter::{Store, StoreError, StoreFuture, Swap};

use crate::{BoxFuture, Change, Error, ErrorKind, MemoryStore, Snapshot};

/// Values that expire, with a clock and an atomic compare-and-swap.
///
/// It holds no lock between the two calls, so a client that dies blocks nobody. The limiter puts
/// a timeout on both, and paces itself cautiously while they fail.
pub trait QuotaStore: Send + Sync + 'static {
    /// Reads the values that have not expired, all at one moment, and the store's time.
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> BoxFuture<'a, Result<Snapshot, Error>>;

    /// Makes all the changes if each key still has its old value, and otherwise none. Returns which.
    fn swap<'a>(&'a self, changes: &'a [Change]) -> BoxFuture<'a, Result<bool, Error>>;

    /// A built-in store as the limiter knows it, since a `bool` cannot say when to try again.
    #[doc(hidden)]
    fn as_limiter_store(&self) -> Option<Arc<dyn Store>> {
        None
    }
}

impl<T: QuotaStore + ?Sized> QuotaStore for Arc<T> {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> BoxFuture<'a, Result<Snapshot, Error>> {
        T::load(self, keys)
    }

    fn swap<'a>(&'a self, changes: &'a [Change]) -> BoxFuture<'a, Result<bool, Error>> {
        T::swap(self, changes)
    }

    fn as_limiter_store(&self) -> Option<Arc<dyn Store>> {
        T::as_limiter_store(self)
    }
}

pub(super) fn for_limiter(store: impl QuotaStore) -> Arc<dyn Store> {
    store.as_limiter_store().unwrap_or_else(|| Arc::new(UsersStore(store)))
}

struct UsersStore<S>(S);

impl<S: QuotaStore> Store for UsersStore<S> {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        Box::pin(async move { Ok(self.0.load(keys).await?) })
    }

    fn swap<'a>(&'a self, changes: &'a [Change], _has_turn: bool) -> StoreFuture<'a, Swap> {
        let conflict = Swap::Conflict { retry_after: Duration::ZERO };
        Box::pin(async move { Ok(if self.0.swap(changes).await? { Swap::Done } else { conflict }) })
    }
}

/// Implements [`QuotaStore`] for a type that is one of the limiter's stores, or has one in `$field`.
macro_rules! built_in {
    ($store:ty $(, $field:tt)?) => {
        impl QuotaStore for $store {
            fn load<'a>(&'a self, keys: &'a [&'a str]) -> BoxFuture<'a, Result<Snapshot, Error>> {
                Box::pin(async move { Store::load(&(*self)$(.$field)?, keys).await.map_err(failed) })
            }

            fn swap<'a>(&'a self, changes: &'a [Change]) -> BoxFuture<'a, Result<bool, Error>> {
                // This caller cannot wait for a turn, so only a changed value may stop it.
                let swap = Store::swap(&(*self)$(.$field)?, changes, true);
                Box::pin(async move { Ok(swap.await.map_err(failed)? == Swap::Done) })
            }

            fn as_limiter_store(&self) -> Option<Arc<dyn Store>> {
                Some(Arc::new(self$(.$field)?.clone()))
            }
        }
    };
}

built_in!(MemoryStore);
#[cfg(feature = "local")]
built_in!(crate::LocalStore);
#[cfg(feature = "redis")]
built_in!(RedisStore, 0);

fn failed(cause: StoreError) -> Error {
    Error::new(ErrorKind::Storage, cause.to_string())
}

/// Shares quota through Redis or Valkey. It goes by the server's clock, and every key expires.
#[cfg(feature = "redis")]
#[derive(Clone)]
pub struct RedisStore(itd_limiter::RedisStore);

#[cfg(feature = "redis")]
impl RedisStore {
    /// A store at `redis://[user:password@]host[:port][/db]`, or with TLS at `rediss://…`. It
    /// connects on first use.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] if the URL is not of that form.
    pub fn new(url: impl Into<crate::Secret>) -> Result<Self, Error> {
        let store = itd_limiter::RedisStore::new(url.into().expose());
        store.map(Self).map_err(|cause| Error::config(cause.to_string()))
    }

    /// Sets what every key starts with: `quota:`.
    #[must_use]
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self(self.0.prefix(prefix))
    }

    /// Trusts the authorities in this PEM text, in place of the system's.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] if the URL is not `rediss://`, or a certificate cannot be read.
    pub fn root_certificates(self, pem: impl Into<Vec<u8>>) -> Result<Self, Error> {
        self.0.root_certificates(pem).map(Self).map_err(|cause| Error::config(cause.to_string()))
    }
}

#[cfg(feature = "redis")]
impl std::fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
