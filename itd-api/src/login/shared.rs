//! Keeps a client's login and its store in step.
//!
//! Whatever changes a login does so through a [`LockedLogin`], on a task of its own. The lock holds
//! across processes, so a logout, a sign-in and a refresh never interleave, and dropping a caller
//! interrupts none of them.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use itd_runtime::{Error, ErrorKind};
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::task::JoinError;
use tokio::time::Instant;

use super::lock_wait::{BRIEF, LockWait};
use super::state::LoginState;
use super::{LoginEvent, LoginKey, LoginLock, LoginStore};

const SAVE_RETRY: Duration = Duration::from_secs(2);

pub(crate) type Listener = Arc<dyn Fn(&LoginEvent) + Send + Sync>;

/// A login, as all the clones of a client share it.
pub(super) struct SharedLogin {
    pub(super) key: LoginKey,
    pub(super) store: Arc<dyn LoginStore>,
    listener: Option<Listener>,
    state: Mutex<LoginState>,
    /// Orders this client's reads and writes of the store. After a failed save it keeps the store's
    /// lock: the stored token is spent, so no other process may pick it up.
    kept_lock: Arc<tokio::sync::Mutex<Option<LoginLock>>>,
    /// Each running task holds a receiver.
    tasks: watch::Sender<()>,
    /// How many waits for the lock have outlasted [`BRIEF`] and go on.
    long_waits: watch::Sender<usize>,
}

/// Counts in [`SharedLogin::long_waits`] until it is dropped.
struct LongWait<'a>(&'a watch::Sender<usize>);

impl<'a> LongWait<'a> {
    fn begin(count: &'a watch::Sender<usize>) -> Self {
        count.send_modify(|count| *count += 1);
        Self(count)
    }
}

impl Drop for LongWait<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

/// Sole use of a login, from a fresh read of the store until [`unlock`](Self::unlock).
pub(super) struct LockedLogin {
    login: Arc<SharedLogin>,
    /// They are reported after the unlock, when the user's listener can harm nothing.
    pub(super) events: Vec<LoginEvent>,
    kept_lock: OwnedMutexGuard<Option<LoginLock>>,
    lock: LoginLock,
    /// An earlier save failed, and a task is retrying it.
    is_unsaved: bool,
}

