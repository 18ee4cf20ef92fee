//! Signing in, staying signed in, and storing logins.
//!
//! A client refreshes its access token by itself. Each refresh kills the refresh token before it,
//! so a program that restarts needs a [`LoginStore`], such as a [`LoginFile`].

mod access_token;
mod cookie_call;
mod cookies;
mod email;
mod event;
mod exchange;
mod file;
mod import;
pub(crate) mod json_file;
mod lock_wait;
mod phone;
mod qr;
mod refresh_token;
mod shared;
mod signing;
mod state;
mod store;
mod stored;
mod verdict;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use itd_runtime::auth::TokenSource;
use itd_runtime::{Client, Error, ErrorKind, Secret};

pub use self::email::{EmailCode, PasswordReset, SignIn};
pub use self::event::LoginEvent;
pub use self::file::LoginFile;
pub use self::import::Imported;
pub use self::phone::{PhoneCode, PhoneConsent, PhonePassword, PhoneSignIn};
pub use self::qr::{QrLogin, QrStep};
pub use self::store::{LoginKey, LoginLock, LoginStore, MemoryLogins};
pub use self::stored::StoredLogin;
pub(crate) use self::verdict::is_signed_out;

use self::lock_wait::LockWait;
use self::refresh_token::{RefreshToken, trim};
use self::shared::{Listener, LockedLogin, SharedLogin, cannot};
use self::state::LoginState;
use crate::auth;
use crate::models::UserId;

/// The account name of a client that was given none.
pub const DEFAULT_ACCOUNT: &str = "default";

/// The name of the credential in the spec.
const ACCESS_TOKEN: &str = "access_token";

/// A client's login, from [`ItdClient::login`](crate::ItdClient::login).
///
/// A request that changes the login runs to its end, and its tokens are stored, even if the
/// future that started it is dropped. A wait for the login's lock ends when the client is closed or
/// its `max_wait` is over.
#[derive(Clone)]
pub struct Login {
    pub(crate) client: Client,
    shared: Arc<SharedLogin>,
}

/// What a client's builder says about its login.
#[derive(Clone, Default)]
pub(crate) struct LoginOptions {
    pub(crate) access_token: Option<Secret>,
    pub(crate) refresh_token: Option<Secret>,
    pub(crate) store: Option<Arc<dyn LoginStore>>,
    pub(crate) account: Option<String>,
    pub(crate) listener: Option<Listener>,
}

/// What is known of a login without asking the server.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LoginStatus {
    /// The account's name in the store.
    pub account: String,
    /// Whether there is a token of either kind.
    pub signed_in: bool,
    /// Whether there is a refresh token.
    pub renewable: bool,
    /// The user, if the access token names one.
    pub user_id: Option<UserId>,
}

impl Login {
    /// Gives `client` a login. A mock at the real API's URL gets one of its own in the store.
    pub(crate) fn new(
        client: &Client,
        options: LoginOptions,
        is_mock: bool,
    ) -> Result<Self, Error> {
        let url = client.base_url().parse::<url::Url>().map_err(|cause| {
            Error::new(ErrorKind::Config, "the base URL is not valid").with_source(cause)
        })?;
        let mut origin = url.origin().ascii_serialization();
        if is_mock {
            origin.insert_str(0, "mock+");
        }
        let account = options.account.as_deref().unwrap_or(DEFAULT_ACCOUNT);
        if account.trim().is_empty() || account.contains(char::is_control) {
            let rule = "an account name cannot be blank or hold a control character";
            return Err(Error::new(ErrorKind::Config, rule));
        }
        let key = LoginKey::new(origin, account);
        let state = LoginState::new(options.access_token, options.refresh_token)?;
        Ok(Self::signing(client, SharedLogin::new(key, options.store, options.listener, state)))
    }

    /// Gives a view of `client` a login of one access token. It has no access to this one's store,
    /// since anyone can write a token that names a stored user.
    pub(crate) fn guest(&self, client: &Client, token: Secret) -> Self {
        let key = LoginKey::new(&self.key().origin, DEFAULT_ACCOUNT);
        Self::signing(client, SharedLogin::new(key, None, None, LoginState::guest(token)))
    }

    fn signing(client: &Client, login: SharedLogin) -> Self {
        let shared = Arc::new(login);
        let client = client
            .for_user(ACCESS_TOKEN, TokenSource::issued_by(shared.clone()))
            .with_session(shared.clone());
        Self { client, shared }
    }

