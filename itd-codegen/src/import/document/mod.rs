//! An OpenAPI document, as far as its shape is known. Nothing here knows the spec.

mod operation;
mod schema;
mod tree;
mod usage;

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;

pub(super) use self::operation::{
    Location, METHODS, Media, MediaKind, Operation, Parameter, Reply,
};
pub(super) use self::schema::{Cache, Identity, Kind, Schema};
pub(super) use self::tree::{Node, NodeId, escape, unescape};
pub(super) use self::usage::Usage;

/// References that lead to references are followed this far.
pub(super) const MAX_HOPS: usize = 32;

/// The tree of a document, in one piece and with the keys of OpenAPI 3.
#[derive(Clone, Copy)]
pub(super) struct Document<'a> {
    pub root: &'a Node,
    /// Why each reference to another file was not followed, by its text.
    unfollowed: &'a HashMap<String, String>,
    cache: &'a Cache<'a>,
}

/// Why a part of the document cannot be used.
#[derive(Clone)]
pub(super) struct Fault<'a> {
    pub at: &'a Node,
    pub reason: String,
}

impl<'a> Fault<'a> {
    pub(super) fn new(at: &'a Node, reason: impl Into<String>) -> Self {
        Self { at, reason: reason.into() }
    }
}

impl<'a> Document<'a> {
    pub(super) fn new(
        root: &'a Node,
        unfollowed: &'a HashMap<String, String>,
        cache: &'a Cache<'a>,
    ) -> Self {
        Self { root, unfollowed, cache }
    }

    /// The named things of one kind, such as `schemas`.
    pub(super) fn components(self, kind: &str) -> Vec<(&'a str, &'a Node)> {
        self.component_section(kind).into_iter().flat_map(Node::entries).collect()
    }

    fn component_section(self, kind: &str) -> Option<&'a Node> {
        match (self.root.is_swagger(), kind) {
            (true, "schemas") => self.root.get("definitions"),
            (true, "securitySchemes") => self.root.get("securityDefinitions"),
            (true, _) => self.root.get(kind),
            (false, _) => self.root.get("components").and_then(|all| all.get(kind)),
        }
    }

    /// What the text of a reference names.
    pub(super) fn find(self, reference: &str) -> Option<&'a Node> {
        self.root.pointer(&local_pointer(self.root, reference)?)
    }

    /// Where the `$ref` of `node` leads, if it has one.
    fn target(self, node: &'a Node) -> Option<Result<&'a Node, Fault<'a>>> {
        let reference = node.text("$ref")?;
        let fault = || {
            let why = match self.unfollowed.get(reference) {
                Some(reason) => reason,
                None if reference.starts_with('#') => "leads nowhere",
                None => "is to another file",
            };
            Fault::new(node, format!("the reference `{reference}` {why}"))
        };
        Some(self.find(reference).ok_or_else(fault))
    }

    /// Adds `root` to `reached`, with all that stands below it or that it refers to. Returns the
    /// nodes that are new.
    pub(super) fn reach(self, root: &'a Node, reached: &mut HashSet<NodeId>) -> Vec<&'a Node> {
        let mut new = Vec::new();
        let mut unvisited = vec![root];
        while let Some(node) = unvisited.pop() {
            if !reached.insert(node.id()) {
                continue;
            }
            new.push(node);
            unvisited.extend(node.children());
            unvisited.extend(self.target(node).and_then(Result::ok));
            unvisited.extend(self.forms_of(node).iter().map(|form| form.node));
        }
        new
    }

    /// `node` itself, or what stands at the end of its references.
    pub(super) fn resolve(self, node: &'a Node) -> Result<&'a Node, Fault<'a>> {
        let mut end = node;
        for _ in 0..MAX_HOPS {
            let Some(target) = self.target(end) else { return Ok(end) };
            end = target?;
        }
        Err(Fault::new(node, "its references go round in a circle"))
    }
}

/// The JSON Pointer in a reference to a part of `root`. Few authors percent-encode one, as they
/// should.
pub(super) fn local_pointer(root: &Node, reference: &str) -> Option<String> {
    let pointer = reference.strip_prefix('#').filter(|pointer| !pointer.is_empty())?;
    if pointer.contains('%') && root.pointer(pointer).is_none() {
        return Some(percent_decode_str(pointer).decode_utf8_lossy().into_owned());
    }
    Some(pointer.to_owned())
}
