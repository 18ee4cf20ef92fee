//! Requests full of secrets, and the replies of a server that gives them all away. The tests of the
//! `itd` command use this too.

use fastrand::Rng;
use itd_api::runtime::http;
use itd_codegen::blueprint::Route;
use serde_json::{Value, json};

/// What the spec's samples have for a secret.
const SAMPLE: &str = "sample-secret";
/// Every secret has it, so one search finds any of them in any spelling.
const MARK: &str = "q7x";
/// The longest that a secret may be and still count as short.
const SHORT_CODE: &str = "73519";

pub(crate) fn secret(random: &mut Rng) -> String {
    format!("{MARK}{:016x}", random.u64(..))
}

#[track_caller]
pub(crate) fn assert_no_secret(shown: &str, case: &str) {
    let has_code = shown.split(|c: char| !c.is_ascii_alphanumeric()).any(|it| it == SHORT_CODE);
    assert!(!shown.contains(MARK) && !has_code, "{case}: {shown}");
}

/// Puts a token, a short code or an awkward password in place of each sample secret.
pub(crate) fn with_secrets(json: Value, random: &mut Rng) -> Value {
    match json {
        Value::String(text) if text == SAMPLE => match random.u8(..3) {
            0 => secret(random).into(),
            1 => SHORT_CODE.into(),
            _ => format!("a \"b\"/&={}", secret(random)).into(),
        },
        Value::Array(items) => items.into_iter().map(|it| with_secrets(it, random)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(name, it)| (name, with_secrets(it, random))).collect()
        }
        other => other,
    }
}

pub(crate) struct Leak {
    pub status: u16,
    pub body: String,
    pub set_cookie: String,
}

/// How many shapes of reply [`leak`] has.
pub(crate) const SHAPES: usize = 15;

/// A reply that repeats the request and brings new tokens.
pub(crate) fn leak(
    route: &Route,
    shape: usize,
    request: &http::request::Parts,
    body: &[u8],
    random: &mut Rng,
) -> Leak {
    let mut echo = format!("{} {}", request.uri, String::from_utf8_lossy(body));
    for (name, value) in &request.headers {
        echo += &format!(" {name}: {}", String::from_utf8_lossy(value.as_bytes()));
    }
    let token = secret(random);
    let cookie = secret(random);
    let jwt = format!("eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.{}", secret(random));
    let text = format!("{jwt} {cookie}, not {echo}");
    let form: String = url::form_urlencoded::byte_serialize(echo.as_bytes()).collect();
    let error = *random.choice(&[400, 401, 403, 404, 409, 422, 429, 500, 503]).unwrap();
    let sample = route.sample.clone().unwrap_or_default().to_string();

    let (status, mut body) = match shape {
        0 => (error, json!({ "error": { "code": "BAD", "message": text } }).to_string()),
        1 => (error, json!({ "message": format!("{token} {text}"), "accessToken": token }).to_string()),
        2 => (error, json!({ "errors": { "token": token, "password": [text] } }).to_string()),
        3 => (error, json!({ "code": jwt, "error": json!({ "was": text }).to_string() }).to_string()),
        4 => (error, format!("access_token={token}&was={form}")),
        5 => (error, text),
        6 => (error, format!("<html><p>{text}")),
        7 => (200, format!("<html><p>{text}")),
        8 => (200, json!({ "success": false, "error": { "message": format!("{token} {text}") }, "token": token }).to_string()),
        9 => (200, json!(token).to_string()),
        10 => (200, json!({ "data": token }).to_string()),
        11 => (200, json!({ "data": [token, text] }).to_string()),
        12 => (200, format!(r#"{{"accessToken":"{token}","flowToken":"{token}"#)),
        // Each number, boolean and time is a token.
        13 => (200, misplace(serde_json::from_str(&sample).unwrap(), &token).to_string()),
        _ => (200, sample.replace(SAMPLE, &token)),
    };
    if route.stream && status == 200 {
        body = format!("data: {body}\n\n");
    }
    Leak { status, body, set_cookie: format!("refresh_token={cookie}; Path=/") }
}

fn misplace(json: Value, token: &str) -> Value {
    match json {
        Value::Array(items) => items.into_iter().map(|it| misplace(it, token)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(name, it)| (name, misplace(it, token))).collect()
        }
        Value::String(text) if !text.ends_with('Z') => text.into(),
        _ => token.into(),
    }
}
