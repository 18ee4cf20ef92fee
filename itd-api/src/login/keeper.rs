//! Keeps a client's login and its store in step.
//!
//! Whatever changes a login does so in a [`Turn`], on a task of its own. Turns exclude each other
//! across processes, so a logout, a sign-in and a refresh never interleave, and dropping a caller
//! interrupts none of them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, io};

use itd_runtime::{Error, ErrorKind, Secret};
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::task::{JoinError, JoinHandle};

use super::patience::{BRIEF, Patience};
use super::state::State;
use super::{LoginEvent, LoginKey, LoginLock, LoginStore};

const SAVE_RETRY: Duration = Duration::from_secs(2);

pub(crate) type Listener = Arc<dyn Fn(&LoginEvent) + Send + Sync>;

/// What a client's builder says about its login.
#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) access_token: Option<Secret>,
    pub(crate) refresh_token: Option<Secret>,
    pub(crate) store: Option<Arc<dyn LoginStore>>,
    pub(crate) account: String,
    pub(crate) listener: Option<Listener>,
}

impl Default for Settings {
    fn default() -> Self {
        let account = super::DEFAULT_ACCOUNT.to_owned();
        Self { access_token: None, refresh_token: None, store: None, account, listener: None }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").field("account", &self.account).finish_non_exhaustive()
    }
}

pub(super) struct Keeper {
    pub(super) key: LoginKey,
    pub(super) store: Arc<dyn LoginStore>,
    listener: Option<Listener>,
    state: Mutex<State>,
    /// Orders this client's reads and writes of the store. Between turns it holds the store's lock
    /// if a save has failed: the stored token is spent, so nobody else may pick it up.
    unsaved: Arc<tokio::sync::Mutex<Option<LoginLock>>>,
    /// Each running task holds a receiver.
    tasks: watch::Sender<()>,
    /// How many waits for a lock have outlasted [`BRIEF`] and go on.
    long_waits: watch::Sender<usize>,
}

/// Counts in [`Keeper::long_waits`] until it is dropped.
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

/// Sole use of a login, from a fresh read of the store until [`Turn::end`].
pub(super) struct Turn {
    pub(super) keeper: Arc<Keeper>,
    pub(super) events: Vec<LoginEvent>,
    unsaved: OwnedMutexGuard<Option<LoginLock>>,
    lock: LoginLock,
    /// An earlier save failed, and a task is retrying it.
    behind: bool,
}

impl Keeper {
    pub(super) fn new(origin: String, settings: Settings) -> Result<Self, Error> {
        if settings.account.trim().is_empty() || settings.account.contains(char::is_control) {
            return Err(Error::new(
                ErrorKind::Config,
                "an account name cannot be blank or hold a control character",
            ));
        }
        let state = State::new(settings.access_token, settings.refresh_token)?;
        Ok(Self::of(
            LoginKey::new(origin, settings.account),
            settings.store,
            settings.listener,
            state,
        ))
    }

