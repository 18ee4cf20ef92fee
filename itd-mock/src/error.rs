//! What can go wrong on a test's side.

use std::io;

/// Why the mock could not do what a test asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The spec has no operation with this id.
    #[error("the spec has no operation {0:?}")]
    UnknownOperation(String),
    /// The spec has no bucket with this name.
    #[error("the spec has no bucket {0:?}")]
    UnknownBucket(String),
    /// A fault names a status that cannot end a request.
    #[error("{0} is not a status from 200 to 999")]
    Status(u16),
    /// A fault's header with this name has a malformed name or value.
    #[error("the header {0:?} is malformed")]
    Header(String),
    /// The server would turn this action down.
    #[error("{0}")]
    Refused(String),
    /// The port is taken or not allowed.
    #[error("cannot listen on port {port} of 127.0.0.1")]
    Listen {
        /// The port that was asked for.
        port: u16,
        /// What the system said.
        source: io::Error,
    },
}
