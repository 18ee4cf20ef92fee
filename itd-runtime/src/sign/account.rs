//! Whose a token is.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde::de::DeserializeOwned;

use crate::Secret;
use crate::json::{self, TextOrNumber};

/// The account that the calls with `token` count against: the subject of a JWT, which stays the same
/// from token to token, or else a digest. The signature is not checked, so this proves nothing.
pub fn account_of(token: &Secret) -> String {
    let digest = || basic_user(token).as_ref().unwrap_or(token).digest();
    Claims::of(token).subject().unwrap_or_else(digest)
}

/// The user in a `Basic` credential. A digest of the password would let it be guessed.
fn basic_user(encoded: &Secret) -> Option<Secret> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded.expose()).ok()?).ok()?;
    let (user, password) = pair.split_once(':')?;
    (!user.is_empty() && !password.is_empty()).then(|| user.into())
}

/// What a JWT says of itself. A claim that cannot be read costs only that claim.
#[derive(Debug)]
pub struct Claims {
    json: Option<String>,
}

impl Claims {
    /// Text that is not a JWT has no claims.
    pub fn of(token: &Secret) -> Self {
        let payload = token.expose().split('.').nth(1).map(|it| it.trim_end_matches('='));
        let bytes = payload.and_then(|payload| BASE64_URL_SAFE_NO_PAD.decode(payload).ok());
        Self { json: bytes.and_then(|bytes| String::from_utf8(bytes).ok()) }
    }

    /// Whose it is.
    pub fn subject(&self) -> Option<String> {
        self.get("sub").map(TextOrNumber::into_text).filter(|subject| !subject.is_empty())
    }

    /// When it was issued, in seconds since 1970.
    pub fn issued_at(&self) -> Option<f64> {
        self.get("iat")
    }

    /// When it ends, likewise.
    pub fn expires_at(&self) -> Option<f64> {
        self.get("exp")
    }

    fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        json::at(self.json.as_ref()?, name).ok()?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_claim_costs_no_other() {
        let payload = BASE64_URL_SAFE_NO_PAD.encode(r#"{"sub":7,"iat":"then","exp":1900}"#);
        let claims = Claims::of(&format!("e30.{payload}.signature").into());
        assert_eq!(claims.subject().as_deref(), Some("7"));
        assert_eq!((claims.issued_at(), claims.expires_at()), (None, Some(1900.0)));
    }

    #[test]
    fn the_account_of_a_basic_credential_tells_nothing_of_its_password() {
        let account = |pair: &str| account_of(&BASE64_STANDARD.encode(pair).into());
        assert_eq!(account("ann:one"), account("ann:two"));
        assert_ne!(account("ann:one"), account("bob:one"));
        assert_ne!(account(":one key"), account(":another key"));
    }
}
