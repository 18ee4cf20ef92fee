//! Reads what it can from an error reply. Servers and their proxies each have their own shape, so
//! every part is optional and a part of the wrong type spoils no other.

use std::fmt;
use std::time::Duration;

use http::StatusCode;
use itd_limiter::{ErrorParts, ErrorPlaces, json};
use memchr::memmem;
use serde::Serialize;
use serde_json::Value;

use super::{ErrorShape, frameworks};
use crate::surrogates;

/// The server's complaint about one field of a request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FieldError {
    /// The field's wire name.
    pub field: String,
    /// What is wrong with it.
    pub message: String,
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.field.as_str() {
            "" => f.write_str(&self.message),
            field => write!(f, "{field}: {}", self.message),
        }
    }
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
    pub(crate) fn parse(
        status: StatusCode,
        body: &[u8],
        places: &ErrorPlaces,
        shape: &ErrorShape,
    ) -> Self {
        let mut text = String::from_utf8_lossy(body).into_owned();
        // Schema validators answer with the request that they found, passwords and all.
        for place in &shape.echo {
            if let Some(echo) = json::scan(text.as_bytes(), [place.as_str()]).get(place) {
                text.replace_range(echo.range(), r#""[redacted]""#);
            }
        }
        let mended = surrogates::mend(text.as_bytes());
        let ErrorParts { code, message, wait, .. } = places.read(&mended);
        let field_errors =
            values_at(&mended, &shape.fields).iter().flat_map(field_errors).collect();
        let mut said = Self { code, message, field_errors, wait, text: String::new() };
        if status.is_client_error() && said.field_errors.is_empty() {
            said.add_complaints(status, frameworks::complaints(&mended));
        }
        Self { text, ..said }
    }

    /// A framework's complaints are its whole reason, so the message has them too.
    fn add_complaints(&mut self, status: StatusCode, mut complaints: Vec<FieldError>) {
        if complaints.is_empty() {
            return;
        }
        let own = self.message.take().filter(|it| Some(it.as_str()) != status.canonical_reason());
        let parts = own.into_iter().chain(complaints.iter().map(FieldError::to_string));
        self.message = Some(parts.collect::<Vec<_>>().join("; "));
        complaints.retain(|complaint| !complaint.field.is_empty());
        self.field_errors = complaints;
    }
}

impl ErrorShape {
    /// Whether the body of a 2xx reply says that the call failed.
    pub(crate) fn reports_failure(&self, body: &[u8]) -> bool {
        // Most bodies have none of the keys, and need no reading.
        let mut places = self.failed_if_set.iter().chain(&self.failed_if_false);
        if !places.any(|place| has_last_key(body, place)) {
            return false;
        }
        let body = surrogates::mend(body);
        values_at(&body, &self.failed_if_set).iter().any(is_set)
            || values_at(&body, &self.failed_if_false).iter().any(|value| value == false)
    }
}

fn has_last_key(body: &[u8], place: &str) -> bool {
    let key = place.rsplit('.').next().unwrap_or(place);
    key.parse::<usize>().is_ok() || memmem::find(body, format!("\"{key}\"").as_bytes()).is_some()
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_i64() != Some(0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
    }
}

/// The values that `body` has at any of the places.
fn values_at(body: &[u8], places: &[String]) -> Vec<Value> {
    let found = json::scan(body, places.iter().map(String::as_str));
    let value = |place: &String| serde_json::from_slice(&body[found.get(place)?.range()]).ok();
    places.iter().filter_map(value).collect()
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
