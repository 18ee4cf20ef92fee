//! Reads what it can from an error reply. Servers and their proxies each have their own shape, so
//! every part is optional and a part of the wrong type spoils no other.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::{Secret, surrogates};

/// The longest plain-text body that is taken for a code.
const CODE_LENGTH: usize = 128;
/// A message is cut here; the body stays whole.
const MESSAGE_LENGTH: usize = 500;
/// Shorter secrets are not looked for, as they would match ordinary text.
const SECRET_LENGTH: usize = 6;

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
    /// The body without the request's secrets.
    pub text: String,
}

impl ErrorBody {
    pub(crate) fn parse(body: &[u8], secrets: &[Secret]) -> Self {
        let text = conceal(String::from_utf8_lossy(body).into_owned(), secrets);
        let mut parsed = match serde_json::from_slice(&surrogates::mend(text.as_bytes())) {
            Ok(json @ Value::Object(_)) => Self::from_json(json, text),
            _ => Self::from_text(text),
        };
        if let Some(message) = &mut parsed.message {
            message.truncate(message.floor_char_boundary(MESSAGE_LENGTH));
        }
        parsed
    }

    fn from_text(text: String) -> Self {
        let line = text.trim();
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

    fn from_json(mut json: Value, mut text: String) -> Self {
        // Schema validators answer with the request that they found, passwords and all.
        if let Some(echo) = json.get_mut("found") {
            *echo = "[redacted]".into();
            text = json.to_string();
        }
        let levels = [&json["error"], &json];
        let values = |keys: &'static [&str]| {
            levels.into_iter().flat_map(move |level| keys.iter().map(move |key| &level[key]))
        };
        let string = |keys| values(keys).find_map(Value::as_str).map(str::to_owned);
        let is_validation = json["type"] == "validation";

        let bare = json["error"].as_str().map(str::to_owned);
        let code = string(&["code"])
            .or_else(|| values(&["code"]).find_map(Value::as_i64).map(|code| code.to_string()))
            .or_else(|| bare.clone().filter(|text| text.contains('_') && !text.contains(' ')))
            .or_else(|| is_validation.then(|| "VALIDATION_ERROR".to_owned()));
        let message = string(&["message", "detail", "title"]).or(bare).or_else(|| {
            let part = json["on"].as_str().filter(|_| is_validation)?;
            Some(format!("the request's {part} is not valid"))
        });
        let wait = values(&["retryAfter", "retry_after"]).find_map(|value| {
            let seconds = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
            Duration::try_from_secs_f64(seconds).ok()
        });
        let field_errors = values(&["errors", "violations"]).flat_map(field_errors).collect();
        Self { code, message, field_errors, wait, text }
    }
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

fn conceal(mut text: String, secrets: &[Secret]) -> String {
    for secret in secrets.iter().map(Secret::expose).filter(|s| s.len() >= SECRET_LENGTH) {
        let quoted = Value::from(secret).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        text = text.replace(escaped, "[secret]").replace(secret, "[secret]");
    }
    text
}