    pub(super) fn of(
        key: LoginKey,
        store: Option<Arc<dyn LoginStore>>,
        listener: Option<Listener>,
        state: State,
    ) -> Self {
        Self {
            key,
            store: store.unwrap_or_else(|| Arc::new(super::MemoryLogins::default())),
            listener,
            state: Mutex::new(state),
            unsaved: Arc::default(),
            tasks: watch::Sender::new(()),
            long_waits: watch::Sender::new(0),
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts work that must finish whatever becomes of the caller.
    pub(super) fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let running = self.tasks.subscribe();
        tokio::spawn(async move {
            let _running = running;
            work.await
        })
    }

    /// Reads the store, unless that has been done.
    pub(super) async fn load(&self) -> Result<(), Error> {
        if !self.state().loaded {
            let _order = self.unsaved.lock().await;
            if !self.state().loaded {
                self.read().await?;
            }
        }
        Ok(())
    }

    /// Waits for this client's turn to end, if it has one, and picks up what others have saved.
    pub(super) async fn reload(&self) -> Result<(), Error> {
        let unsaved = self.unsaved.lock().await;
        if unsaved.is_some() { Ok(()) } else { self.read().await }
    }

    async fn read(&self) -> Result<(), Error> {
        let found = self.store.load(&self.key).await.map_err(|cause| storage("read", &cause))?;
        let ignored = self.state().adopt(found);
        if ignored {
            self.report(&LoginEvent::TokenIgnored);
        }
        Ok(())
    }

    /// Takes the lock of any login in the store.
    pub(super) async fn lock(
        &self,
        key: &LoginKey,
        patience: Patience,
    ) -> Result<LoginLock, Error> {
        self.wait_for_lock(self.store.lock(key), patience).await
    }

    /// Every wait for a lock goes through here, so that none is silent or without end.
    async fn wait_for_lock<T>(
        &self,
        locking: impl Future<Output = io::Result<T>>,
        patience: Patience,
    ) -> Result<T, Error> {
        let giving_up = async {
            tokio::time::sleep(BRIEF).await;
            let _wait = LongWait::begin(&self.long_waits);
            self.report(&LoginEvent::WaitingForLock);
            patience.runs_out().await
        };
        tokio::select! {
            biased;
            locked = locking => locked.map_err(|cause| storage("lock", &cause)),
            error = giving_up => Err(error),
        }
    }

    /// Completes once this client has been kept from a lock for more than a moment.
    pub(super) async fn locked_out(&self) {
        // The sender is ours, so this cannot fail.
        let _ = self.long_waits.subscribe().wait_for(|&count| count > 0).await;
    }

    /// Must be called on a task from [`Self::spawn`].
    pub(super) async fn turn(self: Arc<Self>, patience: Patience) -> Result<Turn, Error> {
        // Or the first read, which needs no lock, would queue behind the wait for one.
        self.load().await?;
        let locking = async {
            let mut unsaved = Arc::clone(&self.unsaved).lock_owned().await;
            let (lock, behind) = match unsaved.take() {
                Some(lock) => (lock, true),
                None => (self.store.lock(&self.key).await?, false),
            };
            Ok((unsaved, lock, behind))
        };
        let (unsaved, lock, behind) = self.wait_for_lock(locking, patience).await?;
        if !behind {
            self.read().await?;
        }
        Ok(Turn { keeper: self, events: Vec::new(), unsaved, lock, behind })
    }

    /// Does `work`, which ends the turn that it is given, on a task of its own.
    pub(super) async fn in_turn<T, F>(
        self: Arc<Self>,
        patience: Patience,
        work: impl FnOnce(Turn) -> F + Send + 'static,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send,
    {
        let keeper = Arc::clone(&self);
        joined(self.spawn(async move { work(keeper.turn(patience).await?).await }).await)
    }

    /// Changes the login in a turn that sends nothing.
    pub(super) async fn change(
        self: &Arc<Self>,
        patience: Patience,
        change: fn(&mut State),
    ) -> Result<(), Error> {
        let work = move |turn: Turn| {
            change(&mut turn.keeper.state());
            turn.end()
        };
        Arc::clone(self).in_turn(patience, work).await
    }

    /// Waits for running work, and saves what the store lacks.
    pub(super) async fn save(self: &Arc<Self>, patience: Patience) -> Result<(), Error> {
        self.tasks.closed().await;
        let behind = self.unsaved.lock().await.is_some();
        if behind || self.state().is_worth_saving() {
            self.change(patience, State::promote).await
        } else {
            Ok(())
        }
    }

    async fn write(&self) -> Result<(), Error> {
        let login = self.state().stored.clone();
        self.store.save(&self.key, &login).await.map_err(|cause| storage("save", &cause))?;
        self.state().baseline = login;
        Ok(())
    }

    /// Outlives the client if need be, since it holds the only copy of the login.
    async fn keep_writing(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SAVE_RETRY).await;
            let mut unsaved = self.unsaved.lock().await;
            if unsaved.is_none() || self.write().await.is_ok() {
                *unsaved = None;
                return;
            }
        }
    }

    pub(super) fn report(&self, event: &LoginEvent) {
        event.log(&self.key.account);
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }
}

impl Turn {
    /// Makes sure that the store can take a new login, before something is spent to get one.
    pub(super) async fn reserve(&self) -> Result<(), Error> {
        let Keeper { store, key, .. } = &*self.keeper;
        let login = self.keeper.state().stored.clone();
        if let Err(cause) = store.reserve(key, &login).await {
            // A call whose token is merely due goes on, and would not show the error.
            tracing::warn!(account = ?key.account, %cause, "spending no token while none can be saved");
            return Err(storage("save", &cause));
        }
        self.keeper.state().baseline = login;
        Ok(())
    }

    /// Saves the login if it has changed. A failure is also reported, and is retried until it passes.
    pub(super) async fn end(self) -> Result<(), Error> {
        let Self { keeper, mut events, mut unsaved, lock, behind } = self;
        let changed = {
            let state = keeper.state();
            state.stored != state.baseline
        };
        let saved = if changed || behind { keeper.write().await } else { Ok(()) };
        *unsaved = saved.is_err().then_some(lock);
        if let Err(error) = &saved {
            events.push(LoginEvent::SaveFailed(error.clone()));
            if !behind {
                tokio::spawn(Arc::clone(&keeper).keep_writing());
            }
        }
        // The user's code runs last, where it can harm nothing.
        drop(unsaved);
        events.iter().for_each(|event| keeper.report(event));
        saved
    }
}

pub(super) fn joined<T>(task: Result<Result<T, Error>, JoinError>) -> Result<T, Error> {
    task.unwrap_or_else(|cause| {
        Err(Error::new(ErrorKind::Closed, "the login's task was stopped").with_source(cause))
    })
}

pub(super) fn storage(verb: &str, cause: &io::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot {verb} the login: {cause}"))
}
