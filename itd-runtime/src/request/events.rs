//! Server-sent events.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, mem};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, FusedStream, Stream, StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use sse_stream::SseByteStream;
use tokio_util::sync::CancellationToken;

use crate::{Body, Error, ErrorKind, surrogates};

/// The most bytes that one event may take.
const EVENT_SIZE: usize = 1024 * 1024;

/// One server-sent event.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The `event:` line.
    pub name: Option<String>,
    /// The `data:` lines, joined.
    pub data: String,
    /// The `id:` line.
    pub id: Option<String>,
}

impl Event {
    /// Decodes the data as JSON.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Decode`], with the path of the value that did not fit.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        super::reply::decode(&surrogates::mend(self.data.as_bytes()), std::marker::PhantomData)
    }
}

/// The events of one connection. It ends when the server does, or after its first error: a broken
/// connection, silence for longer than the timeout, an event above 1 MiB, or a closed client.
#[must_use = "streams do nothing unless polled"]
pub struct Events(stream::Fuse<BoxStream<'static, Result<Event, Error>>>);

impl Events {
    pub(super) fn new(
        operation: &'static str,
        body: Body,
        idle: Duration,
        closed: CancellationToken,
    ) -> Self {
        let source = Source { body, idle, closed, gauge: Gauge::default() };
        let events = SseByteStream::new(stream::try_unfold(source, Source::next))
            .try_filter_map(|frame| async move {
                Ok(frame.data.map(|data| Event { name: frame.event, data, id: frame.id }))
            })
            .map_err(move |error| from_parser(error).in_operation(operation));
        Self(events.boxed().fuse())
    }
}

impl Stream for Events {
    type Item = Result<Event, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(cx)
    }
}

impl FusedStream for Events {
    fn is_terminated(&self) -> bool {
        self.0.is_terminated()
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}

/// The connection's bytes, watched for what the parser does not notice.
struct Source {
    body: Body,
    idle: Duration,
    closed: CancellationToken,
    gauge: Gauge,
}

impl Source {
    async fn next(mut self) -> Result<Option<(Bytes, Self)>, Error> {
        let next = tokio::time::timeout(self.idle, self.body.try_next());
        let chunk = (self.closed.run_until_cancelled(next).await)
            .ok_or_else(Error::closed)?
            .map_err(|_| Error::new(ErrorKind::Timeout, "the stream fell silent"))?
            .map_err(|e| Error::new(ErrorKind::Network, "the stream broke").with_source(e))?;
        let Some(chunk) = chunk else { return Ok(None) };
        if chunk.iter().any(|&byte| self.gauge.add(byte) > EVENT_SIZE) {
            return Err(Error::new(ErrorKind::TooLarge, "an event is larger than 1 MiB"));
        }
        Ok(Some((chunk, self)))
    }
}

/// Measures the event that is being read. Keep-alive comments count only while they last.
#[derive(Default)]
struct Gauge {
    earlier_lines: usize,
    line: usize,
    in_comment: bool,
    previous: u8,
}

impl Gauge {
    fn add(&mut self, byte: u8) -> usize {
        match (mem::replace(&mut self.previous, byte), byte) {
            (b'\r', b'\n') => {}
            (_, b'\r' | b'\n') => match mem::take(&mut self.line) {
                0 => self.earlier_lines = 0,
                _ if self.in_comment => {}
                length => self.earlier_lines += length,
            },
            _ => {
                if self.line == 0 {
                    self.in_comment = byte == b':';
                }
                self.line += 1;
            }
        }
        self.earlier_lines + self.line
    }
}

fn from_parser(error: sse_stream::Error) -> Error {
    let source = std::error::Error::source(&error).and_then(|source| source.downcast_ref());
    source.cloned().unwrap_or_else(|| {
        Error::new(ErrorKind::Decode, "the stream is not valid text").with_source(error)
    })
}
