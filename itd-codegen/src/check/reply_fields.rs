//! The keys of an operation that name fields of its reply's model: `unique_by` and `assume`.

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::Checker;
use crate::diagnostics::At;
use crate::model::{
    ASSUMED, Assumption, Field, IdKind, Model, Operation, Response, Retry, Shape, Type, innermost,
};
use crate::parse::format;
use crate::parse::notation::Notation;
use crate::parse::shape::Either;

type Models = IndexMap<String, Model>;

impl Checker<'_> {
    /// Runs after the operations and the models, as it needs both.
    pub(super) fn reply_fields(
        &mut self,
        operation: &mut Operation,
        models: &Models,
    ) -> Option<()> {
        let spec = self.spec;
        let raw = spec.operations.get(operation.alias_of.as_ref().unwrap_or(&operation.id))?;
        if let Response::Page { item, .. } = &operation.response {
            let pagination = match &raw.pagination.as_ref()?.value {
                Either::Short(name) => spec.paginations.get(name)?,
                Either::Mapping(pagination) => pagination,
            };
            for key in &pagination.unique_by {
                self.unique_by(key, item, models);
            }
        }
        operation.assumptions = self.assumptions(raw.response.as_ref()?, operation, models);
        Some(())
    }

    fn unique_by(&mut self, key: &At<String>, item: &Type, models: &Models) {
        let field = fields(item, models).into_iter().flatten().find(|it| it.wire == key.value);
        // Items that lack a field with a default would all pass for one.
        let field = field.filter(|field| field.default.is_none());
        let ty = if key.value == "$" { Some(item) } else { field.map(|field| &field.ty) };
        let tells_apart = |ty: &Type| {
            matches!(ty, Type::String | Type::Integer | Type::Timestamp)
                || matches!(shape(ty, models), Some(Shape::Id { .. } | Shape::Enum(_)))
        };
        if !ty.is_some_and(tells_apart) {
            self.report.error(
                key.at,
                format!("`{}` cannot tell one `{item}` from another", key.value),
                "name a field with no default that is a string, integer, timestamp, id or enum, \
                 or `$` for an item that is one",
            );
        }
    }

    fn assumptions(
        &mut self,
        raw: &format::Response,
        operation: &Operation,
        models: &Models,
    ) -> Option<Vec<Assumption>> {
        let at = raw.keys.at("assume")?;
        let fields = match &operation.response {
            Response::Value { ty, optional: false, .. } if operation.retry != Retry::Safe => {
                fields(ty, models)
            }
            _ => None,
        };
        let Some(fields) = fields else {
            let hint = "it is for a write whose response is a model with `fields`, and has no `?`";
            self.report.error(at, "`assume` cannot stand here", hint);
            return None;
        };
        if fields.iter().any(|field| field.ident.as_str() == ASSUMED || field.wire == ASSUMED) {
            let message = format!("`assume` adds the field `{ASSUMED}`, which the model has");
            self.report.error(at, message, "make the details optional instead");
        }
        let assumptions = raw.assume.iter().filter_map(|(key, raw)| {
            let Some(field) = fields.iter().find(|field| field.wire == key.value) else {
                self.report.unknown("field", &key, fields.iter().map(|field| field.wire.as_str()));
                return None;
            };
            if field.optional || field.nullable {
                let message = format!("`{}` may be missing as it is", key.value);
                self.report.error(key.at, message, "remove it from `assume`");
            }
            self.assumption(field, raw, operation, models)
        });
        Some(assumptions.collect())
    }

    fn assumption(
        &mut self,
        field: &Field,
        raw: &format::Assumption,
        operation: &Operation,
        models: &Models,
    ) -> Option<Assumption> {
        let value = raw.value.as_ref()?;
        let text = value.0.as_str().map_or_else(|| value.0.to_string(), str::to_owned);
        let sent = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        let param = sent.and_then(|name| {
            let mut params = operation.params.iter().map(|param| &param.field);
            let is_plain = *innermost(&field.ty) != Type::Secret;
            let param = params.find(|it| it.wire == name && it.ty == field.ty && is_plain);
            if param.is_none() {
                let message = format!("no parameter `{name}` can stand in for `{}`", field.wire);
                self.report.error(value.at, message, "name one of the same type that is no secret");
            }
            param.cloned()
        });
        let json = if text == "now" && field.ty == Type::Timestamp {
            None
        } else if text == "empty" || sent.is_some() {
            let default = field.default.clone().filter(|_| sent.is_some());
            let json = default.or_else(|| empty_object(&field.ty, models));
            let json = json.or_else(|| empty(&field.ty, models));
            if json.is_none() {
                let message = format!("`{}` has no empty value", field.ty);
                self.report.error(value.at, message, "make the field optional instead");
            }
            Some(json?)
        } else {
            let notation = Notation { default: Some(text), ..Notation::bare(field.ty.clone()) };
            Some(self.default(&value.at.holds(notation))?)
        };
        let unless = [field.also.clone(), self.inner_places(&raw.unless)].concat();
        Some(Assumption { key: field.wire.clone(), param, json, unless })
    }
}

fn shape<'a>(ty: &Type, models: &'a Models) -> Option<&'a Shape> {
    if let Type::Model(name) = ty { Some(&models.get(name)?.shape) } else { None }
}

fn fields<'a>(ty: &Type, models: &'a Models) -> Option<&'a [Field]> {
    if let Shape::Struct { fields, .. } = shape(ty, models)? { Some(fields) } else { None }
}

/// An object whose required fields are all [`empty`].
fn empty_object(ty: &Type, models: &Models) -> Option<Json> {
    let required = fields(ty, models)?.iter().filter(|field| field.is_required());
    required.map(|field| Some((field.wire.clone(), empty(&field.ty, models)?))).collect()
}

fn empty(ty: &Type, models: &Models) -> Option<Json> {
    Some(match (ty, shape(ty, models)) {
        (Type::String, _) | (_, Some(Shape::Id { kind: IdKind::String, .. })) => json!(""),
        (_, Some(Shape::Enum(values))) if values.iter().all(|it| it.wire.is_string()) => json!(""),
        (Type::Integer | Type::Number | Type::Timestamp, _)
        | (_, Some(Shape::Id { .. } | Shape::Enum(_))) => json!(0),
        (Type::Boolean, _) => json!(false),
        (Type::List(_), _) => json!([]),
        (Type::Map(..) | Type::Json, _) => json!({}),
        _ => return None,
    })
}
