//! What the caller gives: path, query, headers and body.

use super::names::Claims;
use super::{Checker, copied};
use crate::diagnostics::At;
use crate::model::{Body, Field, Method, Namespace, Param, Position, Type};
use crate::parse::format;
use crate::parse::notation::Notation;
use crate::parse::shape::{Either, Map};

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
        let item = if let Type::List(item) = &field.ty { item } else { &field.ty };
        let (fits, takes) = match position {
            Position::Path => (
                self.is_scalar(&field.ty) && field.is_required(),
                "a path takes one required scalar",
            ),
            Position::Header => (self.is_scalar(&field.ty), "a header takes one scalar"),
            Position::Query => (self.is_scalar(item), "a query takes a scalar or a list of them"),
            Position::Body if body == Body::Multipart => (
                self.is_scalar(item) || *item == Type::File,
                "a form takes a file, a scalar or a list of either",
            ),
            Position::Body => {
                self.refuse_file(&field.ty, raw.type_.as_ref()?.at);
                return Some(field);
            }
        };
        let at = raw.type_.as_ref()?.at;
        if !fits {
            let hint =
                "a scalar is a string, secret, number, boolean, timestamp, cursor, id or enum";
            self.report.error(at, takes, hint);
        } else if field.nullable {
            self.report.error(
                at,
                "only JSON can hold null",
                "use `?` for a value that may be left out",
            );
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

    fn add_params(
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
        (params, body)
    }

    fn body(&mut self, raw: &format::Operation, params: &mut Params) -> Body {
        if let Some(method @ (Method::Get | Method::Head)) = copied(&raw.method) {
            let context = format!("on a {} request", method.as_str());
            raw.keys.refuse(|key| key == "body" || key == "multipart", &context, self.report);
        }
        if let Some(at) = raw.keys.at("multipart") {
            raw.keys.refuse(|key| key == "body", "beside `multipart`", self.report);
            if raw.multipart.is_empty() {
                self.report.error(
                    at,
                    "this form has no parts",
                    "list them as `name: type`, such as `file: file`",
                );
            }
            self.add_params(&raw.multipart, Position::Body, Body::Multipart, params);
            return Body::Multipart;
        }
        let Some(body) = &raw.body else { return Body::None };
        match &body.value {
            Either::Mapping(fields) => {
                self.add_params(fields, Position::Body, Body::Object, params);
                Body::Object
            }
            Either::Short(notation) => {
                if !notation.is_bare() {
                    self.report.error(
                        body.at,
                        "a whole body is a plain type",
                        "drop the `?`, `| null` or default",
                    );
                }
                let wire = body.at.holds("body".to_owned());
                let field = self.param(
                    &wire,
                    &implied(&wire, notation.clone()),
                    Position::Body,
                    Body::Whole,
                );
                self.add_param(&wire, field, Position::Body, params);
                Body::Whole
            }
        }
    }
}
