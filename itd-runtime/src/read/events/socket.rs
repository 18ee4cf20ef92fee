//! The messages of a WebSocket, as events.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt, stream};
use http::header::SEC_WEBSOCKET_ACCEPT;
use tokio::time::{Instant, timeout_at};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_util::sync::CancellationToken;

use super::Events;
use super::parser::{Fields, too_large};
use crate::describe::Plan;
use crate::read::Success;
use crate::read::streaming::{self, silence};
use crate::table::Socket;
use crate::transport::Connection;
use crate::{BoxFuture, Error, ErrorKind, Upgraded, time};

/// How many pings fit in the time that a socket may stay silent, so that one may be lost.
const PINGS: u32 = 3;
/// Events are small, and a program may hold many sockets.
const READ_BUFFER: usize = 8 << 10;
/// The close codes "normal", "going away" and "no code".
const ORDERLY: [u16; 3] = [1000, 1001, 1005];

/// Replaces the credential that the server has turned down, and fails with that error or its own.
type Renew = Box<dyn FnOnce(Error) -> BoxFuture<'static, Result<(), Error>> + Send>;

impl Events {
    /// The messages of the WebSocket that `success` grants. Fails unless it answers `key`.
    ///
    /// `renew` runs if the server closes the socket because the credential is no good.
    pub(crate) async fn of_websocket(
        plan: &Plan,
        key: &str,
        success: Success,
        renew: Renew,
        closed: CancellationToken,
    ) -> Result<Self, Error> {
        let Success { head, secrets, .. } = success;
        let accept = derive_accept_key(key.as_bytes());
        let is_granted = head.headers.get(SEC_WEBSOCKET_ACCEPT).is_some_and(|it| *it == accept);
        let connection = head.extensions.get().filter(|_| is_granted).and_then(Upgraded::take);
        let (Some(connection), Some(socket)) = (connection, plan.websocket()) else {
            return Err(Error::new(ErrorKind::Network, "the server opened no WebSocket"));
        };
        let limit = plan.settings.max_reply_size;
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER)
            .max_frame_size(Some(limit))
            .max_message_size(Some(limit));
        let reader = MessageReader {
            messages: WebSocketStream::from_raw_socket(connection, Role::Client, Some(config))
                .await,
            socket,
            limit,
            timeout: plan.timeout,
            ping_at: next_ping(plan.timeout),
            renew,
        };
        let fields = stream::try_unfold(reader, MessageReader::next).boxed();
        Ok(Self::of_fields(fields, plan, secrets, closed))
    }
}

struct MessageReader {
    messages: WebSocketStream<Box<dyn Connection>>,
    socket: &'static Socket,
    limit: usize,
    /// How long the socket may stay silent.
    timeout: Duration,
    ping_at: Instant,
    renew: Renew,
}

impl MessageReader {
    async fn next(mut self) -> Result<Option<(Fields, Self)>, Error> {
        loop {
            let silent_at = time::after(Instant::now(), self.timeout);
            let message = timeout_at(silent_at, self.receive()).await;
            let message = message.map_err(|_| silence())?;
            let data = match message.map_err(|cause| broken(cause, self.limit))? {
                None => return Ok(None),
                Some(Message::Close(frame)) => {
                    return self.close(frame.map(|it| it.code.into())).await.map(|()| None);
                }
                Some(Message::Text(text)) => text.as_str().to_owned(),
                Some(Message::Binary(bytes)) => String::from_utf8_lossy(&bytes).into_owned(),
                Some(Message::Ping(_) | Message::Pong(_) | Message::Frame(_)) => continue,
            };
            if self.socket.pong != Some(&data) {
                return Ok(Some((Fields { name: None, data, id: None }, self)));
            }
        }
    }

    /// Pings go out on a schedule, since a server may want them however much it sends itself.
    async fn receive(&mut self) -> Result<Option<Message>, tungstenite::Error> {
        loop {
            if Instant::now() >= self.ping_at {
                self.ping_at = next_ping(self.timeout);
                let ping = self.socket.ping.map_or(Message::Ping([][..].into()), Message::text);
                // What has arrived, such as a close code, says more than a failure to write.
                let _ = self.messages.send(ping).await;
            }
            if let Ok(message) = timeout_at(self.ping_at, self.messages.next()).await {
                return message.transpose();
            }
        }
    }

    /// A credential that the server has turned down is renewed here, as after a 401.
    async fn close(self, code: Option<u16>) -> Result<(), Error> {
        let Self { mut messages, socket, timeout, renew, .. } = self;
        // This sends our half of the closing handshake, which is a courtesy.
        let _ = tokio::time::timeout(timeout, messages.flush()).await;
        drop(messages);
        let Some(code) = code else { return Ok(()) };
        let closed =
            |kind| Error::new(kind, format!("the server closed the socket with code {code}"));
        if socket.unauthorized.contains(&code) {
            return renew(closed(ErrorKind::Unauthorized)).await;
        }
        if ORDERLY.contains(&code) { Ok(()) } else { Err(closed(ErrorKind::Network)) }
    }
}

fn next_ping(timeout: Duration) -> Instant {
    time::after(Instant::now(), (timeout / PINGS).max(Duration::from_millis(1)))
}

fn broken(cause: tungstenite::Error, limit: usize) -> Error {
    match cause {
        tungstenite::Error::Capacity(_) => too_large(limit),
        cause => streaming::broken(cause),
    }
}
