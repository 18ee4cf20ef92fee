//! Signing in, staying signed in, and storing logins.
//!
//! A client refreshes its access token by itself. Each refresh kills the refresh token before it,
//! so a program that restarts needs a [`LoginStore`], such as a [`LoginFile`].

mod authenticator;
mod cookies;
mod email;
mod event;
mod exchange;
mod file;
mod import;
pub(crate) mod json_file;
mod keeper;
mod patience;
mod phone;
mod qr;
mod state;
mod store;
mod stored;
mod token;
mod verdict;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use itd_runtime::{Client, Error, ErrorKind, Secret};

pub use self::email::{EmailCode, PasswordReset, SignIn};
pub use self::event::LoginEvent;
pub use self::file::LoginFile;
pub use self::import::Imported;
pub(crate) use self::keeper::Settings;
pub use self::phone::{PhoneCode, PhoneConsent, PhonePassword, PhoneSignIn};
pub use self::qr::{QrLogin, QrStep};
pub use self::store::{LoginKey, LoginLock, LoginStore, MemoryLogins};
pub use self::stored::StoredLogin;
// For `itd proxy`.
pub(crate) use self::verdict::is_signed_out;
#[doc(hidden)]
pub use itd_runtime::auth::account_of;

use self::authenticator::LoginAuthenticator;
use self::keeper::{Keeper, Turn, storage};
use self::patience::Patience;
use self::state::{Spend, State};
use crate::auth;
use crate::models::UserId;

/// The account name of a client that was given none.
pub const DEFAULT_ACCOUNT: &str = "default";

/// A client's login, from [`ItdClient::login`](crate::ItdClient::login).
///
/// A request that changes the login runs to its end, and its tokens are stored, even if the
/// future that started it is dropped. A wait for the login's lock ends when the client is closed or
/// its `max_wait` is over.
#[derive(Clone)]
pub struct Login {
    pub(crate) client: Client,
    keeper: Arc<Keeper>,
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
    /// Gives `client` a login.
    pub(crate) fn new(client: &Client, settings: Settings) -> Result<Self, Error> {
        let url = client.base_url().parse::<url::Url>();
        let url = url.map_err(|cause| {
            Error::new(ErrorKind::Config, "the base URL is not valid").with_source(cause)
        })?;
        Ok(Self::kept_by(Keeper::new(url.origin().ascii_serialization(), settings)?, client))
    }

    /// Gives a view of `client` a login of one access token. It has no access to this one's store,
    /// since anyone can write a token that names a stored user.
    pub(crate) fn guest(&self, client: &Client, token: Secret) -> Self {
        let key = LoginKey::new(&self.keeper.key.origin, DEFAULT_ACCOUNT);
        Self::kept_by(Keeper::of(key, None, None, State::guest(token)), client)
    }

    pub(crate) fn key(&self) -> &LoginKey {
        &self.keeper.key
    }

    fn kept_by(keeper: Keeper, client: &Client) -> Self {
        let keeper = Arc::new(keeper);
        let client =
            client.with_authenticator(Arc::new(LoginAuthenticator::new(Arc::clone(&keeper))));
        Self { client, keeper }
    }

    fn auth(&self) -> auth::Resource {
        auth::Resource { client: self.client.clone() }
    }

    fn patience(&self) -> Patience {
        Patience::of_client(&self.client)
    }

    /// Describes the login. Sends nothing.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`] if the store cannot be read.
    pub async fn status(&self) -> Result<LoginStatus, Error> {
        self.keeper.load().await?;
        let state = self.keeper.state();
        Ok(LoginStatus {
            account: self.keeper.key.account.clone(),
            signed_in: state.access().is_some() || state.is_renewable(),
            renewable: state.is_renewable(),
            user_id: state.access().and_then(|access| access.user.clone()).map(UserId::from),
        })
    }

    /// The accounts that have a login for this server in this client's store, by name. Sends nothing.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`] if the store cannot be read.
    pub async fn accounts(&self) -> Result<Vec<LoginStatus>, Error> {
        let Keeper { store, key: own, .. } = &*self.keeper;
        let mut keys = store.keys().await.map_err(|cause| storage("read", &cause))?;
        keys.retain(|key| key.origin == own.origin);
        keys.sort();
        let mut accounts = Vec::new();
        for key in keys {
            let login = store.load(&key).await.map_err(|cause| storage("read", &cause))?;
            accounts.extend(login.filter(StoredLogin::has_tokens).map(|login| LoginStatus {
                account: key.account,
                signed_in: true,
                renewable: login.refresh_token.is_some(),
                user_id: login.user().map(UserId::from),
            }));
        }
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
        let spend = Spend::given(&token.into())?;
        let Self { client, keeper } = self.clone();
        let work = |mut turn: Turn| async move {
            let outcome = turn.sign_in_with(&client, &spend).await;
            outcome.and(turn.end().await)
        };
        keeper.in_turn(self.patience(), work).await
    }

    /// Ends the login on the server, then forgets all of it but the device id. Does nothing if
    /// there is none.
    ///
    /// # Errors
    ///
    /// If the server cannot be reached or fails, the login is kept, so that this can be tried
    /// again. [`forget`](Self::forget) drops it regardless.
    pub async fn logout(&self) -> Result<(), Error> {
        let Self { client, keeper } = self.clone();
        let work = |mut turn: Turn| async move {
            let outcome = turn.end_login(&client).await;
            outcome.and(turn.end().await)
        };
        keeper.in_turn(self.patience(), work).await
    }

    /// Forgets the login without telling the server, where it stays valid.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`] if the store cannot be used.
    pub async fn forget(&self) -> Result<(), Error> {
        self.keeper.change(self.patience(), State::sign_out).await
    }

    /// Waits for a refresh or sign-in under way, and stores whatever is not stored yet. Call it, or
    /// close the client, before the program ends. With nothing to store it does not touch the store.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`] if the login is still only in memory. The client keeps trying.
    pub async fn save(&self) -> Result<(), Error> {
        self.keeper.save(self.patience()).await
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
        let imported = import::run(&self.keeper, &self.client, path.into()).await?;
        self.keeper.reload().await.map(|()| imported)
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Login").field(&self.keeper.key).finish()
    }
}
