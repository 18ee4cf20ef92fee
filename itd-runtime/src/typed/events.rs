//! Server-sent events with typed data.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::TryFutureExt;
use futures_util::stream::{FusedStream, Stream, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Form, Pending};
use crate::table::Endpoint;
use crate::{CallOptions, Client, Error, Event, Events};

/// The values of an operation that answers with a stream of events.
pub trait Subscribe: Clone + Debug + Send + Sync + 'static {
    /// What the data of an event decodes to.
    type Event: DeserializeOwned + Serialize + Debug + Send + 'static;

    /// The operation.
    const ENDPOINT: &'static Endpoint;

    /// Writes the values into `form`.
    fn fill(&self, _form: &mut Form) {}
}

/// Opens the stream.
pub fn subscribe<R: Subscribe>(
    client: &Client,
    request: &R,
    options: CallOptions,
) -> Pending<EventStream<R::Event>> {
    let draft = Form::write(R::ENDPOINT, |form| request.fill(form));
    let typed = |events| EventStream { events, operation: R::ENDPOINT.id, data: PhantomData };
    Box::pin(client.open(draft, options).map_ok(typed))
}

/// One server-sent event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ServerEvent<T> {
    /// The `event:` line.
    pub name: Option<String>,
    /// The `id:` line.
    pub id: Option<String>,
    /// The `data:` lines, decoded as JSON.
    pub data: T,
}

/// The events of one connection, which dropping it closes.
///
/// An event that does not decode is an error of the kind
/// [`Decode`](crate::ErrorKind::Decode), and the stream goes on. Any other error is its last item.
/// It does not reconnect.
#[must_use = "streams do nothing unless polled"]
pub struct EventStream<T> {
    events: Events,
    operation: &'static str,
    data: PhantomData<fn() -> T>,
}

impl<T> EventStream<T> {
    /// The same events with their data as text.
    pub fn into_raw(self) -> Events {
        self.events
    }
}

impl<T: DeserializeOwned> Stream for EventStream<T> {
    type Item = Result<ServerEvent<T>, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let operation = self.operation;
        let decode = |event: Event| {
            let data = event.json().map_err(|error| error.in_operation(operation))?;
            Ok(ServerEvent { name: event.name, id: event.id, data })
        };
        self.events.poll_next_unpin(cx).map(|next| next.map(|event| event.and_then(decode)))
    }
}

impl<T: DeserializeOwned> FusedStream for EventStream<T> {
    fn is_terminated(&self) -> bool {
        self.events.is_terminated()
    }
}

impl<T> Debug for EventStream<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventStream").field("operation", &self.operation).finish_non_exhaustive()
    }
}
