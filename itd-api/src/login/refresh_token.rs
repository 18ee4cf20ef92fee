//! A refresh token that is about to be spent.

use itd_runtime::{Error, ErrorKind, Secret};

#[derive(Debug, Clone, PartialEq)]
pub(super) struct RefreshToken {
    pub(super) secret: Secret,
    pub(super) provenance: Provenance,
}

/// Where a token came from, which decides what becomes of the stored login once it is spent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Provenance {
    Store,
    /// A cookie of an ordinary reply. It goes on with the login in use.
    Cookie,
    /// The client's builder. It begins a login, and replaces no other user's.
    Builder,
    /// [`with_refresh_token`](super::Login::with_refresh_token). It replaces the login in use.
    SignIn,
}

impl RefreshToken {
    pub(super) fn new(secret: &Secret, provenance: Provenance) -> Self {
        Self { secret: secret.clone(), provenance }
    }

    /// Fails unless `token` can be sent as a cookie.
    pub(super) fn check(token: &Secret) -> Result<(), Error> {
        let is_allowed = |byte: u8| byte.is_ascii_graphic() && byte != b';';
        if !token.expose().is_empty() && token.expose().bytes().all(is_allowed) {
            return Ok(());
        }
        let rule = "a refresh token is the value of one cookie: ASCII with no space or semicolon";
        Err(Error::new(ErrorKind::InvalidInput, rule))
    }
}

/// Drops what a file or a terminal leaves around a token. `None` if that is all there is.
pub(super) fn trim(token: &Secret) -> Option<Secret> {
    Some(token.trimmed()).filter(|token| !token.expose().is_empty())
}
