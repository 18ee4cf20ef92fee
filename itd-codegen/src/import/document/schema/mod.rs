//! A JSON Schema with its references and `allOf` folded in, and its `oneOf` and `anyOf` spread out.
//!
//! One is made for every use of a schema, so it only points at the long parts: the properties, the
//! values and the alternatives.

mod cache;
mod fold;
mod kind;
mod subtypes;

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use indexmap::IndexSet;

pub(crate) use self::cache::Cache;
use self::cache::{Alternative, Choice, Constant, Outline, Values};
pub(crate) use self::kind::Kind;
use self::subtypes::Named;
use super::{Document, Fault, Node, NodeId};

/// Choices multiply, so spreading them out takes at most this many steps.
const MAX_STEPS: usize = 1024;

/// Equal for schemas that differ only in their words and constraints, as a reference with a
/// description differs from its target.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Identity(Vec<Kind>, BTreeSet<NodeId>);

/// What one schema says of an element: that it follows any of these.
type Statement<'a> = Vec<&'a Node>;

/// All that several schemas say of one value. Where they disagree, the last holds.
#[derive(Clone)]
pub(crate) struct Schema<'a> {
    document: Document<'a>,
    pub at: &'a Node,
    pub title: Option<&'a str>,
    pub doc: Option<&'a str>,
    format: Option<&'a str>,
    pub read_only: bool,
    pub write_only: bool,
    pub is_binary: bool,
    /// Whether it says that there are no keys beyond its `properties`.
    pub is_closed: bool,
    /// Whether it may have keys that only a subtype or a condition declares.
    pub is_extended: bool,
    pub discriminator: Option<&'a Node>,
    /// The named schemas among the alternatives that led here.
    pub chosen: Vec<Named<'a>>,
    pub fault: Option<Fault<'a>>,
    /// Whether it takes null before any choice is made.
    pub nullable: bool,
    minimum: Option<&'a Node>,
    maximum: Option<&'a Node>,
    /// What is said of the items of a list, and of the keys beyond `properties`.
    items: Vec<Statement<'a>>,
    others: Vec<Statement<'a>>,
    /// The first enum met, which later ones only narrow.
    first_enum: Option<Rc<Values<'a>>>,
    last_enum: Option<Rc<Values<'a>>>,
    /// Each `properties` that has any, and each `required`.
    property_maps: Vec<&'a Node>,
    required_lists: Vec<&'a Node>,
    /// The schemas that hold only on a condition.
    branches: Vec<&'a Node>,
    stated_kinds: Vec<Kind>,
    /// Those that are not yet chosen from.
    choices: Vec<Rc<Choice<'a>>>,
    /// The nodes that gave it its shape.
    shape: BTreeSet<NodeId>,
    /// The schemas that were folded into it.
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
            read_only: false,
            write_only: false,
            is_binary: false,
            items: Vec::new(),
            others: Vec::new(),
            is_closed: false,
            is_extended: false,
            discriminator: None,
            chosen: Vec::new(),
            fault: None,
            nullable: false,
            minimum: None,
            maximum: None,
            first_enum: None,
            last_enum: None,
            property_maps: Vec::new(),
            required_lists: Vec::new(),
            branches: Vec::new(),
            stated_kinds: Vec::new(),
            choices: Vec::new(),
            shape: BTreeSet::new(),
            seen: HashSet::new(),
        };
        schema.add(node);
        schema
    }
}

impl<'a> Schema<'a> {
    pub(crate) fn has_properties(&self) -> bool {
        !self.property_maps.is_empty()
    }

