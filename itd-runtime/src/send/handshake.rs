//! Asking a server for a WebSocket.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{
    ACCEPT, AUTHORIZATION, CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL,
    SEC_WEBSOCKET_VERSION, UPGRADE,
};
use http::{HeaderMap, HeaderValue};

use crate::Error;
use crate::describe::parse_header;
use crate::table::Socket;

/// Turns the headers of a signed request into those of an upgrade. Returns the key that the server
/// must answer.
pub(crate) fn ask_for_websocket(socket: &Socket, headers: &mut HeaderMap) -> Result<String, Error> {
    let token = socket.token_protocol.and_then(|prefix| {
        let header = headers.remove(AUTHORIZATION)?;
        let header = String::from_utf8_lossy(header.as_bytes());
        Some(format!("{prefix}{}", header.rsplit(' ').next()?))
    });
    let protocols: Vec<_> = socket.protocols.iter().copied().chain(token.as_deref()).collect();
    if !protocols.is_empty() {
        let (name, value) = parse_header(SEC_WEBSOCKET_PROTOCOL.as_str(), &protocols.join(", "))?;
        headers.insert(name, value);
    }
    let key = STANDARD.encode(fastrand::u128(..).to_le_bytes());
    headers.remove(ACCEPT);
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
    headers.insert(SEC_WEBSOCKET_VERSION, 13.into());
    headers.insert(SEC_WEBSOCKET_KEY, parse_header(SEC_WEBSOCKET_KEY.as_str(), &key)?.1);
    Ok(key)
}
