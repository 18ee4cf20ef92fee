//! Ways of paging, and the parameter that picks a page.

use super::params::{Params, implied};
use super::{Checker, copied};
use crate::diagnostics::At;
use crate::model::{Body, Pagination, Position, Scheme, Type};
use crate::parse::format;
use crate::parse::notation::Notation;
use crate::parse::shape::Either;

impl Checker<'_> {
    /// Checks a way of paging by itself.
    pub(super) fn pagination(&mut self, raw: &format::Pagination) -> Option<Pagination> {
        let [next, last_item, has_more, total] =
            [&raw.next, &raw.last_item, &raw.has_more, &raw.total]
                .map(|words| self.inner_places(words));
        let scheme = raw.scheme.as_ref()?;
        let first = copied(&raw.first).map(i64::from);
        let checked = match scheme.value {
            format::Scheme::Cursor => Scheme::Cursor,
            format::Scheme::Page => Scheme::Page { first: first.unwrap_or(1) },
            format::Scheme::Offset => Scheme::Offset { first: first.unwrap_or(0) },
            format::Scheme::Link => Scheme::Link,
        };
        let by_cursor = checked == Scheme::Cursor;
        let unwanted: &[_] = match checked {
            Scheme::Cursor => &["first"],
            Scheme::Link if raw.next.is_empty() => &["first", "last_item", "has_more"],
            Scheme::Link => &["first", "last_item"],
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
        let moves_to_top = raw.moves_to_top.as_ref().filter(|flag| flag.value);
        if let Some(flag) = moves_to_top.filter(|_| raw.unique_by.is_empty()) {
            let hint = "name the field that tells one item from another, such as `unique_by: id`";
            self.report.error(flag.at, "`moves_to_top` needs `unique_by`", hint);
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
            is_param_declared: false,
            next,
            last_item,
            has_more,
            total,
            total_header,
            unique_by: raw.unique_by.iter().map(|key| key.value.clone()).collect(),
            moves_to_top: moves_to_top.is_some(),
        })
    }

    /// Fits a way of paging to one operation.
    pub(super) fn paging(
        &mut self,
        raw: &At<Either<String, format::Pagination>>,
        body: Body,
        params: &mut Params,
    ) -> Option<Pagination> {
        let declared = match &raw.value {
            Either::Short(name) => {
                let name = raw.at.holds(name.clone());
                self.spec.paginations.find("pagination", &name, self.report)?
            }
            Either::Mapping(pagination) => pagination,
        };
        let mut pagination = self.pagination(declared)?;
        pagination.is_param_declared =
            params.list.iter().any(|it| it.field.wire == pagination.param)
                || self.body_has(&params.list, body, &pagination.param);
        self.page_param(&raw.at.holds(pagination.param.clone()), pagination.scheme, body, params);
        for method in ["pages", "items"] {
            params.idents.claim_ident(method, &raw.at.holds("pagination".to_owned()), self.report);
        }
        Some(pagination)
    }

    /// Checks the parameter that picks a page, or adds it if the operation has none of that name.
    fn page_param(&mut self, wire: &At<String>, scheme: Scheme, body: Body, params: &mut Params) {
        let notation = page_notation(scheme);
        let declared = params.list.iter().rfind(|param| param.field.wire == wire.value);
        if let Some(field) = declared.map(|param| &param.field) {
            if scheme == Scheme::Link {
                let message = format!("the parameter `{}` is not the link to a page", wire.value);
                self.report.error(wire.at, message, "remove `param`, or give it an unused name");
            } else if field.ty != notation.ty || field.is_required() || field.nullable {
                let message = format!("the parameter `{}` cannot pick pages", wire.value);
                let hint = format!("declare it as `{}?`, or not at all", notation.ty);
                self.report.error(wire.at, message, hint);
            }
            return;
        }
        let position = match scheme {
            Scheme::Link => Position::Link,
            _ if self.body_has(&params.list, body, wire) => Position::Override,
            _ => Position::Query,
        };
        if position == Position::Override && !body.is_json() {
            let message = format!("`{}` is inside a model of a form", wire.value);
            self.report.error(wire.at, message, "list it among the form's own fields");
        }
        let field = self.param(wire, &implied(wire, notation), Position::Query, Body::None);
        self.add_param(wire, field, position, params);
    }
}

/// The type and the documentation of the parameter that picks a page.
fn page_notation(scheme: Scheme) -> Notation {
    let (ty, doc) = match scheme {
        Scheme::Cursor => {
            (Type::Cursor, "Where to go on from: the cursor that came with a page.".to_owned())
        }
        Scheme::Link => (
            Type::Cursor,
            "Where to go on from: the URL that came with a page as its cursor.".to_owned(),
        ),
        Scheme::Page { first } => (Type::Integer, format!("The number of the page, from {first}.")),
        Scheme::Offset { first } => {
            (Type::Integer, format!("The position of the first item, from {first}."))
        }
    };
    Notation { optional: true, doc, ..Notation::bare(ty) }
}
