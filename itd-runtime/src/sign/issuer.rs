//! Where renewed tokens come from. When to ask for one is the [`Renewer`](super::Renewer)'s business.

use std::future::pending;
use std::sync::Arc;

use crate::{BoxFuture, Client, Error, Secret};

/// Holds a token and gets the next one: from a user's hook, by OAuth 2, or from a site's login.
pub trait Issuer: Send + Sync + 'static {
    /// The token that a request of `client` would carry now.
    fn current(&self, client: &Client) -> CurrentToken;

    /// Replaces the token. The future runs to its end, and no two run at once.
    fn renew(
        self: Arc<Self>,
        client: Client,
        credential: &'static str,
    ) -> BoxFuture<'static, Result<(), Error>>;

    /// `sent` has drawn a 401, and so is no longer usable.
    fn reject(&self, sent: &Secret, error: &Error);

    /// A call that needs the token has succeeded.
    fn accept(&self) {}

    /// Whose ceilings the calls count against. It is stored and shown, so it is no secret.
    fn account(&self) -> String;

    /// What a caller must share to be served the same cached reads. `None` if the account came
    /// from the server itself, and so is proof enough.
    fn proof(&self) -> Option<Secret>;

    /// Whether a call that has no usable token tries again at once after a failed renewal. That
    /// suits an issuer that only its limiter need hold back.
    fn retries_at_once(&self) -> bool {
        false
    }

    /// Completes once the renewal is kept waiting by another process, with the error for the calls
    /// that cannot wait.
    fn locked_out(&self) -> BoxFuture<'_, Error> {
        Box::pin(pending())
    }
}

/// What an [`Issuer`] holds.
#[derive(Debug)]
pub struct CurrentToken {
    /// The token, even if it is no longer usable.
    pub secret: Option<Secret>,
    /// How it stands.
    pub freshness: Freshness,
    /// Without the means to renew, any token that there is goes out, and the server judges it.
    pub is_renewable: bool,
}

/// How a token stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    /// There is no reason to renew it.
    Fresh,
    /// It is still good, but ends soon.
    Due,
    /// It has ended or drawn a 401, or there is none.
    Unusable,
}

impl CurrentToken {
    pub(super) fn is_usable(&self) -> bool {
        self.freshness != Freshness::Unusable
    }

    pub(super) fn needs_renewal(&self, is_required: bool) -> bool {
        if self.is_renewable {
            self.freshness != Freshness::Fresh
        } else {
            // The renewal may find that somebody has signed in meanwhile.
            is_required && self.secret.is_none()
        }
    }
}
