//! The parameters in a path, a query and headers.

use super::path::{Template, parameter_names};
use super::{Translator, owner};
use crate::import::document::{self, Fault, Kind, Location, Node, Parameter, Schema};
use crate::import::draft::{Field, Operation};
use crate::import::prose::brief;
use crate::import::types::{Property, alternatives};
use crate::model::{Style, Type};

/// OpenAPI ignores the first two as parameters, and the HTTP client writes the others.
const AUTOMATIC_HEADERS: [&str; 6] =
    ["accept", "content-type", "connection", "content-length", "host", "transfer-encoding"];

impl<'a> Translator<'a> {
    pub(super) fn parameters(
        &mut self,
        source: &document::Operation<'a>,
        operation: &mut Operation<'a>,
    ) -> Result<(), Fault<'a>> {
        let parameters = source.parameters(self.document)?;
        let (Template { path, fixed }, owner) =
            (Template::new(source.path, &parameters), owner(operation));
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

    fn in_header(&mut self, parameter: &Parameter<'a>, owner: &str) -> Option<Field> {
        let name = parameter.name.to_ascii_lowercase();
        if AUTOMATIC_HEADERS.contains(&name.as_str()) {
            return None;
        }
        let field = self.scalar(parameter, owner)?;
        let is_secret =
            matches!(name.as_str(), "authorization" | "cookie") && field.constant.is_none();
        Some(Field { ty: if is_secret { Type::Secret } else { field.ty }, ..field })
    }

    /// A path and a header take one text. For anything else, the caller writes that text.
    fn scalar(&mut self, parameter: &Parameter<'a>, owner: &str) -> Option<Field> {
        let field = self.parameter(parameter, owner)?;
        let all = self.document.schema(parameter.schema).alternatives();
        let kinds: Vec<_> = all.iter().map(Schema::kind).collect();
        if kinds.iter().any(|kind| *kind >= Some(Kind::List)) {
            self.note(parameter.node, "it is a string, which the caller joins: it is no scalar");
        } else if field.ty != Type::Json && kinds.windows(2).all(|pair| pair[0] == pair[1]) {
            return Some(field);
        }
        Some(Field { ty: Type::String, ..field })
    }
}

/// What `style` and `explode` in `node` mean for a value that follows one of `schemas`.
pub(super) fn style(node: &Node, schemas: &[Schema<'_>]) -> Style {
    let kinds: Vec<_> = alternatives(schemas).iter().filter_map(Schema::kind).collect();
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
