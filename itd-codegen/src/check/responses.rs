//! What comes back: a value, a page, events or nothing.

use serde_json::json;

use super::params::Params;
use super::{Checker, NONE};
use crate::diagnostics::At;
use crate::model::{Body, Response, Type};
use crate::parse::format;

impl Checker<'_> {
    pub(super) fn response(
        &mut self,
        operation: &format::Operation,
        body: Body,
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
        let pagination = operation.pagination.as_ref().map(|raw| self.paging(raw, body, params));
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
}
