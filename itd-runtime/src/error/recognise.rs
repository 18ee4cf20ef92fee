//! Finds the secrets that no spec has declared: new ones in a reply, and those of a request that was
//! written by hand.

use http::HeaderMap;
use http::header::SET_COOKIE;
use serde_json::Value;
use url::form_urlencoded;

use crate::Secret;

/// How the names of a request's secret fields end, in lower case and without punctuation.
const REQUEST_NAMES: &[&str] =
    &["code", "key", "otp", "pass", "passphrase", "passwd", "password", "pin", "secret", "token"];
/// The same for a reply. There a key such as `password` is followed by a complaint about the field.
const REPLY_NAMES: &[&str] = &["bearer", "jwt", "secret", "token"];
/// No server issues a shorter token.
const TOKEN_LENGTH: usize = 12;
/// Each secret costs a pass over the reply, so there must be a bound.
const MOST: usize = 32;

/// The values in a query and a JSON body whose names say that they are secrets.
pub(crate) fn in_request(query: &str, json: &[u8]) -> Vec<Secret> {
    let mut found = Vec::new();
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        if ends_with_any(&name, REQUEST_NAMES) {
            found.push(value.as_ref().into());
        }
    }
    if let Ok(json) = serde_json::from_slice(json) {
        in_json(&json, false, &mut found);
    }
    found.truncate(MOST);
    found
}

fn in_json(json: &Value, is_secret: bool, found: &mut Vec<Secret>) {
    match json {
        Value::Object(fields) => {
            for (name, value) in fields {
                in_json(value, is_secret || ends_with_any(name, REQUEST_NAMES), found);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| in_json(item, is_secret, found)),
        Value::String(text) if is_secret => found.push(text.into()),
        Value::Number(number) if is_secret => found.push(number.to_string().into()),
        _ => {}
    }
}

/// The cookies that a reply sets, any JWT in its body, and what follows a word such as `token`.
/// The body is taken as plain text, since it may be broken JSON, a form or a web page.
pub(super) fn in_reply(headers: Option<&HeaderMap>, body: &[u8]) -> Vec<String> {
    let cookies = headers.into_iter().flat_map(|headers| headers.get_all(SET_COOKIE));
    let cookies = cookies.filter_map(|cookie| cookie.to_str().ok()?.split([';', '=']).nth(1));
    let mut found: Vec<_> = cookies.filter(|value| value.len() >= TOKEN_LENGTH).collect();

    let body = String::from_utf8_lossy(body);
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !"-_.~+/\\%".contains(c);
    let words = body.split(is_separator).map(|word| word.trim_matches(['.', '\\']));
    let mut previous = "";
    for word in words.filter(|word| !word.is_empty()) {
        let is_token = may_be_token(word) && (is_jwt(word) || ends_with_any(previous, REPLY_NAMES));
        if is_token && found.len() < MOST && !found.contains(&word) {
            found.push(word);
        }
        previous = word;
    }
    // JSON may write a slash with a backslash before it.
    found.into_iter().take(MOST).map(|word| word.replace('\\', "")).collect()
}

/// Not a long word or a code, as in `token verification` or `"token": "NOT_PROVIDED"`.
fn may_be_token(word: &str) -> bool {
    let is_code = |is_letter: fn(&u8) -> bool| word.bytes().all(|b| is_letter(&b) || b == b'_');
    word.len() >= TOKEN_LENGTH
        && !is_code(u8::is_ascii_lowercase)
        && !is_code(u8::is_ascii_uppercase)
}

/// Its claims are a JSON object in base64, and so begin with these letters.
fn is_jwt(word: &str) -> bool {
    word.contains(".eyJ")
}

fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    let name = name.replace(|c: char| !c.is_alphabetic(), "").to_lowercase();
    endings.iter().any(|ending| name.ends_with(ending))
}
