//! The parameters in a path, a query and headers.

use std::collections::BTreeSet;

use super::path::{Template, parameter_names};
use super::{Translator, owner};
use crate::import::document::{self, Fault, Kind, Location, Node, Parameter, Schema};
use crate::import::draft::{Field, Operation};
use crate::import::prose::brief;
use crate::import::types::{Property, is_nullable};
use crate::model::{Style, Type};

/// OpenAPI ignores the first two as parameters, and the HTTP client writes the others.
const AUTOMATIC_HEADERS: [&str; 6] =
    ["accept", "content-type", "connection", "content-length", "host", "transfer-encoding"];

/// HTTP has a form of its own for the time in these, and documents seldom say whether they mean it.
const DATE_HEADERS: [&str; 4] = ["date", "if-modified-since", "if-range", "if-unmodified-since"];

impl<'a> Translator<'a> {
    pub(super) fn parameters(
        &mut self,
        source: &document::Operation<'a>,
        operation: &mut Operation<'a>,
    ) -> Result<(), Fault<'a>> {
        let parameters = source.parameters(self.document)?;
        let Template { path, fixed } = Template::new(source.path, &parameters);
        let owner = owner(operation);
        operation.params = parameter_names(&path).map(|it| Field::new(it, Type::String)).collect();
        operation.path = path;

        for parameter in &parameters {
            let Parameter { node, name, location, .. } = parameter;
            if self.credentials.carries(operation.auth.as_deref(), *location, name) {
                continue;
            }
            match location {
                Location::Path => match operation.params.iter_mut().find(|it| it.wire == *name) {
                    Some(slot) => {
                        if let Some(field) = self.scalar(parameter, &owner) {
                            *slot = Field { optional: false, constant: None, ..field };
                        }
                    }
                    None => self.note(node, "it is skipped: the path has no place for it"),
                },
                Location::Query => operation.query.extend(self.in_query(parameter, &owner)),
                Location::Header if name.eq_ignore_ascii_case("accept") => {
                    self.accept(parameter, operation);
                }
                Location::Header => operation.headers.extend(self.in_header(parameter, &owner)),
                Location::Cookie => {
                    self.note(node, "the caller writes this cookie into the header `Cookie`");
                    if !operation.headers.iter().any(|it| it.wire.eq_ignore_ascii_case("cookie")) {
                        let optional = !parameter.required;
                        operation
                            .headers
                            .push(Field { optional, ..Field::new("Cookie", Type::Secret) });
                    }
                }
            }
        }
        for (name, value) in fixed {
            operation.query.retain(|field| field.wire != name);
            operation
                .query
                .push(Field { constant: Some(value.into()), ..Field::new(&name, Type::String) });
        }
        Ok(())
    }

    fn parameter(&mut self, parameter: &Parameter<'a>, owner: &str) -> Option<Field> {
        let schemas = vec![self.document.schema(parameter.schema)];
        let property =
            Property { wire: parameter.name.clone(), schemas, required: parameter.required };
        let field = self.types.field(property, owner)?;
        let doc = parameter.node.text("description").map_or(field.doc, |text| brief(Some(text)));
        Some(Field { doc, optional: !parameter.required, nullable: false, ..field })
    }

    fn in_query(&mut self, parameter: &Parameter<'a>, owner: &str) -> Option<Field> {
        let field = self.parameter(parameter, owner)?;
        let schemas = [self.document.schema(parameter.schema)];
        let style = if parameter.is_json { Style::Json } else { style(parameter.node, &schemas) };
        // With no schema at all, it is a text like any other in a query.
        let is_untyped = parameter.schema.id() == parameter.node.id() && field.ty == Type::Json;
        Some(Field { style, ty: if is_untyped { Type::String } else { field.ty }, ..field })
    }

    /// Some APIs choose their version by a required `Accept` with one value.
    fn accept(&self, parameter: &Parameter<'a>, operation: &mut Operation<'a>) {
        let only = self.document.schema(parameter.schema).constant();
        let is_needed = |it: &Node| parameter.required && it.as_str() != Some("application/json");
        if let Some(value) = only.filter(is_needed) {
            operation.set("static_headers", Node::map([("Accept", value)]));
        }
    }

    fn in_header(&mut self, parameter: &Parameter<'a>, owner: &str) -> Option<Field> {
        let name = parameter.name.to_ascii_lowercase();
        if AUTOMATIC_HEADERS.contains(&name.as_str()) {
            return None;
        }
        let field = self.scalar(parameter, owner)?;
        if field.ty == Type::Timestamp && DATE_HEADERS.contains(&name.as_str()) {
            let reason = "it is a string: HTTP's dates, as in `Last-Modified`, are not RFC 3339";
            self.note(parameter.node, reason);
            return Some(Field { ty: Type::String, ..field });
        }
        let is_secret =
            matches!(name.as_str(), "authorization" | "cookie") && field.constant.is_none();
        Some(Field { ty: if is_secret { Type::Secret } else { field.ty }, ..field })
    }

    /// A path and a header take one text, or several with commas between them. For anything else,
    /// the caller writes that text.
    fn scalar(&mut self, parameter: &Parameter<'a>, owner: &str) -> Option<Field> {
        let field = self.parameter(parameter, owner)?;
        let schema = self.document.schema(parameter.schema);
        if field.ty != Type::Json && is_one_scalar(std::slice::from_ref(&schema)) {
            return Some(field);
        }
        let kinds = schema.possible_kinds();
        if kinds.iter().all(|kind| *kind == Some(Kind::List)) && is_joined_by_commas(parameter) {
            let items: Vec<_> =
                schema.alternatives().iter().flat_map(Schema::item_schemas).collect();
            if is_one_scalar(&items) && !is_nullable(&items) {
                return Some(field);
            }
            if items.iter().flat_map(Schema::possible_kinds).all(|kind| kind < Some(Kind::List)) {
                return Some(Field { ty: Type::List(Box::new(Type::String)), ..field });
            }
        }
        if kinds.iter().any(|kind| *kind >= Some(Kind::List)) {
            self.note(parameter.node, "it is a string, which the caller joins: it is no scalar");
        }
        Some(Field { ty: Type::String, ..field })
    }
}

