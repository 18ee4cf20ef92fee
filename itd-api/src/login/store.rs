//! Where logins are kept between runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, io};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ok};

use super::StoredLogin;

/// Storage for logins, which any number of clients and processes may share.
///
/// A client holds a login's lock from before it reads the refresh token until it has saved the
/// next one, so no token is spent twice.
pub trait LoginStore: fmt::Debug + Send + Sync + 'static {
    /// Waits until nobody else holds this login's lock, and takes it.
    ///
    /// The lock must end with its holder's process, and must not delay other logins or
    /// [`load`](Self::load). The client may drop the future.
    fn lock<'a>(&'a self, key: &'a LoginKey) -> BoxFuture<'a, io::Result<LoginLock>>;

    /// Reads what was last saved. Data that cannot be read is an error, never `None`.
    fn load<'a>(&'a self, key: &'a LoginKey) -> BoxFuture<'a, io::Result<Option<StoredLogin>>>;

    /// Replaces a login, wholly or not at all. The caller holds its lock.
    fn save<'a>(
        &'a self,
        key: &'a LoginKey,
        login: &'a StoredLogin,
    ) -> BoxFuture<'a, io::Result<()>>;

    /// Saves a login that is about to be replaced, and fails unless its successor can be saved too.
    /// The caller holds its lock, and spends no token after a failure.
    ///
    /// By default this is [`save`](Self::save). A store that can set room aside should also do that.
    fn reserve<'a>(
        &'a self,
        key: &'a LoginKey,
        login: &'a StoredLogin,
    ) -> BoxFuture<'a, io::Result<()>> {
        self.save(key, login)
    }

    /// The key of every saved login.
    fn keys(&self) -> BoxFuture<'_, io::Result<Vec<LoginKey>>>;

    /// Every saved login. By default each is [loaded](Self::load) in turn.
    fn load_all(&self) -> BoxFuture<'_, io::Result<Vec<(LoginKey, StoredLogin)>>> {
        Box::pin(async move {
            let mut logins = Vec::new();
            for key in self.keys().await? {
                if let Some(login) = self.load(&key).await? {
                    logins.push((key, login));
                }
            }
            Ok(logins)
        })
    }
}

impl<S: LoginStore + ?Sized> LoginStore for Arc<S> {
    fn lock<'a>(&'a self, key: &'a LoginKey) -> BoxFuture<'a, io::Result<LoginLock>> {
        S::lock(self, key)
    }

    fn load<'a>(&'a self, key: &'a LoginKey) -> BoxFuture<'a, io::Result<Option<StoredLogin>>> {
        S::load(self, key)
    }

    fn save<'a>(
        &'a self,
        key: &'a LoginKey,
        login: &'a StoredLogin,
    ) -> BoxFuture<'a, io::Result<()>> {
        S::save(self, key, login)
    }

    fn reserve<'a>(
        &'a self,
        key: &'a LoginKey,
        login: &'a StoredLogin,
    ) -> BoxFuture<'a, io::Result<()>> {
        S::reserve(self, key, login)
    }

    fn keys(&self) -> BoxFuture<'_, io::Result<Vec<LoginKey>>> {
        S::keys(self)
    }

    fn load_all(&self) -> BoxFuture<'_, io::Result<Vec<(LoginKey, StoredLogin)>>> {
        S::load_all(self)
    }
}

/// Names one login in a store.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct LoginKey {
    /// The server that issued it, such as `https://xn--d1ah4a.com`. It is sent to no other.
    pub origin: String,
    /// The name that the user gave the account.
    pub account: String,
}

impl LoginKey {
    /// The login of `account` at `origin`.
    pub fn new(origin: impl Into<String>, account: impl Into<String>) -> Self {
        Self { origin: origin.into(), account: account.into() }
    }
}

/// The lock on one login. Dropping it unlocks.
#[must_use]
pub struct LoginLock {
    _guard: Box<dyn Send + Sync>,
}

impl LoginLock {
    /// A lock that lasts until `guard` is dropped.
    pub fn new(guard: impl Send + Sync + 'static) -> Self {
        Self { _guard: Box::new(guard) }
    }
}

impl fmt::Debug for LoginLock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoginLock").finish_non_exhaustive()
    }
}

/// Logins that last as long as the process. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct MemoryLogins {
    slots: Arc<Mutex<BTreeMap<LoginKey, Slot>>>,
}

#[derive(Debug, Default)]
struct Slot {
    login: Option<StoredLogin>,
    lock: Arc<tokio::sync::Mutex<()>>,
}

impl MemoryLogins {
    pub(crate) fn erase(&self, key: &LoginKey) {
        self.slots().remove(key);
    }

    fn slots(&self) -> MutexGuard<'_, BTreeMap<LoginKey, Slot>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl LoginStore for MemoryLogins {
    fn lock<'a>(&'a self, key: &'a LoginKey) -> BoxFuture<'a, io::Result<LoginLock>> {
        let lock = Arc::clone(&self.slots().entry(key.clone()).or_default().lock);
        lock.lock_owned().map(|guard| Ok(LoginLock::new(guard))).boxed()
    }

    fn load<'a>(&'a self, key: &'a LoginKey) -> BoxFuture<'a, io::Result<Option<StoredLogin>>> {
        ok(self.slots().get(key).and_then(|slot| slot.login.clone())).boxed()
    }

    fn save<'a>(
        &'a self,
        key: &'a LoginKey,
        login: &'a StoredLogin,
    ) -> BoxFuture<'a, io::Result<()>> {
        self.slots().entry(key.clone()).or_default().login = Some(login.clone());
        ok(()).boxed()
    }

    fn keys(&self) -> BoxFuture<'_, io::Result<Vec<LoginKey>>> {
        let slots = self.slots();
        let saved = slots.iter().filter(|(_, slot)| slot.login.is_some());
        ok(saved.map(|(key, _)| key.clone()).collect()).boxed()
    }
}
