//! Objects and their fields.

use indexmap::IndexSet;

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
        let wires: IndexSet<_> = objects.iter().flat_map(|it| it.properties.keys()).collect();
        let property = |wire: &&str| Self {
            wire: (*wire).to_owned(),
            schemas: objects.iter().filter_map(|object| object.property(wire)).collect(),
            required: objects.iter().all(|object| object.required.contains(wire)),
        };
        wires.into_iter().map(property).collect()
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

/// Whether an object has known keys, or is known to have none.
pub(super) fn is_struct(schema: &Schema<'_>) -> bool {
    !schema.properties.is_empty()
        || schema.is_closed && schema.weight() > 0 && schema.others.is_empty()
}

impl<'a> Types<'a> {
    pub(super) fn object(&mut self, schemas: &[Schema<'a>], name: &str) -> Shape {
        let is_sent = schemas.iter().any(|schema| self.usage.is_sent(schema));
        let is_received = schemas.iter().any(|schema| self.usage.is_received(schema));
        let mut fields = Vec::new();
        for mut property in Property::all(schemas) {
            // One model serves both ways, so a key that goes only one way cannot be required.
            let is_write_only = property.schemas.iter().any(|schema| schema.write_only);
            property.required &=
                !(is_sent && property.is_read_only() || is_received && is_write_only);
            let Some(mut field) = self.field(property, name) else { continue };
            // Only a request has a use for telling absent from null.
            if field.nullable && !is_sent {
                (field.optional, field.nullable) = (true, false);
            }
            fields.push(field);
        }
        Taken::new(Namespace::Field).name_fields(&mut fields, "field");
        let is_open = |it: &Schema<'_>| it.is_extended || !it.others.is_empty() || !is_struct(it);
        Shape::Object { fields, keep_unknown: schemas.iter().any(is_open) }
    }

    /// A field of the model or operation `owner`, unless no spec can have its name.
    pub(crate) fn field(&mut self, mut property: Property<'a>, owner: &str) -> Option<Field> {
        let wire = property.wire.clone();
        if wire.is_empty()
            || wire.len() > MAX_KEY
            || wire.contains(char::is_control)
            || wire == "<<"
        {
            let at = property.schemas.first()?.at;
            self.notes.push(Outcome::Changed.at(at, "it is skipped: no field can have its name"));
            return None;
        }
        let (doc, constant) = (property.doc(), property.constant());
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
