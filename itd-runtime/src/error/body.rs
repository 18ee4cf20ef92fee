//! Reads what it can from an error reply. Servers and their proxies each have their own shape, so
//! every part is optional and a part of the wrong type spoils no other.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::ErrorShape;
use crate::{surrogates, without_bom};

/// The longest plain-text body that is taken for a code.
const CODE_LENGTH: usize = 128;

/// The server's complaint about one field of a request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FieldError {
    /// The field's wire name.
    pub field: String,
    /// What is wrong with it.
    pub message: String,
}

#[derive(Debug, Default)]
pub(crate) struct ErrorBody {
    pub code: Option<String>,
    pub message: Option<String>,
    pub field_errors: Vec<FieldError>,
    pub wait: Option<Duration>,
    /// The body without its copy of the request.
    pub text: String,
}

impl ErrorBody {
    pub(crate) fn parse(body: &[u8], shape: &ErrorShape) -> Self {
        let text = String::from_utf8_lossy(body).into_owned();
        match serde_json::from_slice(&surrogates::mend(without_bom(text.as_bytes()))) {
            Ok(json @ (Value::Object(_) | Value::Array(_))) => Self::from_json(json, text, shape),
            _ => Self::from_text(text),
        }
    }

    fn from_text(text: String) -> Self {
        let line = text.trim_start_matches('\u{feff}').trim();
        let is_code = line.len() <= CODE_LENGTH
            && line.starts_with(|c: char| c.is_ascii_uppercase())
            && line.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        // Markup and broken JSON are no message, and the latter may echo the request.
        let is_prose = !is_code && !line.is_empty() && !line.starts_with(['<', '{', '[']);
        Self {
            code: is_code.then(|| line.to_owned()),
            message: is_prose.then(|| line.to_owned()),
            text,
            ..Self::default()
        }
    }

    fn from_json(mut json: Value, mut text: String, shape: &ErrorShape) -> Self {
        // Schema validators answer with the request that they found, passwords and all.
        for place in shape.echo {
            if let Some(echo) = json.pointer_mut(&pointer(place)) {
                *echo = "[redacted]".into();
                text = json.to_string();
            }
        }
        let values = |places: &'static [&str]| places.iter().filter_map(|place| at(&json, place));
        let case = shape.cases.iter().find(|case| text_at(&json, case.at) == Some(case.is));

        let code = code(&json, shape).or_else(|| case?.code.map(str::to_owned));
        let message = values(shape.message).find_map(Value::as_str).map(str::to_owned);
        let message = message.or_else(|| fill(case?.message?, &json));
        let wait = values(shape.wait).find_map(|value| {
            let seconds = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
            Duration::try_from_secs_f64(seconds).ok()
        });
        let field_errors = values(shape.fields).flat_map(field_errors).collect();
        Self { code, message, field_errors, wait, text }
    }
}

impl ErrorShape {
    /// What a limiter needs of an error's body, for `itd proxy`.
    #[doc(hidden)]
    pub fn code_and_wait(&self, body: &[u8]) -> (Option<String>, Option<Duration>) {
        let ErrorBody { code, wait, .. } = ErrorBody::parse(body, self);
        (code, wait)
    }
}

fn pointer(place: &str) -> String {
    place.split('.').map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect()
}

fn at<'a>(json: &'a Value, place: &str) -> Option<&'a Value> {
    json.pointer(&pointer(place))
}

fn text_at<'a>(json: &'a Value, place: &str) -> Option<&'a str> {
    at(json, place)?.as_str()
}

/// A name says more than a number, and text that may be a message is the last resort.
fn code(json: &Value, shape: &ErrorShape) -> Option<String> {
    let (shared, own): (Vec<&str>, Vec<&str>) =
        shape.code.iter().partition(|place| shape.message.contains(place));
    let is_code = |text: &&str| text.contains('_') && !text.contains(' ');
    let name = own.iter().find_map(|place| text_at(json, place)).map(str::to_owned);
    name.or_else(|| own.iter().find_map(|place| Some(at(json, place)?.as_i64()?.to_string())))
        .or_else(|| Some(shared.iter().filter_map(|p| text_at(json, p)).find(is_code)?.to_owned()))
}

/// Puts the text at each `{place}` into `template`, if the body has them all.
fn fill(template: &str, json: &Value) -> Option<String> {
    let pieces = template.split(['{', '}']).enumerate();
    pieces.map(|(i, piece)| if i % 2 == 0 { Some(piece) } else { text_at(json, piece) }).collect()
}

/// Reads `{field: text}`, `{field: [text]}` or `[{field, message}]`.
fn field_errors(value: &Value) -> Vec<FieldError> {
    let error = |field: &str, message: &Value| {
        Some(FieldError { field: field.to_owned(), message: message.as_str()?.to_owned() })
    };
    match value {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(field, said)| {
                let messages = said.as_array().map_or(std::slice::from_ref(said), Vec::as_slice);
                messages.iter().filter_map(move |message| error(field, message))
            })
            .collect(),
        Value::Array(items) => items
            .iter()
            .filter_map(|item| {
                error(item["field"].as_str().or(item["property"].as_str())?, &item["message"])
            })
            .collect(),
        _ => Vec::new(),
    }
}
