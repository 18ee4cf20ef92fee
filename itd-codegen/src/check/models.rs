//! The named types.

use indexmap::IndexMap;

use super::fields::doc_of;
use super::names::Claims;
use super::{Checker, copied, doc};
use crate::diagnostics::At;
use crate::model::{EnumValue, IdKind, Model, Namespace, Shape, Variant};
use crate::parse::format::{self, Words};
use crate::parse::notation::BUILT_IN;
use crate::parse::shape::{Either, Map};

/// The key that makes each kind of model, and the others that may stand beside it.
const KINDS: [(&str, &[&str]); 4] =
    [("fields", &["keep_unknown", "also_in"]), ("enum", &[]), ("union", &[]), ("id", &["accepts"])];

impl Checker<'_> {
    pub(super) fn models(&mut self) -> IndexMap<String, Model> {
        let mut types = Claims::default();
        let models = self.spec.models.iter().filter_map(|(name, raw)| {
            if BUILT_IN
                .iter()
                .map(|(word, _)| *word)
                .chain(["list", "map"])
                .any(|word| word == name.value)
            {
                self.report.error(
                    name.at,
                    format!("`{}` is a built-in type", name.value),
                    "choose another name",
                );
            }
            let ident = self.declare(&name, Namespace::Model, &mut types);
            let shape = self.shape(&name, raw)?;
            Some((name.value, Model { ident: ident?, doc: doc(&raw.doc), shape }))
        });
        let models = models.collect();
        self.refuse_cycles(&models);
        models
    }

    fn shape(&mut self, name: &At<String>, raw: &format::Model) -> Option<Shape> {
        let Some((kind, others)) = KINDS.into_iter().find(|(kind, _)| raw.keys.at(kind).is_some())
        else {
            if !KINDS.iter().any(|(kind, _)| raw.keys.meant(kind)) {
                self.report.error(
                    name.at,
                    "this model is of no kind",
                    "give it `fields`, `enum`, `union` or `id`",
                );
            }
            return None;
        };
        let unwanted = |key: &str| key != "doc" && key != kind && !others.contains(&key);
        raw.keys.refuse(unwanted, &format!("beside `{kind}`"), self.report);
        match kind {
            "fields" => Some(self.object(raw)),
            "enum" => raw.enum_.as_ref().map(|values| self.open_enum(values)),
            "union" => Some(self.union(name, &raw.union)),
            _ => copied(&raw.id).map(|kind| self.id(name, kind, &raw.accepts)),
        }
    }

    fn object(&mut self, raw: &format::Model) -> Shape {
        let containers = self.inner_places(&raw.also_in);
        let mut idents = Claims::default();
        let mut places = Claims::default();
        let fields = raw.fields.iter().filter_map(|(wire, raw_field)| {
            let mut field = self.field(&wire, raw_field, Namespace::Field)?;
            self.refuse_file(&field.ty, wire.at);
            self.claim_field(&field, wire.at, &mut idents);

            if !containers.is_empty() && wire.contains('.') {
                self.report.error(
                    wire.at,
                    "`also_in` cannot reach a key that has a dot",
                    "use `also` on the other fields",
                );
            }
            let spellings = [&[vec![field.wire.clone()]], field.also.as_slice()].concat();
            for container in &containers {
                field
                    .also
                    .extend(spellings.iter().map(|place| [container.as_slice(), place].concat()));
            }
            for place in &field.also {
                let hint = "a key of a reply can go to only one field";
                places.claim(format!("the place `{}`", place.join(".")), &wire, hint, self.report);
                if let Some(key) = place.first().filter(|key| raw.fields.contains(key)) {
                    self.report.error(
                        wire.at,
                        format!("`{key}` is a field, and another place of this one"),
                        hint,
                    );
                }
            }
            Some(field)
        });
        Shape::Struct {
            fields: fields.collect(),
            keep_unknown: copied(&raw.keep_unknown).unwrap_or(false),
        }
    }

    fn open_enum(&mut self, raw: &At<Either<Words, Map<format::EnumValue>>>) -> Shape {
        let (is_empty, values): (_, Vec<_>) = match &raw.value {
            Either::Short(words) => (
                words.is_empty(),
                words
                    .iter()
                    .map(|word| (word.clone(), word.as_str().into(), String::new()))
                    .collect(),
            ),
            Either::Mapping(values) => {
                let value = |(name, raw): (_, &format::EnumValue)| {
                    Some((name, raw.value.as_ref()?.0.clone(), doc(&raw.doc)))
                };
                (values.is_empty(), values.iter().filter_map(value).collect())
            }
        };
        if is_empty {
            self.report.error(
                raw.at,
                "this enum has no values",
                "list strings, or name each integer: `{ low: 1, high: 2 }`",
            );
        }
        let of_strings = values.first().is_some_and(|(_, wire, _)| wire.is_string());
        let mut taken = Claims::default();
        let values = values.into_iter().filter_map(|(name, wire, doc)| {
            if wire.is_boolean() || wire.is_string() != of_strings {
                self.report.error(
                    name.at,
                    format!("{wire} does not fit this enum"),
                    "use only strings or only integers",
                );
            }
            let ident = self.ident(
                &name,
                Namespace::EnumValue,
                "name the values: `enum: { name: value }`",
            )?;
            if taken.claim(format!("the value {wire}"), &name, "remove one", self.report) {
                taken.claim(
                    format!("the Rust name `{ident}`"),
                    &name,
                    "name the values: `enum: { name: value }`",
                    self.report,
                );
            }
            Some(EnumValue { ident, doc, wire })
        });
        Shape::Enum(values.collect())
    }

    fn union(&mut self, name: &At<String>, raw: &Map<format::Variant>) -> Shape {
        if raw.is_empty() {
            self.report.error(name.at, "this union has no variants", "list them as `name: type`");
        }
        let mut idents = Claims::default();
        let variants = raw.iter().filter_map(|(name, raw)| {
            let ident =
                self.ident(&name, Namespace::Variant, "rename it; this name is not on the wire")?;
            idents.claim(format!("the Rust name `{ident}`"), &name, "rename one", self.report);
            let notation = raw.type_.as_ref()?;
            if !notation.is_bare() {
                self.report.error(
                    notation.at,
                    "a variant is a plain type",
                    "put `?` or `| null` where the union is used",
                );
            }
            let ty = self.json_type(notation)?;
            if !self.model_of(&ty).is_some_and(|model| model.keys.meant("fields")) {
                raw.keys.refuse(
                    |key| key == "when",
                    "on a variant that is not a model with `fields`",
                    self.report,
                );
            }
            let when = raw.when.iter().map(|(key, value)| (key.value, value.0.clone())).collect();
            Some(Variant { ident, doc: doc_of(&raw.doc, notation), ty, when })
        });
        Shape::Union(variants.collect())
    }

    fn id(&mut self, name: &At<String>, kind: IdKind, accepts: &Words) -> Shape {
        let mut listed = Claims::default();
        for other in accepts {
            let Some(model) = self.spec.models.find("model", other, self.report) else { continue };
            let fits = model.keys.meant("id")
                && (kind == IdKind::String || copied(&model.id) != Some(IdKind::String));
            if !fits || other.value == name.value {
                let message = format!("`{}` cannot accept `{}`", name.value, other.value);
                self.report.error(
                    other.at,
                    message,
                    "list other ids; an integer id accepts only integer ids",
                );
            }
            listed.claim(
                format!("the conversion from `{}`", other.value),
                other,
                "remove one",
                self.report,
            );
        }
        Shape::Id { kind, accepts: accepts.iter().map(|other| other.value.clone()).collect() }
    }
}
