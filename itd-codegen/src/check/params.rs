//! What the caller gives: path, query, headers and body.

use super::Checker;
use super::fields::has_file;
use super::names::Claims;
use crate::diagnostics::At;
use crate::model::{Body, Field, Namespace, Param, Position, Type};
use crate::parse::format;
use crate::parse::notation::Notation;
use crate::parse::shape::Map;

/// The parameters of one operation, and the names that they have taken.
#[derive(Default)]
pub(super) struct Params {
    pub(super) list: Vec<Param>,
    pub(super) idents: Claims,
}

/// A parameter that the spec implies.
pub(super) fn implied(wire: &At<String>, notation: Notation) -> format::Field {
    format::Field { type_: Some(wire.at.holds(notation)), ..format::Field::default() }
}

impl Checker<'_> {
    pub(super) fn path_param(
        &mut self,
        wire: &At<String>,
        declared: Option<&format::Field>,
    ) -> Option<Field> {
        let undeclared = implied(wire, Notation::bare(Type::String));
        self.param(wire, declared.unwrap_or(&undeclared), Position::Path, Body::None)
    }

    /// Checks a parameter by itself.
    pub(super) fn param(
        &mut self,
        wire: &At<String>,
        raw: &format::Field,
        position: Position,
        body: Body,
    ) -> Option<Field> {
        raw.keys.refuse(|key| key == "also", "on a parameter", self.report);
        let field = self.field(wire, raw, Namespace::Param)?;
        let at = raw.type_.as_ref()?.at;
        let ty = &field.ty;
        let is_part = body == Body::Multipart;
        let is_styled =
            position == Position::Query || body == Body::Form || is_part && !has_file(ty);
        let unwanted =
            |key: &str| key == "style" && !is_styled || key == "generate" && body != Body::Object;
        raw.keys.refuse(unwanted, "on this parameter", self.report);

        const SCALAR: &str =
            "a scalar is a string, secret, number, boolean, timestamp, cursor, id or enum";
        let item = if let Type::List(item) = ty { item } else { ty };
        let fault = match position {
            Position::Path if !self.is_scalar(item) || !field.is_required() => {
                Some(("a path takes a required scalar, or a list of them", SCALAR))
            }
            Position::Header if !self.is_scalar(item) => {
                Some(("a header takes a scalar, or a list of them", SCALAR))
            }
            _ if field.nullable && (position == Position::Header || is_part) => Some((
                "only JSON, a query and a `form` can hold null",
                "use `?` for a value that may be left out",
            )),
            _ if has_file(ty) && is_styled => Some((
                "a query or a `form` cannot hold a file",
                "a file is a part of an operation's `multipart`",
            )),
            _ if has_file(ty) && is_part && *item != Type::File => {
                Some(("files cannot be nested", "write `file` or `list<file>`"))
            }
            _ => None,
        };
        if let Some((message, hint)) = fault {
            self.report.error(at, message, hint);
        } else if matches!(position, Position::Body | Position::Override)
            && !is_part
            && body != Body::Bytes
        {
            self.refuse_file(ty, at);
        }
        Some(field)
    }

    pub(super) fn add_param(
        &mut self,
        wire: &At<String>,
        field: Option<Field>,
        position: Position,
        params: &mut Params,
    ) {
        let Some(field) = field else { return };
        self.claim_field(&field, wire.at, &mut params.idents);
        params.list.push(Param { position, field });
    }

    pub(super) fn add_params(
        &mut self,
        fields: &Map<format::Field>,
        position: Position,
        body: Body,
        params: &mut Params,
    ) {
        for (wire, raw) in fields.iter() {
            let field = self.param(&wire, raw, position, body);
            self.add_param(&wire, field, position, params);
        }
    }

    /// `in_path` is `None` if the path is bad.
    pub(super) fn params(
        &mut self,
        raw: &format::Operation,
        in_path: Option<&[String]>,
    ) -> (Params, Body) {
        let mut params = Params::default();
        if let (Some(path), Some(in_path)) = (&raw.path, in_path) {
            for name in in_path {
                let wire = path.at.holds(name.clone());
                let field = self.path_param(
                    &wire,
                    raw.params.get(name).or(self.spec.defaults.params.get(name)),
                );
                self.add_param(&wire, field, Position::Path, &mut params);
            }
            for (name, _) in raw.params.iter().filter(|(name, _)| !in_path.contains(name)) {
                let hint = format!("put `{{{}}}` in the path, or move it to `query`", name.value);
                self.report.error(
                    name.at,
                    format!("the path has no parameter `{}`", name.value),
                    hint,
                );
            }
        }
        self.add_params(&raw.query, Position::Query, Body::None, &mut params);
        self.add_params(&raw.headers, Position::Header, Body::None, &mut params);
        let body = self.body(raw, &mut params);
        self.body_overrides(raw, body, &mut params);
        (params, body)
    }
}
