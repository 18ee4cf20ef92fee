//! What an operation sends: its parameters and its body.

use serde_json::{Value, json};

use super::{object, schemas, tidy};
use crate::model::{Api, Body, Field, Operation, Position, Style, Type, word};

/// OpenAPI ignores parameters that name these. The first is the media type of the body.
const IGNORED_HEADERS: [&str; 2] = ["content-type", "accept"];

pub(super) fn parameters(api: &Api, op: &Operation, path: &str) -> Vec<Value> {
    let mut path_names = path.split(['{', '}']).skip(1).step_by(2);
    let is_parameter =
        |position| matches!(position, Position::Path | Position::Query | Position::Header);
    let given = op.params.iter().filter(|param| is_parameter(param.position)).map(|param| {
        let field = &param.field;
        let name = if param.position == Position::Path { path_names.next() } else { None };
        let mut entry = style(api, field).unwrap_or(json!({}));
        entry["name"] = name.unwrap_or(&field.wire).into();
        entry["in"] = word(param.position).into();
        entry["required"] = (!field.optional).into();
        entry["description"] = field.doc.as_str().into();
        let schema = schemas::field(field, field.nullable);
        match field.style {
            Style::Json => entry["content"] = json!({ "application/json": { "schema": schema } }),
            _ => entry["schema"] = schema,
        }
        tidy(entry)
    });
    let mut all: Vec<_> = given.collect();
    let header =
        |name, schema| json!({ "name": name, "in": "header", "required": true, "schema": schema });
    let key = op
        .idempotency_key
        .iter()
        .map(|name| header(name, json!({ "type": "string", "format": "uuid" })));
    let fixed = op
        .static_headers
        .iter()
        .chain(&api.headers)
        .map(|(name, value)| header(name, json!({ "type": "string", "const": value })));
    let header_name = |param: &Value| {
        param["name"].as_str().filter(|_| param["in"] == "header").map(str::to_lowercase)
    };
    for extra in key.chain(fixed) {
        if !all.iter().any(|param| header_name(param) == header_name(&extra)) {
            all.push(extra);
        }
    }
    all.retain(|param| header_name(param).is_none_or(|name| !IGNORED_HEADERS.contains(&&*name)));
    all
}

/// `style` and `explode`, unless the field is JSON or repeats its key.
fn style(api: &Api, field: &Field) -> Option<Value> {
    let (style, explode) = match field.style {
        Style::Json => return None,
        Style::Repeat if api.is_flat(&field.ty) => return None,
        Style::Repeat | Style::Brackets => ("deepObject", true),
        Style::Comma => ("form", false),
        Style::Space => ("spaceDelimited", false),
        Style::Pipe => ("pipeDelimited", false),
        Style::Flat => ("form", true),
    };
    Some(json!({ "style": style, "explode": explode }))
}

pub(super) fn body(api: &Api, op: &Operation) -> Option<Value> {
    const URL_ENCODED: &str = "application/x-www-form-urlencoded";
    let fields = || schemas::fields(op.body_fields(), true);
    let whole = || op.body_fields().next().map(|field| schemas::field(field, field.nullable));
    let (usual, schema) = match op.body {
        Body::None => return None,
        Body::Object => ("application/json", fields()),
        Body::Whole => ("application/json", whole()?),
        Body::Multipart => ("multipart/form-data", fields()),
        Body::Form => (URL_ENCODED, fields()),
        Body::WholeForm => (URL_ENCODED, whole()?),
        Body::Bytes => {
            ("application/octet-stream", json!({ "type": "string", "format": "binary" }))
        }
        Body::Text => ("text/plain", schemas::of(&Type::String)),
    };
    let stated = op.static_headers.iter().find(|(name, _)| name == "content-type");
    let media_type = stated.map_or(usual, |(_, value)| value.as_str());

    let encoding = op.body_fields().filter_map(|field| {
        let encoding = match (op.body, field.style) {
            (_, Style::Json) => json!({ "contentType": "application/json" }),
            (Body::Multipart, Style::Repeat) => return None,
            (Body::Multipart | Body::Form, _) => style(api, field)?,
            _ => return None,
        };
        Some((&field.wire, encoding))
    });
    let encoding = Some(object(encoding)).filter(|encoding| *encoding != json!({}));
    let content = tidy(json!({ "schema": schema, "encoding": encoding }));
    let is_optional = op.body == Body::Whole && op.body_fields().any(|field| field.optional);
    Some(json!({ "required": !is_optional, "content": { media_type: content } }))
}