impl SharedLogin {
    pub(super) fn new(
        key: LoginKey,
        store: Option<Arc<dyn LoginStore>>,
        listener: Option<Listener>,
        state: LoginState,
    ) -> Self {
        Self {
            key,
            store: store.unwrap_or_else(|| Arc::new(super::MemoryLogins::default())),
            listener,
            state: Mutex::new(state),
            kept_lock: Arc::default(),
            tasks: watch::Sender::new(()),
            long_waits: watch::Sender::new(0),
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, LoginState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes [`save`](Self::save) wait for `work`.
    pub(super) fn track<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        let running = self.tasks.subscribe();
        async move {
            let _running = running;
            work.await
        }
    }

    /// Reads the store, unless that has been done.
    pub(super) async fn read_once(&self) -> Result<(), Error> {
        if self.state().is_loaded() {
            return Ok(());
        }
        let _order = self.kept_lock.lock().await;
        if self.state().is_loaded() { Ok(()) } else { self.read().await }
    }

    /// Waits for a change that this client is making, and picks up what others have saved.
    pub(super) async fn reload(&self) -> Result<(), Error> {
        let kept_lock = self.kept_lock.lock().await;
        if kept_lock.is_some() { Ok(()) } else { self.read().await }
    }

    async fn read(&self) -> Result<(), Error> {
        let found = self.store.load(&self.key).await.map_err(|cause| cannot("read", &cause))?;
        let is_token_ignored = self.state().adopt(found);
        if is_token_ignored {
            self.report(&LoginEvent::TokenIgnored);
        }
        Ok(())
    }

    /// Every wait for a lock goes through here, so that none is silent or without end.
    pub(super) async fn wait_for_lock<T>(
        &self,
        locking: impl Future<Output = io::Result<T>>,
        wait: LockWait,
    ) -> Result<T, Error> {
        let start = Instant::now();
        let budget = wait.budget.clone();
        let giving_up = async {
            tokio::time::sleep(BRIEF).await;
            let _counted = LongWait::begin(&self.long_waits);
            self.report(&LoginEvent::WaitingForLock);
            wait.runs_out().await
        };
        let outcome = tokio::select! {
            biased;
            locked = locking => locked.map_err(|cause| cannot("lock", &cause)),
            error = giving_up => Err(error),
        };
        budget.spend_since(start);
        outcome
    }

    /// Completes once this client has been kept from a lock for more than a moment.
    pub(super) async fn long_lock_wait(&self) {
        // The sender is ours, so this cannot fail.
        let _ = self.long_waits.subscribe().wait_for(|&count| count > 0).await;
    }

    /// Must be called on a [tracked](Self::track) task, which no caller can drop.
    pub(super) async fn lock(self: Arc<Self>, wait: LockWait) -> Result<LockedLogin, Error> {
        // Otherwise a call's first read, which needs no lock, would queue behind the wait for one.
        self.read_once().await?;
        let locking = async {
            let mut kept_lock = Arc::clone(&self.kept_lock).lock_owned().await;
            let is_unsaved = kept_lock.is_some();
            let lock = match kept_lock.take() {
                Some(lock) => lock,
                None => self.store.lock(&self.key).await?,
            };
            let login = Arc::clone(&self);
            Ok(LockedLogin { login, events: Vec::new(), kept_lock, lock, is_unsaved })
        };
        let locked = self.wait_for_lock(locking, wait).await?;
        if !locked.is_unsaved {
            self.read().await?;
        }
        Ok(locked)
    }

    /// Takes the lock and does `work`, which must unlock it, on a task of its own.
    pub(super) async fn with_lock<T, F>(
        self: Arc<Self>,
        wait: LockWait,
        work: impl FnOnce(LockedLogin) -> F + Send + 'static,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let login = Arc::clone(&self);
        let task = self.track(async move { work(login.lock(wait).await?).await });
        joined(tokio::spawn(task).await)
    }

    /// Changes the login without a request.
    pub(super) async fn change(
        self: &Arc<Self>,
        wait: LockWait,
        change: fn(&mut LoginState),
    ) -> Result<(), Error> {
        let work = move |locked: LockedLogin| {
            change(&mut locked.state());
            locked.unlock()
        };
        Arc::clone(self).with_lock(wait, work).await
    }

    /// Waits for running work, and saves what the store lacks.
    pub(super) async fn save(self: &Arc<Self>, wait: LockWait) -> Result<(), Error> {
        self.tasks.closed().await;
        let is_unsaved = self.kept_lock.lock().await.is_some();
        if is_unsaved || self.state().is_worth_saving() {
            self.change(wait, LoginState::store_untried_tokens).await?;
        }
        Ok(())
    }

    async fn write(&self) -> Result<(), Error> {
        let record = self.state().record();
        self.store.save(&self.key, &record).await.map_err(|cause| cannot("save", &cause))?;
        self.state().mark_saved(record);
        Ok(())
    }

    /// Outlives the client if need be, since it holds the only copy of the login.
    async fn write_until_saved(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SAVE_RETRY).await;
            let mut kept_lock = self.kept_lock.lock().await;
            if kept_lock.is_none() || self.write().await.is_ok() {
                *kept_lock = None;
                return;
            }
        }
    }

    fn report(&self, event: &LoginEvent) {
        event.log(&self.key.account);
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }
}

impl LockedLogin {
    pub(super) fn state(&self) -> MutexGuard<'_, LoginState> {
        self.login.state()
    }

    /// Makes sure that the store can take a new login, before something is spent to get one.
    pub(super) async fn reserve(&self) -> Result<(), Error> {
        let SharedLogin { store, key, .. } = &*self.login;
        let record = self.state().record();
        if let Err(cause) = store.reserve(key, &record).await {
            // A call whose token is merely due goes on, and would not show the error.
            tracing::warn!(account = ?key.account, %cause, "spending no token while none can be saved");
            return Err(cannot("save", &cause));
        }
        self.state().mark_saved(record);
        Ok(())
    }

    /// Saves the login if it has changed. A failure is also reported, and is retried until it passes.
    pub(super) async fn unlock(self) -> Result<(), Error> {
        let Self { login, mut events, mut kept_lock, lock, is_unsaved } = self;
        let must_write = is_unsaved || login.state().has_changes();
        let saved = if must_write { login.write().await } else { Ok(()) };
        match &saved {
            Ok(()) => drop(lock),
            Err(error) => {
                *kept_lock = Some(lock);
                events.push(LoginEvent::SaveFailed(error.clone()));
                if !is_unsaved {
                    tokio::spawn(Arc::clone(&login).write_until_saved());
                }
            }
        }
        drop(kept_lock);
        for event in &events {
            login.report(event);
        }
        saved
    }
}

pub(super) fn joined<T>(task: Result<Result<T, Error>, JoinError>) -> Result<T, Error> {
    task.unwrap_or_else(|cause| {
        Err(Error::new(ErrorKind::Closed, "the login's task was stopped").with_source(cause))
    })
}

pub(super) fn cannot(verb: &str, cause: &io::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot {verb} the login: {cause}"))
}
