//! Streams that are WebSockets.

use super::{Checker, copied};
use crate::diagnostics::At;
use crate::model::{Method, Socket};
use crate::parse::format::{self, Stream};

impl Checker<'_> {
    pub(super) fn socket(&mut self, operation: &format::Operation) -> Option<Socket> {
        if !matches!(operation.stream.as_deref(), Some(Stream::WebSocket)) {
            let context = "without `stream: websocket`";
            operation.keys.refuse(|key| key == "socket", context, self.report);
            return None;
        }
        if let Some(method) = &operation.method
            && copied(&operation.method) != Some(Method::Get)
        {
            self.report.error(method.at, "a WebSocket is opened with GET", "write `method: GET`");
        }
        let Some(raw) = operation.socket.as_deref() else { return Some(Socket::default()) };
        Some(Socket {
            protocols: raw.protocols.iter().map(|name| self.protocol(name)).collect(),
            token_protocol: raw.token_protocol.as_ref().map(|prefix| self.protocol(prefix)),
            ping: raw.ping.as_deref().cloned(),
            pong: raw.pong.as_deref().cloned(),
            unauthorized: raw.unauthorized.iter().filter_map(|it| self.close_code(it)).collect(),
        })
    }

    fn protocol(&mut self, name: &At<String>) -> String {
        let fits = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
        if name.is_empty() || !name.chars().all(fits) {
            let hint = "use ASCII letters, digits, `.`, `-` and `_`";
            self.report.error(name.at, "this is no name of a subprotocol", hint);
        }
        name.value.clone()
    }

    fn close_code(&mut self, code: &At<u32>) -> Option<u16> {
        let valid = u16::try_from(code.value).ok().filter(|code| (1000..5000).contains(code));
        if valid.is_none() {
            self.report.error(code.at, "this is no close code", "write one from 1000 to 4999");
        }
        valid
    }
}
