//! A JSON Schema with its references and `allOf` folded in, and its `oneOf` and `anyOf` spread out.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;

use super::tree::NodeId;
use super::{Document, Fault, Node};

/// How deep references and `allOf` may go without reaching a property or an item.
const MAX_DEPTH: usize = 64;
/// Choices multiply, so spreading them out takes at most this many steps.
const MAX_STEPS: usize = 1024;
/// The keys by which an alternative is more than a constraint.
const SHAPING_KEYS: [&str; 9] =
    ["$ref", "type", "properties", "items", "enum", "const", "allOf", "oneOf", "anyOf"];

/// In the order in which a union tries them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Boolean,
    Integer,
    Number,
    String,
    List,
    Object,
}

/// Equal for schemas that differ only in their words and constraints, as a reference with a
/// description differs from its target.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Identity(Vec<Kind>, BTreeSet<NodeId>);

/// A value of an enum.
#[derive(Clone)]
pub(crate) struct Constant<'a> {
    pub value: &'a Node,
    pub name: Option<&'a str>,
    pub doc: Option<&'a str>,
}

/// All that several schemas say of one value. Where they disagree, the last holds.
#[derive(Clone)]
pub(crate) struct Schema<'a> {
    document: Document<'a>,
    pub at: &'a Node,
    pub title: Option<&'a str>,
    pub doc: Option<&'a str>,
    pub format: Option<&'a str>,
    pub nullable: bool,
    pub read_only: bool,
    pub write_only: bool,
    pub is_binary: bool,
    /// The first enum met, which later ones only narrow.
    pub values: Vec<Constant<'a>>,
    /// The values of the last enum met.
    pub allowed: Vec<&'a Node>,
    /// Each with all the schemas that declare it.
    pub properties: IndexMap<&'a str, Vec<&'a Node>>,
    pub required: BTreeSet<&'a str>,
    /// What an item of a list may be: any of these.
    pub items: Vec<&'a Node>,
    /// What the keys beyond `properties` may hold: any of these. Empty if nothing is said.
    pub others: Vec<&'a Node>,
    /// Whether it says that there are no such keys.
    pub is_closed: bool,
    /// Whether it may have keys that only a subtype or a condition declares.
    pub is_extended: bool,
    pub discriminator: Option<&'a Node>,
    /// The references among the alternatives that led here.
    pub chosen: Vec<&'a str>,
    pub fault: Option<Fault<'a>>,
    kinds: Vec<Kind>,
    /// The lists of alternatives that are not yet chosen from.
    choices: Vec<&'a Node>,
    /// The nodes that gave it its shape.
    shape: BTreeSet<NodeId>,
    seen: HashSet<NodeId>,
}

impl<'a> Document<'a> {
    pub(crate) fn schema(self, node: &'a Node) -> Schema<'a> {
        let mut schema = Schema {
            document: self,
            at: node,
            title: None,
            doc: None,
            format: None,
            nullable: false,
            read_only: false,
            write_only: false,
            is_binary: false,
            values: Vec::new(),
            allowed: Vec::new(),
            properties: IndexMap::new(),
            required: BTreeSet::new(),
            items: Vec::new(),
            others: Vec::new(),
            is_closed: false,
            is_extended: false,
            discriminator: None,
            chosen: Vec::new(),
            fault: None,
            kinds: Vec::new(),
            choices: Vec::new(),
            shape: BTreeSet::new(),
            seen: HashSet::new(),
        };
        schema.add(node);
        schema
    }
}

impl<'a> Schema<'a> {
    pub(crate) fn property(&self, name: &str) -> Option<Self> {
        let (first, later) = self.properties.get(name)?.split_first()?;
        let mut schema = self.document.schema(first);
        for node in later {
            // A subtype that lists alternatives again means them in place of its base's.
            if !self.document.schema(node).choices.is_empty() {
                schema = self.document.schema(node);
            }
            schema.add(node);
        }
        Some(schema)
    }

    pub(crate) fn item_schemas(&self) -> impl Iterator<Item = Self> {
        self.items.iter().map(|node| self.document.schema(node))
    }

    /// The one kind of an alternative, or `None` if it may be anything.
    pub(crate) fn kind(&self) -> Option<Kind> {
        self.kinds().first().copied().filter(|_| self.fault.is_none())
    }

    /// Its only value, as its kind has it.
    pub(crate) fn constant(&self) -> Option<Node> {
        let [value] = self.allowed.as_slice() else { return None };
        self.kind()?.cast(value)
    }

    pub(crate) fn identity(&self) -> Identity {
        let kinds = if self.choices.is_empty() { self.kinds() } else { Vec::new() };
        Identity(kinds, self.shape.clone())
    }

    /// How many nodes gave it its shape. A subtype has more than its base, and a scalar none.
    pub(crate) fn weight(&self) -> usize {
        self.shape.len()
    }

    /// How many schemas were folded into it. An alias has more than its target.
    pub(crate) fn hops(&self) -> usize {
        self.seen.len()
    }

