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
pub(super) fn parts(shape: &Shape) -> Vec<&Type> {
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

/// A model with more values in it than this is held in a box. Without that, the models of a large
/// API nest to hundreds of kilobytes, and reading one overflows the stack.
const MOST_VALUES_INLINE: usize = 100;

/// Which fields and variants hold their model in a box: those that close a cycle with no list or map
/// in between, and those whose model is large.
pub(crate) struct Boxing<'a> {
    api: &'a Api,
    /// By the index of a model, a number that it shares with those that it holds and that hold it.
    groups: Vec<Option<usize>>,
    /// By the index of a model, how many values it holds outside of boxes.
    sizes: Vec<usize>,
}

impl<'a> Boxing<'a> {
    /// Kosaraju's algorithm, without recursion: a chain of models may be longer than the stack.
    pub(crate) fn of(api: &'a Api) -> Self {
        let count = api.models.len();
        let mut holds = vec![vec![]; count];
        let mut held_by = vec![vec![]; count];
        for (owner, model) in api.models.values().enumerate() {
            for part in parts(&model.shape).into_iter().filter_map(|ty| index(api, ty)) {
                holds[owner].push(part);
                held_by[part].push(owner);
            }
        }

        let mut seen = vec![false; count];
        let mut finished = Vec::new();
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
        for &root in finished.iter().rev() {
            let mut unvisited = vec![root];
            while let Some(model) = unvisited.pop() {
                if groups[model].is_none() {
                    groups[model] = Some(root);
                    unvisited.append(&mut held_by[model]);
                }
            }
        }

        let mut boxing = Self { api, groups, sizes: vec![1; count] };
        // A model is finished after those that it holds.
        for model in finished {
            boxing.sizes[model] = boxing.size_of(model);
        }
        boxing
    }

    /// Whether `part`, an optional field or a variant of the model `owner`, is held in a box.
    pub(crate) fn is_boxed(&self, owner: &str, part: &Type) -> bool {
        let pair = self.api.models.get_index_of(owner).zip(index(self.api, part));
        pair.is_some_and(|(owner, part)| {
            self.groups[owner] == self.groups[part] || self.sizes[part] > MOST_VALUES_INLINE
        })
    }

    fn size_of(&self, model: usize) -> usize {
        let Some((name, model)) = self.api.models.get_index(model) else { return 1 };
        let inline = |ty| index(self.api, ty).map_or(1, |part| self.sizes[part]);
        let unless_boxed = |ty| if self.is_boxed(name, ty) { 1 } else { inline(ty) };
        match &model.shape {
            Shape::Struct { fields, .. } => fields
                .iter()
                .map(|it| if it.is_required() { inline(&it.ty) } else { unless_boxed(&it.ty) })
                .fold(0, usize::saturating_add),
            Shape::Union(variants) => {
                variants.iter().map(|it| unless_boxed(&it.ty)).max().unwrap_or(1)
            }
            Shape::Id { .. } | Shape::Enum(_) => 1,
        }
    }
}

fn index(api: &Api, ty: &Type) -> Option<usize> {
    if let Type::Model(name) = ty { api.models.get_index_of(name) } else { None }
}
