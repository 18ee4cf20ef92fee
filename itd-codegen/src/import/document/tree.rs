//! A document as a tree that keeps its order, and that answers any question without failing.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde::Serialize;

/// A value of JSON or YAML. A key that is missing, or has another shape than asked for, reads as
/// absent, so that one oddity costs only what stands there.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Node {
    Null,
    Boolean(bool),
    Integer(i64),
    /// A fraction, or a number beyond `i64`.
    Number(f64),
    Text(String),
    List(Vec<Node>),
    Map(Box<IndexMap<String, Node>>),
}

/// Tells a node from its equals elsewhere in the tree. Its order means nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(usize);

impl Node {
    /// A mapping of those `entries` that say something.
    pub(crate) fn map<K: Into<String>>(entries: impl IntoIterator<Item = (K, Node)>) -> Self {
        let entries = entries.into_iter().filter(|(_, value)| *value != Self::Null);
        Self::Map(Box::new(entries.map(|(key, value)| (key.into(), value)).collect()))
    }

    /// Null in place of an empty text, list or mapping.
    pub(crate) fn unless_empty(self) -> Self {
        match &self {
            Self::Text(text) if text.is_empty() => Self::Null,
            Self::List(items) if items.is_empty() => Self::Null,
            Self::Map(entries) if entries.is_empty() => Self::Null,
            _ => self,
        }
    }

    pub(crate) fn id(&self) -> NodeId {
        NodeId(std::ptr::from_ref(self).addr())
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        if let Self::Map(entries) = self { entries.get(key) } else { None }
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub(crate) fn flag(&self, key: &str) -> Option<bool> {
        match self.get(key)? {
            Self::Boolean(flag) => Some(*flag),
            other => other.as_str()?.parse().ok(),
        }
    }

    pub(crate) fn is_set(&self, key: &str) -> bool {
        self.flag(key) == Some(true)
    }

    /// A scalar as text. YAML makes numbers and booleans of what an author left unquoted.
    pub(crate) fn spelled(&self) -> Option<String> {
        match self {
            Self::Boolean(flag) => Some(flag.to_string()),
            Self::Integer(number) => Some(number.to_string()),
            Self::Number(number) => Some(format!("{number:?}")),
            other => other.as_str().map(str::to_owned),
        }
    }

    /// The items of a list. Any other value but null is a list of itself.
    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Self::Null => &[],
            Self::List(items) => items,
            one => std::slice::from_ref(one),
        }
    }

    pub(crate) fn list(&self, key: &str) -> &[Self] {
        self.get(key).map_or(&[], Self::items)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        let entries = if let Self::Map(entries) = self { Some(entries.iter()) } else { None };
        entries.into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    pub(crate) fn under<'a>(
        &'a self,
        key: &str,
    ) -> impl Iterator<Item = (&'a str, &'a Self)> + use<'a> {
        self.get(key).into_iter().flat_map(Self::entries)
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = &Self> {
        let items = if let Self::List(items) = self { items.as_slice() } else { &[] };
        items.iter().chain(self.entries().map(|(_, value)| value))
    }

    /// Whether it is the root of a Swagger document.
    pub(crate) fn is_swagger(&self) -> bool {
        self.has("swagger") && !self.has("openapi")
    }

    /// Follows a JSON Pointer, such as `/paths/~1pets`. An empty one gives the node itself.
    pub(crate) fn pointer(&self, pointer: &str) -> Option<&Self> {
        let mut node = self;
        for step in steps(pointer)? {
            node = match node {
                Self::List(items) => items.get(step.parse::<usize>().ok()?)?,
                _ => node.get(&step)?,
            };
        }
        Some(node)
    }

    pub(crate) fn pointer_mut(&mut self, pointer: &str) -> Option<&mut Self> {
        let mut node = self;
        for step in steps(pointer)? {
            node = match node {
                Self::List(items) => items.get_mut(step.parse::<usize>().ok()?)?,
                Self::Map(entries) => entries.get_mut(&step)?,
                _ => return None,
            };
        }
        Some(node)
    }

    /// The mapping at `pointer`. It is made, with those that lead to it, if need be.
    pub(crate) fn mapping_at(&mut self, pointer: &str) -> &mut Self {
        let mut node = self;
        for step in steps(pointer).into_iter().flatten() {
            node = node.entries_mut().entry(step).or_insert(Self::Null);
        }
        node.entries_mut();
        node
    }

    fn entries_mut(&mut self) -> &mut IndexMap<String, Self> {
        match self {
            Self::Map(entries) => entries,
            other => {
                *other = Self::Map(Box::default());
                other.entries_mut()
            }
        }
    }

    /// Sets a key, if this is a mapping.
    pub(crate) fn insert(&mut self, key: &str, value: Self) {
        if let Self::Map(entries) = self {
            entries.insert(key.to_owned(), value);
        }
    }

    pub(crate) fn remove(&mut self, key: &str) {
        if let Self::Map(entries) = self {
            entries.shift_remove(key);
        }
    }

    /// The pointers to the `wanted` nodes. Few are ever asked for, so no node stores its own.
    pub(crate) fn places(&self, wanted: &HashSet<NodeId>) -> HashMap<NodeId, String> {
        let mut found = HashMap::new();
        self.visit(&mut "#".to_owned(), &mut |node, place| {
            if wanted.contains(&node.id()) {
                found.insert(node.id(), place.to_owned());
            }
        });
        found
    }

    /// Shows `visitor` each node from here down with its pointer, which starts with `place`.
    pub(crate) fn visit(&self, place: &mut String, visitor: &mut impl FnMut(&Self, &str)) {
        visitor(self, place);
        let length = place.len();
        let mut keys = self.entries().map(|(key, _)| escape(key));
        for (index, child) in self.children().enumerate() {
            place.extend(["/", &keys.next().unwrap_or_else(|| index.to_string())]);
            child.visit(place, visitor);
            place.truncate(length);
        }
    }
}

/// A key as a step of a JSON Pointer.
pub(crate) fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

pub(crate) fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

fn steps(pointer: &str) -> Option<impl Iterator<Item = String>> {
    let is_pointer = pointer.is_empty() || pointer.starts_with('/');
    is_pointer.then(|| pointer.split('/').skip(1).map(unescape))
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Node {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Self>> From<Option<T>> for Node {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Self>> FromIterator<T> for Node {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
