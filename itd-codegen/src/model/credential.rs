//! Credentials, and where each travels.

use super::{Api, Ident};

/// A secret that requests carry.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Credential {
    pub name: String,
    /// Its setter on the client's builder, or its argument of a scope. It is of the builder's
    /// namespace.
    pub ident: Ident,
    pub kind: CredentialKind,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum CredentialKind {
    /// `prefix` stands before the secret, such as `Bearer ` with its space.
    Header {
        name: String,
        prefix: String,
    },
    Basic,
    Query(String),
    Cookie(String),
    OAuth2(TokenService),
}

/// Where OAuth 2 tokens are issued.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TokenService {
    /// The whole URL, while no host is pointed elsewhere.
    pub url: String,
    pub host: String,
    /// Whether the spec lacks that host, which then exists for this service alone.
    pub has_own_host: bool,
    /// What follows the host's URL. It has a `/..` for each segment of that URL that it leaves.
    pub path: String,
    pub bucket: String,
    pub scopes: Vec<String>,
    pub audience: Option<String>,
    pub client_auth: ClientAuth,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ClientAuth {
    Basic,
    Body,
}

impl CredentialKind {
    pub(crate) fn bearer() -> Self {
        Self::Header { name: "authorization".to_owned(), prefix: "Bearer ".to_owned() }
    }

    /// The header and what stands before the secret in it. Both are empty for a key in the query.
    pub(crate) fn header(&self) -> (&str, String) {
        match self {
            Self::Header { name, prefix } => (name, prefix.clone()),
            Self::Basic => ("authorization", "Basic ".to_owned()),
            Self::Query(_) => ("", String::new()),
            Self::Cookie(name) => ("cookie", format!("{name}=")),
            Self::OAuth2(_) => ("authorization", "Bearer ".to_owned()),
        }
    }

    /// The part of a request that it fills, and that no other credential can fill beside it.
    pub(crate) fn slot(&self) -> (&'static str, &str) {
        match self {
            Self::Header { name, .. } => ("header", name),
            Self::Basic | Self::OAuth2(_) => ("header", "authorization"),
            Self::Query(name) => ("query parameter", name),
            Self::Cookie(name) => ("cookie", name),
        }
    }
}

impl Credential {
    pub(crate) fn token_service(&self) -> Option<&TokenService> {
        match &self.kind {
            CredentialKind::OAuth2(service) => Some(service),
            _ => None,
        }
    }
}

impl Api {
    pub(crate) fn credential(&self, name: &str) -> Option<&Credential> {
        self.credentials.iter().find(|credential| credential.name == name)
    }
}
