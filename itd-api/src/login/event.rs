//! What happens to a login behind the caller's back.

use itd_runtime::Error;

/// Given to [`on_login_event`](crate::ItdClientBuilder::on_login_event), and logged through `tracing`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum LoginEvent {
    /// The client traded its refresh token for new tokens.
    Refreshed,
    /// The server refused the refresh token, and its login is erased. The user must sign in again.
    Ended(Error),
    /// The builder's refresh token is dead, and the client goes on with another stored login of
    /// the same user.
    TokenIgnored,
    /// The store failed. The login works from memory, and the client keeps trying to save it.
    SaveFailed(Error),
    /// The client has waited a second for the login's lock, and waits on. Its holder may be slow to
    /// refresh, unable to save, or suspended.
    WaitingForLock,
}

impl LoginEvent {
    pub(super) fn log(&self, account: &str) {
        match self {
            Self::Refreshed => tracing::debug!(?account, "refreshed the login"),
            Self::Ended(error) => tracing::warn!(?account, %error, "the login has ended"),
            Self::TokenIgnored => {
                tracing::warn!(?account, "the given refresh token is dead; using the stored login")
            }
            Self::WaitingForLock => tracing::info!(?account, "waiting for the login's lock"),
            Self::SaveFailed(error) => {
                tracing::warn!(?account, %error, "the login is not saved yet")
            }
        }
    }
}
