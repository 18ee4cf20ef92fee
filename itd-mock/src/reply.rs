//! Replies that any API's mock gives.

use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use http::{StatusCode, header};
use serde::Serialize;

/// How long an event stream stays silent before it sends a comment.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

#[derive(Serialize)]
struct Failure<T> {
    error: T,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Coded<'a> {
    code: &'a str,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after: Option<u64>,
}

pub(crate) fn json(status: StatusCode, body: impl Serialize) -> Response {
    (status, Json(body)).into_response()
}

/// An error whose body has a code.
pub(crate) fn coded(status: StatusCode, code: &str, message: &str) -> Response {
    json(status, Failure { error: Coded { code, message, retry_after: None } })
}

/// An error whose body has only a text.
pub(crate) fn uncoded(status: StatusCode, error: &str) -> Response {
    json(status, Failure { error })
}

/// The refusal of an account's ceiling.
pub(crate) fn retry_after(seconds: u64) -> Response {
    let message = "Too many actions; try again later";
    let error = Coded { code: "RATE_LIMIT_EXCEEDED", message, retry_after: Some(seconds) };
    json(StatusCode::TOO_MANY_REQUESTS, Failure { error })
}

/// One server-sent event.
pub(crate) fn frame(name: Option<&str>, data: &impl Serialize) -> String {
    let name = name.map(|name| format!("event: {name}\n")).unwrap_or_default();
    let data = serde_json::to_string(data).expect("the mock's own types serialise");
    format!("{name}data: {data}\n\n")
}

/// A stream of [`frame`]s, kept alive by comments.
pub(crate) fn events(frames: impl Stream<Item = String> + Send + 'static) -> Response {
    let chunks = stream::unfold(Box::pin(frames), |mut frames| async {
        let next = tokio::time::timeout(KEEP_ALIVE, frames.next()).await;
        let chunk = next.unwrap_or_else(|_| Some(": ping\n\n".to_owned()))?;
        Some((Ok::<_, Infallible>(chunk), frames))
    });
    ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(chunks)).into_response()
}
