//! Telling a web page, such as a gateway's browser check, from the API's own reply.

use http::HeaderMap;
use http::header::{ACCEPT, CONTENT_TYPE};
use memchr::memmem;

use crate::describe::{Delivery, Plan};
use crate::send::JSON;
use crate::table::ReplyFormat;
use crate::{Error, ErrorKind, bom};

/// How far into a body the signs of HTML are looked for.
const SNIFF_LENGTH: usize = 1024;
/// The tags that tell HTML from other markup, such as XML.
const HTML_TAGS: &[&str] =
    &["!doctype html", "html", "head", "body", "script", "meta", "iframe", "div", "h1", "p"];

/// Whether a 2xx reply is a page. That is no success even if the body is to be ignored: a browser
/// check must not pass for a write that was made.
pub(super) fn poses_as_success(plan: &Plan, headers: &HeaderMap, body: &[u8]) -> bool {
    let is_page = match plan.delivery {
        Delivery::Download => false,
        Delivery::Whole => plan.endpoint.reply_format == ReplyFormat::Json && is_html(body),
        Delivery::Events => is_labelled_html(headers),
    };
    is_page && !was_asked_for(plan)
}

/// Whether an error reply is a page.
pub(super) fn poses_as_error(plan: &Plan, headers: &HeaderMap, body: &[u8]) -> bool {
    let is_page = is_markup(body) || body.is_empty() && is_labelled_html(headers);
    is_page && !was_asked_for(plan)
}

pub(super) fn error() -> Error {
    Error::new(ErrorKind::WebPage, "a web page came in place of the reply")
}

fn was_asked_for(plan: &Plan) -> bool {
    let names_html = |accept: &[u8]| memmem::find(accept, b"text/html").is_some();
    plan.raw_header(ACCEPT.as_str()).is_some_and(|accept| accept != JSON)
        || plan.header(ACCEPT.as_str()).is_some_and(|accept| names_html(accept.as_bytes()))
}

fn is_labelled_html(headers: &HeaderMap) -> bool {
    const HTML: &[u8] = b"text/html";
    let types = headers.get_all(CONTENT_TYPE).into_iter();
    types.filter_map(|it| it.as_bytes().get(..HTML.len())).any(|it| it.eq_ignore_ascii_case(HTML))
}

fn is_markup(body: &[u8]) -> bool {
    bom::strip_bytes(body).trim_ascii_start().starts_with(b"<")
}

/// The body decides, as some servers label any text as HTML.
fn is_html(body: &[u8]) -> bool {
    let opens = |tag: &[u8], name: &str| {
        tag.split_at_checked(name.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(name.as_bytes())
                && rest.first().is_some_and(|&next| next == b'>' || next.is_ascii_whitespace())
        })
    };
    let body = bom::strip_bytes(body).trim_ascii_start();
    let Some(markup) = body[..body.len().min(SNIFF_LENGTH)].strip_prefix(b"<") else {
        return false;
    };
    // Comments and an XML declaration may stand before the first element.
    let mut tags = markup.split(|&byte| byte == b'<');
    let first = tags.find(|tag| !tag.starts_with(b"!--") && !tag.starts_with(b"?"));
    first.is_none_or(|tag| HTML_TAGS.iter().any(|name| opens(tag, name)))
        || memmem::find(&markup.to_ascii_lowercase(), b"<html").is_some()
}
