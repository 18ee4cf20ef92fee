//! The reply of an operation that no backend answers.

use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, ETAG, IF_NONE_MATCH, LINK};
use http::{HeaderName, HeaderValue, StatusCode};
use itd_codegen::blueprint::Route;
use serde_json::Value;

use crate::call::Call;
use crate::reply;
use crate::socket::{self, Frame};

/// The `ETag` of every sample that may be answered with 304.
const VERSION: &str = "\"sample\"";
/// What the link to a second page adds to the query.
const SECOND_PAGE: &str = "mock_page=2";

/// The operation's sample, with the headers that its spec promises.
pub(crate) fn answer(call: &Call, route: &Route) -> Response {
    if route.socket.is_some() {
        let first = route.sample.as_ref().map(|event| Frame::Text(event.to_string()));
        return socket::accept(call, stream::iter(first).chain(stream::pending()));
    }
    let replies = &route.replies;
    let path = call.request.uri.path();
    let query = call.request.uri.query().unwrap_or_default();
    let is_second = query.split('&').any(|pair| pair == SECOND_PAGE);
    let second = replies.second_page.as_ref();
    let mut reply = if status(call) == StatusCode::NOT_MODIFIED {
        StatusCode::NOT_MODIFIED.into_response()
    } else {
        body(route, second.filter(|_| is_second).or(route.sample.as_ref()))
    };

    let mut set = |name: &str, value: &str| {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            reply.headers_mut().insert(name, value);
        }
    };
    if replies.not_modified {
        set(ETAG.as_str(), VERSION);
    }
    if second.is_some() && !is_second {
        let separator = if query.is_empty() { "" } else { "&" };
        set(LINK.as_str(), &format!("<{path}?{query}{separator}{SECOND_PAGE}>; rel=\"next\""));
    }
    if let Some(name) = &replies.total_header {
        set(name, if second.is_some() { "2" } else { "1" });
    }
    reply
}

/// Whether the sample is sent, or the caller has it already.
pub(crate) fn status(call: &Call) -> StatusCode {
    let has_versions = call.route.is_some_and(|route| route.replies.not_modified);
    let is_known = has_versions && call.header(IF_NONE_MATCH.as_str()) == Some(VERSION);
    if is_known { StatusCode::NOT_MODIFIED } else { StatusCode::OK }
}

/// A stream sends the sample as one event. Then it sends its end marker, or else stays open.
fn body(route: &Route, sample: Option<&Value>) -> Response {
    match (sample, &route.replies.media_type) {
        (None, _) if route.sample_too_large => {
            let message = "The smallest valid reply is too large for the mock to build";
            reply::coded(StatusCode::NOT_IMPLEMENTED, "NO_SAMPLE", message)
        }
        (sample, _) if route.stream => {
            let first = stream::iter(sample.map(|data| reply::frame(None, data)));
            match &route.replies.stream_end {
                Some(end) => reply::events(first.chain(stream::iter([format!("data: {end}\n\n")]))),
                None => reply::events(first.chain(stream::pending())),
            }
        }
        (Some(Value::String(text)), Some(media_type)) => {
            let length = text.len().to_string();
            ([(CONTENT_TYPE, media_type), (CONTENT_LENGTH, &length)], text.clone()).into_response()
        }
        (Some(sample), _) => reply::json(StatusCode::OK, sample),
        (None, _) => StatusCode::NO_CONTENT.into_response(),
    }
}
