//! What a reply amounts to: a success, a refusal, or which other error.

use bytes::Bytes;
use futures_util::TryStreamExt;
use http::header::{ACCEPT_ENCODING, CONTENT_RANGE, Entry, RANGE, SET_COOKIE};
use http::response::Parts;
use http::{Response, StatusCode};
use itd_limiter::Permit;
use tokio::time::{Instant, timeout_at};

use super::{streaming, web_page};
use crate::describe::{Delivery, Effect, Plan};
use crate::error::{ErrorBody, Secrets};
use crate::send::timed_out;
use crate::table::ReplyFormat;
use crate::{Body, Error, ErrorKind, transport};

/// A message is cut here; the body stays whole.
const MESSAGE_LENGTH: usize = 500;

/// How an attempt has ended.
pub(crate) enum Outcome {
    Success(Success),
    /// The server turned the request away for its rate.
    Refused(Error),
    /// The server answered 401.
    Unauthorized(Error),
    Failed {
        error: Error,
        effect: Effect,
    },
}

/// A successful reply.
pub(crate) struct Success {
    pub head: Parts,
    /// Empty for a download or a stream, whose body is all in `rest`.
    pub body: Bytes,
    pub rest: Body,
    pub secrets: Secrets,
}

/// Reads as much of `response` by the `deadline` as it takes to judge it, and shows that to `permit`.
pub(crate) async fn judge(
    plan: &Plan,
    response: Response<Body>,
    permit: &mut Permit,
    secrets: Secrets,
    deadline: Instant,
) -> Outcome {
    let (head, mut rest) = open(plan, response);
    let is_upgrade = head.status == StatusCode::SWITCHING_PROTOCOLS && plan.websocket().is_some();
    let has_good_status = is_upgrade || plan.accepts(head.status) && !permit.is_refused();
    // A server may answer a request for a stream with a refusal, under a good status.
    let may_be_refusal = plan.delivery == Delivery::Events && permit.needs_body_first();
    let body = if has_good_status && plan.delivery != Delivery::Whole && !may_be_refusal {
        Ok(Bytes::new())
    } else {
        let whole = read_whole(&mut rest, plan.settings.max_reply_size);
        timeout_at(deadline, whole).await.unwrap_or_else(|_| Err(timed_out(plan.timeout)))
    };
    if let Ok(body) = &body {
        permit.note_body(body);
    }

    let reply = Incoming { plan, head, secrets };
    match body {
        // The status says enough if the body does not arrive.
        body if !has_good_status => reply.reject(&body.unwrap_or_default(), permit),
        Err(error) => reply.unreadable(error),
        Ok(body) if permit.is_refused() || reply.reports_failure(&body) => {
            reply.reject(&body, permit)
        }
        Ok(body) if may_be_refusal => reply.accept(Bytes::new(), body.into()),
        Ok(body) => reply.accept(body, rest),
    }
}

/// The head, and the body as it is to be read.
fn open(plan: &Plan, response: Response<Body>) -> (Parts, Body) {
    let (mut head, mut body) = response.into_parts();
    if let Entry::Occupied(mut cookies) = head.headers.entry(SET_COOKIE) {
        // One may be a new token, which `Debug` must not show.
        cookies.iter_mut().for_each(|cookie| cookie.set_sensitive(true));
    }
    if plan.raw_header(ACCEPT_ENCODING.as_str()).is_none() {
        body = transport::decompress(&mut head.headers, body);
    }
    (head, body)
}

impl Outcome {
    /// Whether the request has certainly not been carried out.
    pub(crate) fn did_nothing(&self) -> bool {
        !matches!(self, Self::Success(_) | Self::Failed { effect: Effect::Unknown, .. })
    }
}

impl Success {
    /// Shows `permit` the rest of the body as it is read, and ends it with that.
    pub(crate) fn watch_rest(&mut self, permit: Permit) {
        self.rest = streaming::watched(std::mem::take(&mut self.rest), permit);
    }
}

/// The head of a reply, with what is needed to judge it.
struct Incoming<'a> {
    plan: &'a Plan,
    head: Parts,
    secrets: Secrets,
}

