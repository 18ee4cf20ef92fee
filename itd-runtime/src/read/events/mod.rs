//! Streams of events: server-sent ones, and the messages of a WebSocket.

mod parser;
#[cfg(feature = "websocket")]
mod socket;

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, FusedStream, Stream, StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use self::parser::{Fields, Parser};
use super::Success;
use super::streaming::{self, Arriving};
use crate::describe::Plan;
use crate::error::Secrets;
use crate::{Error, ErrorKind, surrogates};

/// One server-sent event, or a WebSocket's message, which has only data. Bytes that are not UTF-8 read as U+FFFD.
#[derive(Clone)]
#[non_exhaustive]
pub struct Event {
    /// The `event:` line. Without one, or with an empty one, the type is the default, `message`.
    pub name: Option<String>,
    /// The `data:` lines, joined.
    pub data: String,
    /// The stream's last `id:` line so far, unless that was empty.
    pub id: Option<String>,
    secrets: Secrets,
}

impl Event {
    /// Decodes the data as JSON.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Decode`], with the path of the value that did not fit.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        super::reply::decode(&surrogates::mend(self.data.as_bytes()), PhantomData)
            .map_err(|error| self.secrets.conceal(error))
    }
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.data, &self.id) == (&other.name, &other.data, &other.id)
    }
}

impl Eq for Event {}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event")
            .field("name", &self.name)
            .field("data", &self.secrets.conceal_text(&self.data))
            .field("id", &self.id)
            .finish()
    }
}

/// The events of one connection. It ends when the server does, or after its first error: a broken
/// connection, silence for longer than the timeout, an event above `max_reply_size`, or a closed client.
///
/// If the spec names an end marker, the stream ends there, and to end without it is an error.
#[must_use = "streams do nothing unless polled"]
pub struct Events(stream::Fuse<BoxStream<'static, Result<Event, Error>>>);

impl Events {
    /// The server-sent events in the body of `success`.
    pub(crate) fn new(plan: &Plan, success: Success, closed: CancellationToken) -> Self {
        let reader = EventReader {
            pieces: streaming::pieces(success.rest, plan.timeout),
            unread: Bytes::new(),
            parser: Parser::new(plan.settings.max_reply_size),
            end: plan.endpoint.stream_end,
        };
        let fields = stream::try_unfold(reader, EventReader::next).boxed();
        Self::of_fields(fields, plan, success.secrets, closed)
    }

    fn of_fields(
        fields: Arriving<Fields>,
        plan: &Plan,
        secrets: Secrets,
        closed: CancellationToken,
    ) -> Self {
        let operation = plan.endpoint.id;
        let events = streaming::until_closed(fields, closed).map(move |next| match next {
            Ok(Fields { name, data, id }) => Ok(Event { name, data, id, secrets: secrets.clone() }),
            Err(error) => Err(secrets.conceal(error).in_operation(operation)),
        });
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

/// Feeds the connection's bytes to the parser.
struct EventReader {
    pieces: Arriving<Bytes>,
    unread: Bytes,
    parser: Parser,
    /// The data of the event that ends the stream.
    end: Option<&'static str>,
}

impl EventReader {
    async fn next(mut self) -> Result<Option<(Fields, Self)>, Error> {
        loop {
            if let Some(fields) = self.parser.next(&mut self.unread)? {
                let is_end = self.end.is_some_and(|end| end.trim() == fields.data.trim());
                return Ok((!is_end).then_some((fields, self)));
            }
            self.unread = match (self.pieces.try_next().await?, self.end) {
                (Some(chunk), _) => chunk,
                (None, None) => return self.parser.finish().map(|()| None),
                // Some servers leave out the blank line after their last event.
                (None, Some(end)) if self.parser.unfinished_data()?.trim() == end.trim() => {
                    return Ok(None);
                }
                (None, Some(end)) => {
                    let message = format!("the stream ended without its {end}");
                    return Err(Error::new(ErrorKind::Network, message));
                }
            };
        }
    }
}
