//! The keys of an operation that name fields of its reply's model: `unique_by` and `assume`.

use indexmap::IndexMap;

use super::Checker;
use crate::diagnostics::At;
use crate::model::{
    Assumed, Assumption, Field, Model, Operation, Response, Retry, Shape, Type, innermost,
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
        operation.assumptions = self.assumptions(raw.response.as_ref()?, operation, models)?;
        Some(())
    }

    fn unique_by(&mut self, key: &At<String>, item: &Type, models: &Models) {
        let field = fields(item, models).into_iter().flatten().find(|it| it.wire == key.value);
        // Items that lack a field with a default would all pass for one.
        let field = field.filter(|field| field.default.is_none());
        let ty = if key.value == "$" { Some(item) } else { field.map(|field| &field.ty) };
        let tells_apart = |ty: &Type| {
            matches!(ty, Type::String | Type::Integer | Type::Unsigned | Type::Timestamp)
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
        let assumptions = raw.assume.iter().filter_map(|(key, raw)| {
            let Some(field) = fields.iter().find(|field| field.wire == key.value) else {
                self.report.unknown("field", &key, fields.iter().map(|field| field.wire.as_str()));
                return None;
            };
            self.assumption(field, raw, operation)
        });
        Some(assumptions.collect())
    }

    fn assumption(
        &mut self,
        field: &Field,
        raw: &format::Assumption,
        operation: &Operation,
    ) -> Option<Assumption> {
        let written = raw.value.as_ref()?;
        let text = written.0.as_str().map_or_else(|| written.0.to_string(), str::to_owned);
        let value = if let Some(name) = text.strip_prefix('{').and_then(|it| it.strip_suffix('}')) {
            let param = self.sent_value(&written.at.holds(name.to_owned()), field, operation)?;
            Assumed::Sent(Box::new(param))
        } else if text == "empty" || text == "now" {
            let message = format!("`{text}` would be a value that nobody sent or received");
            self.report.error(written.at, message, "make the field optional with `?` instead");
            return None;
        } else {
            let notation = Notation { default: Some(text), ..Notation::bare(field.ty.clone()) };
            Assumed::Fixed(self.default(&written.at.holds(notation))?)
        };
        let unless = [field.also.clone(), self.inner_places(&raw.unless)].concat();
        Some(Assumption { key: field.wire.clone(), value, unless })
    }

    /// The parameter called `name`, whose value `field` repeats.
    fn sent_value(
        &mut self,
        name: &At<String>,
        field: &Field,
        operation: &Operation,
    ) -> Option<Field> {
        let mut params = operation.params.iter().map(|param| &param.field);
        let param = params.find(|param| param.wire == name.value && param.ty == field.ty);
        let Some(param) = param.filter(|_| *innermost(&field.ty) != Type::Secret) else {
            let message =
                format!("no parameter `{}` can stand in for `{}`", name.value, field.wire);
            self.report.error(name.at, message, "name one of the same type that is no secret");
            return None;
        };
        if field.is_required() && (param.optional || param.nullable) {
            let message = format!("a call may leave `{}` out", name.value);
            self.report.error(name.at, message, "make the reply's field optional with `?` too");
        }
        Some(param.clone())
    }
}

fn shape<'a>(ty: &Type, models: &'a Models) -> Option<&'a Shape> {
    if let Type::Model(name) = ty { Some(&models.get(name)?.shape) } else { None }
}

fn fields<'a>(ty: &Type, models: &'a Models) -> Option<&'a [Field]> {
    if let Shape::Struct { fields, .. } = shape(ty, models)? { Some(fields) } else { None }
}
