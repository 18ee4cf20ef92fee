//! An OpenAPI document, as far as its shape is known. Nothing here knows the spec.

mod operation;
mod read;
mod schema;
mod tree;
mod usage;

use anyhow::{Result, bail};
use percent_encoding::percent_decode_str;

pub(super) use self::operation::{Location, Media, MediaKind, Operation, Parameter, Reply};
pub(super) use self::read::read;
pub(super) use self::schema::{Identity, Kind, Schema};
pub(super) use self::tree::Node;
pub(super) use self::usage::Usage;

/// References that lead to references are followed this far.
const MAX_HOPS: usize = 32;

/// The tree of a document that is OpenAPI 3.
#[derive(Clone, Copy)]
pub(super) struct Document<'a> {
    pub root: &'a Node,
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
    pub(super) fn new(root: &'a Node) -> Result<Self> {
        match root.get("openapi").and_then(Node::spelled) {
            Some(version) if version.split('.').next() == Some("3") => Ok(Self { root }),
            Some(version) => bail!("it is OpenAPI {version:?}, and only 3.0 and 3.1 are read"),
            None if root.has("swagger") => bail!(
                "it is Swagger 2.0, and only OpenAPI 3.0 and 3.1 are read; convert it first, \
                 with swagger2openapi for one"
            ),
            None => bail!("it is not an OpenAPI document: it has no `openapi` key"),
        }
    }

    /// The named things of one kind, such as `schemas`.
    pub(super) fn components(self, kind: &str) -> Vec<(&'a str, &'a Node)> {
        self.root.get("components").into_iter().flat_map(|all| all.under(kind)).collect()
    }

    /// What the text of a reference names. Only this document is ever read.
    pub(super) fn find(self, reference: &str) -> Option<&'a Node> {
        let pointer = reference.strip_prefix('#')?;
        let decoded = || self.root.pointer(&percent_decode_str(pointer).decode_utf8_lossy());
        self.root.pointer(pointer).or_else(decoded)
    }

    /// Where the `$ref` of `node` leads, if it has one.
    fn target(self, node: &'a Node) -> Option<Result<&'a Node, Fault<'a>>> {
        let reference = node.text("$ref")?;
        let why = if reference.starts_with('#') { "leads nowhere" } else { "is to another file" };
        let fault = || Fault::new(node, format!("the reference `{reference}` {why}"));
        Some(self.find(reference).ok_or_else(fault))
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
