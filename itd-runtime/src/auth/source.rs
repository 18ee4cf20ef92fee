//! A secret, and how it is come by.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::{FutureExt, TryFutureExt};
use tokio::time::Instant;

use super::{Errand, HookError, Renewer, account_of, adopt};
use crate::{ErrorKind, Secret, time};

/// How long before its end a token is renewed, and how long before it a request no longer leaves.
const RENEWAL_MARGIN: Duration = Duration::from_secs(60);
const FLIGHT_MARGIN: Duration = Duration::from_secs(5);

/// The secret of a credential: text, or something that gets tokens. Clones share one token and its
/// renewal, so keep one source for each user.
#[derive(Clone)]
pub struct TokenSource(Kind);

#[derive(Clone)]
enum Kind {
    Fixed(Secret),
    /// What is sent, the user and the password.
    Basic([Secret; 3]),
    Renewing(Arc<Renewer>),
}

impl TokenSource {
    /// A user and a password, for a credential that the spec declares as `basic`.
    pub fn basic(user: impl Into<Secret>, password: impl Into<Secret>) -> Self {
        // A password may well start or end with a space.
        let [user, password] = [user.into(), password.into()]
            .map(|text| Secret::from(text.expose().trim_matches(['\u{feff}', '\r', '\n'])));
        let pair = BASE64_STANDARD.encode(format!("{}:{}", user.expose(), password.expose()));
        Self(Kind::Basic([pair.into(), user, password]))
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
        let fetch = move |Errand { credential, .. }: Errand| {
            let message = format!("cannot renew the {credential}");
            hook().map_err(|cause| adopt(cause, ErrorKind::Unauthorized, message)).boxed()
        };
        Self::of(Renewer::new(first, None, Box::new(fetch)))
    }

    pub(super) fn of(renewer: Renewer) -> Self {
        Self(Kind::Renewing(Arc::new(renewer)))
    }

    pub(crate) fn renewer(&self) -> Option<&Arc<Renewer>> {
        match &self.0 {
            Kind::Renewing(renewer) => Some(renewer),
            Kind::Fixed(_) | Kind::Basic(_) => None,
        }
    }

    /// What a request would carry now.
    pub(crate) fn token(&self) -> Option<Token> {
        match &self.0 {
            Kind::Fixed(secret) | Kind::Basic([secret, ..]) => {
                Some(Token { secret: secret.clone(), life: None })
            }
            Kind::Renewing(renewer) => renewer.token(),
        }
    }

    /// What must not show in an error. A renewed token is known by the request that carried it.
    pub(crate) fn secrets(&self) -> &[Secret] {
        match &self.0 {
            Kind::Fixed(secret) => std::slice::from_ref(secret),
            Kind::Basic(parts) => parts,
            Kind::Renewing(_) => &[],
        }
    }

    /// Equal only for sources whose holders may see each other's replies. Unlike an account, it
    /// cannot be claimed without the secret.
    pub(crate) fn proof(&self) -> &Secret {
        match &self.0 {
            Kind::Fixed(secret) | Kind::Basic([secret, ..]) => secret,
            Kind::Renewing(renewer) => &renewer.id,
        }
    }

    /// A name for this very secret. One that renews keeps its name.
    pub(crate) fn id(&self) -> String {
        self.renewer().map_or_else(|| self.proof().digest(), |renewer| renewer.account())
    }

    /// A name for its holder, whose other tokens have the same one if they tell.
    pub(crate) fn account(&self) -> String {
        self.renewer().map_or_else(|| account_of(self.proof()), |renewer| renewer.account())
    }

    /// Why it cannot be sent, in words that follow its name.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        match &self.0 {
            Kind::Fixed(secret) => fault(secret),
            Kind::Basic([_, user, _]) if user.expose().contains(':') => {
                Some("has a colon in its user name")
            }
            Kind::Basic(_) | Kind::Renewing(_) => None,
        }
    }
}

pub(super) fn fault(secret: &Secret) -> Option<&'static str> {
    let is_bad = secret.expose().is_empty() || secret.expose().contains(char::is_control);
    is_bad.then_some("is empty or has a control character")
}

/// A token read from a file may come with a byte order mark and a line break.
pub(super) fn trimmed(secret: impl Into<Secret>) -> Secret {
    secret.into().expose().trim_start_matches('\u{feff}').trim().into()
}

impl<T: Into<Secret>> From<T> for TokenSource {
    fn from(secret: T) -> Self {
        Self(Kind::Fixed(trimmed(secret)))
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
    pub(crate) secret: Secret,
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
        Self { secret: trimmed(secret), life: None }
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

    pub(super) fn is_due(&self) -> bool {
        self.life.is_some_and(|life| life.renew_at <= Instant::now())
    }

    pub(crate) fn is_usable(&self) -> bool {
        self.life.is_none_or(|life| Instant::now() < life.usable_until)
    }

    pub(super) fn end_now(&mut self) {
        let now = Instant::now();
        self.life = Some(Life { renew_at: now, usable_until: now });
    }
}
