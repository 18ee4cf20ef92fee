//! What a reply amounts to: a success, or which error.

use std::time::Duration;

use bytes::Bytes;
use futures_util::TryStreamExt;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, StatusCode};
use memchr::memmem;

use super::outgoing::JSON;
use super::plan::{Delivery, Plan};
use crate::error::{ErrorBody, Secrets};
use crate::table::ReplyFormat;
use crate::{Body, Error, ErrorKind, without_bom};

/// A message is cut here; the body stays whole.
const MESSAGE_LENGTH: usize = 500;
/// How far into a body the signs of HTML are looked for.
const SNIFF_LENGTH: usize = 1024;
/// The tags that tell HTML from other markup, such as XML.
const HTML_TAGS: &[&str] =
    &["!doctype html", "html", "head", "body", "script", "meta", "iframe", "div", "h1", "p"];

/// The head of a reply, with what is needed to judge it.
pub(super) struct Incoming<'a> {
    pub plan: &'a Plan,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub secrets: Secrets,
}

/// A 2xx reply: its body is read, or for a stream still to be read.
pub(super) struct Success {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub rest: Body,
    pub handshake: Option<Box<super::events::Handshake>>,
    pub secrets: Secrets,
}

/// Any other reply.
pub(super) struct Rejection {
    pub error: Error,
    pub wait_in_body: Option<Duration>,
}

impl Incoming<'_> {
    /// A web page is no success even if the body is to be ignored: a proxy's browser check must
    /// not pass for a write that was made.
    pub(super) fn accept(self, body: Result<Bytes, Error>, rest: Body) -> Result<Success, Error> {
        let is_page = |body: &[u8]| match self.plan.delivery {
            Delivery::Download => false,
            Delivery::Whole => {
                self.plan.endpoint.reply_format == ReplyFormat::Json && is_html(body)
            }
            Delivery::Events => is_labelled_html(&self.headers),
        };
        match body {
            Ok(body) if is_page(&body) && !self.asked_for_page() => {
                Err(self.complete(web_page().with(|error| error.body = Some(body))))
            }
            Ok(body) => {
                let Self { status, headers, secrets, .. } = self;
                Ok(Success { status, headers, body, rest, handshake: None, secrets })
            }
            Err(error) => Err(self.complete(error)),
        }
    }

    pub(super) fn reject(self, body: &[u8]) -> Rejection {
        let said = ErrorBody::parse(body, &self.plan.client.api().errors);
        // Callers take these two for the API's word on their login, which a proxy's page is not.
        let is_page = matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
            && !self.asked_for_page()
            && (is_markup(body) || body.is_empty() && is_labelled_html(&self.headers));
        let error = if is_page {
            web_page()
        } else {
            let reason = self.status.canonical_reason().unwrap_or("the request failed");
            Error::new(ErrorKind::of_status(self.status), said.message.as_deref().unwrap_or(reason))
        };
        let error = error.with(|error| {
            error.code = said.code;
            error.field_errors = said.field_errors;
            error.body = Some(said.text.into());
        });
        // Cut only now, as half of a secret would not be recognised.
        let error = self.complete(error).with(|error| {
            error.message.truncate(error.message.floor_char_boundary(MESSAGE_LENGTH));
        });
        Rejection { error, wait_in_body: said.wait }
    }

    fn complete(self, error: Error) -> Error {
        let Self { status, headers, secrets, .. } = self;
        secrets.conceal(error.with(|e| (e.status, e.headers) = (Some(status), Some(headers))))
    }

    fn asked_for_page(&self) -> bool {
        let names_html = |accept: &[u8]| memmem::find(accept, b"text/html").is_some();
        self.plan.raw_header(ACCEPT.as_str()).is_some_and(|accept| accept != JSON)
            || self.plan.header(ACCEPT.as_str()).is_some_and(|it| names_html(it.as_bytes()))
    }
}

fn is_labelled_html(headers: &HeaderMap) -> bool {
    const HTML: &[u8] = b"text/html";
    let types = headers.get_all(CONTENT_TYPE).into_iter();
    types.filter_map(|it| it.as_bytes().get(..HTML.len())).any(|it| it.eq_ignore_ascii_case(HTML))
}

fn is_markup(body: &[u8]) -> bool {
    without_bom(body).trim_ascii_start().starts_with(b"<")
}

/// The body decides, as some servers label any text as HTML.
fn is_html(body: &[u8]) -> bool {
    let opens = |tag: &[u8], name: &str| {
        tag.split_at_checked(name.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(name.as_bytes())
                && rest.first().is_some_and(|&next| next == b'>' || next.is_ascii_whitespace())
        })
    };
    let body = without_bom(body).trim_ascii_start();
    let Some(markup) = body[..body.len().min(SNIFF_LENGTH)].strip_prefix(b"<") else {
        return false;
    };
    // Comments and an XML declaration may stand before the first element.
    let mut tags = markup.split(|&byte| byte == b'<');
    let first = tags.find(|tag| !tag.starts_with(b"!--") && !tag.starts_with(b"?"));
    first.is_none_or(|tag| HTML_TAGS.iter().any(|name| opens(tag, name)))
        || memmem::find(&markup.to_ascii_lowercase(), b"<html").is_some()
}

fn web_page() -> Error {
    Error::new(ErrorKind::WebPage, "a web page came in place of the reply")
}

/// Reads a whole body of at most `limit` bytes.
pub(super) async fn read(body: &mut Body, limit: usize) -> Result<Bytes, Error> {
    let broke = |cause| Error::new(ErrorKind::Network, "the reply broke off").with_source(cause);
    let (mut chunks, mut size) = (Vec::new(), 0);
    while let Some(chunk) = body.try_next().await.map_err(broke)? {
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
