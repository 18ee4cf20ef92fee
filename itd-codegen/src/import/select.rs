//! `--only`, and the parts of a draft that its operations need.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::document::{self, Node};
use super::draft::Draft;
use super::operations::Ids;
use crate::model::{Type, innermost};
use crate::parse::rules::pattern::fits;

/// For each operation, whether its tag, id, `operationId` or path fits one of `patterns`, if
/// there are any.
pub(super) fn pick(
    operations: &[document::Operation<'_>],
    ids: &Ids,
    patterns: &[String],
) -> Result<Vec<bool>> {
    let mut picked = vec![patterns.is_empty(); operations.len()];
    let words: Vec<_> = operations.iter().map(|operation| words(operation, ids)).collect();
    for pattern in patterns {
        let lower_case = pattern.trim().to_lowercase();
        let mut fits_any = false;
        for (words, is_picked) in words.iter().zip(&mut picked) {
            if words.iter().any(|word| fits(&lower_case, word)) {
                *is_picked = true;
                fits_any = true;
            }
        }
        ensure!(
            fits_any,
            "no operation has a tag, id or path that fits `--only {pattern}`; \
             give other patterns, or `--only '*'` for all"
        );
    }
    Ok(picked)
}

/// What `--only` knows an operation by, in lower case.
fn words(operation: &document::Operation<'_>, ids: &Ids) -> Vec<String> {
    let id = ids.of(operation);
    let resource = id.split('.').next().unwrap_or_default();
    let given = operation.tags.iter().chain(&operation.id).map(String::as_str);
    given.chain([&id, resource, operation.path]).map(str::to_lowercase).collect()
}

impl Draft<'_> {
    /// Drops what no operation leads to.
    pub(super) fn prune(&mut self) {
        self.prune_models();
        self.prune_limits();
    }

    fn prune_models(&mut self) {
        let model = |ty: &mut Type| match innermost(ty) {
            Type::Model(name) => Some(name.clone()),
            _ => None,
        };
        let mut needed = HashSet::new();
        let mut unvisited = Vec::new();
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
    }

    /// A ceiling may name only operations that are here, and a bucket only their parameters.
    fn prune_limits(&mut self) {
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
                    // A bucket's credentials and headers depend on no operation.
                    let needs_operation = |word: &&str| key != "per" || word.starts_with('{');
                    words.retain(|it| {
                        it.as_str().filter(needs_operation).is_none_or(|it| known.contains(it))
                    });
                }
                key == "per" || entry.has("host") || !entry.list(key).is_empty()
            });
        }
    }
}
