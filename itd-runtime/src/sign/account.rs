//! Whose a token is.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;

use crate::Secret;

/// The account that the calls with `token` count against: the subject of a JWT, which stays the same
/// from token to token, or else a digest. The signature is not checked, so this proves nothing.
pub fn account_of(token: &Secret) -> String {
    subject(token).unwrap_or_else(|| token.digest())
}

pub(super) fn subject(token: &Secret) -> Option<String> {
    #[derive(Deserialize)]
    struct Claims {
        sub: TextOrNumber,
    }
    let payload = token.expose().split('.').nth(1)?.trim_end_matches('=');
    let claims = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?);
    claims.ok().map(|Claims { sub }| sub.into_text()).filter(|subject| !subject.is_empty())
}

/// A value that some servers write as a string and others as a number.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum TextOrNumber {
    Text(String),
    Number(serde_json::Number),
}

impl TextOrNumber {
    pub(super) fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string(),
        }
    }
}
