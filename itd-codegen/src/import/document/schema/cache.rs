//! The long lists in a schema, each read once however many fields refer to it.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::rc::Rc;

use super::subtypes::{Hierarchy, Named};
use super::{Identity, Kind};
use crate::import::document::{Document, Node, NodeId};

/// The keys by which an alternative is more than a constraint.
const SHAPING_KEYS: [&str; 9] =
    ["$ref", "type", "properties", "items", "enum", "const", "allOf", "oneOf", "anyOf"];

#[derive(Default)]
pub(crate) struct Cache<'a> {
    values: Memo<NodeId, Rc<Values<'a>>>,
    choices: Memo<NodeId, Rc<Choice<'a>>>,
    hierarchy: OnceCell<Hierarchy<'a>>,
    pub(super) outlines: Memo<Identity, Outline>,
}

/// What the alternatives of a schema come to.
#[derive(Clone)]
pub(super) struct Outline {
    pub takes_null: bool,
    pub kinds: BTreeSet<Option<Kind>>,
}

pub(super) struct Memo<K, V>(RefCell<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub(super) fn get_or(&self, key: K, compute: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        let value = compute();
        self.0.borrow_mut().insert(key, value.clone());
        value
    }
}

/// A value of an enum.
pub(crate) struct Constant<'a> {
    pub value: &'a Node,
    pub name: Option<&'a str>,
    pub doc: Option<&'a str>,
}

/// An `enum`, a `const`, or a choice among constants.
pub(super) struct Values<'a> {
    pub source: NodeId,
    /// All but null.
    pub constants: Vec<Constant<'a>>,
    pub kinds: Vec<Kind>,
    pub has_null: bool,
}

/// One way out of a choice.
#[derive(Clone, Copy)]
pub(super) struct Alternative<'a> {
    pub node: &'a Node,
    /// The named schema that it is or refers to.
    pub named: Option<Named<'a>>,
}

/// A `oneOf`, an `anyOf`, or the subtypes of a base.
pub(super) struct Choice<'a> {
    pub source: NodeId,
    /// All but those that only allow null.
    pub alternatives: Vec<Alternative<'a>>,
    pub has_null: bool,
    /// The named alternatives. A schema that is already one of them has made the choice.
    pub targets: HashSet<NodeId>,
    /// Its values, if each alternative is a constant.
    pub values: Option<Rc<Values<'a>>>,
    /// Whether the alternatives are more than constraints.
    pub is_shaping: bool,
}

impl<'a> Values<'a> {
    fn new(source: &Node, mut constants: Vec<Constant<'a>>) -> Rc<Self> {
        let has_null = constants.iter().any(|constant| *constant.value == Node::Null);
        constants.retain(|constant| *constant.value != Node::Null);
        let kinds: BTreeSet<_> = constants.iter().filter_map(|it| Kind::of(it.value)).collect();
        Rc::new(Self { source: source.id(), constants, kinds: Vec::from_iter(kinds), has_null })
    }
}

impl<'a> Document<'a> {
    /// The `const` or `enum` of a schema.
    pub(super) fn values(self, schema: &'a Node) -> Option<Rc<Values<'a>>> {
        let source = schema.get("const").or(schema.get("enum"))?;
        Some(self.cache.values.get_or(source.id(), || {
            let names = schema.list("x-enum-varnames");
            let constant = |(index, value): (usize, _)| Constant {
                value,
                name: names.get(index).and_then(Node::as_str),
                doc: None,
            };
            Values::new(source, source.items().iter().enumerate().map(constant).collect())
        }))
    }

    pub(super) fn choice(self, source: &'a Node) -> Rc<Choice<'a>> {
        self.cache.choices.get_or(source.id(), || {
            let (nulls, alternatives): (Vec<_>, Vec<_>) =
                source.items().iter().partition(|node| self.only_allows_null(node));
            let constant = |node: &&'a Node| {
                let value = node.get("const")?;
                Some(Constant { value, name: node.text("title"), doc: node.text("description") })
            };
            let constants: Option<Vec<_>> = alternatives.iter().map(constant).collect();
            let is_shaping = alternatives.iter().any(|node| has_shape(node));
            let alternative = |node: &'a Node| Alternative {
                node,
                named: node.text("$ref").and_then(|reference| self.mapped(reference)),
            };
            let alternatives: Vec<_> = alternatives.into_iter().map(alternative).collect();
            Rc::new(Choice {
                source: source.id(),
                has_null: !nulls.is_empty(),
                targets: alternatives.iter().filter_map(|it| Some(it.named?.node.id())).collect(),
                values: constants.map(|constants| Values::new(source, constants)),
                is_shaping,
                alternatives,
            })
        })
    }

    fn hierarchy(self) -> &'a Hierarchy<'a> {
        self.cache.hierarchy.get_or_init(|| Hierarchy::of(self))
    }

    pub(super) fn is_subtype(self, schema: &Node) -> bool {
        self.hierarchy().is_subtype(schema)
    }

    /// The subtypes of a base under a discriminator, and the base itself. None for any other node.
    pub(in crate::import::document) fn forms_of(self, base: &Node) -> &'a [Named<'a>] {
        self.hierarchy().forms_of(base).unwrap_or_default()
    }

    /// The choice among [`forms_of`](Self::forms_of) `base`, if it has any.
    pub(super) fn choice_of_subtype(self, base: &'a Node) -> Option<Rc<Choice<'a>>> {
        let forms = self.forms_of(base);
        let (_, subtypes) = forms.split_last()?;
        let alternative = |&form: &Named<'a>| Alternative { node: form.node, named: Some(form) };
        let source = base.id();
        Some(self.cache.choices.get_or(source, || {
            Rc::new(Choice {
                source,
                alternatives: forms.iter().map(alternative).collect(),
                has_null: false,
                targets: subtypes.iter().map(|subtype| subtype.node.id()).collect(),
                values: None,
                is_shaping: true,
            })
        }))
    }

    fn only_allows_null(self, node: &'a Node) -> bool {
        let Ok(node) = self.resolve(node) else { return false };
        let is_only = |key, wanted: Node| {
            node.get(key).is_some_and(|it| it.items().iter().all(|it| *it == wanted))
        };
        is_only("type", "null".into())
            || is_only("const", Node::Null)
            || !node.list("enum").is_empty() && is_only("enum", Node::Null)
            || node.is_set("nullable") && !has_shape(node)
    }
}

fn has_shape(schema: &Node) -> bool {
    SHAPING_KEYS.iter().any(|key| schema.has(key))
}
