//! Which models lead to which.

use std::collections::HashSet;

use super::{Api, Shape, Type};

/// What a list or map finally holds.
pub(crate) fn innermost(ty: &Type) -> &Type {
    match ty {
        Type::List(inner) | Type::Map(_, inner) => innermost(inner),
        _ => ty,
    }
}

/// The names of the models that `roots` lead to, looking at each type through `through`.
pub(crate) fn reachable<'a>(
    api: &'a Api,
    roots: impl IntoIterator<Item = &'a Type>,
    through: fn(&Type) -> &Type,
) -> HashSet<&'a str> {
    let mut found = HashSet::new();
    let mut unvisited: Vec<&Type> = roots.into_iter().collect();
    while let Some(ty) = unvisited.pop() {
        let Type::Model(name) = through(ty) else { continue };
        if !found.insert(name.as_str()) {
            continue;
        }
        match &api.models[name].shape {
            Shape::Struct { fields, .. } => unvisited.extend(fields.iter().map(|field| &field.ty)),
            Shape::Union(variants) => unvisited.extend(variants.iter().map(|variant| &variant.ty)),
            Shape::Id { .. } | Shape::Enum(_) => {}
        }
    }
    found
}

/// Whether a `ty` inside the model `owner` would hold an `owner` with no heap between them.
pub(crate) fn is_recursive(api: &Api, owner: &str, ty: &Type) -> bool {
    reachable(api, [ty], |ty| ty).contains(owner)
}
