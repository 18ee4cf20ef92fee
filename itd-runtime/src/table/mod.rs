//! The facts of an API, as generated code states them.

mod credential;
mod endpoint;
mod generated;
mod socket;
mod token_service;

use itd_limiter::Limits;

pub use self::credential::Credential;
pub use self::endpoint::{Endpoint, Method, ReplyFormat, RetryClass};
pub use self::generated::Generated;
pub(crate) use self::generated::UuidVersion;
pub use self::socket::Socket;
pub use self::token_service::TokenService;
pub use crate::error::ErrorShape;

/// Defines a `const` setter for each field; `=> expr` wraps the argument.
macro_rules! setters {
    ($($field:ident: $type:ty $(=> $wrap:path)?),* $(,)?) => {$(
        #[doc = concat!("Sets `", stringify!($field), "`.")]
        #[must_use]
        pub const fn $field(mut self, $field: $type) -> Self {
            self.$field = $($wrap)?($field);
            self
        }
    )*};
}
use setters;

/// Everything about an API that is not a single operation.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Api {
    /// Its name, hosts, buckets and ceilings. Each [`Endpoint`] knows its own route.
    pub limits: Limits,
    /// Headers sent with every request.
    pub headers: &'static [(&'static str, &'static str)],
    /// What a raw request sends, if the client has it.
    pub credentials: &'static [Credential],
    /// Where its error bodies hold their parts.
    pub errors: ErrorShape,
    /// Where OAuth 2 issues its credentials.
    pub token_services: &'static [TokenService],
}

impl Api {
    /// An API with these limits, which name at least one host.
    pub fn new(limits: Limits) -> Self {
        let errors = ErrorShape::default();
        Self { limits, headers: &[], credentials: &[], errors, token_services: &[] }
    }

    /// Sets `errors`.
    #[must_use]
    pub fn errors(self, errors: ErrorShape) -> Self {
        Self { errors, ..self }
    }

    setters! {
        headers: &'static [(&'static str, &'static str)],
        credentials: &'static [Credential],
        token_services: &'static [TokenService],
    }
}
