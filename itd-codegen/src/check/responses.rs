//! What comes back: a value, a page, events or nothing.

use serde_json::json;

use super::params::{Params, implied};
use super::{Checker, NONE, copied};
use crate::diagnostics::At;
use crate::model::{Body, Pagination, Position, Response, Scheme, Type};
use crate::parse::format;
use crate::parse::notation::Notation;
use crate::parse::shape::Either;

impl Checker<'_> {
    pub(super) fn response(
        &mut self,
        operation: &format::Operation,
        params: &mut Params,
    ) -> Option<Response> {
        if let Some(response) = self.raw_response(operation) {
            return Some(response);
        }
        let is_stream = operation.stream.is_some();
        if is_stream {
            operation.keys.refuse(
                |key| key == "pagination" || key == "envelope",
                "on a stream",
                self.report,
            );
        }
        let pagination = operation.pagination.as_ref().map(|raw| self.paging(raw, params));
        let not_a_list = |checker: &mut Self, at| {
            let hint = "write one such as `response: { at: posts, type: list<Post> }`";
            checker.report.error(at, "a paged operation needs a list as its response", hint);
            None
        };
        let Some(raw) = &operation.response else {
            return match &operation.pagination {
                _ if operation.keys.meant("response") => None,
                _ if is_stream => Some(Response::Events(Type::Json)),
                Some(pagination) => not_a_list(self, pagination.at),
                None => Some(Response::Value {
                    ty: Type::Json,
                    at: vec![Vec::new()],
                    optional: false,
                    or_empty: false,
                }),
            };
        };

        let at =
            if raw.value.at.is_empty() { vec![Vec::new()] } else { self.places(&raw.value.at) };
        let notation = raw.type_.as_ref()?;
        let is_ignored = matches!(&notation.ty, Type::Model(name) if name == NONE)
            && !is_stream
            && pagination.is_none();
        if pagination.is_none() {
            raw.keys.refuse(
                |key| key == "beside",
                "on an operation that is not paged",
                self.report,
            );
        }
        if is_stream || is_ignored {
            raw.keys.refuse(|key| key == "at", "on a stream or an ignored reply", self.report);
            if !notation.is_bare() {
                self.report.error(
                    notation.at,
                    "this must be a plain type",
                    "drop the `?`, `| null` or default",
                );
            }
            return if is_ignored {
                Some(Response::Ignored)
            } else {
                self.json_type(notation).map(Response::Events)
            };
        }

        let ty = self.json_type(notation)?;
        let optional = notation.optional || notation.nullable;
        let default = self.default(notation);
        let or_empty = default.is_some();
        if default.is_some_and(|value| ![json!(""), json!([]), json!({})].contains(&value)) {
            let hint = "write `= empty` after a string, list or map, or `?` after any type";
            self.report.error(notation.at, "a response cannot have this default", hint);
        }
        match (pagination, ty) {
            (None, ty) => Some(Response::Value { ty, at, optional, or_empty }),
            (Some(pagination), Type::List(item)) if !optional => {
                let beside = raw.beside.as_ref().map(|name| self.beside(name));
                Some(Response::Page {
                    item: *item,
                    at,
                    or_empty,
                    beside,
                    pagination: Box::new(pagination?),
                })
            }
            _ => not_a_list(self, notation.at),
        }
    }

    fn beside(&mut self, name: &At<String>) -> String {
        if self
            .spec
            .models
            .find("model", name, self.report)
            .is_some_and(|model| !model.keys.meant("fields"))
        {
            self.report.error(
                name.at,
                format!("`{}` is not an object", name.value),
                "name a model that has `fields`",
            );
        }
        name.value.clone()
    }

    /// Checks a way of paging by itself.
    pub(super) fn pagination(&mut self, raw: &format::Pagination) -> Option<Pagination> {
        let [next, last_item, has_more, total] =
            [&raw.next, &raw.last_item, &raw.has_more, &raw.total]
                .map(|words| self.inner_places(words));
        let (scheme, first) = (raw.scheme.as_ref()?, copied(&raw.first).map(i64::from));
        let checked = match scheme.value {
            format::Scheme::Cursor => Scheme::Cursor,
            format::Scheme::Page => Scheme::Page { first: first.unwrap_or(1) },
            format::Scheme::Offset => Scheme::Offset { first: first.unwrap_or(0) },
            format::Scheme::Link => Scheme::Link,
        };
        let by_cursor = checked == Scheme::Cursor;
        let unwanted: &[_] = match checked {
            Scheme::Cursor => &["first"],
            Scheme::Link => &["first", "next", "last_item", "has_more"],
            Scheme::Page { .. } | Scheme::Offset { .. } => &["next", "last_item"],
        };
        raw.keys.refuse(|key| unwanted.contains(&key), "in this scheme", self.report);
        if by_cursor && raw.next.is_empty() && raw.last_item.is_empty() {
            self.report.error(
                scheme.at,
                "paging by cursor needs `next` or `last_item`",
                "say where a reply holds it: `next: meta.cursor`, or `last_item: id`",
            );
        }
        let total_header = raw.total_header.as_ref().map(|name| self.header_name(name));
        let param = if checked == Scheme::Link {
            raw.param.as_deref().map_or("page_link", String::as_str)
        } else {
            raw.keys.require("param", scheme.at, self.report);
            raw.param.as_deref()?
        };
        Some(Pagination {
            scheme: checked,
            param: param.to_owned(),
            next,
            last_item,
            has_more,
            total,
            total_header,
            unique_by: raw.unique_by.iter().map(|key| key.value.clone()).collect(),
        })
    }

    /// Fits a way of paging to one operation.
    fn paging(
        &mut self,
        raw: &At<Either<String, format::Pagination>>,
        params: &mut Params,
    ) -> Option<Pagination> {
        let declared = match &raw.value {
            Either::Short(name) => self.spec.paginations.find(
                "pagination",
                &raw.at.holds(name.clone()),
                self.report,
            )?,
            Either::Mapping(pagination) => pagination,
        };
        let pagination = self.pagination(declared)?;
        let (ty, written, doc) = match pagination.scheme {
            Scheme::Cursor => (
                Type::Cursor,
                "cursor?",
                "Where to go on from: the cursor that came with a page.".to_owned(),
            ),
            Scheme::Link => (
                Type::Cursor,
                "cursor?",
                "Where to go on from: the URL that came with a page as its cursor.".to_owned(),
            ),
            Scheme::Page { first } => {
                (Type::Integer, "integer?", format!("The number of the page, from {first}."))
            }
            Scheme::Offset { first } => (
                Type::Integer,
                "integer?",
                format!("The position of the first item, from {first}."),
            ),
        };
        let wire = raw.at.holds(pagination.param.clone());
        let by_link = pagination.scheme == Scheme::Link;
        match params.list.iter().map(|param| &param.field).rfind(|field| field.wire == wire.value) {
            Some(_) if by_link => {
                let message = format!("the parameter `{}` is not the link to a page", wire.value);
                self.report.error(wire.at, message, "remove `param`, or give it an unused name");
            }
            Some(field) if field.ty == ty && !field.is_required() && !field.nullable => {}
            Some(_) => {
                let message = format!("the parameter `{}` cannot pick pages", wire.value);
                self.report.error(
                    wire.at,
                    message,
                    format!("declare it as `{written}`, or not at all"),
                );
            }
            None => {
                let field = implied(&wire, Notation { optional: true, doc, ..Notation::bare(ty) });
                let field = self.param(&wire, &field, Position::Query, Body::None);
                let position = if by_link { Position::Link } else { Position::Query };
                self.add_param(&wire, field, position, params);
            }
        }
        for method in ["pages", "items"] {
            params.idents.claim_ident(method, &raw.at.holds("pagination".to_owned()), self.report);
        }
        Some(pagination)
    }
}
