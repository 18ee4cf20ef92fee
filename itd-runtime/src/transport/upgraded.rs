//! A connection that has left HTTP.

use std::fmt;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncRead, AsyncWrite};

/// The connection behind a reply with status 101. A [`Transport`](super::Transport) that can open
/// WebSockets puts it among that reply's extensions.
// Extensions must be `Clone` and `Sync`, which a connection is not.
#[derive(Clone)]
pub struct Upgraded(Arc<Mutex<Option<Box<dyn Connection>>>>);

/// Either end of a connection.
pub trait Connection: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Connection for T {}

impl Upgraded {
    /// Wraps the client's end of the connection.
    pub fn new(connection: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Self {
        Self(Arc::new(Mutex::new(Some(Box::new(connection)))))
    }

    /// The connection, for the first who asks.
    #[doc(hidden)]
    pub fn take(&self) -> Option<Box<dyn Connection>> {
        crate::lock(&self.0).take()
    }
}

impl fmt::Debug for Upgraded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upgraded").finish_non_exhaustive()
    }
}
