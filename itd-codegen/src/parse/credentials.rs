//! The keys of a credential.

use serde_json::{Value as Json, json};

use super::format::{Key, Words};
use super::section::{self, Keys, define, words};
use super::shape::Shape;
use super::yaml::Node;
use crate::diagnostics::{At, Report};
use crate::model::ClientAuth;

define! {
    /// It has exactly one of `header`, `query`, `cookie` and `oauth2`.
    Credential {
        /// The header that carries the secret.
        header: Key<String>,
        /// What stands before the secret in that header, with any space.
        prefix: Key<String>,
        /// The query parameter that carries the secret.
        query: Key<String>,
        /// The cookie that carries the secret.
        cookie: Key<String>,
        /// Makes it a bearer token that the client gets and renews by OAuth 2.
        oauth2: Key<OAuth2>,
    }
}

define! {
    OAuth2, needs "token_url" {
        /// Where tokens are issued: a whole URL, or one relative to the first host.
        token_url: Key<String>,
        /// The scopes that client credentials ask for.
        scopes: Words,
        /// The API that client credentials ask a token for.
        audience: Key<String>,
        /// Where the client's id and secret go: in Basic auth, which is the default, or in the body.
        client_auth: Key<ClientAuth>,
        /// The bucket of the requests for a token, if it is not `default`.
        bucket: Key<String>,
    }
}

/// A credential that needs no more than a word.
pub(crate) enum HttpAuth {
    Bearer,
    Basic,
}

words!(HttpAuth, "kind of credential", "bearer" => Bearer, "basic" => Basic);
words!(ClientAuth, "way to send a client's secret", "basic" => Basic, "body" => Body);
