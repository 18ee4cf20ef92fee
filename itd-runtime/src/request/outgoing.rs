//! The request of one attempt.

use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, RANGE, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue};

use super::credentials::{self, Renewable, Signature};
use super::detour::Reach;
use super::draft::Payload;
use super::parse_header;
use super::plan::{Delivery, Plan};
use crate::error::Secrets;
use crate::table::{Method, ReplyFormat};
use crate::{Body, Error, Secret, Signed};

pub(super) const JSON: HeaderValue = HeaderValue::from_static("application/json");
const TEXT: HeaderValue = HeaderValue::from_static("text/plain; charset=utf-8");
const URL_ENCODED: HeaderValue = HeaderValue::from_static("application/x-www-form-urlencoded");
const EVENT_STREAM: HeaderValue = HeaderValue::from_static("text/event-stream");
const ANYTHING: HeaderValue = HeaderValue::from_static("*/*");
const GZIP: HeaderValue = HeaderValue::from_static("gzip");

/// The endings of header names that announce a secret, as in `X-Api-Key` or `X-CSRFToken`.
const SECRET_NAMES: &[&str] = &[
    "auth",
    "authorization",
    "cookie",
    "key",
    "password",
    "secret",
    "session",
    "session-id",
    "signature",
    "token",
];

/// A request that is ready to leave.
pub(super) struct Outgoing {
    pub request: http::Request<Body>,
    pub signed: Signed,
    pub secrets: Secrets,
    pub renewable: Renewable,
}

impl Outgoing {
    /// Opens the body and adds the credentials as they are now.
    pub(super) async fn new(plan: &mut Plan, patience: Option<Duration>) -> Result<Self, Error> {
        let mut headers = common_headers(plan);
        let body = open_body(plan, &mut headers).await?;
        ask_for_format(plan, &mut headers);
        let Signature { uri, keys, mut signed, renewable } = credentials::sign(plan, &mut headers)?;
        if let Some(authenticator) = plan.client.authenticator()
            && authenticator.sign(plan.as_attempt(patience), &mut headers) == Signed::Stale
        {
            signed = Signed::Stale;
        }
        for (name, value) in &plan.headers {
            headers.insert(name, value.clone());
        }

        let secrets = secrets(plan, &headers, renewable.tokens(), keys);
        let request = http::Request::builder().method(plan.method.as_str()).uri(uri);
        let mut request = request.body(body).map_err(|cause| Error::invalid(cause.to_string()))?;
        *request.headers_mut() = headers;
        Ok(Self { request, signed, secrets, renewable })
    }
}

/// Any of the client's headers may hold a secret, so away from home only its name goes along.
fn common_headers(plan: &Plan) -> HeaderMap {
    let all = &plan.client.config().headers;
    if plan.reach == Reach::Home {
        return all.clone();
    }
    all.get(USER_AGENT).map(|name| (USER_AGENT, name.clone())).into_iter().collect()
}

async fn open_body(plan: &mut Plan, headers: &mut HeaderMap) -> Result<Body, Error> {
    match &mut plan.payload {
        Payload::Empty => {
            // Without it some servers answer 411.
            if !matches!(plan.method, Method::Get | Method::Head | Method::Options) {
                headers.insert(CONTENT_LENGTH, 0.into());
            }
            Ok(Body::default())
        }
        Payload::Json(json) => {
            let json = plan.ids.fill(plan.endpoint.generated, json, plan.client.transport())?;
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

fn secrets<'a>(
    plan: &'a Plan,
    headers: &HeaderMap,
    tokens: impl Iterator<Item = &'a Secret>,
    keys: Vec<(&'static str, Secret)>,
) -> Secrets {
    let holds_secret = |(name, value): &(&HeaderName, &HeaderValue)| {
        // All of a caller's headers are marked sensitive, for `Debug`, so there the name decides.
        let is_callers = plan.header(name.as_str()).is_some()
            || plan.client.config().headers.get(*name) == Some(value);
        let mut credentials = plan.auth().iter().chain(plan.client.api().credentials);
        (value.is_sensitive() && !is_callers && **name != CONTENT_TYPE)
            || credentials.any(|credential| **name == credential.header)
            || SECRET_NAMES.iter().any(|ending| name.as_str().ends_with(ending))
                && !name.as_str().ends_with("idempotency-key")
    };
    let credentials = plan.client.credentials().iter().flat_map(|(_, source)| source.secrets());
    Secrets::new(
        plan.secrets.iter().chain(credentials).chain(tokens).cloned(),
        headers.iter().filter(holds_secret).map(|(_, value)| value.clone()),
        keys,
    )
}