    pub(super) fn is_within(&self, nodes: &HashSet<NodeId>) -> bool {
        nodes.contains(&self.at.id())
            || !self.shape.is_empty() && self.shape.iter().all(|id| nodes.contains(id))
    }

    /// What it may be, each with no choice left and at most one kind.
    pub(crate) fn alternatives(&self) -> Vec<Self> {
        let (mut open, mut done, mut steps) = (vec![self.clone()], Vec::new(), 0);
        while let Some(mut schema) = open.pop() {
            let kinds = schema.kinds();
            if let Some(choice) = schema.choices.pop() {
                schema.shape.remove(&choice.id());
                (schema.title, schema.doc) = (None, None);
                for node in choice.items().iter().rev().filter(|it| !is_null(self.document, it)) {
                    steps += 1;
                    if steps > MAX_STEPS {
                        let reason = format!("it has over {MAX_STEPS} alternatives");
                        schema.fault = Some(Fault::new(self.at, reason));
                        return vec![schema];
                    }
                    let mut alternative = schema.clone();
                    alternative.chosen.extend(node.text("$ref"));
                    alternative.add(node);
                    open.push(alternative);
                }
            } else if kinds.len() > 1 {
                let only = |kind| Self { kinds: vec![kind], ..schema.clone() };
                done.extend(kinds.into_iter().map(only));
            } else {
                done.push(schema);
            }
        }
        done
    }

    /// Those that it states, or else those that its other keys imply.
    fn kinds(&self) -> Vec<Kind> {
        if !self.kinds.is_empty() {
            self.kinds.clone()
        } else if !self.properties.is_empty() || !self.others.is_empty() {
            vec![Kind::Object]
        } else if !self.items.is_empty() {
            vec![Kind::List]
        } else if self.is_binary {
            vec![Kind::String]
        } else {
            let kinds = self.values.iter().filter_map(|constant| Kind::of(constant.value));
            kinds.collect::<BTreeSet<_>>().into_iter().collect()
        }
    }

    fn add(&mut self, node: &'a Node) {
        self.at = node;
        self.fold(node, 0);
        // A subtype has already made the choice that its base offers.
        let Self { document, choices, shape, seen, .. } = self;
        choices.retain(|choice| {
            let mut targets = choice.items().iter().filter_map(|it| document.target(it)?.ok());
            let is_made = targets.any(|it| seen.contains(&it.id()) && !is_null(*document, it));
            !(is_made && shape.remove(&choice.id()))
        });
    }

    fn fold(&mut self, node: &'a Node, depth: usize) {
        if !self.seen.insert(node.id()) {
            return;
        }
        if depth > MAX_DEPTH {
            let reason = format!("it is composed past the limit of {MAX_DEPTH} levels");
            self.fault = Some(Fault::new(node, reason));
            return;
        }
        if let Some(target) = self.document.target(node) {
            match self.document.resolve(node).and(target) {
                Ok(target) => self.fold(target, depth + 1),
                Err(fault) => self.fault = Some(fault),
            }
        }
        if node.has("$recursiveRef") || node.has("$dynamicRef") {
            self.fault = Some(Fault::new(node, "a dynamic reference has no one target"));
        }
        let parts = node.list("allOf");
        let is_subtype = parts.iter().chain([node]).any(|part| part.has("properties"));
        for part in parts {
            let own = (self.nullable, self.read_only, self.is_extended);
            self.fold(part, depth + 1);
            if is_subtype && part.has("$ref") {
                (self.nullable, self.read_only, self.is_extended) = own;
            }
        }
        for choice in ["oneOf", "anyOf"].into_iter().filter_map(|key| node.get(key)) {
            self.fold_choice(choice, depth);
        }
        self.fold_kinds(node);
        self.fold_parts(node);
        self.fold_words(node);
    }

    fn fold_choice(&mut self, choice: &'a Node, depth: usize) {
        let (nulls, others): (Vec<_>, Vec<_>) =
            choice.items().iter().partition(|node| is_null(self.document, node));
        self.nullable |= !nulls.is_empty();
        let constant = |node: &&'a Node| {
            let (name, doc) = (node.text("title"), node.text("description"));
            Some(Constant { value: node.get("const")?, name, doc })
        };
        if let Some(values) = others.iter().map(constant).collect() {
            self.fold_values(choice, values);
        } else if let [only] = others.as_slice() {
            self.fold(only, depth + 1);
        } else if others.iter().any(|node| SHAPING_KEYS.iter().any(|key| node.has(key))) {
            self.shape.insert(choice.id());
            self.choices.push(choice);
        }
    }

    fn fold_values(&mut self, source: &'a Node, mut values: Vec<Constant<'a>>) {
        self.nullable |= values.iter().any(|constant| *constant.value == Node::Null);
        values.retain(|constant| *constant.value != Node::Null);
        if values.is_empty() {
            return;
        }
        self.allowed = values.iter().map(|constant| constant.value).collect();
        if self.values.is_empty() {
            self.shape.insert(source.id());
            self.values = values;
        }
    }