impl Incoming<'_> {
    fn reports_failure(&self, body: &[u8]) -> bool {
        self.plan.endpoint.reply_format == ReplyFormat::Json
            && self.plan.settings.api.errors.reports_failure(body)
    }

    fn accept(self, body: Bytes, rest: Body) -> Outcome {
        if web_page::poses_as_success(self.plan, &self.head.headers, &body) {
            return self.unreadable(web_page::error().with(|error| error.body = Some(body)));
        }
        if self.is_unwanted_part() {
            let message = "only a part of the file came, though all of it was asked for";
            return self.unreadable(Error::new(ErrorKind::Decode, message));
        }
        Outcome::Success(Success { head: self.head, body, rest, secrets: self.secrets })
    }

    /// Some APIs answer 206 with a page of a JSON list, so only files and texts are judged.
    fn is_unwanted_part(&self) -> bool {
        let plan = self.plan;
        let is_file =
            plan.delivery == Delivery::Download || plan.endpoint.reply_format != ReplyFormat::Json;
        let range = self.head.headers.get(CONTENT_RANGE).and_then(|range| range.to_str().ok());
        self.head.status == StatusCode::PARTIAL_CONTENT
            && is_file
            && plan.header(RANGE.as_str()).is_none()
            && range.and_then(spans_whole_file) != Some(true)
    }

    /// For a reply that has a good status and nothing else to show.
    fn unreadable(self, error: Error) -> Outcome {
        Outcome::Failed { error: self.complete(error), effect: Effect::Unknown }
    }

    fn reject(self, body: &[u8], permit: &mut Permit) -> Outcome {
        let status = self.head.status;
        let api = self.plan.settings.api;
        let said = ErrorBody::parse(status, body, &api.limits.signals.errors, &api.errors);
        let wait_in_body = said.wait;
        let error = self.into_error(body, said);
        // The code is the masked one, as the limiter may store it.
        permit.note_error(error.code(), wait_in_body);
        let error = error.with(|error| error.wait = permit.named_wait());
        if permit.is_refused() {
            return Outcome::Refused(error.with_kind(ErrorKind::RateLimited));
        }
        match status.as_u16() {
            401 => Outcome::Unauthorized(error),
            // A 302 or 303 is how many servers show the result of a write.
            302 | 303 | 500..600 => Outcome::Failed { error, effect: Effect::Unknown },
            _ if error.kind() == ErrorKind::NotReady => {
                Outcome::Failed { error, effect: Effect::Unknown }
            }
            _ => Outcome::Failed { error, effect: Effect::Declined },
        }
    }

    fn into_error(self, body: &[u8], said: ErrorBody) -> Error {
        let status = self.head.status;
        // Callers take these two for the API's word on their login, which a gateway's page is not.
        let is_page = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
            && web_page::poses_as_error(self.plan, &self.head.headers, body);
        let error = if is_page {
            web_page::error()
        } else if self.plan.is_not_ready(status) {
            Error::new(ErrorKind::NotReady, "the server has accepted the request, and is at work")
        } else {
            let reason = status.canonical_reason().filter(|_| !status.is_success());
            let message = said.message.as_deref().or(reason).unwrap_or("the request failed");
            Error::new(ErrorKind::of_status(status), message)
        };
        let error = error.with(|error| {
            error.code = said.code;
            error.field_errors = said.field_errors;
            error.body = Some(said.text.into());
        });
        // Cut only now, as half of a secret would not be recognised.
        self.complete(error).with(|error| {
            error.message.truncate(error.message.floor_char_boundary(MESSAGE_LENGTH));
        })
    }

    /// Adds the reply's head to `error`, and masks the request's secrets in it.
    fn complete(self, error: Error) -> Error {
        let error = error.with(|error| {
            error.status = Some(self.head.status);
            error.headers = Some(self.head.headers);
        });
        self.secrets.conceal(error)
    }
}

/// Whether a `Content-Range` such as `bytes 0-999/1000` leaves nothing out.
fn spans_whole_file(range: &str) -> Option<bool> {
    let (last, length) = range.strip_prefix("bytes 0-")?.split_once('/')?;
    Some(last.parse::<u64>().ok()?.checked_add(1)? == length.parse::<u64>().ok()?)
}

/// Reads a whole body of at most `limit` bytes.
async fn read_whole(body: &mut Body, limit: usize) -> Result<Bytes, Error> {
    let mut chunks = Vec::new();
    let mut size = 0;
    while let Some(chunk) = body.try_next().await.map_err(streaming::unreadable)? {
        size += chunk.len();
        if size > limit {
            let message = format!("the reply is over {limit} bytes");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        chunks.push(chunk);
    }
    // Most replies arrive in one piece, which needs no copy.
    Ok(if let [whole] = chunks.as_slice() { whole.clone() } else { chunks.concat().into() })
}
