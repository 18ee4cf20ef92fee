//! What an operation sends.

use super::parameters::style;
use super::{Translator, owner};
use crate::import::document::{self, Fault, Kind, Media, MediaKind, Schema};
use crate::import::draft::{Body, Field, Operation};
use crate::import::names::camel;
use crate::import::notes::Outcome;
use crate::import::types::{Property, alternatives};
use crate::model::{Style, Type};

impl<'a> Translator<'a> {
    /// Gives `operation` the best of its formats. Returns a multipart body too, if only that one
    /// can carry files.
    pub(super) fn body(
        &mut self,
        source: &document::Operation<'a>,
        operation: &mut Operation<'a>,
    ) -> Result<Option<Body>, Fault<'a>> {
        let Some(node) = source.node.get("requestBody") else { return Ok(None) };
        let node = self.document.resolve(node)?;
        let formats = Media::all(node);
        let Some(best) = formats.first() else { return Ok(None) };
        let (owner, is_required) = (owner(operation), node.is_set("required"));
        let schema = self.document.schema(best.schema.unwrap_or(best.node));
        let is_empty = schema.is_closed
            && schema
                .alternatives()
                .iter()
                .all(|it| it.properties.is_empty() && it.others.is_empty());
        let takes_none = matches!(source.method, "get" | "head");
        if is_empty && (takes_none || !is_required) {
            return Ok(None);
        } else if takes_none && is_required {
            return Err(Fault::new(node, "a GET or HEAD cannot have a body"));
        } else if takes_none {
            self.note(node, "it is skipped: a GET or HEAD cannot have a body");
            return Ok(None);
        }

        operation.body = match best.kind {
            MediaKind::Any
                if schema.is_binary || schema.kind().is_none() && schema.weight() == 0 =>
            {
                Body::Bytes
            }
            MediaKind::Json | MediaKind::Any => self.json(schema, &owner),
            MediaKind::Form => self.form(best, schema, &owner),
            MediaKind::Multipart => self.multipart(best, &owner),
            MediaKind::Text if !schema.is_binary => self.unmodelled(best, Body::Text),
            _ => self.unmodelled(best, Body::Bytes),
        };
        let is_stated = match operation.body {
            Body::Json(_) | Body::WholeJson(_) => !best.is_plain_json(),
            Body::Bytes | Body::Text => {
                formats.iter().filter(|it| it.kind == best.kind).count() == 1
                    || best.kind == MediaKind::Text
            }
            _ => false,
        };
        operation.content_type = best.exact().filter(|_| is_stated);

