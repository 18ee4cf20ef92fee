//! How a WebSocket is opened and kept alive.

use serde::Serialize;

/// It serialises to the keys that a spec has for it.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub(crate) struct Socket {
    pub protocols: Vec<String>,
    pub token_protocol: Option<String>,
    pub ping: Option<String>,
    pub pong: Option<String>,
    pub unauthorized: Vec<u16>,
}
