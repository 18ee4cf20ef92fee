//! The replies that the proxy makes itself, when it has none from a host.

use std::time::Duration;

use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use hyper::{Response, StatusCode};
use itd_runtime::Body;
use serde::Serialize;

/// Why a request gets no reply from a host. The texts never hold a part of the request.
#[derive(Debug)]
pub(crate) enum Problem {
    BadRequest(String),
    /// A web page may have sent it.
    Forbidden(&'static str),
    /// It is for a path of the proxy's own that does not exist.
    NotFound,
    TooLarge(String),
    /// The body could not be written to disk.
    NoRoom(String),
    WaitTooLong(Duration),
    QueueFull(Duration),
    Stopping,
    /// Nothing was sent.
    Unreachable(String),
    /// The request may have been carried out, as after `TimedOut`.
    NoReply(String),
    TimedOut,
    /// The host answered with this error status, and then its body broke off.
    BrokenError(StatusCode),
}

impl Problem {
    pub(crate) fn bad_request(message: impl ToString) -> Self {
        Self::BadRequest(message.to_string())
    }

    /// A request that only has to come again gets a 429, which clients repeat even for a write.
    pub(crate) fn parts(&self) -> (StatusCode, &'static str, &str) {
        const LATER: StatusCode = StatusCode::TOO_MANY_REQUESTS;
        match self {
            Self::BadRequest(why) => (StatusCode::BAD_REQUEST, "PROXY_BAD_REQUEST", why),
            Self::Forbidden(why) => (StatusCode::FORBIDDEN, "PROXY_FORBIDDEN", why),
            Self::NotFound => (
                StatusCode::NOT_FOUND,
                "PROXY_NOT_FOUND",
                "there are /_itd/health and /_itd/metrics",
            ),
            Self::BrokenError(status) => {
                (*status, "PROXY_BROKEN_REPLY", "the host's error reply broke off")
            }
            Self::TooLarge(why) => (StatusCode::PAYLOAD_TOO_LARGE, "PROXY_TOO_LARGE", why),
            Self::NoRoom(why) => (StatusCode::INSUFFICIENT_STORAGE, "PROXY_NO_ROOM", why),
            Self::WaitTooLong(_) => {
                (LATER, "PROXY_WAIT_TOO_LONG", "the request would wait longer than --max-wait")
            }
            Self::QueueFull(_) => (LATER, "PROXY_QUEUE_FULL", "too many requests are waiting"),
            Self::Stopping => (LATER, "PROXY_STOPPING", "the proxy is stopping"),
            Self::Unreachable(why) => (StatusCode::BAD_GATEWAY, "PROXY_UNREACHABLE", why),
            Self::NoReply(why) => (StatusCode::BAD_GATEWAY, "PROXY_NO_REPLY", why),
            Self::TimedOut => {
                (StatusCode::GATEWAY_TIMEOUT, "PROXY_TIMED_OUT", "no reply came within the timeout")
            }
        }
    }

    /// `refusal_code` is the one by which the API's own clients know a refusal.
    pub(crate) fn reply(&self, refusal_code: Option<&str>) -> Response<Body> {
        let (status, reason, message) = self.parts();
        let retry_after = self.seconds_to_wait();
        let code = refusal_code.filter(|_| retry_after.is_some()).unwrap_or(reason);
        let body = Envelope { error: Details { code, reason, message, retry_after } };
        let body = serde_json::to_string(&body).unwrap_or_default();
        let mut reply = own_reply("application/json", body);
        *reply.status_mut() = status;
        if let Some(seconds) = retry_after {
            reply.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        if matches!(self, Self::NoReply(_) | Self::TimedOut) {
            // OpenAI's and Anthropic's SDKs would send it again, and it would be paid for twice.
            reply.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
        }
        reply
    }

    pub(crate) fn seconds_to_wait(&self) -> Option<u64> {
        let wait = match *self {
            Self::WaitTooLong(wait) | Self::QueueFull(wait) => wait,
            Self::Stopping => Duration::ZERO,
            _ => return None,
        };
        let rounded_up = wait.as_secs().saturating_add((wait.subsec_nanos() > 0).into());
        Some(rounded_up.max(1))
    }
}

#[derive(Serialize)]
struct Envelope<'a> {
    error: Details<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Details<'a> {
    code: &'a str,
    reason: &'static str,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after: Option<u64>,
}

/// A 200 with this body.
pub(crate) fn own_reply(content_type: &'static str, body: String) -> Response<Body> {
    let length = body.len();
    let mut reply = Response::new(Body::from(body));
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    reply.headers_mut().insert(CONTENT_LENGTH, length.into());
    reply
}
