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

use super::state::State;
use super::{LoginEvent, LoginKey, LoginLock, LoginStore};

/// A holder may be sitting out 429s; one that takes longer than this has hung.
const LOCK_WAIT: Duration = Duration::from_secs(300);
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
        Ok(Self {
            key: LoginKey::new(origin, settings.account),
            store: settings.store.unwrap_or_else(|| Arc::new(super::MemoryLogins::default())),
            listener: settings.listener,
            state: Mutex::new(State::new(settings.access_token, settings.refresh_token)?),
            unsaved: Arc::default(),
            tasks: watch::Sender::new(()),
        })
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

    pub(super) async fn lock(&self, key: &LoginKey) -> Result<LoginLock, Error> {
        let lock = tokio::time::timeout(LOCK_WAIT, self.store.lock(key)).await;
        let lock =
            lock.unwrap_or_else(|_| Err(io::Error::other("another client does not let go of it")));
        lock.map_err(|cause| storage("lock", &cause))
    }

    /// Must be called on a task from [`Self::spawn`].
    pub(super) async fn turn(self: Arc<Self>) -> Result<Turn, Error> {
        let mut unsaved = Arc::clone(&self.unsaved).lock_owned().await;
        let behind = unsaved.is_some();
        let lock = match unsaved.take() {
            Some(lock) => lock,
            None => {
                let lock = self.lock(&self.key).await?;
                self.read().await?;
                lock
            }
        };
        Ok(Turn { keeper: self, events: Vec::new(), unsaved, lock, behind })
    }

    /// Does `work`, which ends the turn that it is given, on a task of its own.
    pub(super) async fn in_turn<T, F>(
        self: Arc<Self>,
        work: impl FnOnce(Turn) -> F + Send + 'static,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send,
    {
        let keeper = Arc::clone(&self);
        joined(self.spawn(async move { work(keeper.turn().await?).await }).await)
    }

    /// Changes the login in a turn that sends nothing.
    pub(super) async fn change(self: &Arc<Self>, change: fn(&mut State)) -> Result<(), Error> {
        let work = move |turn: Turn| {
            change(&mut turn.keeper.state());
            turn.end()
        };
        Arc::clone(self).in_turn(work).await
    }

    /// Waits for running work, and saves what the store lacks.
    pub(super) async fn save(self: &Arc<Self>) -> Result<(), Error> {
        self.tasks.closed().await;
        let behind = self.unsaved.lock().await.is_some();
        if behind || self.state().is_worth_saving() {
            self.change(State::promote).await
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
