//! An operation or a model in the keys of the spec, as briefly as they allow.

use crate::import::document::Node;
use crate::import::draft::{Body, EnumValue, Field, Model, Operation, Response, Shape, Variant};
use crate::model::{Style, Type, word};

fn text(text: &str) -> Node {
    Node::from(text).unless_empty()
}

/// The value under `main` alone, if no other key says anything.
fn shortest<const N: usize>(main: (&str, Node), others: [(&str, Node); N]) -> Node {
    if others.iter().all(|(_, value)| *value == Node::Null) {
        return main.1;
    }
    Node::map([main].into_iter().chain(others))
}

pub(super) fn operation(operation: &Operation<'_>) -> Node {
    let Operation { doc, method, path, tags, params, query, headers, .. } = operation;
    let auth = operation.auth.as_deref().map(|auth| match auth {
        [] => "none".into(),
        words => list(words),
    });
    let is_implied = |it: &&Field| it.ty == Type::String && it.doc.is_empty() && it.name.is_none();
    let whole = |ty: &Type| Node::from(ty.to_string());
    let body = match &operation.body {
        Body::None => ("body", Node::Null),
        Body::Json(all) => ("body", fields(all)),
        Body::WholeJson { ty, optional, nullable } => {
            ("body", notation(ty, *optional, *nullable).into())
        }
        Body::Form(all) => ("form", fields(all)),
        Body::WholeForm(ty) => ("form", whole(ty)),
        Body::Multipart(all) => ("multipart", fields(all)),
        Body::Bytes => ("body", "bytes".into()),
        Body::Text => ("body", "text".into()),
    };
    let (stream, response) = match &operation.response {
        Response::None => (None, "none".into()),
        Response::Bytes => (None, "bytes".into()),
        Response::Text => (None, "text".into()),
        Response::Json { ty, optional } => (None, notation(ty, *optional, false).into()),
        Response::Page { ty, at, or_empty } => {
            let ty = format!("{ty}{}", if *or_empty { " = empty" } else { "" });
            (None, Node::map([("type", ty.into()), ("at", at.clone())]))
        }
        Response::Events(ty) => (Some("sse"), whole(ty)),
        Response::Socket(ty) => (Some("websocket"), whole(ty)),
    };
    let head = [
        ("doc", text(doc)),
        ("method", text(method)),
        ("path", text(path)),
        ("tags", list(tags)),
        ("host", operation.host.clone().into()),
        ("bucket", operation.bucket.clone().into()),
        ("auth", auth.into()),
        ("shares_route_with", operation.shares_route_with.clone().into()),
    ];
    let tail = [
        ("params", fields(params.iter().filter(|it| !is_implied(it))).unless_empty()),
        ("query", fields(query).unless_empty()),
        ("headers", fields(headers).unless_empty()),
        body,
        ("body_overrides", fields(&operation.body_overrides).unless_empty()),
        ("content_type", operation.content_type.clone().into()),
        ("stream", stream.into()),
        ("response", response),
        ("not_ready", operation.not_ready.as_ref().map(whole).into()),
        ("error", operation.error.clone().into()),
    ];
    Node::map(head.into_iter().chain(operation.settings.iter().cloned()).chain(tail))
}

pub(super) fn model(Model { doc, shape, .. }: &Model<'_>) -> Node {
    let (kind, keep_unknown) = match shape {
        Shape::Object { fields: all, keep_unknown } => (("fields", fields(all)), *keep_unknown),
        Shape::Enum(values) => (("enum", enum_values(values)), false),
        Shape::Union(variants) => (("union", Node::map(variants.iter().map(variant))), false),
    };
    Node::map([
        ("doc", text(doc)),
        ("keep_unknown", keep_unknown.then_some(Node::Boolean(true)).into()),
        kind,
    ])
}

fn list(words: &[String]) -> Node {
    match words {
        [one] => one.as_str().into(),
        words => Node::from_iter(words.iter().cloned()).unless_empty(),
    }
}

fn notation(ty: &Type, optional: bool, nullable: bool) -> String {
    let optional = if optional { "?" } else { "" };
    let nullable = if nullable { " | null" } else { "" };
    format!("{ty}{optional}{nullable}")
}

fn fields<'f>(fields: impl IntoIterator<Item = &'f Field>) -> Node {
    Node::map(fields.into_iter().map(|field| {
        let mut line = notation(&field.ty, field.optional, field.nullable);
        if let Some(value) = &field.constant {
            line += &format!(" = {}", serde_json::json!(value));
        }
        if !field.doc.is_empty() {
            line += &format!(" -- {}", field.doc);
        }
        let others = [
            ("name", field.name.clone().into()),
            ("style", (field.style != Style::Repeat).then(|| word(field.style)).into()),
            ("read_only", field.read_only.then_some(Node::Boolean(true)).into()),
            ("generate", field.generate.clone().into()),
        ];
        (field.wire.as_str(), shortest(("type", line.into()), others))
    }))
}

fn enum_values(values: &[EnumValue]) -> Node {
    if values.iter().all(|it| it.doc.is_empty() && it.value.as_str() == Some(&it.name)) {
        return values.iter().map(|it| it.value.clone()).collect();
    }
    let entry = |it: &EnumValue| shortest(("value", it.value.clone()), [("doc", text(&it.doc))]);
    Node::map(values.iter().map(|it| (it.name.as_str(), entry(it))))
}

fn variant(Variant { name, ty, when }: &Variant) -> (&str, Node) {
    let when = Node::map(when.iter().cloned()).unless_empty();
    (name, shortest(("type", ty.to_string().into()), [("when", when)]))
}
