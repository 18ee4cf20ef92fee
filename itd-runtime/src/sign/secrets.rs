//! Which values of a request are secrets.

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};

use super::credentials::Added;
use crate::Client;
use crate::describe::Plan;
use crate::error::Secrets;

/// The endings of header names that announce a secret, as in `X-Api-Key` or `X-CSRFToken`.
const SECRET_NAMES: &[&str] = &[
    "auth",
    "authorization",
    "cookie",
    "credential",
    "key",
    "password",
    "secret",
    "session",
    "session-id",
    "signature",
    "token",
];
const SHORTEST_TOKEN: usize = 16;

/// The secrets of a request of `plan` that has been signed, and so has these `headers`.
pub(super) fn of(client: &Client, plan: &Plan, headers: &HeaderMap, added: &Added) -> Secrets {
    let credentials = client.credentials().iter().flat_map(|(_, source)| source.secrets());
    let tokens = added.renewable.iter().map(|sent| &sent.secret);
    let values = plan.secrets.iter().chain(credentials).chain(tokens);
    let headers = headers.iter().filter(|(name, value)| holds_secret(plan, name, value));
    Secrets::new(values.cloned(), headers.map(|(_, value)| value.clone()), added.keys.clone())
}

fn holds_secret(plan: &Plan, name: &HeaderName, value: &HeaderValue) -> bool {
    if name == CONTENT_TYPE || name.as_str().ends_with("idempotency-key") {
        return false;
    }
    let mut credentials = plan.auth().iter().chain(plan.settings.api.credentials);
    let is_credential = credentials.any(|credential| name == credential.header);
    let has_telling_name = SECRET_NAMES.iter().any(|ending| name.as_str().ends_with(ending));
    // All of a caller's headers are marked sensitive, for `Debug`, so there the mark says nothing.
    let is_callers =
        plan.header(name.as_str()).is_some() || plan.settings.headers.get(name) == Some(value);
    let has_telling_value = if is_callers { looks_like_token(value) } else { value.is_sensitive() };
    is_credential || has_telling_name || has_telling_value
}

/// One long word of letters and digits, unlike a media type, a URL, a date or a name.
fn looks_like_token(value: &HeaderValue) -> bool {
    let bytes = value.as_bytes();
    bytes.len() >= SHORTEST_TOKEN
        && bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+=".contains(byte))
        && bytes.iter().any(u8::is_ascii_digit)
        && bytes.iter().any(u8::is_ascii_alphabetic)
}