/// Whether all that `schemas` allow is of one kind, which is no list or object.
fn is_one_scalar(schemas: &[Schema<'_>]) -> bool {
    let kinds: BTreeSet<_> = schemas.iter().flat_map(Schema::possible_kinds).collect();
    kinds.len() == 1 && kinds.iter().all(|kind| kind.is_some_and(|kind| kind < Kind::List))
}

/// Whether a list in a path or a header is written as `a,b`.
fn is_joined_by_commas(parameter: &Parameter<'_>) -> bool {
    let has_other_separator = match parameter.node.text("style") {
        None | Some("simple" | "form") => false,
        Some("label" | "matrix") => parameter.node.is_set("explode"),
        Some(_) => true,
    };
    !parameter.is_json && !has_other_separator
}

/// What `style` and `explode` in `node` mean for a value that follows one of `schemas`.
pub(super) fn style(node: &Node, schemas: &[Schema<'_>]) -> Style {
    let kinds: Vec<_> = schemas.iter().flat_map(Schema::possible_kinds).flatten().collect();
    let style = node.text("style").unwrap_or("form");
    match (style, node.flag("explode").unwrap_or(style == "form")) {
        _ if kinds.iter().all(|kind| *kind < Kind::List) => Style::Repeat,
        ("deepObject", _) => Style::Brackets,
        (_, true) if kinds.contains(&Kind::Object) => Style::Flat,
        (_, true) => Style::Repeat,
        ("spaceDelimited", false) => Style::Space,
        ("pipeDelimited", false) => Style::Pipe,
        (_, false) => Style::Comma,
    }
}
