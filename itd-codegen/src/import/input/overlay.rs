//! An OpenAPI Overlay, 1.0 or 1.1: the user's corrections of a document.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use serde_json_path::{JsonPath, PathElement};

use super::read::Reader;
use crate::import::document::{Node, escape};

const ACTION_KEYS: [&str; 5] = ["target", "description", "update", "copy", "remove"];
/// The JSONPath parser recurses, and backtracks, at each level.
const MAX_TARGET_NESTING: usize = 8;

/// Applies the actions of `overlay` to `root`. Returns the targets that selected nothing.
pub(super) fn apply(overlay: &Node, root: &mut Node, reader: &mut Reader) -> Result<Vec<String>> {
    let version = overlay.get("overlay").and_then(Node::spelled).unwrap_or_default();
    ensure!(version.split('.').next() == Some("1"), "it must start with `overlay: 1.0.0`");
    ensure!(overlay.has("actions"), "it has no `actions`");

    let mut document = Mirrored { json: serde_json::to_value(&*root)?, root, reader };
    let mut idle = Vec::new();
    for (number, action) in (1..).zip(overlay.list("actions")) {
        let has_acted = document.act(action).with_context(|| format!("action {number}"))?;
        if !has_acted {
            idle.extend(action.text("target").map(str::to_owned));
        }
    }
    Ok(idle)
}

/// A tree and its copy as JSON. JSONPath reads only the copy, which has lost the order of the keys.
struct Mirrored<'a> {
    root: &'a mut Node,
    json: Value,
    /// What the actions add counts towards the size of the document.
    reader: &'a mut Reader,
}

/// Sorted, a list's later items come after its earlier ones, and a part after its whole.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Key(String),
    Index(usize),
}

impl Mirrored<'_> {
    /// Returns whether the action's target selected anything.
    fn act(&mut self, action: &Node) -> Result<bool> {
        for (key, _) in action.entries() {
            ensure!(ACTION_KEYS.contains(&key) || key.starts_with("x-"), "unknown key {key:?}");
        }
        let places = self.select(action.text("target").context("it has no `target`")?)?;
        let update = self.update_of(action)?;
        // From the end, so that no change moves a place that is still to come.
        for place in places.iter().rev() {
            match &update {
                Some(update) => self.update(&pointer(place), update)?,
                None => self.remove(place)?,
            }
        }
        Ok(!places.is_empty())
    }

    /// What an action merges into its targets, or `None` if it removes them.
    fn update_of(&self, action: &Node) -> Result<Option<Node>> {
        if action.is_set("remove") {
            return Ok(None);
        }
        if let Some(update) = action.get("update") {
            return Ok(Some(update.clone()));
        }
        let source = action.text("copy").context("it needs `update`, `copy` or `remove: true`")?;
        let places = self.select(source)?;
        ensure!(places.len() == 1, "`copy` must select one value, not {}", places.len());
        Ok(places.first().and_then(|place| self.root.pointer(&pointer(place))).cloned())
    }

    fn select(&self, query: &str) -> Result<BTreeSet<Vec<Step>>> {
        ensure!(
            nesting(query) <= MAX_TARGET_NESTING,
            "{query:?} is nested past the limit of {MAX_TARGET_NESTING} levels"
        );
        let path = JsonPath::parse(query).with_context(|| {
            format!("{query:?} is no JSONPath (write a key with `/` or `-` as in `$.paths['/a']`)")
        })?;
        let step = |element: &PathElement<'_>| match element {
            PathElement::Name(key) => Step::Key((*key).to_owned()),
            PathElement::Index(index) => Step::Index(*index),
        };
        let found = path.query_located(&self.json);
        Ok(found.locations().map(|location| location.iter().map(step).collect()).collect())
    }

    fn update(&mut self, pointer: &str, update: &Node) -> Result<()> {
        self.reader.count_copy(update)?;
        let (Some(node), Some(json)) =
            (self.root.pointer_mut(pointer), self.json.pointer_mut(pointer))
        else {
            return Ok(());
        };
        match (&mut *node, update) {
            (Node::List(items), Node::List(more)) => items.extend(more.iter().cloned()),
            (Node::List(items), item) => items.push(item.clone()),
            (Node::Map(_), Node::Map(_)) => merge(node, update),
            (Node::Map(_), _) => bail!("`update` must be a mapping, as {pointer:?} is"),
            _ => *node = update.clone(),
        }
        *json = serde_json::to_value(&*node)?;
        Ok(())
    }

    fn remove(&mut self, place: &[Step]) -> Result<()> {
        let (last, parent) = place.split_last().context("the whole document cannot be removed")?;
        let parent = pointer(parent);
        match (self.root.pointer_mut(&parent), self.json.pointer_mut(&parent), last) {
            (Some(Node::List(items)), Some(Value::Array(copies)), Step::Index(index)) => {
                items.remove(*index);
                copies.remove(*index);
            }
            (Some(node), Some(Value::Object(copies)), Step::Key(key)) => {
                node.remove(key);
                copies.remove(key);
            }
            _ => {}
        }
        Ok(())
    }
}

/// Mappings are merged by key, lists are joined, and anything else is replaced.
fn merge(node: &mut Node, update: &Node) {
    match (node, update) {
        (Node::Map(entries), Node::Map(more)) => {
            for (key, value) in more.iter() {
                merge(entries.entry(key.clone()).or_insert(Node::Null), value);
            }
        }
        (Node::List(items), Node::List(more)) => items.extend(more.iter().cloned()),
        (node, _) => *node = update.clone(),
    }
}

/// The most brackets and parentheses that are open at once.
fn nesting(query: &str) -> usize {
    let mut open = 0_usize;
    let mut most = 0;
    for c in query.chars() {
        match c {
            '(' | '[' => open += 1,
            ')' | ']' => open = open.saturating_sub(1),
            _ => {}
        }
        most = most.max(open);
    }
    most
}

fn pointer(place: &[Step]) -> String {
    let step = |step: &Step| match step {
        Step::Key(key) => format!("/{}", escape(key)),
        Step::Index(index) => format!("/{index}"),
    };
    place.iter().map(step).collect()
}