        let mut others = formats.iter().skip(1).filter(|it| it.kind == MediaKind::Multipart);
        let upload =
            others.find(|media| self.parts(media).iter().any(|it| file(&it.schemas).is_some()));
        Ok(upload.map(|media| self.multipart(media, &camel(&owner, "multipart"))))
    }

    /// A schema with a name is one argument. The keys of an object without one are several.
    fn json(&mut self, schema: Schema<'a>, owner: &str) -> Body {
        match schema.alternatives().as_slice() {
            [only] if is_plain_object(only) && !self.types.is_named(&schema) => {
                let properties = writable(std::slice::from_ref(only));
                Body::Json(properties.filter_map(|it| self.types.field(it, owner)).collect())
            }
            _ => Body::WholeJson(self.types.of(&[schema], &camel(owner, "body"))),
        }
    }

    fn form(&mut self, media: &Media<'a>, schema: Schema<'a>, owner: &str) -> Body {
        let objects = schema.alternatives();
        if objects.iter().all(|it| it.kind().is_some_and(|kind| kind != Kind::Object)) {
            self.note(media.node, "it is a text, which the caller encodes: it names no fields");
            return Body::Text;
        }
        if objects.iter().any(|it| !is_plain_object(it)) {
            return Body::WholeForm(self.types.of(&[schema], &camel(owner, "body")));
        }
        let field = |property: Property<'a>| {
            let style = encoding(media, &property);
            let field = self.types.field(property, owner)?;
            Some(Field { style, nullable: field.nullable && field.optional, ..field })
        };
        Body::Form(writable(&objects).filter_map(field).collect())
    }

    fn parts(&self, media: &Media<'a>) -> Vec<Property<'a>> {
        writable(&self.document.schema(media.schema.unwrap_or(media.node)).alternatives()).collect()
    }

    fn multipart(&mut self, media: &Media<'a>, owner: &str) -> Body {
        let mut fields = Vec::new();
        for part in self.parts(media) {
            if let Some(ty) = file(&part.schemas) {
                let mut others = alternatives(&part.schemas).into_iter();
                if let Some(other) = others.find(|it| file(std::slice::from_ref(it)).is_none()) {
                    self.note(other.at, "it is skipped: this part is a file");
                }
                fields.push(Field {
                    doc: part.doc(),
                    optional: !part.required,
                    ..Field::new(&part.wire, ty)
                });
                continue;
            }
            let style = encoding(media, &part);
            let field = self.types.field(part, owner);
            fields.extend(field.map(|field| Field { style, nullable: false, ..field }));
        }
        if fields.is_empty() {
            self.note(media.node, "it has one part, by the usual name `file`: it names none");
            fields.push(Field::new("file", Type::File));
        }
        Body::Multipart(fields)
    }

    /// `raw`, with a note if that loses a schema.
    pub(super) fn unmodelled<T>(&mut self, media: &Media<'a>, raw: T) -> T {
        if let Some(node) = media.schema.filter(|it| self.document.schema(it).weight() > 0) {
            let reason = format!("it is not typed: `{}` is not JSON", media.name);
            self.types.notes.push(Outcome::Changed.at(node, reason));
        }
        raw
    }
}

/// Whether all that it can hold has a name.
fn is_plain_object(schema: &Schema<'_>) -> bool {
    let has_keys = !schema.properties.is_empty() || schema.is_closed;
    schema.kind() == Some(Kind::Object)
        && has_keys
        && schema.others.is_empty()
        && !schema.is_extended
}

fn writable<'a>(objects: &[Schema<'a>]) -> impl Iterator<Item = Property<'a>> + use<'a> {
    Property::all(objects).into_iter().filter(|property| !property.is_read_only())
}

/// `file` or `list<file>`, if a part can be one.
fn file(schemas: &[Schema<'_>]) -> Option<Type> {
    let all = alternatives(schemas);
    let items: Vec<_> = all.iter().flat_map(Schema::item_schemas).collect();
    if alternatives(&items).iter().any(|item| item.is_binary) {
        return Some(Type::List(Box::new(Type::File)));
    }
    all.iter().any(|schema| schema.is_binary).then_some(Type::File)
}

/// How a field of a form is written. Unless it has a style, OpenAPI makes JSON of an object.
fn encoding(media: &Media<'_>, property: &Property<'_>) -> Style {
    let stated = media.node.get("encoding").and_then(|all| all.get(&property.wire));
    if let Some(stated) = stated.filter(|it| it.has("style") || it.has("explode")) {
        return style(stated, &property.schemas);
    }
    let all = alternatives(&property.schemas);
    let items: Vec<_> = all.iter().flat_map(Schema::item_schemas).collect();
    let has_object =
        all.iter().chain(&alternatives(&items)).any(|it| it.kind() == Some(Kind::Object));
    let is_json = match stated.and_then(|it| it.text("contentType")) {
        Some(name) => MediaKind::of(name) == MediaKind::Json,
        // A part needs no style for that, and a text stays a text where it may be either.
        None => {
            media.kind == MediaKind::Form
                && has_object
                && all.iter().all(|it| it.kind() >= Some(Kind::List))
        }
    };
    if is_json { Style::Json } else { Style::Repeat }
}
