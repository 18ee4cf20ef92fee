//! Picks the fault for a request, and plays it.

use std::io;

use async_compression::tokio::bufread::GzipEncoder;
use axum::body::{Body, HttpBody};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use tokio_util::io::{ReaderStream, StreamReader};

use crate::Error;
use crate::call::Call;
use crate::fault::{Effect, Fault};
use crate::record::Request;
use crate::routes::Routes;
use crate::socket::Conversation;

/// The connection was closed in place of a reply.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Dropped {
    #[error("the mock dropped the connection")]
    InDoubt,
    #[error("the mock turned the request away unread")]
    Unprocessed,
}

/// What a fault does to one request.
pub(crate) struct Blow {
    pub(crate) effect: Effect,
    pub(crate) after_write: bool,
    pub(crate) headers: HeaderMap,
}

/// The faults to come, each with its headers and the number of times it has left.
#[derive(Default)]
pub(crate) struct Script(Vec<(Fault, HeaderMap, u64)>);

impl Script {
    pub(crate) fn push(&mut self, mut fault: Fault, routes: &Routes) -> Result<(), Error> {
        if let Some(id) = &mut fault.operation {
            let route = routes.by_id(id).ok_or_else(|| Error::UnknownOperation(id.clone()))?;
            id.clone_from(&route.id);
        }
        if let Effect::Reply { status: status @ (..200 | 1000..), .. }
        | Effect::Redirect(status @ (..200 | 1000..), _)
        | Effect::SampleError(status @ (..200 | 1000..))
        | Effect::Echo(status @ (..200 | 1000..)) = fault.effect
        {
            return Err(Error::Status(status));
        }
        let times = fault.times.unwrap_or(if fault.conditions.is_empty() { 1 } else { u64::MAX });
        let header = |(name, value): &(String, String)| {
            let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            parsed.ok_or_else(|| Error::Header(name.clone()))
        };
        let headers = fault.headers.iter().map(header).collect::<Result<_, _>>()?;
        self.0.push((fault, headers, times));
        Ok(())
    }

    /// What the first fault that fits does.
    pub(crate) fn pick(&mut self, request: &Request) -> Option<Blow> {
        self.0.retain(|(.., left)| *left > 0);
        self.0.iter_mut().find_map(|(fault, headers, left)| {
            let fits = (fault.operation.is_none() || fault.operation == request.operation)
                && fault.conditions.iter_mut().all(|condition| condition(request));
            *left -= u64::from(fits);
            let after_write = fault.after_write;
            fits.then(|| Blow {
                effect: fault.effect.clone(),
                after_write,
                headers: headers.clone(),
            })
        })
    }
}

impl Effect {
    /// Spoils the body of a reply, or the frames of the socket that it opens.
    pub(crate) async fn damage(&self, mut reply: Response) -> Response {
        if let Some(conversation) = Conversation::take(&mut reply) {
            conversation.suffer(self).put(&mut reply);
            return reply;
        }
        match self {
            Self::Truncate => truncate(reply).await,
            Self::UnreadableItem(index) => crate::unreadable::spoil_item(reply, *index).await,
            Self::Gzip => gzip(reply),
            Self::ByteOrderMark => prefix(reply, "\u{feff}".as_bytes()),
            Self::GarbledEvent => garble(reply),
            _ => reply,
        }
    }

