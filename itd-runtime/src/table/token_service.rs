//! The row of the tables that OAuth 2 reads.

use super::{Endpoint, setters};

/// Where the tokens of a credential are issued.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct TokenService {
    /// The credential's name in the spec.
    pub credential: &'static str,
    /// The request for a token. Each `/..` in its path drops a segment of the host's URL.
    pub endpoint: Endpoint,
    /// The scopes that client credentials ask for: none.
    pub scopes: &'static [&'static str],
    /// The API that client credentials ask a token for.
    pub audience: Option<&'static str>,
    /// Whether the client's id and secret go in the body, rather than in Basic auth: no.
    pub secret_in_body: bool,
    /// Whether its host is another party's, which a client's `base_url` does not move: no.
    pub has_own_host: bool,
}

impl TokenService {
    /// The service at `endpoint`.
    pub const fn new(credential: &'static str, endpoint: Endpoint) -> Self {
        Self {
            credential,
            endpoint,
            scopes: &[],
            audience: None,
            secret_in_body: false,
            has_own_host: false,
        }
    }

    setters! {
        scopes: &'static [&'static str],
        audience: &'static str => Some,
        secret_in_body: bool,
        has_own_host: bool,
    }
}
