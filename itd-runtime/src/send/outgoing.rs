//! The request of one attempt.

use std::time::SystemTime;

use bytes::Bytes;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, RANGE, USER_AGENT};
use http::{HeaderMap, HeaderValue, Request};

use crate::describe::{Delivery, Destination, Payload, Plan, parse_header, with_ids};
use crate::table::{Method, ReplyFormat};
use crate::transport::PublicOnly;
use crate::{Body, Error};

pub(crate) const JSON: HeaderValue = HeaderValue::from_static("application/json");
const TEXT: HeaderValue = HeaderValue::from_static("text/plain; charset=utf-8");
const URL_ENCODED: HeaderValue = HeaderValue::from_static("application/x-www-form-urlencoded");
const EVENT_STREAM: HeaderValue = HeaderValue::from_static("text/event-stream");
const ANYTHING: HeaderValue = HeaderValue::from_static("*/*");
const GZIP: HeaderValue = HeaderValue::from_static("gzip");

/// The request of `plan` with its body opened, ready to be signed. `now` dates its generated ids.
pub(crate) async fn request(plan: &mut Plan, now: SystemTime) -> Result<Request<Body>, Error> {
    let mut headers = common_headers(plan);
    let body = open_body(plan, &mut headers, now).await?;
    ask_for_format(plan, &mut headers);
    let request = Request::builder().method(plan.method.as_str()).uri(plan.uri.clone());
    let mut request = request.body(body).map_err(|cause| Error::invalid(cause.to_string()))?;
    *request.headers_mut() = headers;
    if plan.is_public_only && plan.destination == Destination::Foreign {
        request.extensions_mut().insert(PublicOnly);
    }
    Ok(request)
}

/// Any of the client's headers may hold a secret, so an unsigned request carries only `User-Agent`.
fn common_headers(plan: &Plan) -> HeaderMap {
    let all = &plan.settings.headers;
    if plan.destination == Destination::Signed {
        return all.clone();
    }
    all.get(USER_AGENT).map(|name| (USER_AGENT, name.clone())).into_iter().collect()
}

async fn open_body(
    plan: &mut Plan,
    headers: &mut HeaderMap,
    now: SystemTime,
) -> Result<Body, Error> {
    match &mut plan.payload {
        Payload::Empty => {
            // Without it some servers answer 411.
            if !matches!(plan.method, Method::Get | Method::Head | Method::Options) {
                headers.insert(CONTENT_LENGTH, 0.into());
            }
            Ok(Body::default())
        }
        Payload::Json(json) => {
            let json = with_ids(json, plan.endpoint.generated, &mut plan.ids, now)?;
            Ok(whole(JSON, json, headers))
        }
        Payload::UrlEncoded(pairs) => Ok(whole(URL_ENCODED, pairs.clone().into(), headers)),
        Payload::Text(text) => Ok(whole(TEXT, text.clone(), headers)),
        Payload::File(file) => {
            headers.insert(CONTENT_TYPE, parse_header("content-type", file.media_type())?.1);
            let (length, body) = file.open().await?;
            headers.insert(CONTENT_LENGTH, length.into());
            Ok(body)
        }
        Payload::Multipart(parts) => {
            let encoded = parts.open().await?;
            headers.insert(CONTENT_TYPE, parse_header("content-type", &encoded.content_type)?.1);
            headers.insert(CONTENT_LENGTH, encoded.length.into());
            Ok(encoded.body)
        }
    }
}

fn whole(content_type: HeaderValue, bytes: Bytes, headers: &mut HeaderMap) -> Body {
    headers.insert(CONTENT_TYPE, content_type);
    if bytes.is_empty() {
        headers.insert(CONTENT_LENGTH, 0.into());
    }
    bytes.into()
}

fn ask_for_format(plan: &Plan, headers: &mut HeaderMap) {
    let is_whole = plan.delivery == Delivery::Whole;
    headers.entry(ACCEPT).or_insert(match (plan.delivery, plan.endpoint.reply_format) {
        (Delivery::Events, _) => EVENT_STREAM,
        (Delivery::Whole, ReplyFormat::Json) => JSON,
        _ => ANYTHING,
    });
    // A compressor holds events back, and a range of compressed bytes cannot be read.
    if is_whole && plan.header(RANGE.as_str()).is_none() {
        headers.entry(ACCEPT_ENCODING).or_insert(GZIP);
    }
}