    /// Holds the request up or ends it. `Some` is a reply in place of the server's own.
    pub(crate) async fn interrupt(&self, call: &Call<'_>) -> Result<Option<Response>, Dropped> {
        let request = &call.request;
        match self {
            Self::Delay(duration) => tokio::time::sleep(*duration).await,
            Self::Stall => std::future::pending().await,
            Self::Disconnect => return Err(Dropped::InDoubt),
            Self::Unprocessed => return Err(Dropped::Unprocessed),
            Self::LengthRequired => {
                let framing = [header::CONTENT_LENGTH, header::TRANSFER_ENCODING];
                let is_framed = framing.iter().any(|name| request.headers.contains_key(name));
                if !request.method.is_safe() && request.body.is_empty() && !is_framed {
                    return Ok(Some(StatusCode::LENGTH_REQUIRED.into_response()));
                }
            }
            Self::Echo(status) => {
                return Ok(Some(canned(*status, "application/json", echo(request))));
            }
            Self::Reply { status, content_type, body } => {
                return Ok(Some(canned(*status, content_type, body.clone())));
            }
            Self::Redirect(status, location) => {
                let mut reply = canned(*status, "text/plain", Bytes::new());
                let location = HeaderValue::try_from(location).ok();
                reply.headers_mut().extend(location.map(|to| (header::LOCATION, to)));
                return Ok(Some(reply));
            }
            Self::SampleError(status) => {
                let sample = call.route.and_then(|route| route.replies.error.as_ref());
                let body = sample.map(ToString::to_string).unwrap_or_default();
                return Ok(Some(canned(*status, "application/json", body.into())));
            }
            Self::Truncate
            | Self::Gzip
            | Self::ByteOrderMark
            | Self::GarbledEvent
            | Self::UnreadableItem(_)
            | Self::BadLimitHeaders => {}
        }
        Ok(None)
    }
}

fn canned(status: u16, content_type: &'static str, body: Bytes) -> Response {
    let status = StatusCode::from_u16(status).expect("checked when it was injected");
    (status, [(header::CONTENT_TYPE, content_type)], body).into_response()
}

fn echo(request: &Request) -> Bytes {
    let values = request.headers.values().map(HeaderValue::as_bytes);
    let text = values.chain([&*request.body]).collect::<Vec<_>>().join(&b' ');
    let spell = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let message: String = String::from_utf8_lossy(&text).encode_utf16().map(spell).collect();
    format!(r#"{{"message":"{message}"}}"#).into()
}

fn is_stream(reply: &Response) -> bool {
    reply.body().size_hint().exact().is_none()
}

fn gzip(mut reply: Response) -> Response {
    if is_stream(&reply) {
        return reply;
    }
    reply.headers_mut().remove(header::CONTENT_LENGTH);
    reply.headers_mut().insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    reply.map(|body| {
        let plain = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
        Body::from_stream(ReaderStream::new(GzipEncoder::new(plain)))
    })
}

fn garble(reply: Response) -> Response {
    if is_stream(&reply) { prefix(reply, b"event: garbled\ndata: \"\xff\"\n\n") } else { reply }
}

fn prefix(mut reply: Response, start: &'static [u8]) -> Response {
    reply.headers_mut().remove(header::CONTENT_LENGTH);
    let start = stream::iter([Ok(Bytes::from_static(start))]);
    reply.map(|body| Body::from_stream(start.chain(body.into_data_stream())))
}

/// Breaks the connection halfway through the first chunk of a reply's body.
async fn truncate(reply: Response) -> Response {
    let (head, body) = reply.into_parts();
    let Some(Ok(chunk)) = body.into_data_stream().next().await else {
        return Response::from_parts(head, Body::empty());
    };
    let failure = stream::once(async {
        // The server flushes only when the body makes it wait.
        tokio::task::yield_now().await;
        Err(io::Error::new(io::ErrorKind::UnexpectedEof, Dropped::InDoubt))
    });
    let half = stream::iter([Ok(chunk.slice(..chunk.len() / 2))]);
    Response::from_parts(head, Body::from_stream(half.chain(failure)))
}

/// Puts nonsense in the headers `names`. Consecutive `number`s go through all mixtures of it.
pub(crate) fn spoil(headers: &mut HeaderMap, names: Vec<HeaderName>, mut number: u64) {
    const NONSENSE: [&[&str]; 7] =
        [&[], &[""], &["-1"], &["2.5"], &["many"], &["99999999999999999999"], &["1", "1000"]];
    let kinds = NONSENSE.len() as u64;
    for name in names {
        headers.remove(&name);
        for value in NONSENSE[(number % kinds) as usize] {
            headers.append(&name, HeaderValue::from_static(value));
        }
        number /= kinds;
    }
}
