//! The server's end of a WebSocket, over whatever carries it.

use std::sync::{Arc, Mutex};

use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, BoxStream};
use futures_util::{SinkExt, Stream, StreamExt};
use http::{HeaderValue, StatusCode, header};
use itd_codegen::blueprint::Socket;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role};
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::call::Call;
use crate::fault::Effect;
use crate::{lock, reply};

/// What the server does next. When there is no more to do, the connection breaks.
#[derive(Clone)]
pub(crate) enum Frame {
    Text(String),
    /// A binary frame that holds a JSON string, but for a byte that is not UTF-8.
    Garbled,
    /// The start of a frame, and then a broken connection.
    Cut,
    Close(u16),
    /// From here on nothing is sent, and nothing answered.
    Silence,
}

/// What is said on an accepted socket.
pub(crate) struct Conversation {
    frames: BoxStream<'static, Frame>,
    /// The text by which the client asks for a sign of life, and the answer.
    ping_pong: Option<(String, String)>,
}

/// Carries a conversation in its reply's extensions, which must be `Clone` and `Sync`.
#[derive(Clone)]
struct Pending(Arc<Mutex<Option<Conversation>>>);

/// The refusal of a request for a socket's route that does not ask for one as RFC 6455 has it, or
/// that offers none of the spec's subprotocols.
pub(crate) fn refusal(call: &Call) -> Option<Response> {
    let socket = call.socket()?;
    let has = |name, word: &str| call.list(name).any(|item| item.eq_ignore_ascii_case(word));
    let asks = has(header::CONNECTION, "upgrade")
        && has(header::UPGRADE, "websocket")
        && has(header::SEC_WEBSOCKET_VERSION, "13")
        && call.header("sec-websocket-key").is_some();
    if !asks {
        return Some(reply::uncoded(StatusCode::UPGRADE_REQUIRED, "This route is a WebSocket"));
    }
    let is_unknown = !socket.protocols.is_empty() && protocol(call, socket).is_none();
    is_unknown.then(|| reply::uncoded(StatusCode::BAD_REQUEST, "No known subprotocol is offered"))
}

fn protocol<'a>(call: &'a Call, socket: &Socket) -> Option<&'a str> {
    let mut offered = call.list(header::SEC_WEBSOCKET_PROTOCOL);
    offered.find(|offered| socket.protocols.iter().any(|known| known == offered))
}

/// The 101 that opens a socket.
pub(crate) fn accept(call: &Call, frames: impl Stream<Item = Frame> + Send + 'static) -> Response {
    let key = derive_accept_key(call.header("sec-websocket-key").unwrap_or_default().as_bytes());
    let headers = [
        (header::CONNECTION, "upgrade"),
        (header::UPGRADE, "websocket"),
        (header::SEC_WEBSOCKET_ACCEPT, &key),
    ];
    let mut reply = (StatusCode::SWITCHING_PROTOCOLS, headers).into_response();
    let socket = call.socket();
    if let Some(Ok(protocol)) = socket.and_then(|it| protocol(call, it)).map(HeaderValue::from_str)
    {
        reply.headers_mut().insert(header::SEC_WEBSOCKET_PROTOCOL, protocol);
    }
    let ping_pong = socket.and_then(|socket| socket.ping.clone().zip(socket.pong.clone()));
    Conversation { frames: frames.boxed(), ping_pong }.put(&mut reply);
    reply
}

impl Conversation {
    /// The conversation that a reply opens, if it does.
    pub(crate) fn take(reply: &mut Response) -> Option<Self> {
        let Pending(pending) = reply.extensions_mut().remove()?;
        lock(&pending).take()
    }

    pub(crate) fn put(self, reply: &mut Response) {
        reply.extensions_mut().insert(Pending(Arc::new(Mutex::new(Some(self)))));
    }

    /// Does to the first frame what `effect` does to the start of a body.
    pub(crate) fn suffer(self, effect: &Effect) -> Self {
        let first = |change: fn(String) -> Frame, frames: BoxStream<'static, Frame>| {
            let change = move |(index, frame)| match (index, frame) {
                (0, Frame::Text(text)) => change(text),
                (_, frame) => frame,
            };
            frames.enumerate().map(change).boxed()
        };
        let frames = match effect {
            Effect::GarbledEvent => stream::iter([Frame::Garbled]).chain(self.frames).boxed(),
            Effect::Truncate => first(|_| Frame::Cut, self.frames),
            Effect::ByteOrderMark => first(|it| Frame::Text(format!("\u{feff}{it}")), self.frames),
            _ => self.frames,
        };
        Self { frames, ..self }
    }

    /// Sends the frames, and a pong for each ping, until either side ends. An error means only
    /// that the client has gone.
    pub(crate) async fn run(self, io: impl AsyncRead + AsyncWrite + Unpin) -> Result<(), Error> {
        let Self { mut frames, ping_pong } = self;
        let mut socket = WebSocketStream::from_raw_socket(io, Role::Server, None).await;
        loop {
            let frame = tokio::select! {
                // In a fixed order, so that a seeded test runs the same way each time.
                biased;
                frame = frames.next() => frame,
                heard = socket.next() => match (heard.transpose()?, &ping_pong) {
                    (Some(Message::Text(text)), Some((ping, pong))) if text.as_str() == ping => {
                        Some(Frame::Text(pong.clone()))
                    }
                    (Some(_), _) => continue,
                    (None, _) => None,
                },
            };
            match frame {
                Some(Frame::Text(text)) => socket.send(Message::text(text)).await?,
                Some(Frame::Garbled) => socket.send(Message::binary(&b"\"\xff\""[..])).await?,
                Some(Frame::Cut) => return Ok(socket.get_mut().write_all(b"\x81\x64{").await?),
                Some(Frame::Close(code)) => {
                    drop(frames);
                    socket.close(Some(CloseFrame { code: code.into(), reason: "".into() })).await?;
                    // Leaving before the client's answer could reset the connection and lose the code.
                    while socket.next().await.transpose()?.is_some() {}
                    return Ok(());
                }
                Some(Frame::Silence) => {
                    // Read beneath the protocol, which would answer control frames by itself.
                    let mut sink = tokio::io::sink();
                    let mut closed = false;
                    let unsent =
                        frames.inspect(|it| closed = matches!(it, Frame::Close(_))).count();
                    tokio::select! {
                        biased;
                        _ = unsent => {}
                        read = tokio::io::copy(socket.get_mut(), &mut sink) => return Ok(read.map(drop)?),
                    }
                    // A close is a frame too, and is lost like the rest.
                    if closed {
                        tokio::io::copy(socket.get_mut(), &mut sink).await?;
                    }
                    return Ok(());
                }
                None => return Ok(()),
            }
        }
    }
}
