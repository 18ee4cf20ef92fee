//! The replies that the proxy makes itself, when it has none from a host.

use std::time::Duration;

use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use serde_json::json;

use super::Reply;

/// Why a request gets no reply from a host. The texts never hold a part of the request.
#[derive(Debug)]
pub(super) enum Problem {
    BadRequest(String),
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
}

impl Problem {
    pub(super) fn bad_request(message: impl ToString) -> Self {
        Self::BadRequest(message.to_string())
    }

    /// A request that only has to come again gets a 429, which clients repeat even for a write.
    pub(super) fn parts(&self) -> (StatusCode, &'static str, &str) {
        const LATER: StatusCode = StatusCode::TOO_MANY_REQUESTS;
        match self {
            Self::BadRequest(why) => (StatusCode::BAD_REQUEST, "PROXY_BAD_REQUEST", why),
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
                (StatusCode::GATEWAY_TIMEOUT, "PROXY_TIMED_OUT", "no reply came within --timeout")
            }
        }
    }

    pub(super) fn reply(&self) -> Reply {
        let (status, code, message) = self.parts();
        let body = json!({ "error": { "code": code, "message": message } });
        let mut reply = Reply::new(body.to_string().into());
        *reply.status_mut() = status;
        reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let wait = match *self {
            Self::WaitTooLong(wait) | Self::QueueFull(wait) => wait,
            Self::Stopping => Duration::ZERO,
            _ => return reply,
        };
        let seconds = wait.as_secs().saturating_add((wait.subsec_nanos() > 0).into());
        reply.headers_mut().insert(RETRY_AFTER, seconds.max(1).into());
        reply
    }
}
