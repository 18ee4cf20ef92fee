//! The safety net: whatever the checker refuses gives way, until the spec passes.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::document::Node;
use super::draft::{Draft, Model, Response, Shape};
use super::notes::Outcome;
use super::operations::share_routes;
use super::output::{Entry, Rendered};
use crate::model::Type;
use crate::{Diagnostics, Spec};

/// The checker names only the first model of a chain that is too deep. After this many rounds,
/// every model gives way at once.
const PATIENCE: usize = 8;

impl<'a> Draft<'a> {
    /// Returns the spec that passed. Each round removes something, so this ends.
    pub(super) fn repair(&mut self, root: &'a Node) -> Result<Spec> {
        let mut relaxed = HashSet::new();
        let mut rounds = 0;
        loop {
            ensure!(!self.operations.is_empty(), "it has no operation that can be imported");
            self.prune();
            share_routes(&mut self.operations);
            let rendered = Rendered::new(self, None)?;
            let diagnostics = match rendered.load_in(Path::new("")) {
                Ok(loaded) => return Ok(loaded.spec),
                Err(diagnostics) => diagnostics,
            };

            let mut lost = HashSet::new();
            for (entry, why) in first_faults(&rendered, &diagnostics)? {
                match entry {
                    Entry::Host(name) => bail!("the server `{name}` cannot be a host: {why}"),
                    Entry::Credential(name) => self.drop_credential(&name, root, why),
                    Entry::Setting(key) => self.drop_setting(key, root, why),
                    Entry::Operation(id) => self.drop_operation(&id, why),
                    Entry::Model(name) => {
                        let Some(model) = self.models.get_mut(&name) else { continue };
                        if relaxed.insert(name.clone()) {
                            relax(model, why);
                        } else {
                            self.notes.push(Outcome::Json.at(model.source, why));
                            lost.insert(name);
                        }
                    }
                }
            }
            if rounds == PATIENCE {
                for model in self.models.values_mut() {
                    relax(model, "models require each other too deeply");
                }
            }
            self.replace_with_json(&lost);
            rounds += 1;
        }
    }

    fn drop_credential(&mut self, name: &str, root: &'a Node, why: &str) {
        self.credentials.shift_remove(name);
        for auth in self.operations.iter_mut().filter_map(|operation| operation.auth.as_mut()) {
            auth.retain(|word| word.trim_end_matches('?') != name);
        }
        let schemes = root.pointer("/components/securitySchemes").unwrap_or(root);
        self.notes.push(Outcome::Changed.at(schemes, format!("`{name}` is skipped: {why}")));
    }

    fn drop_setting(&mut self, key: &str, root: &'a Node, why: &str) {
        self.settings.shift_remove(key);
        if key == "buckets" {
            self.operations.iter_mut().for_each(|operation| operation.bucket = None);
        }
        self.notes.push(Outcome::Changed.at(root, format!("`{key}` is skipped: {why}")));
    }

    /// It first loses the settings of our own export, if it has any.
    fn drop_operation(&mut self, id: &str, why: &str) {
        let Some(index) = self.operations.iter().position(|it| it.id == id) else { return };
        let operation = &mut self.operations[index];
        let had_settings = !std::mem::take(&mut operation.settings).is_empty();
        if had_settings
            || !std::mem::take(&mut operation.aliases).is_empty()
            || operation.bucket.take().is_some()
        {
            operation.notes.push(
                Outcome::Changed.at(operation.source, format!("its settings are skipped: {why}")),
            );
            if let Response::Socket(_) = operation.response {
                operation.response = Response::None;
            }
            return;
        }
        let operation = self.operations.remove(index);
        self.notes.push(match operation.is_twin {
            true => Outcome::Changed.at(operation.source, format!("there is no `{id}`: {why}")),
            false => Outcome::LeftOut.at(operation.source, why),
        });
    }

    fn replace_with_json(&mut self, lost: &HashSet<String>) {
        fn replace(ty: &mut Type, lost: &HashSet<String>) {
            match ty {
                Type::List(inner) | Type::Map(_, inner) => replace(inner, lost),
                Type::Model(name) if lost.contains(name) => *ty = Type::Json,
                _ => {}
            }
        }
        for operation in &mut self.operations {
            operation.error.take_if(|name| lost.contains(name));
            operation.types().into_iter().for_each(|ty| replace(ty, lost));
        }
        for Model { shape, .. } in self.models.values_mut() {
            shape.types().into_iter().for_each(|ty| replace(ty, lost));
            if let Shape::Union(variants) = shape {
                variants.iter_mut().filter(|it| it.ty == Type::Json).for_each(|it| it.when.clear());
            }
        }
    }
}

/// The entries that the checker refused, each with its first error. A fault in an earlier kind of
/// entry can cause those of a later one, so only the earliest kind is given.
fn first_faults<'d>(
    rendered: &Rendered,
    diagnostics: &'d Diagnostics,
) -> Result<BTreeMap<Entry, &'d str>> {
    let mut faults = BTreeMap::new();
    for error in diagnostics.errors() {
        let Some(entry) = rendered.entry_at(error.file(), error.line()) else {
            bail!("the imported spec does not pass, which is a bug here:\n{error}");
        };
        faults.entry(entry.clone()).or_insert(error.message());
    }
    let kind = faults.keys().next().map(std::mem::discriminant);
    faults.retain(|entry, _| Some(std::mem::discriminant(entry)) == kind);
    Ok(faults)
}

/// Models that require each other have no finite value, and a document that says so means less.
fn relax(model: &mut Model<'_>, why: &str) {
    let Shape::Object { fields, .. } = &mut model.shape else { return };
    for field in fields.iter_mut().filter(|it| !it.optional && !it.nullable) {
        if matches!(field.ty, Type::Model(_)) {
            field.optional = true;
            let reason = format!("`{}` is optional: {why}", field.wire);
            model.notes.push(Outcome::Changed.at(model.source, reason));
        }
    }
}
