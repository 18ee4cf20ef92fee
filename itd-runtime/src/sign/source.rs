//! A secret, and how it is come by.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::{FutureExt, TryFutureExt};
use tokio::time::Instant;

use super::fetched::{Fetch, FetchedTokens};
use super::{Freshness, Issuer, Renewer, account_of};
use crate::{Client, Error, ErrorKind, Secret, bom, time};

/// What a hook fails with. `?` converts any error to it, and an [`Error`] keeps its kind.
pub type HookError = Box<dyn std::error::Error + Send + Sync>;

/// How long before its end a token is renewed, and how long before it a request no longer leaves.
const RENEWAL_MARGIN: Duration = Duration::from_secs(60);
const FLIGHT_MARGIN: Duration = Duration::from_secs(5);

/// The secret of a credential: text, or something that gets tokens. Clones share one token and its
/// renewal, so keep one source for each user.
#[derive(Clone)]
pub struct TokenSource(pub(super) Supply);

#[derive(Clone)]
pub(super) enum Supply {
    Fixed(Secret),
    Basic { encoded: Secret, user: Secret, password: Secret },
    Renewing(Arc<Renewer>),
}

impl TokenSource {
    /// A user and a password, for a credential that the spec declares as `basic`.
    pub fn basic(user: impl Into<Secret>, password: impl Into<Secret>) -> Self {
        // A password may well start or end with a space.
        let without_line_breaks =
            |text: Secret| Secret::from(bom::strip(text.expose()).trim_matches(['\r', '\n']));
        let user = without_line_breaks(user.into());
        let password = without_line_breaks(password.into());
        let encoded = BASE64_STANDARD.encode(format!("{}:{}", user.expose(), password.expose()));
        Self(Supply::Basic { encoded: encoded.into(), user, password })
    }

    /// Gets each token from `hook`, the first one too. To begin with a token that you have, see
    /// [`Token::renewed_by`].
    ///
    /// One run of the hook serves all the calls that wait. It runs to its end even if they are
    /// dropped, and closing the client waits for it. It may make calls through another client.
    pub fn renewing<F>(hook: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Token, HookError>> + Send + 'static,
    {
        Self::hooked(None, hook)
    }

    fn hooked<F>(first: Option<Token>, hook: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Token, HookError>> + Send + 'static,
    {
        let fetch =
            move |_, credential| hook().map_err(move |it| hook_failed(it, credential)).boxed();
        Self::fetched(first, None, Box::new(fetch))
    }

    pub(super) fn fetched(first: Option<Token>, account: Option<String>, fetch: Fetch) -> Self {
        Self::issued_by(Arc::new(FetchedTokens::new(first, account, fetch)))
    }

    /// A source whose tokens `issuer` holds and renews.
    #[doc(hidden)]
    pub fn issued_by(issuer: Arc<dyn Issuer>) -> Self {
        Self(Supply::Renewing(Arc::new(Renewer::new(issuer))))
    }

    pub(crate) fn renewer(&self) -> Option<&Arc<Renewer>> {
        match &self.0 {
            Supply::Renewing(renewer) => Some(renewer),
            Supply::Fixed(_) | Supply::Basic { .. } => None,
        }
    }

    /// What a request of `client` would carry now.
    pub(crate) fn current(&self, client: &Client) -> Option<Secret> {
        match &self.0 {
            Supply::Fixed(secret) | Supply::Basic { encoded: secret, .. } => Some(secret.clone()),
            Supply::Renewing(renewer) => renewer.issuer.current(client).secret,
        }
    }

    /// What must not show in an error. A renewed token is known by the request that carried it.
    pub(super) fn secrets(&self) -> impl Iterator<Item = &Secret> {
        let secrets = match &self.0 {
            Supply::Fixed(secret) => [Some(secret), None, None],
            Supply::Basic { encoded, user, password } => [encoded, user, password].map(Some),
            Supply::Renewing(_) => [None; 3],
        };
        secrets.into_iter().flatten()
    }

    /// Equal only for sources whose holders may see each other's replies. Unlike an account, it
    /// cannot be claimed without the secret. See [`Issuer::proof`] for `None`.
    pub(crate) fn proof(&self) -> Option<Secret> {
        match &self.0 {
            Supply::Fixed(secret) | Supply::Basic { encoded: secret, .. } => Some(secret.clone()),
            Supply::Renewing(renewer) => renewer.issuer.proof(),
        }
    }

    /// A name for its holder, whose other tokens have the same one if they tell.
    pub(crate) fn account(&self) -> String {
        match &self.0 {
            Supply::Fixed(secret) | Supply::Basic { encoded: secret, .. } => account_of(secret),
            Supply::Renewing(renewer) => renewer.issuer.account(),
        }
    }

    /// Why it cannot be sent, in words that follow its name.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        match &self.0 {
            Supply::Fixed(secret) => fault(secret),
            Supply::Basic { user, .. } if user.expose().contains(':') => {
                Some("has a colon in its user name")
            }
            Supply::Basic { .. } | Supply::Renewing(_) => None,
        }
    }
}

fn hook_failed(cause: HookError, credential: &str) -> Error {
    match cause.downcast::<Error>() {
        Ok(ours) => *ours,
        Err(cause) => Error::new(ErrorKind::Unauthorized, format!("cannot renew the {credential}"))
            .with_source(cause),
    }
}

pub(super) fn fault(secret: &Secret) -> Option<&'static str> {
    let is_bad = secret.expose().is_empty() || secret.expose().contains(char::is_control);
    is_bad.then_some("is empty or has a control character")
}

impl<T: Into<Secret>> From<T> for TokenSource {
    fn from(secret: T) -> Self {
        Self(Supply::Fixed(secret.into().trimmed()))
    }
}

impl fmt::Debug for TokenSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TokenSource").finish_non_exhaustive()
    }
}

/// A token, with its end if that is known.
#[derive(Debug, Clone)]
#[must_use]
pub struct Token {
    pub(super) secret: Secret,
    life: Option<Life>,
}

#[derive(Debug, Clone, Copy)]
struct Life {
    renew_at: Instant,
    usable_until: Instant,
}

impl Token {
    /// A token that is used until the server answers 401.
    pub fn new(secret: impl Into<Secret>) -> Self {
        Self { secret: secret.into().trimmed(), life: None }
    }

    /// Says that it ends `life` from now. It is renewed a minute earlier, or halfway if it is short.
    pub fn expires_in(self, life: Duration) -> Self {
        let before_end = |margin| time::after(Instant::now(), life - margin);
        let renew_at = before_end(RENEWAL_MARGIN.min(life / 2));
        let usable_until = before_end(FLIGHT_MARGIN.min(life / 10));
        Self { life: Some(Life { renew_at, usable_until }), ..self }
    }

    /// A source that begins with this token, and goes on as [`TokenSource::renewing`] does.
    pub fn renewed_by<F>(self, hook: impl Fn() -> F + Send + Sync + 'static) -> TokenSource
    where
        F: Future<Output = Result<Self, HookError>> + Send + 'static,
    {
        TokenSource::hooked(Some(self), hook)
    }

    pub(super) fn freshness(&self) -> Freshness {
        let now = Instant::now();
        match self.life {
            Some(life) if life.usable_until <= now => Freshness::Unusable,
            Some(life) if life.renew_at <= now => Freshness::Due,
            _ => Freshness::Fresh,
        }
    }

    pub(super) fn end_now(&mut self) {
        let now = Instant::now();
        self.life = Some(Life { renew_at: now, usable_until: now });
    }
}
