//! Objects and their fields.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::{Types, alternatives, is_nullable};
use crate::import::document::{Kind, Node, Schema};
use crate::import::draft::{Field, Shape};
use crate::import::names::{Taken, camel};
use crate::import::notes::Outcome;
use crate::import::prose::brief;
use crate::model::{Namespace, Type};

/// YAML has no plain way to write a longer key.
const MAX_KEY: usize = 256;

/// A key of an object, or a parameter.
pub(crate) struct Property<'a> {
    pub wire: String,
    /// What its value may follow.
    pub schemas: Vec<Schema<'a>>,
    pub required: bool,
}

impl<'a> Property<'a> {
    /// The keys that any of `objects` has. One is required if all of them require it.
    pub(crate) fn all(objects: &[Schema<'a>]) -> Vec<Self> {
        let mut all: IndexMap<&str, Self> = IndexMap::new();
        for object in objects {
            let required = object.required();
            for wire in object.property_names() {
                let new = || Self { wire: wire.to_owned(), schemas: Vec::new(), required: true };
                let property = all.entry(wire).or_insert_with(new);
                property.schemas.extend(object.property(wire));
                property.required &= required.contains(wire);
            }
        }
        for property in all.values_mut() {
            property.required &= property.schemas.len() == objects.len();
        }
        all.into_values().collect()
    }

    pub(crate) fn doc(&self) -> String {
        brief(self.schemas.iter().find_map(|schema| schema.doc))
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.schemas.iter().all(|schema| schema.read_only)
    }

    /// The value of a required key that can have only one. No caller need give it.
    fn constant(&self) -> Option<Node> {
        let (first, others) = self.schemas.split_first().filter(|_| self.required)?;
        // In a type's one line, ` -- ` starts the documentation.
        let value =
            first.constant().filter(|it| !it.as_str().is_some_and(|it| it.contains(" -- ")));
        let is_shared = others.iter().all(|schema| schema.constant() == value);
        value.filter(|_| is_shared && !is_nullable(&self.schemas))
    }
}

fn can_name_field(wire: &str) -> bool {
    (1..=MAX_KEY).contains(&wire.len()) && !wire.contains(char::is_control) && wire != "<<"
}

/// Whether an object has known keys, or is known to have none.
pub(super) fn is_struct(schema: &Schema<'_>) -> bool {
    schema.has_properties() || schema.is_closed && schema.weight() > 0 && !schema.has_others()
}

impl<'a> Types<'a> {
    pub(super) fn object(&mut self, schemas: &[Schema<'a>], name: &str) -> Shape {
        let is_sent = schemas.iter().any(|schema| self.usage.is_sent(schema));
        let is_received = schemas.iter().any(|schema| self.usage.is_received(schema));
        let mut fields = Vec::new();
        for mut property in Property::all(schemas) {
            // One model serves both ways, so a key that goes only one way cannot be required.
            let read_only = is_sent && property.is_read_only();
            let write_only = is_received && property.schemas.iter().any(|it| it.write_only);
            property.required &= !read_only && !write_only;
            let Some(mut field) = self.field(property, name) else { continue };
            field.read_only = read_only;
            // Only a request has a use for telling absent from null.
            field.nullable &= is_sent || !field.optional;
            fields.push(field);
        }
        fields.extend(self.undeclared_fields(schemas));
        for (key, branch) in schemas.iter().flat_map(Schema::conditional_keys) {
            let reason = format!("the conditional key `{key}` has no field: it goes in `unknown`");
            self.notes.push(Outcome::Changed.at(branch, reason));
        }
        Taken::new(Namespace::Field).name_fields(&mut fields, "field");
        let is_open = |it: &Schema<'_>| it.is_extended || it.has_others() || !is_struct(it);
        Shape::Object { fields, keep_unknown: schemas.iter().any(is_open) }
    }

    /// The keys that `objects` require and that none of them describes. Such a name is as often a
    /// slip as a key, so no caller is made to give one.
    pub(crate) fn undeclared_fields(&mut self, objects: &[Schema<'a>]) -> Vec<Field> {
        let mut known: HashSet<_> = objects.iter().flat_map(Schema::property_names).collect();
        let mut fields = Vec::new();
        for object in objects.iter().filter(|object| !object.has_others()) {
            for wire in object.required().into_iter().filter(|wire| known.insert(wire)) {
                let reason = format!("the required key `{wire}` has no schema, so it is optional");
                self.notes.push(Outcome::Changed.at(object.at, reason));
                if can_name_field(wire) {
                    fields.push(Field { optional: true, ..Field::new(wire, Type::Json) });
                }
            }
        }
        fields
    }

    /// A field of the model or operation `owner`, unless no spec can have its name.
    pub(crate) fn field(&mut self, mut property: Property<'a>, owner: &str) -> Option<Field> {
        let wire = property.wire.clone();
        if !can_name_field(&wire) {
            let at = property.schemas.first()?.at;
            self.notes.push(Outcome::Changed.at(at, "it is skipped: no field can have its name"));
            return None;
        }
        let doc = property.doc();
        let constant = property.constant();
        let generate = property.schemas.first().and_then(|it| it.at.get("x-generate"));
        let nullable = is_nullable(&property.schemas) | self.take_blank(&mut property);
        let ty = match constant {
            Some(Node::Boolean(_)) => Type::Boolean,
            Some(Node::Integer(_)) => Type::Integer,
            Some(_) => Type::String,
            None => self.of(&property.schemas, &camel(owner, &wire)),
        };
        // A value of no stated shape may be null, and a server that has none may leave it out.
        let is_loose =
            ty == Type::Json && property.schemas.iter().any(|it| self.usage.is_received(it));
        Some(Field {
            doc,
            optional: !property.required || is_loose,
            nullable,
            constant,
            generate: generate.map(crate::import::extensions::respelled),
            ..Field::new(&wire, ty)
        })
    }

    /// A form clears a value with an empty text, which is how it sends null. So that alternative
    /// needs no union. Returns whether there was one.
    fn take_blank(&self, property: &mut Property<'a>) -> bool {
        if property.required || !property.schemas.iter().all(|it| self.usage.is_only_in_forms(it)) {
            return false;
        }
        let is_blank =
            |it: &Schema<'_>| it.kind() == Some(Kind::String) && it.constant() == Some("".into());
        let (blanks, others): (Vec<_>, Vec<_>) =
            alternatives(&property.schemas).into_iter().partition(is_blank);
        let is_taken = !blanks.is_empty() && !others.is_empty();
        if is_taken {
            property.schemas = others;
        }
        is_taken
    }
}
