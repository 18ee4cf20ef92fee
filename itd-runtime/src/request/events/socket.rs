//! The messages of a WebSocket, as events.

use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{SinkExt, StreamExt};
use http::HeaderMap;
use http::header::SEC_WEBSOCKET_ACCEPT;
use tokio::time::{Instant, timeout_at};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message};

use super::handshake::Handshake;
use super::parser::{EVENT_SIZE, Fields};
use crate::request::Plan;
use crate::request::arrival::{self, silence};
use crate::transport::Connection;
use crate::{Error, ErrorKind, time};

/// How many pings fit in the time that a socket may stay silent, so that one may be lost.
const PINGS: u32 = 3;
/// Events are small, and a program may hold many sockets.
const READ_BUFFER: usize = 8 << 10;
/// The close codes "normal", "going away" and "no code".
const ORDERLY: [u16; 3] = [1000, 1001, 1005];

/// Fails unless `reply` grants what `handshake` asked for.
pub(super) async fn open(
    plan: Plan,
    handshake: Box<Handshake>,
    reply: &HeaderMap,
) -> Result<BoxStream<'static, Result<Fields, Error>>, Error> {
    let accept = derive_accept_key(handshake.key.as_bytes());
    let connection = (handshake.upgraded.as_ref())
        .filter(|_| reply.get(SEC_WEBSOCKET_ACCEPT).is_some_and(|value| *value == accept))
        .and_then(crate::Upgraded::take)
        .ok_or_else(|| Error::new(ErrorKind::Network, "the server opened no WebSocket"))?;
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER)
        .max_frame_size(Some(EVENT_SIZE))
        .max_message_size(Some(EVENT_SIZE));
    let messages = WebSocketStream::from_raw_socket(connection, Role::Client, Some(config)).await;
    let source = Source { messages, ping_at: next_ping(plan.timeout), plan, handshake };
    Ok(stream::try_unfold(source, Source::next).boxed())
}

struct Source {
    messages: WebSocketStream<Box<dyn Connection>>,
    ping_at: Instant,
    plan: Plan,
    handshake: Box<Handshake>,
}

impl Source {
    async fn next(mut self) -> Result<Option<(Fields, Self)>, Error> {
        loop {
            let silent_at = time::after(Instant::now(), self.plan.timeout);
            let message = timeout_at(silent_at, self.receive()).await;
            let data = match message.map_err(|_| silence())?.map_err(broken)? {
                None => return Ok(None),
                Some(Message::Close(frame)) => {
                    return self.close(frame.map(|it| it.code.into())).await.map(|()| None);
                }
                Some(Message::Text(text)) => text.as_str().to_owned(),
                Some(Message::Binary(bytes)) => String::from_utf8_lossy(&bytes).into_owned(),
                Some(Message::Ping(_) | Message::Pong(_) | Message::Frame(_)) => continue,
            };
            if self.handshake.socket.pong != Some(&data) {
                return Ok(Some((Fields { name: None, data, id: None }, self)));
            }
        }
    }

    /// Pings go out on a schedule, since a server may want them however much it sends itself.
    async fn receive(&mut self) -> Result<Option<Message>, tungstenite::Error> {
        loop {
            if Instant::now() >= self.ping_at {
                self.ping_at = next_ping(self.plan.timeout);
                let ping = self.handshake.socket.ping;
                // What has arrived, such as a close code, says more than a failure to write.
                let _ = self
                    .messages
                    .send(ping.map_or(Message::Ping([][..].into()), Message::text))
                    .await;
            }
            if let Ok(message) = timeout_at(self.ping_at, self.messages.next()).await {
                return message.transpose();
            }
        }
    }

    /// A credential that the server has turned down is renewed here, as after a 401.
    async fn close(self, code: Option<u16>) -> Result<(), Error> {
        let Self { mut messages, plan, handshake, .. } = self;
        // This sends our half of the closing handshake, which is a courtesy.
        let _ = tokio::time::timeout(plan.timeout, messages.flush()).await;
        drop(messages);
        let Some(code) = code else { return Ok(()) };
        let kind = if handshake.socket.unauthorized.contains(&code) {
            handshake.renewable.reject();
            if let Some(authenticator) = plan.client.authenticator() {
                authenticator.recover(plan.as_attempt(None), &handshake.signed).await?;
            }
            ErrorKind::Unauthorized
        } else if ORDERLY.contains(&code) {
            return Ok(());
        } else {
            ErrorKind::Network
        };
        Err(Error::new(kind, format!("the server closed the socket with code {code}")))
    }
}

fn next_ping(timeout: Duration) -> Instant {
    time::after(Instant::now(), (timeout / PINGS).max(Duration::from_millis(1)))
}

fn broken(cause: tungstenite::Error) -> Error {
    match cause {
        tungstenite::Error::Capacity(_) => {
            Error::new(ErrorKind::TooLarge, format!("an event is over {EVENT_SIZE} bytes"))
        }
        cause => arrival::broken(cause),
    }
}
