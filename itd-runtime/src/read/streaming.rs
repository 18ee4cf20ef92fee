//! A body that is read after its call has ended. It holds no slot, and may take any time as long as
//! it keeps coming.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, Stream, StreamExt, TryStreamExt};
use itd_limiter::Permit;
use tokio_util::sync::CancellationToken;

use crate::{Body, Error, ErrorKind};

/// What arrives, up to the first error.
pub(super) type Arriving<T> = BoxStream<'static, Result<T, Error>>;

/// The pieces of a body that may stay silent for `idle`.
pub(super) fn pieces(body: Body, idle: Duration) -> Arriving<Bytes> {
    let next = move |mut body: Body| async move {
        let next = tokio::time::timeout(idle, body.try_next()).await;
        Ok(next.map_err(|_| silence())?.map_err(unreadable)?.map(|piece| (piece, body)))
    };
    stream::try_unfold(body, next).boxed()
}

/// The same body, whose pieces `permit` reads for the call's true cost. It is settled when the body
/// ends or is dropped.
pub fn watched(body: Body, permit: Permit) -> Body {
    let next = |(mut body, mut permit): (Body, Permit)| async move {
        let Some(piece) = body.try_next().await? else { return Ok(None) };
        permit.note_body(&piece);
        Ok(Some((piece, (body, permit))))
    };
    Body::from_stream(stream::try_unfold((body, permit), next))
}

pub(super) fn until_closed<T: Send>(
    values: Arriving<T>,
    closed: CancellationToken,
) -> impl Stream<Item = Result<T, Error>> + Send {
    stream::try_unfold((values, closed), |(mut values, closed)| async move {
        let next = closed.run_until_cancelled(values.try_next()).await;
        Ok(next.ok_or_else(Error::closed)??.map(|next| (next, (values, closed))))
    })
}

pub(super) fn silence() -> Error {
    Error::new(ErrorKind::Timeout, "the stream fell silent")
}

pub(super) fn broken(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::new(ErrorKind::Network, "the reply broke off").with_source(cause)
}

/// The error of a body's stream as ours.
pub(super) fn unreadable(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::Unsupported => Error::new(ErrorKind::Decode, cause.to_string()),
        _ => broken(cause),
    }
}
