//! A call's credentials: making them ready, adding them to a request, and replacing them after a 401.
//!
//! The call's loop knows only the [`Signer`]. Every token that renews, whatever its [`Issuer`], is
//! renewed by a [`Renewer`].

mod account;
mod credentials;
mod fetched;
mod issuer;
mod oauth2;
mod renewal;
mod secrets;
mod session;
mod signer;
mod source;

pub use self::account::{Claims, account_of};
pub use self::issuer::{CurrentToken, Freshness, Issuer};
pub use self::oauth2::OAuth2;
use self::renewal::Renewer;
pub use self::session::{Session, SessionCall};
pub(crate) use self::signer::{Signature, Signer};
pub use self::source::{HookError, Token, TokenSource};
