//! Shows a permit the body of a reqwest response, as the caller reads it.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Body as _, Frame};
use reqwest_middleware::reqwest::{self, Body, Response, ResponseBuilderExt};
use tokio::time::{Instant, timeout_at};

use crate::{Permit, Refusal};

/// How much of a body is read before it is passed on. A refusal is short, and comes with its head.
const LONGEST_REFUSAL: usize = 64 * 1024;
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(2);

type NextFrame = Option<reqwest::Result<Frame<Bytes>>>;

struct WatchedBody {
    /// What was read ahead, and has been shown.
    start: VecDeque<NextFrame>,
    rest: Body,
    permit: Option<Permit>,
}

/// Tells `permit` of a response, which keeps its whole body.
pub(super) async fn watch(mut permit: Permit, response: Response) -> (Response, Option<Refusal>) {
    permit.note_reply(response.status(), response.headers());
    if !permit.wants_body() {
        return (response, permit.release());
    }
    let url = response.url().clone();
    let (mut head, mut rest) = http::Response::from(response).into_parts();
    // A response is told its URL by an extension that only this builder can make.
    let mut with_url = http::Response::builder().url(url);
    head.extensions.extend(with_url.extensions_mut().map(std::mem::take).unwrap_or_default());

    let start = read_start(&mut permit, &mut rest).await;
    let has_ended = matches!(start.back(), Some(None | Some(Err(_))));
    let (permit, refusal) = if has_ended || permit.is_refused() {
        (None, permit.release())
    } else {
        (permit.keep_for_body(), None)
    };
    let body = Body::wrap(WatchedBody { start, rest, permit });
    (http::Response::from_parts(head, body).into(), refusal)
}

/// Reads as much as it takes to tell whether the response is a refusal.
async fn read_start(permit: &mut Permit, body: &mut Body) -> VecDeque<NextFrame> {
    let deadline = Instant::now() + REFUSAL_TIMEOUT;
    let mut start = VecDeque::new();
    let mut size = 0;
    while permit.needs_body_first()
        && size < LONGEST_REFUSAL
        && let Ok(next) =
            timeout_at(deadline, poll_fn(|cx| Pin::new(&mut *body).poll_frame(cx))).await
    {
        let Some(piece) = data(start.push_back_mut(next)) else { break };
        permit.note_body(piece);
        size += piece.len();
    }
    start
}

fn data(next: &NextFrame) -> Option<&Bytes> {
    next.as_ref()?.as_ref().ok()?.data_ref()
}

impl http_body::Body for WatchedBody {
    type Data = Bytes;
    type Error = reqwest::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<NextFrame> {
        if let Some(next) = self.start.pop_front() {
            return Poll::Ready(next);
        }
        let next = ready!(Pin::new(&mut self.rest).poll_frame(cx));
        match (data(&next), &mut self.permit) {
            (Some(piece), Some(permit)) => permit.note_body(piece),
            _ => self.permit = None,
        }
        Poll::Ready(next)
    }

    fn size_hint(&self) -> http_body::SizeHint {
        let ahead: usize = self.start.iter().filter_map(data).map(Bytes::len).sum();
        let exact = self.rest.size_hint().exact().map(|rest| rest + ahead as u64);
        exact.map(http_body::SizeHint::with_exact).unwrap_or_default()
    }
}