    fn fold_kinds(&mut self, node: &'a Node) {
        let mut kinds = Vec::new();
        for word in node.list("type") {
            match word.as_str().unwrap_or("null").to_ascii_lowercase().as_str() {
                "null" => self.nullable = true,
                "any" => {}
                "file" => self.is_binary = true,
                // A property called `type` that has strayed out of `properties`.
                _ if matches!(word, Node::Map(_)) => {}
                word => match Kind::named(word) {
                    Some(kind) => kinds.push(kind),
                    None => self.fault = Some(Fault::new(node, format!("`{word}` is not a type"))),
                },
            }
        }
        if kinds.iter().any(|kind| self.kinds.contains(kind)) {
            self.kinds.retain(|kind| kinds.contains(kind));
        } else if !kinds.is_empty() {
            self.shape.extend(node.get("type").filter(|_| kinds.len() > 1).map(Node::id));
            self.kinds = kinds;
        }

        if let Some(source) = node.get("const").or(node.get("enum")) {
            let names = node.list("x-enum-varnames");
            let constant = |(index, value)| Constant {
                value,
                name: names.get::<usize>(index).and_then(Node::as_str),
                doc: None,
            };
            self.fold_values(source, source.items().iter().enumerate().map(constant).collect());
        }
    }

    fn fold_parts(&mut self, node: &'a Node) {
        for (name, property) in node.under("properties") {
            self.properties.entry(name).or_default().push(property);
        }
        self.required.extend(node.list("required").iter().filter_map(Node::as_str));

        let is_schema = |node: &&Node| **node != Node::Boolean(false);
        let items = node.list("prefixItems").iter().chain(node.list("items")).filter(is_schema);
        let patterned = node.under("patternProperties").map(|(_, schema)| schema);
        let others = patterned.chain(node.get("additionalProperties")).filter(is_schema);
        for (known, new) in
            [(&mut self.items, Vec::from_iter(items)), (&mut self.others, others.collect())]
        {
            if !new.is_empty() {
                self.shape.extend(new.iter().map(|node| node.id()));
                *known = new;
            }
        }
        let required =
            node.get("required").filter(|list| matches!(list, Node::List(all) if !all.is_empty()));
        self.shape.extend(node.get("properties").into_iter().chain(required).map(Node::id));

        self.is_closed |= node.flag("additionalProperties") == Some(false);
        let is_base = node.has("discriminator") && !node.has("oneOf") && !node.has("anyOf");
        self.is_extended |= is_base || node.has("if") || node.has("dependentSchemas");
        self.discriminator = self.discriminator.or(node.get("discriminator"));
    }

    fn fold_words(&mut self, node: &'a Node) {
        self.title = node.text("title").or(self.title);
        self.doc = node.text("description").or(self.doc);
        self.format = node.text("format").or(self.format);
        self.nullable |= node.is_set("nullable") || node.is_set("x-nullable");
        self.read_only |= node.is_set("readOnly");
        self.write_only |= node.is_set("writeOnly");
        self.is_binary |= match node.text("contentEncoding") {
            Some(encoding) => encoding == "binary",
            None => self.format == Some("binary") || node.has("contentMediaType"),
        };
    }
}

/// Whether an alternative is there only to allow null.
fn is_null<'a>(document: Document<'a>, node: &'a Node) -> bool {
    let Ok(node) = document.resolve(node) else { return false };
    let is_only = |key, wanted: Node| {
        node.get(key).is_some_and(|it| it.items().iter().all(|it| *it == wanted))
    };
    is_only("type", "null".into())
        || is_only("const", Node::Null)
        || !node.list("enum").is_empty() && is_only("enum", Node::Null)
        || node.is_set("nullable") && !SHAPING_KEYS.iter().any(|key| node.has(key))
}

impl Kind {
    /// Documents written by hand borrow words from other languages.
    fn named(word: &str) -> Option<Self> {
        Some(match word {
            "boolean" | "bool" => Self::Boolean,
            "integer" | "int" | "long" => Self::Integer,
            "number" | "float" | "double" => Self::Number,
            "string" => Self::String,
            "array" => Self::List,
            "object" => Self::Object,
            _ => return None,
        })
    }

    fn of(value: &Node) -> Option<Self> {
        Some(match value {
            Node::Null => return None,
            Node::Boolean(_) => Self::Boolean,
            Node::Integer(_) => Self::Integer,
            Node::Number(_) => Self::Number,
            Node::Text(_) => Self::String,
            Node::List(_) => Self::List,
            Node::Map(_) => Self::Object,
        })
    }

    /// `value` as a string, an integer or a boolean, whichever this is, however it was quoted.
    pub(crate) fn cast(self, value: &Node) -> Option<Node> {
        let text = value.spelled()?;
        match self {
            Self::String => Some(Node::Text(text)),
            Self::Integer => text.parse().ok().map(Node::Integer),
            Self::Boolean => text.parse().ok().map(Node::Boolean),
            Self::Number | Self::List | Self::Object => None,
        }
    }
}
