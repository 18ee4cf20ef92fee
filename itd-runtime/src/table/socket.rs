//! The facts of a WebSocket.

use super::setters;

/// How a stream that is a WebSocket is opened and kept alive.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Socket {
    /// The subprotocols to offer.
    pub protocols: &'static [&'static str],
    /// If set, the bearer token goes as one more subprotocol, with this text before it.
    pub token_protocol: Option<&'static str>,
    /// The text that asks for a sign of life, if not the protocol's own ping.
    pub ping: Option<&'static str>,
    /// The text that answers it, which is no event.
    pub pong: Option<&'static str>,
    /// The close codes by which the server says that the credential is no good.
    pub unauthorized: &'static [u16],
}

impl Socket {
    /// A WebSocket with nothing but what the protocol defines.
    pub const PLAIN: Self =
        Self { protocols: &[], token_protocol: None, ping: None, pong: None, unauthorized: &[] };

    setters! {
        protocols: &'static [&'static str],
        token_protocol: &'static str => Some,
        ping: &'static str => Some,
        pong: &'static str => Some,
        unauthorized: &'static [u16],
    }
}
