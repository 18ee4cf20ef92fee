//! What went wrong, in a form to match on.

use std::fmt;

use http::StatusCode;

/// The class of an [`Error`](crate::Error).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The client's options are wrong.
    Config,
    /// The call's arguments are wrong. Nothing was sent.
    InvalidInput,
    /// A credential is missing, or the API answered 401.
    Unauthorized,
    /// The API answered 403.
    Forbidden,
    /// The server answered 404.
    NotFound,
    /// The server answered 409.
    Conflict,
    /// The server answered 400 or 422.
    Validation,
    /// The server kept refusing the call for its rate, or the wait would have been longer than allowed.
    RateLimited,
    /// The server answered with another status below 500, such as a redirect that is not followed,
    /// or with a 2xx whose body says that the call failed.
    Rejected,
    /// The server answered 202 in place of a file or a text, which it is still making.
    NotReady,
    /// The server answered 5xx.
    Server,
    /// A web page came with a 2xx, 401 or 403 status, such as a proxy's browser check. Or a
    /// gateway, not the API, answered a token's refresh with 401.
    WebPage,
    /// The connection failed or broke.
    Network,
    /// An attempt took too long, or a stream fell silent.
    Timeout,
    /// A successful reply did not have the expected shape.
    Decode,
    /// A list was cut short, or some of its items could not be read. All the others came first.
    Incomplete,
    /// A reply or event was larger than the client accepts.
    TooLarge,
    /// A local file or store could not be used.
    Storage,
    /// The client was closed.
    Closed,
}

impl ErrorKind {
    /// A stable name in snake case.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Config => "config",
            Self::InvalidInput => "invalid_input",
            Self::Unauthorized => "unauthorized",
            Self::Forbidden => "forbidden",
            Self::NotFound => "not_found",
            Self::Conflict => "conflict",
            Self::Validation => "validation",
            Self::RateLimited => "rate_limited",
            Self::Rejected => "rejected",
            Self::NotReady => "not_ready",
            Self::Server => "server",
            Self::WebPage => "web_page",
            Self::Network => "network",
            Self::Timeout => "timeout",
            Self::Decode => "decode",
            Self::Incomplete => "incomplete",
            Self::TooLarge => "too_large",
            Self::Storage => "storage",
            Self::Closed => "closed",
        }
    }

    pub(crate) fn of_status(status: StatusCode) -> Self {
        match status.as_u16() {
            400 | 422 => Self::Validation,
            401 => Self::Unauthorized,
            403 => Self::Forbidden,
            404 => Self::NotFound,
            409 => Self::Conflict,
            429 => Self::RateLimited,
            500.. => Self::Server,
            _ => Self::Rejected,
        }
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