    pub(crate) fn property_names(&self) -> IndexSet<&'a str> {
        self.property_maps.iter().flat_map(|map| map.entries()).map(|(name, _)| name).collect()
    }

    /// The keys that only a condition declares, each with the schema that does.
    pub(crate) fn conditional_keys(&self) -> Vec<(&'a str, &'a Node)> {
        let keys = self.branches.iter().flat_map(|&branch| {
            self.document.schema(branch).property_names().into_iter().map(move |key| (key, branch))
        });
        keys.filter(|(key, _)| !self.property_maps.iter().any(|map| map.has(key))).collect()
    }

    pub(crate) fn required(&self) -> BTreeSet<&'a str> {
        self.required_lists.iter().flat_map(|list| list.items()).filter_map(Node::as_str).collect()
    }

    pub(crate) fn property(&self, name: &str) -> Option<Self> {
        self.all_of(self.property_maps.iter().filter_map(|map| map.get(name)))
    }

    /// What an item of a list may be: any of these.
    pub(crate) fn item_schemas(&self) -> Vec<Self> {
        self.elements(&self.items)
    }

    /// What the keys beyond `properties` may hold: any of these. Empty if nothing is said.
    pub(crate) fn other_schemas(&self) -> Vec<Self> {
        self.elements(&self.others)
    }

    /// Whether it says what the keys beyond `properties` hold.
    pub(crate) fn has_others(&self) -> bool {
        !self.others.is_empty()
    }

    /// Each schema of the last statement, with what the earlier ones say of every element.
    fn elements(&self, statements: &[Statement<'a>]) -> Vec<Self> {
        let Some((last, earlier)) = statements.split_last() else { return Vec::new() };
        let common = earlier.iter().filter(|statement| statement.len() == 1).flatten();
        last.iter().filter_map(|own| self.all_of(common.clone().chain([own]).copied())).collect()
    }

    /// All that several declarations of one value say.
    fn all_of(&self, mut declarations: impl Iterator<Item = &'a Node>) -> Option<Self> {
        let mut schema = self.document.schema(declarations.next()?);
        for node in declarations {
            // A subtype that lists alternatives again means them in place of its base's.
            let by_itself = self.document.schema(node);
            if by_itself.offers_choice() {
                schema = by_itself;
            }
            schema.add(node);
        }
        Some(schema)
    }

    /// Whether it has integers that only a `u64` holds, and no negative ones.
    pub(crate) fn is_unsigned(&self) -> bool {
        // As a double, the largest `i64` is 2^63, and documents write it so.
        let is_past_i64 = matches!(self.maximum, Some(Node::Number(it)) if *it > i64::MAX as f64);
        let is_never_negative = matches!(self.minimum, Some(Node::Integer(0..)));
        self.has_format(&["uint64", "u-int64", "u64", "fixed64"])
            || is_past_i64 && is_never_negative
    }

    pub(crate) fn has_format(&self, formats: &[&str]) -> bool {
        formats.iter().any(|it| self.format.is_some_and(|format| format.eq_ignore_ascii_case(it)))
    }

    /// Whether it says nothing at all of a value.
    pub(crate) fn is_empty(&self) -> bool {
        self.kinds().is_empty() && self.shape.is_empty() && self.fault.is_none()
    }

    /// The values of its enum, if it has one.
    pub(crate) fn values(&self) -> &[Constant<'a>] {
        self.first_enum.as_ref().map_or(&[], |values| &values.constants)
    }

    /// Those of its values that a subtype still allows.
    pub(crate) fn allowed(&self) -> &[Constant<'a>] {
        self.last_enum.as_ref().map_or(&[], |values| &values.constants)
    }

    /// The one kind of an alternative, or `None` if it may be anything.
    pub(crate) fn kind(&self) -> Option<Kind> {
        self.kinds().first().copied().filter(|_| self.fault.is_none())
    }

    /// Its only value, as its kind has it.
    pub(crate) fn constant(&self) -> Option<Node> {
        let [only] = self.allowed() else { return None };
        self.kind()?.cast(only.value)
    }

    /// Whether it is a `oneOf` or `anyOf` of several shapes.
    pub(crate) fn offers_choice(&self) -> bool {
        !self.choices.is_empty()
    }

    /// Whether it takes null, by itself or in one of its alternatives.
    pub(crate) fn takes_null(&self) -> bool {
        self.nullable || self.offers_choice() && self.outline().takes_null
    }

    /// The kinds of its alternatives. `None` is one that may be anything.
    pub(crate) fn possible_kinds(&self) -> BTreeSet<Option<Kind>> {
        if self.offers_choice() && self.fault.is_none() {
            return self.outline().kinds;
        }
        self.alternatives().iter().map(Self::kind).collect()
    }

    fn outline(&self) -> Outline {
        self.document.cache.outlines.get_or(self.identity(), || {
            // What one use says of the schema is no part of its identity.
            let alternatives = Self { nullable: false, fault: None, ..self.clone() }.alternatives();
            Outline {
                takes_null: alternatives.iter().any(|alternative| alternative.nullable),
                kinds: alternatives.iter().map(Self::kind).collect(),
            }
        })
    }

    pub(crate) fn identity(&self) -> Identity {
        let kinds = if self.offers_choice() { Vec::new() } else { self.kinds() };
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
        let mut open = vec![self.clone()];
        let mut done = Vec::new();
        let mut steps = 0;
        while let Some(mut schema) = open.pop() {
            let Some(choice) = schema.choices.pop() else {
                done.extend(schema.split_by_kind());
                continue;
            };
            schema.shape.remove(&choice.source);
            schema.title = None;
            schema.doc = None;
            steps += choice.alternatives.len();
            if steps > MAX_STEPS {
                let reason = format!("it has over {MAX_STEPS} alternatives");
                schema.fault = Some(Fault::new(self.at, reason));
                return vec![schema];
            }
            // A subtype is not known by the tags of its base.
            schema.chosen.retain(|named| named.node.id() != choice.source);
            for Alternative { node, named } in choice.alternatives.iter().rev() {
                let mut alternative = schema.clone();
                alternative.chosen.extend(named);
                alternative.add(node);
                open.push(alternative);
            }
        }
        done
    }

    fn split_by_kind(self) -> Vec<Self> {
        let kinds = self.kinds();
        if kinds.len() <= 1 {
            return vec![self];
        }
        kinds.into_iter().map(|kind| Self { stated_kinds: vec![kind], ..self.clone() }).collect()
    }

    /// Those that it states, or else those that its other keys imply.
    fn kinds(&self) -> Vec<Kind> {
        if !self.stated_kinds.is_empty() {
            self.stated_kinds.clone()
        } else if self.has_properties() || !self.others.is_empty() {
            vec![Kind::Object]
        } else if !self.items.is_empty() {
            vec![Kind::List]
        } else if self.is_binary {
            vec![Kind::String]
        } else {
            self.first_enum.as_ref().map(|values| values.kinds.clone()).unwrap_or_default()
        }
    }
}
