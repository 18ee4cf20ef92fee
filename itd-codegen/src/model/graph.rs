//! Which models lead to which.

use std::collections::HashSet;
use std::mem::replace;

use super::{Api, Shape, Type};

/// What a list or map finally holds.
pub(crate) fn innermost(ty: &Type) -> &Type {
    match ty {
        Type::List(inner) | Type::Map(_, inner) => innermost(inner),
        _ => ty,
    }
}

/// The types of a model's fields or variants.
fn parts(shape: &Shape) -> Vec<&Type> {
    match shape {
        Shape::Struct { fields, .. } => fields.iter().map(|field| &field.ty).collect(),
        Shape::Union(variants) => variants.iter().map(|variant| &variant.ty).collect(),
        Shape::Id { .. } | Shape::Enum(_) => Vec::new(),
    }
}

/// The names of the models that `roots` lead to.
pub(super) fn reachable<'a: 't, 't>(
    api: &'a Api,
    roots: impl IntoIterator<Item = &'t Type>,
) -> HashSet<&'a str> {
    let mut found = HashSet::new();
    let mut unvisited: Vec<&Type> = roots.into_iter().collect();
    while let Some(ty) = unvisited.pop() {
        if let Type::Model(name) = innermost(ty)
            && let Some((name, model)) = api.models.get_key_value(name)
            && found.insert(name.as_str())
        {
            unvisited.extend(parts(&model.shape));
        }
    }
    found
}

/// Which models hold each other with no list or map in between.
pub(crate) struct Cycles<'a> {
    api: &'a Api,
    /// By the index of a model, a number that it shares with those that it holds and that hold it.
    groups: Vec<Option<usize>>,
}

impl<'a> Cycles<'a> {
    /// Kosaraju's algorithm, without recursion: a chain of models may be longer than the stack.
    pub(crate) fn of(api: &'a Api) -> Self {
        let count = api.models.len();
        let (mut holds, mut held_by) = (vec![vec![]; count], vec![vec![]; count]);
        for (owner, model) in api.models.values().enumerate() {
            for part in parts(&model.shape).into_iter().filter_map(|ty| index(api, ty)) {
                holds[owner].push(part);
                held_by[part].push(owner);
            }
        }

        let (mut seen, mut finished) = (vec![false; count], Vec::new());
        for root in 0..count {
            let mut path = Vec::from_iter((!replace(&mut seen[root], true)).then_some(root));
            while let Some(&model) = path.last() {
                match holds[model].pop() {
                    Some(part) => path.extend((!replace(&mut seen[part], true)).then_some(part)),
                    None => finished.extend(path.pop()),
                }
            }
        }

        let mut groups = vec![None; count];
        for root in finished.into_iter().rev() {
            let mut unvisited = vec![root];
            while let Some(model) = unvisited.pop() {
                if groups[model].is_none() {
                    groups[model] = Some(root);
                    unvisited.append(&mut held_by[model]);
                }
            }
        }
        Self { api, groups }
    }

    /// Whether `part`, a field or variant of the model `owner`, holds an `owner` in turn.
    pub(crate) fn is_recursive(&self, owner: &str, part: &Type) -> bool {
        let pair = self.api.models.get_index_of(owner).zip(index(self.api, part));
        pair.is_some_and(|(owner, part)| self.groups[owner] == self.groups[part])
    }
}

fn index(api: &Api, ty: &Type) -> Option<usize> {
    if let Type::Model(name) = ty { api.models.get_index_of(name) } else { None }
}
