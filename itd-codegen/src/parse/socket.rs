//! The keys that describe a WebSocket, as written.

use serde_json::Value as Json;

use super::format::{Key, Words};
use super::section::{self, Keys, define};
use super::shape::Shape;
use super::yaml::Node;
use crate::diagnostics::{At, Report};

define! {
    Socket {
        /// The subprotocols to offer.
        protocols: Words,
        /// Sends the bearer token as one more subprotocol, with this text before it.
        token_protocol: Key<String>,
        /// The text that asks for a sign of life. The default is the protocol's own ping.
        ping: Key<String>,
        /// The text that answers it, which is no event.
        pong: Key<String>,
        /// The close codes by which the server says that the credential is no good.
        unauthorized: Vec<At<u32>>,
    }
}
