//! `--only`, and the parts of a draft that its operations need.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::document::{self, Node};
use super::draft::Draft;
use super::operations::Ids;
use crate::model::{Type, innermost};
use crate::parse::rules::fits;

/// For each operation, whether its tag, id, `operationId` or path fits one of `patterns`, if
/// there are any.
pub(super) fn pick(
    operations: &[document::Operation<'_>],
    ids: &Ids,
    patterns: &[String],
) -> Result<Vec<bool>> {
    let mut is_idle = vec![true; patterns.len()];
    let is_picked = |operation: &document::Operation<'_>| {
        let id = ids.of(operation);
        let resource = id.split('.').next().unwrap_or_default();
        let given = operation.tags.iter().chain(&operation.id).map(String::as_str);
        let words: Vec<_> =
            given.chain([&id, resource, operation.path]).map(str::to_lowercase).collect();
        let mut is_picked = patterns.is_empty();
        for (pattern, is_idle) in patterns.iter().zip(&mut is_idle) {
            if words.iter().any(|word| fits(&pattern.trim().to_lowercase(), word)) {
                (is_picked, *is_idle) = (true, false);
            }
        }
        is_picked
    };
    let picked = operations.iter().map(is_picked).collect();
    for (pattern, is_idle) in patterns.iter().zip(is_idle) {
        ensure!(!is_idle, "no operation has a tag, id or path that fits `--only {pattern}`");
    }
    Ok(picked)
}

impl Draft<'_> {
    /// Drops what no operation leads to.
    pub(super) fn prune(&mut self) {
        let model = |ty: &mut Type| match innermost(ty) {
            Type::Model(name) => Some(name.clone()),
            _ => None,
        };
        let (mut needed, mut unvisited) = (HashSet::new(), Vec::new());
        for operation in &mut self.operations {
            unvisited.extend(operation.error.clone());
            unvisited.extend(operation.types().into_iter().filter_map(model));
        }
        while let Some(name) = unvisited.pop() {
            if let Some(found) = self.models.get_mut(&name).filter(|_| needed.insert(name)) {
                unvisited.extend(found.shape.types().into_iter().filter_map(model));
            }
        }
        self.models.retain(|name, _| needed.contains(name));

        // A ceiling may name only operations that are here, and a bucket only their parameters.
        let mut known = HashSet::new();
        for operation in &mut self.operations {
            let per = operation.settings.iter().filter(|(key, _)| *key == "per");
            known.extend(
                per.flat_map(|(_, it)| it.entries()).map(|(name, _)| format!("{{{name}}}")),
            );
            known.extend(operation.fields().map(|field| format!("{{{}}}", field.wire)));
            known.insert(operation.id.clone());
        }
        for (section, key) in [("buckets", "per"), ("ceilings", "operations")] {
            let Some(Node::Map(section)) = self.settings.get_mut(section) else { continue };
            section.retain(|_, entry| {
                if let Node::Map(keys) = entry
                    && let Some(Node::List(words)) = keys.get_mut(key)
                {
                    let is_credential = |word: &str| key == "per" && !word.starts_with('{');
                    words.retain(|it| {
                        it.as_str().is_some_and(|it| is_credential(it) || known.contains(it))
                    });
                }
                key == "per" || entry.has("host") || !entry.list(key).is_empty()
            });
        }
    }
}
