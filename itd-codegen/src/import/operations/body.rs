//! What an operation sends.

use super::parameters::style;
use super::{Translator, owner};
use crate::import::document::{self, Fault, Kind, Media, MediaKind, Node, Schema};
use crate::import::draft::{Body, Field, Operation};
use crate::import::extensions::is_own_export;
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
        let owner = owner(operation);
        let is_required = node.is_set("required");
        let schema = self.document.schema(best.schema.unwrap_or(best.node));
        let is_empty = schema.is_closed
            && schema.alternatives().iter().all(|it| !it.has_properties() && !it.has_others());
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
            MediaKind::Any if schema.is_binary || schema.is_empty() => Body::Bytes,
            MediaKind::Json if best.is_json_patch() && schema.kind() == Some(Kind::Object) => {
                self.note(best.node, "it is a list of edits: no object is a JSON Patch");
                let ty = Type::List(Box::new(Type::Json));
                Body::WholeJson { ty, optional: false, nullable: false }
            }
            MediaKind::Json | MediaKind::Any => self.json(node, schema, &owner),
            MediaKind::Form => self.form(node, best, schema, &owner),
            MediaKind::Multipart => self.multipart(best, &owner),
            MediaKind::Text if !schema.is_binary => self.unmodelled(best, Body::Text),
            _ => self.unmodelled(best, Body::Bytes),
        };
        let is_stated = match operation.body {
            Body::Json(_) | Body::WholeJson { .. } => !best.is_plain_json(),
            Body::Bytes | Body::Text => {
                formats.iter().filter(|it| it.kind == best.kind).count() == 1
                    || best.kind == MediaKind::Text
            }
            _ => false,
        };
        operation.content_type = best.exact().filter(|_| is_stated);

        let mut others = formats.iter().skip(1).filter(|it| it.kind == MediaKind::Multipart);
        let upload =
            others.find(|media| self.parts(media).iter().any(|it| self.file(media, it).is_some()));
        Ok(upload.map(|media| self.multipart(media, &camel(&owner, "multipart"))))
    }

    /// A schema with a name is one argument. The keys of an object without one are several.
    fn json(&mut self, request: &'a Node, schema: Schema<'a>, owner: &str) -> Body {
        let is_whole = schema.offers_choice() || self.types.is_named(&schema);
        let objects = schema.alternatives();
        // Arguments would make the body required, which the document expressly denies.
        let would_demand = request.flag("required") == Some(false) && requires_keys(&objects);
        if !is_whole && !would_demand && matches!(&objects[..], [only] if is_plain_object(only)) {
            self.note_if_demanded(request, &objects);
            let mut fields: Vec<_> =
                writable(&objects).filter_map(|it| self.types.field(it, owner)).collect();
            fields.extend(self.types.undeclared_fields(&objects));
            return Body::Json(fields);
        }
        let optional = !request.is_set("required");
        let nullable = schema.takes_null();
        let ty = self.types.of(&[schema], &camel(owner, "body"));
        Body::WholeJson { ty, optional, nullable }
    }

    /// Many documents forget `required` on every body, so one note speaks for all.
    fn note_if_demanded(&mut self, request: &'a Node, objects: &[Schema<'a>]) {
        if !request.is_set("required") && requires_keys(objects) {
            let reason = "a body whose keys are required arguments is always sent, though it is \
                          not marked as required";
            self.note(self.document.root.get("paths").unwrap_or(request), reason);
        }
    }

    fn form(
        &mut self,
        request: &'a Node,
        media: &Media<'a>,
        schema: Schema<'a>,
        owner: &str,
    ) -> Body {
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
        let mut fields: Vec<_> = writable(&objects).filter_map(field).collect();
        fields.extend(self.types.undeclared_fields(&objects));
        self.note_if_demanded(request, &objects);
        Body::Form(fields)
    }

    fn objects(&self, media: &Media<'a>) -> Vec<Schema<'a>> {
        self.document.schema(media.schema.unwrap_or(media.node)).alternatives()
    }

    fn parts(&self, media: &Media<'a>) -> Vec<Property<'a>> {
        writable(&self.objects(media)).collect()
    }

    /// `file` or `list<file>`, if a part can be one.
    fn file(&self, media: &Media<'a>, part: &Property<'a>) -> Option<Type> {
        let all = alternatives(&part.schemas);
        let items: Vec<_> = all.iter().flat_map(Schema::item_schemas).collect();
        if alternatives(&items).iter().any(|item| self.is_file(media, part, item)) {
            return Some(Type::List(Box::new(Type::File)));
        }
        all.iter().any(|schema| self.is_file(media, part, schema)).then_some(Type::File)
    }

    /// Since OpenAPI 3.1 a file is what has no type, unless its `encoding` says that it is JSON.
    fn is_file(&self, media: &Media<'a>, part: &Property<'a>, schema: &Schema<'a>) -> bool {
        let version = self.document.root.get("openapi").and_then(Node::spelled);
        let is_raw = match stated_type(media, part) {
            Some(name) => MediaKind::of(name) != MediaKind::Json,
            None => version.is_some_and(|version| version.as_str() >= "3.1"),
        };
        schema.is_binary || schema.is_empty() && is_raw
    }

    fn multipart(&mut self, media: &Media<'a>, owner: &str) -> Body {
        let mut fields = Vec::new();
        for part in self.parts(media) {
            let file = self.file(media, &part);
            self.note_stated_type(media, &part, file.is_some());
            if let Some(ty) = file {
                let is_other = |it: &Schema<'a>| {
                    it.kind() != Some(Kind::List) && !self.is_file(media, &part, it)
                };
                if let Some(other) = alternatives(&part.schemas).into_iter().find(is_other) {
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
        fields.extend(self.types.undeclared_fields(&self.objects(media)));
        if fields.is_empty() {
            self.note(media.node, "it has one part, by the usual name `file`: it names none");
            fields.push(Field::new("file", Type::File));
        }
        Body::Multipart(fields)
    }

    /// A spec has no key for the media type of a part.
    fn note_stated_type(&mut self, media: &Media<'a>, part: &Property<'a>, is_file: bool) {
        let stated = stated_type(media, part).filter(|_| !is_own_export(self.document));
        let Some(name) = stated else { return };
        let wire = &part.wire;
        if is_file && !matches!(name, "application/octet-stream" | "*/*") {
            let reason = format!("the caller makes `{wire}` `{name}`, with `Upload::content_type`");
            self.note(media.node, reason);
        } else if !is_file && !matches!(name, "application/json" | "text/plain") {
            self.note(media.node, format!("the part `{wire}` is not marked as `{name}`"));
        }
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
    let has_keys = schema.has_properties() || schema.is_closed;
    schema.kind() == Some(Kind::Object) && has_keys && !schema.has_others() && !schema.is_extended
}

fn writable<'a>(objects: &[Schema<'a>]) -> impl Iterator<Item = Property<'a>> + use<'a> {
    Property::all(objects).into_iter().filter(|property| !property.is_read_only())
}

fn requires_keys(objects: &[Schema<'_>]) -> bool {
    writable(objects).any(|property| property.required)
}

/// The media type that the `encoding` gives a field.
fn stated_type<'a>(media: &Media<'a>, property: &Property<'_>) -> Option<&'a str> {
    media.node.get("encoding")?.get(&property.wire)?.text("contentType")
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
    let is_json = match stated_type(media, property) {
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
