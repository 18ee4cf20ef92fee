//! The client and its builder.

use std::sync::Arc;

use itd_runtime::{Client, ClientBuilder};

use crate::login::{Login, LoginEvent, LoginStore, Settings};
use crate::models::UserId;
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
}

impl ItdClient {
    /// Starts to configure a client.
    pub fn builder() -> ItdClientBuilder {
        ItdClientBuilder {
            core: Client::builder(&API).user_agent(USER_AGENT),
            login: Settings::default(),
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
        let login = self.login.guest(&self.core, token.into());
        Self { core: login.client.clone(), login }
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
    pub(crate) login: Settings,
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
    /// goes on with the stored login. A token that the store has not seen replaces that login as
    /// soon as the server accepts it.
    pub fn refresh_token(mut self, token: impl Into<Secret>) -> Self {
        self.login.refresh_token = Some(token.into());
        self
    }

    /// Where the login is kept. Without a store it ends with the client.
    pub fn login_store(mut self, store: impl LoginStore) -> Self {
        self.login.store = Some(Arc::new(store));
        self
    }

    /// The login's name in the store: [`DEFAULT_ACCOUNT`](crate::login::DEFAULT_ACCOUNT).
    pub fn account_name(mut self, name: impl Into<String>) -> Self {
        self.login.account = name.into();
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
        let login = Login::new(&self.core.build()?, self.login)?;
        Ok(ItdClient { core: login.client.clone(), login })
    }
}

itd_runtime::builder_methods!(ItdClientBuilder);
