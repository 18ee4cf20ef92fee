//! Spoiling one item of a reply's list.

use axum::body::to_bytes;
use axum::response::Response;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use serde_json::{Value, json};

/// Puts each value of the item at `index` into a list of its own.
pub(crate) async fn spoil_item(reply: Response, index: usize) -> Response {
    // The body of a stream never ends.
    if reply.headers().get(CONTENT_TYPE).is_none_or(|kind| kind != "application/json") {
        return reply;
    }
    let (mut head, body) = reply.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let mut document: Value = serde_json::from_slice(&body).unwrap_or_default();
    let wrap = |value: &mut Value| *value = json!([value.take()]);
    match item(&mut document, index) {
        Some(Value::Object(fields)) => fields.values_mut().for_each(wrap),
        Some(other) => wrap(other),
        None => return Response::from_parts(head, body.into()),
    }
    head.headers.remove(CONTENT_LENGTH);
    Response::from_parts(head, document.to_string().into())
}

/// The item at `index` of the first list that has one.
fn item(value: &mut Value, index: usize) -> Option<&mut Value> {
    match value {
        Value::Array(items) => items.get_mut(index),
        Value::Object(fields) => fields.values_mut().find_map(|value| item(value, index)),
        _ => None,
    }
}
