//! Models that could never be written out, or never be read to the end.

use std::collections::VecDeque;

use indexmap::IndexMap;

use super::Checker;
use crate::model::{Model, Shape, Type};

/// How deep the smallest value of a model may be.
const MAX_DEPTH: usize = 32;

/// A model can be built once `count` of `parts`, which are indices of models, can.
#[derive(Default)]
struct Needs {
    parts: Vec<usize>,
    count: usize,
}

impl Needs {
    fn all(parts: Vec<usize>) -> Self {
        Self { count: parts.len(), parts }
    }
}

/// The least depth of each model, or `None` where it has none.
fn depths(mut needs: Vec<Needs>) -> Vec<Option<usize>> {
    let mut users = vec![Vec::new(); needs.len()];
    for (user, need) in needs.iter().enumerate() {
        need.parts.iter().for_each(|&part| users[part].push(user));
    }
    let mut depths = vec![None; needs.len()];
    let mut ready: VecDeque<_> =
        (0..needs.len()).filter(|&model| needs[model].count == 0).map(|model| (model, 1)).collect();
    while let Some((model, depth)) = ready.pop_front() {
        depths[model] = Some(depth);
        for &user in &users[model] {
            if needs[user].count == 1 {
                ready.push_back((user, depth + 1));
            }
            needs[user].count = needs[user].count.saturating_sub(1);
        }
    }
    depths
}

impl Checker<'_> {
    pub(super) fn refuse_cycles(&mut self, models: &IndexMap<String, Model>) {
        let index =
            |ty: &Type| if let Type::Model(name) = ty { models.get_index_of(name) } else { None };
        let to_write = models.values().map(|model| match &model.shape {
            Shape::Struct { fields, .. } => Needs::all(
                fields
                    .iter()
                    .filter(|field| field.is_required())
                    .filter_map(|field| index(&field.ty))
                    .collect(),
            ),
            Shape::Union(variants) => {
                let parts: Option<Vec<_>> =
                    variants.iter().map(|variant| index(&variant.ty)).collect();
                parts
                    .map_or_else(Needs::default, |parts| Needs { count: parts.len().min(1), parts })
            }
            _ => Needs::default(),
        });
        // A union tries each variant on the same value, so nothing is consumed on the way round.
        let to_read = models.values().map(|model| match &model.shape {
            Shape::Union(variants) => {
                Needs::all(variants.iter().filter_map(|variant| index(&variant.ty)).collect())
            }
            _ => Needs::default(),
        });
        let to_write = depths(to_write.collect());
        let to_read = depths(to_read.collect());

        for (name, _) in self.spec.models.iter() {
            let Some(model) = models.get_index_of(&name.value) else { continue };
            let (fault, hint) = match (to_write[model], to_read[model]) {
                (_, None) => (
                    "leads to a union that is a variant of itself".to_owned(),
                    "put an object or a list in between",
                ),
                (None, _) => (
                    "leads to a cycle of required fields".to_owned(),
                    "make a field in the cycle optional with `?`",
                ),
                (Some(write), Some(read)) if write.max(read) == MAX_DEPTH + 1 => (
                    format!("needs models nested past the limit of {MAX_DEPTH}"),
                    "make a field on the way optional with `?`",
                ),
                _ => continue,
            };
            self.report.error(name.at, format!("`{}` {fault}", name.value), hint);
        }
    }
}