    pub(crate) fn key(&self) -> &LoginKey {
        &self.shared.key
    }

    fn auth(&self) -> auth::Resource {
        auth::Resource { client: self.client.clone() }
    }

    fn lock_wait(&self) -> LockWait {
        LockWait::of_client(&self.client)
    }

    /// Describes the login. Sends nothing.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`] if the store cannot be read.
    pub async fn status(&self) -> Result<LoginStatus, Error> {
        self.shared.read_once().await?;
        let state = self.shared.state();
        Ok(LoginStatus {
            account: self.shared.key.account.clone(),
            signed_in: state.access().is_some() || state.is_renewable(),
            renewable: state.is_renewable(),
            user_id: state.access().and_then(|access| access.user.clone()).map(UserId::from),
        })
    }

    /// Why every call that needs a login will fail until somebody signs in, if the calls so far have
    /// shown that. An outage, or a token that can be refreshed, gives `None`. It does no I/O.
    pub fn dead(&self) -> Option<Error> {
        self.shared.state().dead()
    }

    /// The accounts that have a login for this server in this client's store, by name. Sends nothing.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`] if the store cannot be read.
    pub async fn accounts(&self) -> Result<Vec<LoginStatus>, Error> {
        let logins = self.shared.store.load_all().await.map_err(|cause| cannot("read", &cause))?;
        let mut accounts = Vec::new();
        for (key, login) in logins {
            if key.origin == self.key().origin && login.has_tokens() {
                accounts.push(LoginStatus {
                    account: key.account,
                    signed_in: true,
                    renewable: login.refresh_token.is_some(),
                    user_id: login.user().map(UserId::from),
                });
            }
        }
        accounts.sort_by(|a, b| a.account.cmp(&b.account));
        Ok(accounts)
    }

    /// Signs in with the value of a `refresh_token` cookie, which this spends. If the stored
    /// login began with the same token, that login is refreshed instead.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unauthorized`] if the server refuses it; the present login then stays.
    /// [`ErrorKind::Storage`] if the login cannot be stored.
    pub async fn with_refresh_token(&self, token: impl Into<Secret>) -> Result<(), Error> {
        let token = trim(&token.into()).unwrap_or_default();
        RefreshToken::check(&token)?;
        let Self { client, shared } = self.clone();
        let work = |mut locked: LockedLogin| async move {
            let outcome = locked.sign_in_with(&client, &token).await;
            outcome.and(locked.unlock().await)
        };
        shared.with_lock(self.lock_wait(), work).await
    }

    /// Ends the login on the server, then forgets all of it but the device id. Does nothing if
    /// there is none.
    ///
    /// # Errors
    ///
    /// If the server cannot be reached or fails, the login is kept, so that this can be tried
    /// again. [`forget`](Self::forget) drops it regardless.
    pub async fn logout(&self) -> Result<(), Error> {
        let Self { client, shared } = self.clone();
        let work = |mut locked: LockedLogin| async move {
            let outcome = locked.end_login(&client).await;
            outcome.and(locked.unlock().await)
        };
        shared.with_lock(self.lock_wait(), work).await
    }

    /// Forgets the login without telling the server, where it stays valid.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`] if the store cannot be used.
    pub async fn forget(&self) -> Result<(), Error> {
        self.shared.change(self.lock_wait(), LoginState::sign_out).await
    }

    /// Waits for a refresh or sign-in under way, and stores whatever is not stored yet. Call it, or
    /// close the client, before the program ends. With nothing to store it does not touch the store.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`] if the login is still only in memory. The client keeps trying.
    pub async fn save(&self) -> Result<(), Error> {
        self.shared.save(self.lock_wait()).await
    }

    /// Copies the logins in a session file of the TypeScript package into this client's store.
    ///
    /// A file with one session gives this client's account; several keep their names. No stored
    /// login is replaced, and the file is not changed. Stop the program that used the file, because
    /// the next refresh kills the token in it.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`] if the file is missing, damaged or of another version, or the store
    /// cannot be used.
    pub async fn import(&self, path: impl Into<PathBuf>) -> Result<Vec<Imported>, Error> {
        // A failed save of this client's own holds a lock that the import would wait for.
        self.save().await?;
        let imported = import::run(&self.shared, &self.client, path.into()).await?;
        self.shared.reload().await.map(|()| imported)
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Login").field(&self.shared.key).finish()
    }
}

impl fmt::Debug for LoginOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoginOptions").field("account", &self.account).finish_non_exhaustive()
    }
}
