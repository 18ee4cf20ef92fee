//! Tells what the API says of a login from what a gateway in front of it says.

use itd_runtime::{Error, ErrorKind};

use crate::Operation;

/// The codes with which the API turns a refresh token down.
const REFUSALS: [&str; 5] = [
    "REFRESH_TOKEN_MISSING",
    "SESSION_NOT_FOUND",
    "SESSION_EXPIRED",
    "SESSION_REVOKED",
    "SESSION_INVALID_REFRESH_TOKEN",
];

/// Whether the API has declared the login dead. Nothing else may erase one: a dead token that is
/// kept costs a request, and a good one that is erased takes a person to replace.
pub(super) fn ends_login(error: &Error) -> bool {
    !matches!(error.kind(), ErrorKind::Server | ErrorKind::RateLimited | ErrorKind::WebPage)
        && error.code().is_some_and(|code| REFUSALS.contains(&code))
}

/// Whether this is a 401 in none of the API's forms, which all have a code or are JSON objects.
pub(super) fn is_gateway_401(error: &Error) -> bool {
    let is_json = error.body().is_some_and(|body| body.trim_ascii_start().starts_with(b"{"));
    error.kind() == ErrorKind::Unauthorized
        && error.status().is_some()
        && error.code().is_none()
        && !is_json
}

/// Keeps a gateway's 401 from telling the caller to sign in again.
pub(super) fn blame_gateway(error: Error) -> Error {
    if is_gateway_401(&error) { error.with_kind(ErrorKind::WebPage) } else { error }
}

/// Whether a call failed for want of a login, so that trying again cannot help.
pub(crate) fn is_signed_out(error: &Error) -> bool {
    let in_refresh = error.operation() == Some(Operation::AuthRefresh.id());
    ends_login(error)
        || (error.kind() == ErrorKind::Unauthorized && !in_refresh && !is_gateway_401(error))
}
