//! Where a secret travels in a request.

use super::setters;

/// A secret that a request carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Credential {
    /// The name in the spec.
    pub name: &'static str,
    /// The header that carries it, which is empty for a key in the query.
    pub header: &'static str,
    /// What stands before it in that header.
    pub prefix: &'static str,
    /// Whether a call without it fails before leaving: yes.
    pub required: bool,
    /// The query parameter that carries it, if one does.
    pub query: Option<&'static str>,
}

impl Credential {
    /// `Authorization: Bearer <secret>`.
    pub const fn bearer(name: &'static str) -> Self {
        Self::in_header(name, "authorization").prefix("Bearer ")
    }

    /// `<header>: <secret>`.
    pub const fn in_header(name: &'static str, header: &'static str) -> Self {
        Self { name, header, prefix: "", required: true, query: None }
    }

    /// `?<param>=<secret>`.
    pub const fn in_query(name: &'static str, param: &'static str) -> Self {
        Self { query: Some(param), ..Self::in_header(name, "") }
    }

    /// The same credential, sent only if the client has it.
    #[must_use]
    pub const fn optional(mut self) -> Self {
        self.required = false;
        self
    }

    setters! { prefix: &'static str }
}
