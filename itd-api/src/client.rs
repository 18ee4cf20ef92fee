//! The client and its builder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itd_runtime::{Client, ClientBuilder};

use crate::login::{Login, LoginEvent, LoginOptions, LoginStore};
use crate::models::UserId;
use crate::streams::StreamDefaults;
use crate::{API, Call, Error, ErrorKind, Operation, Secret};

/// DDoS-Guard, in front of the site, may drop a request whose agent does not have this form.
const USER_AGENT: &str =
    concat!("Mozilla/5.0 (compatible; itd-api-rs/", env!("CARGO_PKG_VERSION"), ")");

/// A client of итд.com. Cloning it is cheap, and clones share everything.
///
/// Given a refresh token or a stored login, it renews its access token by itself. Close it before
/// the program ends, so that a refresh under way is finished and stored.
#[derive(Debug, Clone)]
pub struct ItdClient {
    pub(crate) core: Client,
    login: Login,
    state_dir: Option<Arc<Path>>,
}

impl ItdClient {
    /// Starts to configure a client.
    pub fn builder() -> ItdClientBuilder {
        ItdClientBuilder {
            core: Client::builder(&API).user_agent(USER_AGENT),
            login: LoginOptions::default(),
            state_dir: None,
        }
    }

    /// Signing in and out, and the stored login.
    pub fn login(&self) -> Login {
        self.login.clone()
    }

    /// A client for the user who holds `token`, cheap enough to make for each request.
    ///
    /// It shares this one's connections and the address's quota, and closing either closes both. It
    /// shares nothing of its login. Ceilings follow the user whom the token names, from one token to
    /// the next; [`with_account`](Self::with_account) names the user instead. Cached reads go only
    /// to the same token. If the token is blank or refused, calls that need one fail with
    /// [`ErrorKind::Unauthorized`].
    #[must_use]
    pub fn with_access_token(&self, token: impl Into<Secret>) -> Self {
        let login = self.login.guest(&self.core.without_extensions(), token.into());
        Self { core: login.client.clone(), login, state_dir: self.state_dir.clone() }
    }

    /// Where checkpoints go by default. The folder may not exist yet, and several accounts and
    /// servers may share it.
    pub(crate) fn state_dir(&self) -> Option<&Path> {
        self.state_dir.as_deref()
    }

    /// The id of the signed-in user.
    ///
    /// A login with a refresh token usually knows it. An access token alone proves nothing of
    /// itself, so the server is asked each time, with one `auth.check`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unauthorized`] if nobody is signed in, or the error of that request.
    pub async fn user_id(&self) -> Result<UserId, Error> {
        let status = self.login.status().await?;
        if let Some(id) = status.user_id.filter(|_| status.renewable) {
            return Ok(id);
        }
        ask_user_id(&self.core).await
    }
}

pub(crate) async fn ask_user_id(client: &Client) -> Result<UserId, Error> {
    let state = crate::auth::Resource { client: client.clone() }.check().await?;
    let id = state.user.map(|user| user.id).or(state.user_id);
    id.ok_or_else(|| Error::new(ErrorKind::Unauthorized, "not signed in"))
}

itd_runtime::client_methods!(ItdClient);

/// The options of an [`ItdClient`]. A wrong one is reported by [`build`](Self::build).
#[derive(Debug, Clone)]
#[must_use]
pub struct ItdClientBuilder {
    pub(crate) core: ClientBuilder,
    pub(crate) login: LoginOptions,
    pub(crate) state_dir: Option<PathBuf>,
}

impl ItdClientBuilder {
    /// Signs requests with this token, which need not be a JWT. A blank one counts as none.
    ///
    /// Without a refresh token it is never stored. When the server refuses it, a stored login of
    /// the same user takes over if there is one.
    pub fn access_token(mut self, token: impl Into<Secret>) -> Self {
        self.login.access_token = Some(token.into());
        self
    }

    /// Starts from the value of a `refresh_token` cookie. A blank one counts as none.
    ///
    /// The token works once. The store remembers it, so the next run may be given the same one and
    /// goes on with the login that it began. The client acts only for the token's user: another
    /// user's stored login is neither replaced nor used.
    pub fn refresh_token(mut self, token: impl Into<Secret>) -> Self {
        self.login.refresh_token = Some(token.into());
        self
    }

    /// Keeps the login, the spent quota and a bot's checkpoints in this folder, so that a restart
    /// goes on where the last run stopped, and at its pace. Processes on one machine may share it.
    ///
    /// The folder is made on first use, for its owner alone. A [`login_store`](Self::login_store),
    /// or a store in the [`rate_limit`](Self::rate_limit) options, takes the place of its own.
    #[cfg(feature = "local")]
    pub fn state_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.state_dir = Some(path.into());
        self
    }

    /// Where the login is kept. Without a store it ends with the client.
    pub fn login_store(mut self, store: impl LoginStore) -> Self {
        self.login.store = Some(Arc::new(store));
        self
    }

    /// The login's name in the store: [`DEFAULT_ACCOUNT`](crate::login::DEFAULT_ACCOUNT).
    pub fn account_name(mut self, name: impl Into<String>) -> Self {
        self.login.account = Some(name.into());
        self
    }

    /// Calls `listener` when the login is refreshed, ends, cannot be saved or is locked by another
    /// client. It should return quickly.
    pub fn on_login_event(
        mut self,
        listener: impl Fn(&LoginEvent) + Send + Sync + 'static,
    ) -> Self {
        self.login.listener = Some(Arc::new(listener));
        self
    }

    /// Points the status host at `url`. Without it, that host follows [`base_url`](Self::base_url).
    pub fn status_url(self, url: impl Into<String>) -> Self {
        self.host_url("status", url)
    }

    /// Builds the client. It sends nothing, and the store is first read by the first call.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config), naming the option that is wrong.
    pub fn build(self) -> Result<ItdClient, Error> {
        #[cfg(feature = "local")]
        let builder = self.with_stores_of_state_dir()?;
        #[cfg(not(feature = "local"))]
        let builder = self;

        let is_mock = builder.core.is_mocking_real_host();
        let login = Login::new(&builder.core.build()?, builder.login, is_mock)?;
        let state_dir = builder.state_dir.map(Arc::from);
        let for_streams = StreamDefaults { login: login.clone(), state_dir: state_dir.clone() };
        Ok(ItdClient { core: login.client.with_extension(for_streams), login, state_dir })
    }

    #[cfg(feature = "local")]
    fn with_stores_of_state_dir(mut self) -> Result<Self, Error> {
        let Some(path) = &self.state_dir else { return Ok(self) };
        let mut folder = crate::StateDir::new(path)?;
        if self.core.is_mocking_real_host() {
            // Its quota stays in memory: the file goes by the machine's clock, which no test can pause.
            folder = folder.for_mock();
        } else {
            self.core = self.core.default_store(folder.quota());
        }
        self.login.store.get_or_insert_with(|| Arc::new(folder.logins()));
        self.state_dir = Some(folder.path().to_owned());
        Ok(self)
    }
}

itd_runtime::builder_methods!(ItdClientBuilder);
