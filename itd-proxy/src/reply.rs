//! A host's reply on its way back to the caller.

use std::io;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE};
use hyper::upgrade::OnUpgrade;
use hyper::{HeaderMap, Response};
use hyper_util::rt::TokioIo;
use itd_limiter::{Permit, Refusal};
use itd_runtime::relay::{decompress, watched};
use itd_runtime::{Body, Upgraded};
use tokio::io::copy_bidirectional;
use tokio::time::{Instant, timeout_at};

use crate::shutdown::{Phase, Shutdown};

/// How much of a body is read before it is passed on, if it may be a refusal.
const LONGEST_ERROR: usize = 64 * 1024;
/// The body of an error comes with its head. One that does not is passed on unread.
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(2);

/// What became of a reply's permit.
pub(crate) struct Settled {
    pub refusal: Option<Refusal>,
    /// The body broke off while it was read ahead.
    pub is_broken: bool,
}

/// Shows `permit` as much of the reply's body as it wants. Only what may be a refusal is read
/// ahead. The rest is read as the caller reads it, and the permit ends with it.
pub(crate) async fn settle(reply: &mut Response<Body>, mut permit: Permit) -> Settled {
    let is_error = reply.status().is_client_error() || reply.status().is_server_error();
    if permit.wants_body() && !is_error {
        unpack(reply);
    }
    let mut start = Vec::new();
    let mut rest = std::mem::take(reply.body_mut());
    let mut is_broken = false;
    if permit.needs_body_first() {
        is_broken = read_start(&mut rest, &mut start).await.is_err();
        permit.note_body(&unpacked(reply.headers().clone(), &start).await);
    }

    let mut refusal = None;
    if is_error || is_broken || permit.is_refused() {
        refusal = permit.release();
    } else if let Some(permit) = permit.keep_for_body() {
        rest = watched(rest, permit);
    }
    *reply.body_mut() =
        if start.is_empty() { rest } else { Body::from_stream(Body::from(start).chain(rest)) };
    Settled { refusal, is_broken }
}

/// A body that is read to its end is passed on unpacked, which every caller can read.
fn unpack(reply: &mut Response<Body>) {
    if reply.headers().get(CONTENT_ENCODING).is_some_and(|coding| coding == "gzip") {
        let packed = std::mem::take(reply.body_mut());
        *reply.body_mut() = decompress(reply.headers_mut(), packed);
    }
}

async fn read_start(body: &mut Body, start: &mut Vec<u8>) -> io::Result<()> {
    let deadline = Instant::now() + ERROR_BODY_TIMEOUT;
    while start.len() < LONGEST_ERROR
        && let Ok(Some(chunk)) = timeout_at(deadline, body.next()).await
    {
        start.extend_from_slice(&chunk?);
    }
    Ok(())
}

async fn unpacked(mut headers: HeaderMap, start: &[u8]) -> Vec<u8> {
    let mut pieces = decompress(&mut headers, start.to_vec().into());
    let mut unpacked = Vec::new();
    // What does not unpack names no code.
    while unpacked.len() < LONGEST_ERROR
        && let Ok(Some(piece)) = pieces.try_next().await
    {
        unpacked.extend_from_slice(&piece);
    }
    unpacked
}

/// An event stream may never end by itself, so a stop breaks it off. It must not end cleanly, or
/// the caller would take what it has for the whole.
pub(crate) fn break_stream_at_stop(reply: Response<Body>, shutdown: &Shutdown) -> Response<Body> {
    let content_type = reply.headers().get(CONTENT_TYPE);
    if !content_type.is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream")) {
        return reply;
    }
    let shutdown = shutdown.clone();
    let stop = async move { shutdown.reached(Phase::Closing).await }.boxed();
    let next = |(mut events, mut stop): (Body, _)| async move {
        let piece = tokio::select! {
            () = &mut stop => return Err(io::Error::other("the proxy is stopping")),
            piece = events.try_next() => piece?,
        };
        Ok(piece.map(|piece| (piece, (events, stop))))
    };
    reply.map(|events| Body::from_stream(stream::try_unfold((events, stop), next)))
}

/// Joins the two ends of a WebSocket, until one closes or the proxy stops.
pub(crate) fn tunnel(caller: OnUpgrade, host: &Upgraded, shutdown: &Shutdown) {
    let Some(mut host) = host.take() else { return };
    let shutdown = shutdown.clone();
    let copy = async move {
        let mut caller = TokioIo::new(caller.await.ok()?);
        copy_bidirectional(&mut caller, &mut host).await.ok()
    };
    tokio::spawn(async move {
        tokio::select! {
            _ = copy => {}
            () = shutdown.reached(Phase::Draining) => {}
        }
    });
}
