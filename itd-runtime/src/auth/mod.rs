//! Where a credential's secret comes from: fixed text, a hook of yours, or OAuth 2.
//!
//! Every setter of a credential takes a [`TokenSource`], and text converts to one. A source that
//! renews does so once for all its callers: shortly before the token ends, and after a 401.

mod oauth2;
mod renewal;
pub(crate) mod service;
mod source;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;

pub use self::oauth2::OAuth2;
pub(crate) use self::renewal::{Errand, Renewer};
pub use self::source::{Token, TokenSource};
use crate::{Error, ErrorKind, Secret};

/// What a hook fails with. `?` converts any error to it, and an [`Error`] keeps its kind.
pub type HookError = Box<dyn std::error::Error + Send + Sync>;

/// The account that the calls with `token` count against: the subject of a JWT, which stays the same
/// from token to token, or else a digest. The signature is not checked, so this proves nothing.
pub fn account_of(token: &Secret) -> String {
    subject(token.expose()).unwrap_or_else(|| token.digest())
}

fn subject(token: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Claims {
        sub: Loose,
    }
    let payload = token.split('.').nth(1)?.trim_end_matches('=');
    let claims = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?);
    claims.ok().map(|Claims { sub }| sub.into_text()).filter(|subject| !subject.is_empty())
}

/// A value that some servers write as a string and others as a number.
#[derive(Deserialize)]
#[serde(untagged)]
enum Loose {
    Text(String),
    Number(serde_json::Number),
}

impl Loose {
    fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string(),
        }
    }
}

/// A hook's error as ours.
fn adopt(cause: HookError, kind: ErrorKind, message: String) -> Error {
    cause.downcast().map_or_else(|cause| Error::new(kind, message).with_source(cause), |own| *own)
}
