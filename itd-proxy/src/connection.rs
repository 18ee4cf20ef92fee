//! One caller's connection.

use std::convert::Infallible;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::StreamExt;
use hyper::body::{Bytes, Frame};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use itd_runtime::Body;
use tokio::net::TcpStream;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use crate::relay::Relay;
use crate::shutdown::{Phase, Shutdown};

/// Bounds a request's head, and what is buffered of a reply for a slow reader.
const BUFFER: usize = 64 * 1024;
/// Longer than clients keep an idle connection, so that they are the ones to close it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// How long a connection that is to close has for a request that is on its way, or for the last
/// bytes of a reply.
const GRACE: Duration = Duration::from_millis(500);

/// Serves requests until the caller closes the connection. The proxy closes it once it is idle, if
/// it stops or `crowded` says that other callers need the room.
pub(crate) async fn serve(socket: TcpStream, relay: &Relay, shutdown: &Shutdown, crowded: &Notify) {
    // Without this, small replies and events wait for the caller's acknowledgement.
    let _ = socket.set_nodelay(true);
    // Each request holds a receiver, from its arrival to the end of its reply.
    let requests = watch::Sender::new(());
    let service = service_fn(|request| {
        let in_progress = requests.subscribe();
        let request = Box::new(request);
        async move {
            let reply = relay.answer(request, shutdown).await;
            Ok::<_, Infallible>(reply.map(|body| ReplyBody::new(body, in_progress)))
        }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(BUFFER);
    let mut connection = http.serve_connection(TokioIo::new(socket), service).with_upgrades();

    let mut end = tokio::select! {
        biased;
        end = &mut connection => Some(end),
        () = shutdown.reached(Phase::Draining) => None,
        () = idle_when_crowded(&requests, crowded) => None,
    };
    if end.is_none() {
        Pin::new(&mut connection).graceful_shutdown();
        end = finish_requests(&mut connection, &requests).await;
    }
    // A reply to HTTP/1.0 ends with its connection, so only a reset shows that its body broke off.
    let has_broken_body = end.is_some_and(|end| end.is_err_and(|error| error.is_user()));
    if let Some(parts) = connection.into_parts().filter(|_| has_broken_body) {
        let _ = parts.io.inner().set_zero_linger();
    }
}

/// Runs a connection that is closing until it ends, or has no request left. hyper alone would wait
/// for the rest of a request's head, however long that takes.
async fn finish_requests<C: Future + Unpin>(
    connection: &mut C,
    requests: &watch::Sender<()>,
) -> Option<C::Output> {
    loop {
        tokio::select! {
            end = &mut *connection => return Some(end),
            () = requests.closed() => {}
        }
        let end = timeout(GRACE, &mut *connection).await.ok();
        if end.is_some() || requests.is_closed() {
            return end;
        }
    }
}

async fn idle_when_crowded(requests: &watch::Sender<()>, crowded: &Notify) {
    // A caller that has only just connected has yet to send its request.
    sleep(GRACE).await;
    loop {
        crowded.notified().await;
        if requests.is_closed() {
            return;
        }
    }
}

/// A reply's body as hyper takes it.
struct ReplyBody {
    pieces: Body,
    /// What broke it off.
    error: Option<io::Error>,
    _in_progress: watch::Receiver<()>,
}

impl ReplyBody {
    fn new(pieces: Body, in_progress: watch::Receiver<()>) -> Self {
        Self { pieces, error: None, _in_progress: in_progress }
    }
}

impl hyper::body::Body for ReplyBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if let Some(error) = self.error.take() {
            return Poll::Ready(Some(Err(error)));
        }
        match ready!(self.pieces.poll_next_unpin(context)) {
            // An error makes hyper drop what it has not sent, the status too. A pause lets it send.
            Some(Err(error)) => {
                self.error = Some(error);
                context.waker().wake_by_ref();
                Poll::Pending
            }
            piece => Poll::Ready(piece.map(|piece| piece.map(Frame::data))),
        }
    }
}
