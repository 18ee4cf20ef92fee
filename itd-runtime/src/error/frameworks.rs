//! The validation errors of web frameworks that give their reasons in place of a message.

use serde::Deserialize;
use serde_json::Value;

use super::FieldError;

/// Each repeats the path of its field, so a small body could otherwise fill the memory.
const MOST: usize = 100;
/// Where in a request FastAPI found a field. It stands before the field's own path.
const REQUEST_PARTS: &[&str] = &["body", "cookie", "header", "path", "query"];

#[derive(Deserialize)]
struct FastApiComplaint {
    loc: Vec<Value>,
    msg: String,
}

/// The complaints in `body`, if it has one of the known shapes. One about the request as a whole
/// has an empty `field`.
pub(super) fn complaints(body: &[u8]) -> Vec<FieldError> {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    fast_api(&body).or_else(|| django(&body)).or_else(|| nest(&body)).unwrap_or_default()
}

/// `{"detail": [{"loc": ["body", "name"], "msg": "short"}]}`
fn fast_api(body: &Value) -> Option<Vec<FieldError>> {
    let complaint = |FastApiComplaint { loc, msg }| {
        let is_in_part =
            matches!(&loc[..], [first, _, ..] if REQUEST_PARTS.iter().any(|it| first == it));
        let steps = loc.iter().skip(is_in_part.into());
        let steps: Vec<_> =
            steps.map(|step| step.as_str().map_or_else(|| step.to_string(), Into::into)).collect();
        FieldError { field: steps.join("."), message: msg }
    };
    Some(Vec::deserialize(&body["detail"]).ok()?.into_iter().map(complaint).collect())
}

/// `{"statusCode": 400, "message": ["name is short"]}`
fn nest(body: &Value) -> Option<Vec<FieldError>> {
    let complaint = |message| FieldError { field: String::new(), message };
    Some(Vec::deserialize(&body["message"]).ok()?.into_iter().map(complaint).collect())
}

/// `{"name": ["short"], "pets": [{}, {"age": ["negative"]}]}`, and nothing else beside them.
fn django(body: &Value) -> Option<Vec<FieldError>> {
    let mut found = Vec::new();
    collect_lists_of_text(body, "", &mut found)?;
    Some(found)
}

/// `None` if `value` holds anything that is no complaint.
fn collect_lists_of_text(value: &Value, field: &str, found: &mut Vec<FieldError>) -> Option<()> {
    let inner = |key: &str| match (field, key) {
        (_, "non_field_errors") => field.to_owned(),
        ("", _) => key.to_owned(),
        _ => format!("{field}.{key}"),
    };
    match value {
        Value::Object(fields) => {
            for (key, value) in fields {
                collect_lists_of_text(value, &inner(key), found)?;
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                match item.as_str() {
                    _ if found.len() == MOST => break,
                    Some(text) => {
                        found.push(FieldError { field: field.into(), message: text.into() })
                    }
                    None => collect_lists_of_text(item, &inner(&index.to_string()), found)?,
                }
            }
        }
        _ => return None,
    }
    Some(())
}
