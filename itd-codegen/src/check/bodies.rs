//! The kinds of body that a request can have.

use std::collections::HashSet;

use super::fields::is_media_type;
use super::names::Claims;
use super::params::{Params, implied};
use super::{Checker, copied};
use crate::diagnostics::At;
use crate::model::{Body, Method, Param, Position, Type};
use crate::parse::format;
use crate::parse::notation::Notation;
use crate::parse::shape::Either;

/// The keys that give an operation a body. It may have one of them.
const KEYS: [&str; 3] = ["multipart", "form", "body"];

impl Checker<'_> {
    pub(super) fn body(&mut self, raw: &format::Operation, params: &mut Params) -> Body {
        if let Some(method @ (Method::Get | Method::Head)) = copied(&raw.method) {
            let context = format!("on a {} request", method.as_str());
            raw.keys.refuse(|key| KEYS.contains(&key), &context, self.report);
        }
        if let Some(first) = KEYS.into_iter().find(|key| raw.keys.at(key).is_some()) {
            let is_other = |key: &str| key != first && KEYS.contains(&key);
            raw.keys.refuse(is_other, &format!("beside `{first}`"), self.report);
        }
        if let Some(at) = raw.keys.at("multipart") {
            if raw.multipart.is_empty() {
                let hint = "list them as `name: type`, such as `file: file`";
                self.report.error(at, "this form has no parts", hint);
            }
            self.add_params(&raw.multipart, Position::Body, Body::Multipart, params);
            return Body::Multipart;
        }
        let Some(body) = raw.form.as_ref().or(raw.body.as_ref()) else { return Body::None };
        let is_form = raw.form.is_some();
        match &body.value {
            Either::Mapping(fields) if is_form => {
                self.add_params(fields, Position::Body, Body::Form, params);
                Body::Form
            }
            Either::Mapping(fields) => {
                self.add_params(fields, Position::Body, Body::Object, params);
                self.generated(fields, &mut params.list);
                Body::Object
            }
            Either::Short(notation) => {
                self.whole_body(body.at.holds(notation.clone()), is_form, params)
            }
        }
    }

    fn whole_body(&mut self, notation: At<Notation>, is_form: bool, params: &mut Params) -> Body {
        let At { at, value: mut notation } = notation;
        // A model of the same name was there before these words.
        let is = |word: &str| {
            matches!(&notation.ty, Type::Model(name) if name == word)
                && !self.spec.models.contains(word)
        };
        let (body, name, ty) = match is_form {
            true => (Body::WholeForm, "body", notation.ty.clone()),
            false if is("bytes") => (Body::Bytes, "file", Type::File),
            false if is("text") => (Body::Text, "body", Type::String),
            false => (Body::Whole, "body", notation.ty.clone()),
        };
        if notation.default.is_some() || !notation.is_bare() && body != Body::Whole {
            let hint = "drop the default; only JSON may have `?` or `| null`";
            self.report.error(at, "this body is a plain type", hint);
        }
        notation.ty = ty;
        let wire = at.holds(name.to_owned());
        let field = self.param(&wire, &implied(&wire, notation), Position::Body, body);
        if let Some(field) = field.as_ref().filter(|_| is_form)
            && (self.is_scalar(&field.ty) || matches!(field.ty, Type::List(_)))
        {
            let hint = "name a model that has the fields, or list them as `name: type`";
            self.report.error(at, "a form needs names for its values", hint);
        }
        self.add_param(&wire, field, Position::Body, params);
        body
    }

    pub(super) fn body_overrides(
        &mut self,
        raw: &format::Operation,
        body: Body,
        params: &mut Params,
    ) {
        if !body.is_json() {
            raw.keys.refuse(|key| key == "body_overrides", "without a JSON `body`", self.report);
        }
        let places = raw.body_overrides.iter().map(|(place, _)| place).collect();
        self.inner_places(&places);
        self.add_params(&raw.body_overrides, Position::Override, Body::None, params);
    }

    /// Whether a model inside the body, which is made of `params`, has a field at `place`.
    pub(super) fn body_has(&self, params: &[Param], body: Body, place: &str) -> bool {
        let mut in_body = params.iter().filter(|param| param.position == Position::Body);
        let mut keys = place.split('.');
        let outermost = match body {
            Body::Whole | Body::WholeForm => in_body.next(),
            _ => keys.next().and_then(|key| in_body.find(|param| param.field.wire == key)),
        };
        let mut types = Vec::from_iter(outermost.map(|param| &param.field.ty));
        for key in keys {
            types = self.types_of_field(types, key);
        }
        !types.is_empty()
    }

    /// The types that `key` has in any of the models `owners`, or in a variant of one.
    fn types_of_field<'t>(&'t self, mut owners: Vec<&'t Type>, key: &str) -> Vec<&'t Type> {
        let mut seen = HashSet::new();
        let mut types = Vec::new();
        while let Some(owner) = owners.pop() {
            let Some(model) = self.model_of(owner) else { continue };
            if !seen.insert(owner.to_string()) {
                continue;
            }
            let variants = model.union.iter().filter_map(|(_, variant)| variant.type_.as_ref());
            owners.extend(variants.map(|notation| &notation.ty));
            let notation = model.fields.get(key).and_then(|field| field.type_.as_ref());
            types.extend(notation.map(|notation| &notation.ty));
        }
        types
    }

    /// The header that `content_type` stands for.
    pub(super) fn content_type(
        &mut self,
        raw: &format::Operation,
        body: Body,
        headers: &mut Claims,
    ) -> Option<(String, String)> {
        let value = raw.content_type.as_ref()?;
        let essence = value.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        let fault = match body {
            _ if !is_media_type(&essence) => Some((
                format!("`{}` is not a media type", value.value),
                "write one such as `text/csv`",
            )),
            Body::Bytes | Body::Text => None,
            Body::Object | Body::Whole if essence.contains("json") => None,
            _ => Some((
                "no body is sent in this format".to_owned(),
                "remove `content_type`, or write `body: bytes` or `body: text`",
            )),
        };
        if let Some((message, hint)) = fault {
            self.report.error(value.at, message, hint);
            return None;
        }
        let name = self.claim_header(&value.at.holds("content-type".to_owned()), headers);
        Some((name, self.header_value(value)))
    }
}
