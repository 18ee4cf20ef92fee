//! Asking a server for a WebSocket.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{
    ACCEPT, AUTHORIZATION, CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL,
    SEC_WEBSOCKET_VERSION, UPGRADE,
};
use http::{HeaderMap, HeaderValue};

use crate::Upgraded;
use crate::request::credentials::Renewable;
use crate::request::parse_header;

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

    crate::table::setters! {
        protocols: &'static [&'static str],
        token_protocol: &'static str => Some,
        ping: &'static str => Some,
        pong: &'static str => Some,
        unauthorized: &'static [u16],
    }
}

/// One request for a WebSocket, and the connection if the server grants it.
#[cfg_attr(not(feature = "websocket"), allow(dead_code))]
pub(crate) struct Handshake {
    pub(super) socket: &'static Socket,
    pub(super) key: String,
    /// The headers as they were signed, by which an authenticator knows its token.
    pub(super) signed: HeaderMap,
    pub(super) renewable: Renewable,
    pub(crate) upgraded: Option<Upgraded>,
}

impl Handshake {
    /// Turns the headers of a signed request into those of an upgrade.
    pub(crate) fn begin(
        socket: &'static Socket,
        headers: &mut HeaderMap,
        renewable: Renewable,
    ) -> Result<Box<Self>, crate::Error> {
        let (signed, key) = (headers.clone(), STANDARD.encode(fastrand::u128(..).to_le_bytes()));
        let token = socket.token_protocol.and_then(|prefix| {
            let header = headers.remove(AUTHORIZATION)?;
            let header = String::from_utf8_lossy(header.as_bytes());
            Some(format!("{prefix}{}", header.rsplit(' ').next()?))
        });
        let protocols: Vec<_> = socket.protocols.iter().copied().chain(token.as_deref()).collect();
        if !protocols.is_empty() {
            let (name, value) =
                parse_header(SEC_WEBSOCKET_PROTOCOL.as_str(), &protocols.join(", "))?;
            headers.insert(name, value);
        }
        headers.remove(ACCEPT);
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
        headers.insert(SEC_WEBSOCKET_VERSION, 13.into());
        headers.insert(SEC_WEBSOCKET_KEY, parse_header(SEC_WEBSOCKET_KEY.as_str(), &key)?.1);
        Ok(Box::new(Self { socket, key, signed, renewable, upgraded: None }))
    }
}
