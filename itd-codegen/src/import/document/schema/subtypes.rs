//! Which named schemas extend which, under a discriminator.

use std::collections::{HashMap, HashSet};

use crate::import::document::{Document, Node, NodeId};

/// A schema with the name that the document gives it.
#[derive(Clone, Copy)]
pub(crate) struct Named<'a> {
    pub name: &'a str,
    pub node: &'a Node,
}

#[derive(Default)]
pub(super) struct Hierarchy<'a> {
    /// What a base may be, unless it lists that in a `oneOf` or `anyOf`: each of its direct
    /// subtypes, and last itself.
    forms: HashMap<NodeId, Vec<Named<'a>>>,
    subtypes: HashSet<NodeId>,
}

impl<'a> Hierarchy<'a> {
    pub(super) fn of(document: Document<'a>) -> Self {
        let schemas = document.components("schemas").into_iter();
        let schemas: Vec<_> = schemas.map(|(name, node)| Named { name, node }).collect();
        let mut extensions: HashMap<NodeId, Vec<Named<'a>>> = HashMap::new();
        for &schema in &schemas {
            for part in schema.node.list("allOf").iter().filter(|part| part.has("$ref")) {
                if let Ok(base) = document.resolve(part) {
                    extensions.entry(base.id()).or_default().push(schema);
                }
            }
        }

        let mut hierarchy = Self::default();
        let mut bases: Vec<_> =
            schemas.into_iter().filter(|it| discriminator(it.node).is_some()).collect();
        while let Some(base) = bases.pop() {
            let mut forms = extensions.remove(&base.node.id()).unwrap_or_default();
            bases.extend(&forms);
            hierarchy.subtypes.extend(forms.iter().map(|subtype| subtype.node.id()));
            if offers_choice(base.node) || hierarchy.forms.contains_key(&base.node.id()) {
                continue;
            }
            forms.extend(mapped_strangers(document, base.node));
            if !forms.is_empty() {
                forms.push(base);
                hierarchy.forms.insert(base.node.id(), forms);
            }
        }
        hierarchy
    }

    pub(super) fn forms_of(&self, base: &Node) -> Option<&[Named<'a>]> {
        self.forms.get(&base.id()).map(Vec::as_slice)
    }

    pub(super) fn is_subtype(&self, schema: &Node) -> bool {
        self.subtypes.contains(&schema.id())
    }
}

/// A schema and the parts of its `allOf`, without following any reference.
fn parts(schema: &Node) -> impl Iterator<Item = &Node> {
    schema.list("allOf").iter().chain([schema])
}

fn discriminator(schema: &Node) -> Option<&Node> {
    parts(schema).filter_map(|part| part.get("discriminator")).find(|it| it.has("propertyName"))
}

fn offers_choice(schema: &Node) -> bool {
    parts(schema).any(|part| part.has("oneOf") || part.has("anyOf"))
}

/// The schemas in the `mapping` of `base` that extend nothing, and so are found in no other way.
fn mapped_strangers<'a>(document: Document<'a>, base: &'a Node) -> Vec<Named<'a>> {
    let mapping = discriminator(base).into_iter().flat_map(|it| it.under("mapping"));
    let targets = mapping.filter_map(|(_, target)| document.mapped(target.as_str()?));
    targets.filter(|it| it.node.id() != base.id() && !it.node.has("allOf")).collect()
}

impl<'a> Document<'a> {
    /// What a reference names. A discriminator's `mapping` may also give a schema's bare name.
    pub(crate) fn mapped(self, reference: &'a str) -> Option<Named<'a>> {
        let name = reference.rsplit('/').next()?;
        let by_name = || self.component_section("schemas")?.get(reference);
        Some(Named { name, node: self.find(reference).or_else(by_name)? })
    }
}
