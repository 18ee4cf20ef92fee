//! From schemas to types and models.

mod enums;
mod objects;
mod tags;
mod unions;

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use indexmap::IndexMap;

pub(super) use self::objects::Property;
use self::unions::Group;
use super::document::{Document, Identity, Kind, Media, Node, NodeId, Schema, Usage};
use super::draft::{Model, Shape, Variant};
use super::names::{Taken, camel};
use super::notes::{Note, Outcome};
use super::prose::brief;
use crate::model::{Namespace, Type};

/// One less than the spec's limit, so that a page can be a list of any type.
const MAX_NESTING: usize = 7;
/// Schemas that combine each other can ask for a model for each of their subsets. So each schema
/// gets one model, and one more for some combination, and a document has only this many to spare.
const SPARE_COMBINATIONS: usize = 256;

/// The schemas that a value may follow. Schemas with one key share one model.
type Key = BTreeSet<Identity>;

fn key(schemas: &[Schema<'_>]) -> Key {
    schemas.iter().map(Schema::identity).collect()
}

/// What a model is to be called.
#[derive(Clone)]
struct Label {
    name: String,
    doc: String,
    /// Whether the document gives the name, so that it has been kept free.
    is_reserved: bool,
}

impl Label {
    fn inline(name: String) -> Self {
        Self { name, doc: String::new(), is_reserved: false }
    }
}

/// The parts of a model that has its name. They wait in a queue, since a chain of models may be
/// longer than the stack.
enum Pending<'a> {
    Object(Vec<Schema<'a>>),
    Union(Vec<Group<'a>>),
    Done(Shape),
}

pub(super) struct Types<'a> {
    pub document: Document<'a>,
    /// Those since they were last taken, for the operation or model in hand.
    pub notes: Vec<Note<'a>>,
    usage: Usage,
    taken: Taken,
    labels: HashMap<Key, Label>,
    /// The reserved names that a model has.
    claimed: HashSet<String>,
    /// The model of each key that has one.
    names: HashMap<Key, String>,
    /// The schemas that have given a model, and how many more they gave in combinations.
    sources: HashSet<NodeId>,
    combinations: usize,
    /// By a type as written, the model that takes null too. A union that ends in `json` is its own.
    or_null: HashMap<String, String>,
    queue: VecDeque<(Label, &'a Node, Pending<'a>)>,
    models: IndexMap<String, Model<'a>>,
}

impl<'a> Types<'a> {
    /// Makes a model of each component, so that none is named after an operation that uses it.
    pub(super) fn new(document: Document<'a>, usage: Usage) -> Self {
        let mut types = Self {
            document,
            notes: Vec::new(),
            usage,
            taken: Taken::new(Namespace::Model),
            labels: HashMap::new(),
            claimed: HashSet::new(),
            names: HashMap::new(),
            sources: HashSet::new(),
            combinations: 0,
            or_null: HashMap::new(),
            queue: VecDeque::new(),
            models: IndexMap::new(),
        };
        let mut named = Vec::new();
        for (name, schema) in components(document) {
            let key = key(std::slice::from_ref(&schema));
            if schema.weight() > 0 && !types.labels.contains_key(&key) {
                let name = types.taken.numbered(&name);
                types.labels.insert(key, Label { name, doc: brief(schema.doc), is_reserved: true });
                named.push(schema);
            }
        }
        // What a base declares in place is named after it, not after a subtype.
        named.sort_by_key(Schema::weight);
        for schema in named {
            types.of(&[schema], "");
        }
        // Each use of a component has these notes again.
        types.notes.clear();
        types.drain();
        types
    }

    /// The type of a value that follows one of `schemas`. If it needs a model that the document
    /// does not name, that is called `name`.
    pub(super) fn of(&mut self, schemas: &[Schema<'a>], name: &str) -> Type {
        self.nested(schemas, Label::inline(name.to_owned()), 0)
    }

    /// Whether the document has a name for it.
    pub(super) fn is_named(&self, schema: &Schema<'a>) -> bool {
        schema.at.has("$ref") && self.labels.contains_key(&key(std::slice::from_ref(schema)))
    }

    pub(super) fn finish(mut self) -> IndexMap<String, Model<'a>> {
        self.drain();
        self.models.sort_keys();
        self.models
    }

    fn drain(&mut self) {
        while let Some((Label { name, doc, .. }, source, pending)) = self.queue.pop_front() {
            let shape = match pending {
                Pending::Object(schemas) => self.object(&schemas, &name),
                Pending::Union(groups) => self.union(groups, &name),
                Pending::Done(shape) => shape,
            };
            let notes = std::mem::take(&mut self.notes);
            self.models.insert(name, Model { source, doc, shape, notes });
        }
    }

    fn nested(&mut self, schemas: &[Schema<'a>], label: Label, depth: usize) -> Type {
        let Some(first) = schemas.first() else { return Type::Json };
        let key = key(schemas);
        let is_sound = schemas.iter().all(|schema| schema.fault.is_none());
        // Spreading a large union out again for each field that holds it would take quadratic time.
        if let Some(name) = self.names.get(&key).filter(|_| is_sound) {
            return Type::Model(name.clone());
        }
        let label = self.labels.get(&key).cloned().unwrap_or(label);
        let is_received = schemas.iter().any(|schema| self.usage.is_received(schema));
        let groups = self.groups(alternatives(schemas), is_received);
        match groups.as_slice() {
            [] => Type::Json,
            [only] => {
                let ty = self.of_one_kind(&only.schemas, label, depth);
                if let Type::Model(name) = &ty {
                    self.names.insert(key, name.clone());
                }
                ty
            }
            [.., last] => {
                let takes_null = last.takes_anything();
                let ty = self.model(key, label, first.at, Pending::Union(groups));
                if let (Type::Model(name), true) = (&ty, takes_null) {
                    self.or_null.insert(name.clone(), name.clone());
                }
                ty
            }
        }
    }

    fn of_one_kind(&mut self, schemas: &[Schema<'a>], label: Label, depth: usize) -> Type {
        let Some(first) = schemas.first() else { return Type::Json };
        let label = self.labels.get(&key(schemas)).cloned().unwrap_or(label);
        let all = |formats: &[&str]| schemas.iter().all(|schema| schema.has_format(formats));
        let any = |formats: &[&str]| schemas.iter().any(|schema| schema.has_format(formats));
        let Some(kind) = first.kind() else {
            let faults = schemas.iter().filter_map(|schema| schema.fault.clone());
            self.notes.extend(faults.map(|fault| Outcome::Json.of(fault)));
            return Type::Json;
        };
        // An enum beside a plain string is that enum, which is open.
        let listed: Vec<_> = schemas.iter().filter(|it| !it.values().is_empty()).cloned().collect();
        if let Some(name) = self.names.get(&key(&listed)) {
            return Type::Model(name.clone());
        }
        if let Some(values) = enums::values(&listed, kind) {
            return self.model(key(&listed), label, first.at, Pending::Done(Shape::Enum(values)));
        }
        match kind {
            Kind::Boolean => Type::Boolean,
            Kind::Integer if schemas.iter().all(Schema::is_unsigned) => Type::Unsigned,
            Kind::Integer => Type::Integer,
            Kind::Number if any(&["decimal", "decimal128"]) => Type::Decimal,
            Kind::Number => Type::Number,
            Kind::String if all(&["date-time"]) => Type::Timestamp,
            Kind::String if all(&["password"]) => Type::Secret,
            Kind::String => Type::String,
            Kind::Object if schemas.iter().any(objects::is_struct) => {
                self.model(key(schemas), label, first.at, Pending::Object(schemas.to_vec()))
            }
            // Documents say `object` of values of any kind.
            Kind::Object if !schemas.iter().any(Schema::has_others) => Type::Json,
            _ if depth == MAX_NESTING => {
                let reason = format!("lists and maps are nested past {MAX_NESTING} levels");
                self.notes.push(Outcome::Json.at(first.at, reason));
                Type::Json
            }
            Kind::List => {
                let items: Vec<_> = schemas.iter().flat_map(Schema::item_schemas).collect();
                let keeps_null = schemas.iter().any(|schema| self.usage.is_received(schema));
                let name = camel(&label.name, "item");
                Type::List(Box::new(self.element(&items, name, keeps_null, depth)))
            }
            Kind::Object => {
                let values: Vec<_> = schemas.iter().flat_map(Schema::other_schemas).collect();
                map_of(self.element(&values, camel(&label.name, "value"), true, depth))
            }
        }
    }

    /// The spec has no null inside a list or map, so a union stands for it.
    fn element(
        &mut self,
        schemas: &[Schema<'a>],
        name: String,
        keeps_null: bool,
        depth: usize,
    ) -> Type {
        let ty = self.nested(schemas, Label::inline(name), depth + 1);
        let Some(first) =
            schemas.first().filter(|_| keeps_null && ty != Type::Json && is_nullable(schemas))
        else {
            return ty;
        };
        let name = self.or_null.entry(ty.to_string()).or_insert_with_key(|written| {
            let name = self.taken.numbered(&camel(&camel("", written), "or null"));
            let variant =
                |(name, ty): (&str, _)| Variant { name: name.to_owned(), ty, when: Vec::new() };
            let shape = Shape::Union([("value", ty), ("null", Type::Json)].map(variant).into());
            self.queue.push_back((Label::inline(name.clone()), first.at, Pending::Done(shape)));
            name
        });
        Type::Model(name.clone())
    }

    fn model(&mut self, key: Key, label: Label, at: &'a Node, parts: Pending<'a>) -> Type {
        if let Some(name) = self.names.get(&key) {
            return Type::Model(name.clone());
        }
        let mut label = self.labels.get(&key).cloned().unwrap_or(label);
        let is_combination = !self.sources.insert(at.id()) && !label.is_reserved;
        if is_combination {
            if self.combinations >= self.sources.len() + SPARE_COMBINATIONS {
                let reason = "it combines with other schemas in too many ways";
                self.notes.push(Outcome::Json.at(at, reason));
                return Type::Json;
            }
            self.combinations += 1;
        }
        if !(label.is_reserved && self.claimed.insert(label.name.clone())) {
            label.name = self.taken.numbered(&label.name);
        }
        let name = label.name.clone();
        self.names.insert(key, name.clone());
        self.queue.push_back((label, at, parts));
        Type::Model(name)
    }
}

/// The schemas that the document names, in the order in which they have a claim to their names.
fn components(document: Document<'_>) -> Vec<(String, Schema<'_>)> {
    let mut all = Vec::new();
    for (kind, suffix) in [
        ("schemas", ""),
        ("responses", "response"),
        ("requestBodies", "request"),
        ("parameters", "parameter"),
    ] {
        let mut named = Vec::new();
        for (name, node) in document.components(kind) {
            let in_content = || Media::all(node).first()?.schema;
            let node =
                if suffix.is_empty() { Some(node) } else { node.get("schema").or_else(in_content) };
            named.extend(node.map(|node| (name, document.schema(node))));
        }
        named.sort_by_cached_key(|(name, schema)| (schema.hops(), camel("", name) != *name, *name));
        all.extend(named.into_iter().map(|(name, schema)| {
            let has_suffix = name.to_lowercase().ends_with(suffix);
            (camel(&camel("", name), if has_suffix { "" } else { suffix }), schema)
        }));
    }
    all
}

pub(super) fn alternatives<'a>(schemas: &[Schema<'a>]) -> Vec<Schema<'a>> {
    schemas.iter().flat_map(Schema::alternatives).collect()
}

pub(super) fn is_nullable(schemas: &[Schema<'_>]) -> bool {
    schemas.iter().any(Schema::takes_null)
}

fn map_of(value: Type) -> Type {
    Type::Map(Box::new(Type::String), Box::new(value))
}
