//! Types and models as JSON Schema.

use serde_json::{Value, json};

use super::{object, tidy};
use crate::model::{Field, IdKind, Model, Pagination, Place, Shape, Type, word};

pub(super) fn of(ty: &Type) -> Value {
    match ty {
        Type::String => json!({ "type": "string" }),
        Type::Secret => json!({ "type": "string", "format": "password" }),
        Type::Integer => json!({ "type": "integer", "format": "int64" }),
        Type::Unsigned => json!({ "type": "integer", "format": "uint64" }),
        Type::Number => json!({ "type": "number" }),
        Type::Decimal => json!({ "type": "number", "format": "decimal" }),
        Type::Boolean => json!({ "type": "boolean" }),
        // Not `date-time`: that is RFC 3339 alone, and a timestamp has other spellings.
        Type::Timestamp => json!({ "type": ["string", "number"], "format": "timestamp" }),
        Type::Cursor => json!({ "type": ["string", "number"] }),
        Type::File => json!({ "type": "string", "contentMediaType": "application/octet-stream" }),
        Type::Json => json!({}),
        Type::List(item) => json!({ "type": "array", "items": of(item) }),
        Type::Map(_, value) => json!({ "type": "object", "additionalProperties": of(value) }),
        Type::Model(name) => json!({ "$ref": format!("#/components/schemas/{name}") }),
    }
}

fn or_null(mut schema: Value) -> Value {
    match schema.get_mut("type") {
        Some(Value::Array(types)) => types.push("null".into()),
        Some(one) => *one = json!([one, "null"]),
        None => schema = json!({ "anyOf": [schema, { "type": "null" }] }),
    }
    schema
}

fn any_of(mut schemas: Vec<Value>) -> Value {
    if schemas.len() == 1 { schemas.remove(0) } else { json!({ "anyOf": schemas }) }
}

fn described(mut schema: Value, doc: &str) -> Value {
    if !doc.is_empty() {
        schema["description"] = doc.into();
    }
    schema
}

/// Places as JSONPath.
pub(super) fn paths(places: &[Place]) -> Vec<String> {
    places
        .iter()
        .map(|place| place.iter().fold("$".to_owned(), |path, key| format!("{path}.{key}")))
        .collect()
}

pub(super) fn field(field: &Field, nullable: bool) -> Value {
    let mut schema = if nullable { or_null(of(&field.ty)) } else { of(&field.ty) };
    let extras = json!({
        "maxItems": field.max_items,
        "readOnly": field.read_only.then_some(true),
        "x-media-types": field.mime,
        "x-generate": field.generate.as_ref().map(|generate| {
            tidy(json!({ "value": word(generate.value), "for-each": generate.for_each }))
        }),
        "x-also": paths(&field.also),
    });
    if let (Value::Object(schema), Value::Object(extras)) = (&mut schema, tidy(extras)) {
        schema.extend(extras);
        schema.extend(field.default.clone().map(|default| ("default".to_owned(), default)));
    }
    schema
}

/// An object. One that is only received may have null for any key that it may lack.
pub(super) fn fields<'a>(fields: impl Iterator<Item = &'a Field> + Clone, is_sent: bool) -> Value {
    let properties = fields.clone().map(|each| {
        let nullable = each.nullable || !is_sent && !each.is_required();
        (&each.wire, described(field(each, nullable), &each.doc))
    });
    let is_there = |field: &Field| if is_sent { !field.optional } else { field.is_required() };
    let required = fields.filter(|field| is_there(field) && field.also.is_empty());
    let required: Vec<_> = required.map(|field| &field.wire).collect();
    tidy(json!({ "type": "object", "properties": object(properties), "required": required }))
}

pub(super) fn model(model: &Model, is_sent: bool) -> Value {
    let schema = match &model.shape {
        Shape::Id { kind: IdKind::String, .. } => of(&Type::String),
        Shape::Id { kind: IdKind::Integer, .. } => of(&Type::Integer),
        Shape::Enum(values) => {
            let kind = if values.iter().all(|value| value.wire.is_string()) {
                "string"
            } else {
                "integer"
            };
            let known: Vec<_> = values.iter().map(|value| &value.wire).collect();
            // The second branch is what keeps the enum open.
            json!({ "anyOf": [{ "type": kind, "enum": known }, { "type": kind }] })
        }
        Shape::Union(variants) => {
            let variants = variants.iter().map(|variant| {
                let mut schema = described(of(&variant.ty), &variant.doc);
                if !variant.when.is_empty() {
                    schema["properties"] = object(
                        variant.when.iter().map(|(key, value)| (key, json!({ "const": value }))),
                    );
                }
                schema
            });
            json!({ "anyOf": Value::from_iter(variants) })
        }
        Shape::Struct { fields: all, .. } => fields(all.iter(), is_sent),
    };
    described(schema, &model.doc)
}

/// Puts `schema` at `place` inside `root`, unless something that is no object is in the way.
fn insert(root: &mut Value, place: &[String], schema: Value, required: bool) {
    let Some((key, rest)) = place.split_first() else {
        if root.is_null() {
            *root = schema;
        }
        return;
    };
    if root.is_null() {
        *root = json!({ "type": "object" });
    }
    if root["type"] == "object" {
        if required {
            root["required"] = json!([key]);
        }
        insert(&mut root["properties"][key], rest, schema, required);
    }
}

/// A reply that has `schema` at `place`.
pub(super) fn holding(place: &[String], schema: Value, may_lack: bool) -> Value {
    let mut root = Value::Null;
    insert(&mut root, place, if may_lack { or_null(schema) } else { schema }, !may_lack);
    root
}

pub(super) fn value(ty: &Type, at: &[Place], may_lack: bool) -> Value {
    any_of(at.iter().map(|place| holding(place, of(ty), may_lack)).collect())
}

pub(super) fn page(
    item: &Type,
    at: &[Place],
    may_lack: bool,
    beside: Option<&str>,
    pagination: &Pagination,
) -> Value {
    let form = |place: &Place| {
        let mut page = holding(place, of(&Type::List(Box::new(item.clone()))), may_lack);
        let signs = [
            (&pagination.next, Type::Cursor),
            (&pagination.has_more, Type::Boolean),
            (&pagination.total, Type::Integer),
        ];
        for (places, ty) in signs {
            if let Some(place) = places.first() {
                insert(&mut page, place, or_null(of(&ty)), false);
            }
        }
        if let (Some(name), Some((_, holder))) = (beside, place.split_last()) {
            page["allOf"] = json!([holding(holder, of(&Type::Model(name.to_owned())), false)]);
        }
        page
    };
    any_of(at.iter().map(form).collect())
}
