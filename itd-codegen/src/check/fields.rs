//! Types, defaults and places: what parameters and the keys of models have in common.

use std::num::NonZeroU32;

use serde_json::{Value as Json, json};

use super::names::Claims;
use super::{Checker, copied, doc};
use crate::diagnostics::{At, FileOffset};
use crate::model::{Field, IdKind, Namespace, OnUnreadable, Place, Type, innermost};
use crate::parse::format::{self, Key, Words};
use crate::parse::notation::{BUILT_IN, Notation};
use crate::parse::shape::Either;

/// What other languages call the built-in types.
const SYNONYMS: [(&str, &str); 8] = [
    ("string", "str text uuid date"),
    ("integer", "int long i32 i64 u32"),
    ("unsigned", "u64 uint64"),
    ("number", "float double f64"),
    ("boolean", "bool"),
    ("timestamp", "time datetime date-time"),
    ("json", "any object"),
    ("list<T>", "array vec"),
];

/// The `doc` key, or else what follows ` -- ` in the type.
pub(super) fn doc_of(key: &Key<String>, notation: &Notation) -> String {
    if key.is_some() { doc(key) } else { notation.doc.clone() }
}

impl Checker<'_> {
    /// Checks a field by itself, wherever it stands.
    pub(super) fn field(
        &mut self,
        wire: &At<String>,
        raw: &format::Field,
        namespace: Namespace,
    ) -> Option<Field> {
        let hint = "give it one with `name:`; the name on the wire stays as it is";
        let ident = self.ident(raw.name.as_ref().unwrap_or(wire), namespace, hint);
        if wire.is_empty() || wire.contains(char::is_control) {
            self.report.error(
                wire.at,
                "this name is empty or has a control character",
                "write the name on the wire",
            );
        }
        let also = self.inner_places(&raw.also);
        for mime in raw.mime.iter().filter(|mime| !is_media_type(mime)) {
            self.report.error(
                mime.at,
                format!("`{}` is not a media type", mime.value),
                "write one such as `image/png`",
            );
        }

        let notation = raw.type_.as_ref()?;
        let ty = &notation.ty;
        if !self.resolve(ty, notation.at) {
            return None;
        }
        let is_list = matches!(ty, Type::List(_));
        let unwanted = |key: &str| key == "max_items" && !is_list || key == "mime" && !has_file(ty);
        raw.keys.refuse(unwanted, "on a field of this type", self.report);
        if matches!(namespace, Namespace::Param) {
            let is_for_models = |key: &str| key == "unreadable" || key == "read_only";
            raw.keys.refuse(is_for_models, "on a parameter", self.report);
        } else {
            raw.keys.refuse(|key| key == "style" || key == "generate", "in a model", self.report);
        }
        let default = self.default(notation);
        Some(Field {
            wire: wire.value.clone(),
            ident: ident?,
            doc: doc_of(&raw.doc, notation),
            ty: ty.clone(),
            optional: notation.optional,
            nullable: notation.nullable,
            default,
            also,
            on_unreadable: self.on_unreadable(raw, notation),
            read_only: self.read_only(raw, notation),
            max_items: copied(&raw.max_items).map(NonZeroU32::get),
            mime: raw.mime.iter().map(|mime| mime.to_ascii_lowercase()).collect(),
            style: copied(&raw.style).unwrap_or_default(),
            generate: None,
        })
    }

    fn read_only(&mut self, raw: &format::Field, notation: &Notation) -> bool {
        let Some(flag) = raw.read_only.as_ref().filter(|flag| flag.value) else { return false };
        if !notation.optional {
            let message = "a new value of the model has no `read_only` field";
            self.report.error(flag.at, message, "make it optional with `?`");
        }
        true
    }

    fn on_unreadable(&mut self, raw: &format::Field, notation: &Notation) -> Option<OnUnreadable> {
        let way = raw.unreadable.as_ref()?;
        let is_patch = notation.optional && notation.nullable;
        match way.value {
            OnUnreadable::Drop if notation.is_bare() => {
                let hint = "make it optional with `?`, or give it a default";
                self.report.error(way.at, "a required field cannot be dropped", hint);
            }
            OnUnreadable::SetAside if is_patch || !matches!(notation.ty, Type::List(_)) => {
                let hint = "use it on a `list<T>` that does not have both `?` and `| null`";
                self.report.error(way.at, "this field has no items to set aside", hint);
            }
            _ => {}
        }
        Some(way.value)
    }

    /// Takes the names of a field's setters.
    pub(super) fn claim_field(&mut self, field: &Field, at: FileOffset, taken: &mut Claims) {
        let owner = at.holds(field.wire.clone());
        if taken.claim_ident(&field.ident, &owner, self.report) && field.optional && field.nullable
        {
            let clear = format!("clear_{}", field.ident);
            taken.claim_ident(clear.trim_end_matches('_'), &owner, self.report);
        }
    }

    /// Whether all the models in a type exist, and its maps have keys that JSON allows.
    pub(super) fn resolve(&mut self, ty: &Type, at: FileOffset) -> bool {
        match ty {
            Type::Model(name) if self.spec.models.contains(name) => {
                self.spec.models.get(name).is_some()
            }
            Type::Model(name) => {
                match SYNONYMS.iter().find(|(_, others)| {
                    others.split(' ').any(|other| other.eq_ignore_ascii_case(name))
                }) {
                    Some((ours, _)) => self.report.error(
                        at,
                        format!("unknown type `{name}`"),
                        format!("write `{ours}`"),
                    ),
                    None => {
                        let known = self.spec.models.names().chain(BUILT_IN.map(|(name, _)| name));
                        self.report.unknown("model", &at.holds(name.clone()), known);
                    }
                }
                false
            }
            Type::List(item) => self.resolve(item, at),
            Type::Map(key, value) => {
                let resolved = self.resolve(key, at) & self.resolve(value, at);
                if resolved && !self.is_text(key) {
                    self.report.error(
                        at,
                        "this cannot be the key of a map",
                        "use `string`, or an id or enum of strings",
                    );
                }
                resolved
            }
            _ => true,
        }
    }

    /// Checks a type that is read from JSON or written to it.
    pub(super) fn json_type(&mut self, notation: &At<Notation>) -> Option<Type> {
        self.refuse_file(&notation.ty, notation.at);
        self.resolve(&notation.ty, notation.at).then(|| notation.ty.clone())
    }

    pub(super) fn refuse_file(&mut self, ty: &Type, at: FileOffset) {
        if has_file(ty) {
            self.report.error(
                at,
                "JSON cannot hold a file",
                "a file is a part of an operation's `multipart`, or the whole of `body: bytes`",
            );
        }
    }

    pub(super) fn model_of(&self, ty: &Type) -> Option<&format::Model> {
        if let Type::Model(name) = ty { self.spec.models.get(name) } else { None }
    }

    /// The names and values of an enum; none for any other type.
    fn enum_values(&self, ty: &Type) -> Vec<(String, Json)> {
        match self.model_of(ty).and_then(|model| model.enum_.as_deref()) {
            Some(Either::Short(words)) => {
                words.iter().map(|word| (word.value.clone(), json!(word.value))).collect()
            }
            Some(Either::Mapping(values)) => values
                .iter()
                .filter_map(|(name, raw)| Some((name.value, raw.value.as_ref()?.0.clone())))
                .collect(),
            None => Vec::new(),
        }
    }

    pub(super) fn is_text(&self, ty: &Type) -> bool {
        *ty == Type::String
            || self.model_of(ty).is_some_and(|model| copied(&model.id) == Some(IdKind::String))
            || self.enum_values(ty).first().is_some_and(|(_, wire)| wire.is_string())
    }

    /// Whether a value of the type can be written as plain text.
    pub(super) fn is_scalar(&self, ty: &Type) -> bool {
        match ty {
            Type::File | Type::Json | Type::List(_) | Type::Map(..) => false,
            _ => self
                .model_of(ty)
                .is_none_or(|model| model.keys.meant("id") || model.keys.meant("enum")),
        }
    }

    pub(super) fn default(&mut self, notation: &At<Notation>) -> Option<Json> {
        let text = notation.default.as_deref()?;
        let values = self.enum_values(&notation.ty);
        let (value, hint) = match &notation.ty {
            _ if notation.optional || notation.nullable => {
                (None, "a default already allows absent and null; drop the `?` or `| null`")
            }
            Type::String if text == "empty" => (Some(json!("")), ""),
            Type::String if text.starts_with('"') => {
                (serde_json::from_str(text).ok().map(Json::String), "close the quotes")
            }
            Type::String => ((!text.is_empty()).then(|| json!(text)), "write `empty` for no text"),
            Type::Integer => (text.parse::<i64>().ok().map(Json::from), "write a whole number"),
            Type::Number => (
                text.parse::<f64>().ok().filter(|x| x.is_finite()).map(Json::from),
                "write a number",
            ),
            Type::Boolean => (text.parse::<bool>().ok().map(Json::from), "write `true` or `false`"),
            Type::List(_) => (
                matches!(text, "empty" | "[]").then(|| json!([])),
                "a list can default only to `empty`",
            ),
            Type::Map(..) => (
                matches!(text, "empty" | "{}").then(|| json!({})),
                "a map can default only to `empty`",
            ),
            _ if values.is_empty() => {
                (None, "this type can have no default; make it optional with `?`")
            }
            _ => (
                values.into_iter().find(|(name, _)| name == text).map(|(_, wire)| wire),
                "write the name of one of its values",
            ),
        };
        if value.is_none() {
            self.report.error(notation.at, format!("bad default `{text}`"), hint);
        }
        value
    }

    /// Reads places in a reply: keys with dots between them, or `$` for all of it.
    pub(super) fn places(&mut self, words: &Words) -> Vec<Place> {
        let mut place = |word: &At<String>| {
            if word.value == "$" {
                return Vec::new();
            }
            let keys: Vec<_> =
                word.strip_prefix("$.").unwrap_or(word).split('.').map(str::to_owned).collect();
            if keys.len() > 8
                || keys.iter().any(|key| key.is_empty() || key.contains(char::is_control))
            {
                let hint = "write up to 8 keys with dots between them, such as `meta.next`";
                self.report.error(
                    word.at,
                    format!("`{}` is not a place in a reply", word.value),
                    hint,
                );
            }
            keys
        };
        words.iter().map(&mut place).collect()
    }

    /// Reads places that must be inside an object.
    pub(super) fn inner_places(&mut self, words: &Words) -> Vec<Place> {
        for word in words.iter().filter(|word| word.value == "$") {
            self.report.error(word.at, "`$` is the object itself", "name a key inside it");
        }
        self.places(words).into_iter().filter(|place| !place.is_empty()).collect()
    }
}

pub(super) fn has_file(ty: &Type) -> bool {
    *innermost(ty) == Type::File
}

pub(super) fn is_media_type(text: &str) -> bool {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
    };
    text.split_once('/').is_some_and(|(kind, subtype)| is_name(kind) && is_name(subtype))
}
