//! What carries a request to the server.

mod body;
mod compression;
mod network;
mod public_only;
mod upgraded;
mod withdrawal;

use std::sync::Arc;
use std::time::SystemTime;

pub use self::body::Body;
pub use self::compression::decompress;
pub use self::network::{Network, NetworkSettings, Timeouts, is_loopback};
pub(crate) use self::public_only::{PrivateAddress, PublicOnly};
#[cfg(feature = "websocket")]
pub(crate) use self::upgraded::Connection;
pub use self::upgraded::Upgraded;
pub(crate) use self::withdrawal::Withdrawal;
use crate::BoxFuture;
use crate::error::BoxError;

/// Sends one request, once. It must not retry or follow redirects: the limiter would not see it.
pub trait Transport: Send + Sync + 'static {
    /// Returns as soon as the reply's headers have arrived. The client enforces the timeout, and
    /// decompresses the body. A reply with status 101 carries its connection as an [`Upgraded`].
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>>;

    /// The time of day, by which tokens expire. A simulated server gives its own.
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    /// Whether it answers requests itself. The client keeps a mock away from the login that it has
    /// stored for the real API.
    fn is_mock(&self) -> bool {
        false
    }
}

impl<T: Transport + ?Sized> Transport for Arc<T> {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        T::send(self, request)
    }

    fn now(&self) -> SystemTime {
        T::now(self)
    }

    fn is_mock(&self) -> bool {
        T::is_mock(self)
    }
}

/// A request that got no reply.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct TransportError {
    pub(crate) cause: BoxError,
    sent: bool,
}

impl TransportError {
    /// The request certainly was not processed, as when no connection could be made. It is
    /// repeated even if it is a write.
    pub fn unsent(cause: impl Into<BoxError>) -> Self {
        Self { cause: cause.into(), sent: false }
    }

    /// The request may have reached the server.
    pub fn lost(cause: impl Into<BoxError>) -> Self {
        Self { cause: cause.into(), sent: true }
    }

    /// Whether the request certainly was not processed.
    pub fn is_unsent(&self) -> bool {
        !self.sent
    }
}

/// `error`, its source, that one's source, and so on.
pub(crate) fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}
