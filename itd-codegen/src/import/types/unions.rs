//! Alternatives as the variants of a union, in an order in which each can be read.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::objects::is_struct;
use super::{Label, Types, key, map_of};
use crate::import::document::{Document, Kind, Node, Schema};
use crate::import::draft::{Shape, Variant};
use crate::import::names::{Taken, camel, snake};
use crate::model::{Namespace, Type, word};

/// An object that has more values of a tag than this gets no variant for each.
const MAX_TAG_VALUES: usize = 32;

/// Keys, and the values by which an object is known.
type Tags = Vec<(String, Node)>;

/// Alternatives of one kind that become one type.
pub(super) struct Group<'a> {
    /// None at all for the values that fit no other group.
    pub schemas: Vec<Schema<'a>>,
    kind: Option<Kind>,
    tags: Tags,
    required: BTreeSet<&'a str>,
}

impl Group<'_> {
    pub(super) fn takes_anything(&self) -> bool {
        self.kind.is_none()
    }
}

/// A reply is read as the first variant that fits. So alternatives that it could not be told apart
/// by are joined, and the narrower ones come first.
pub(super) fn groups<'a>(
    document: Document<'a>,
    mut alternatives: Vec<Schema<'a>>,
    is_received: bool,
) -> Vec<Group<'a>> {
    let mut seen = HashSet::new();
    alternatives.retain(|it| it.weight() == 0 || it.fault.is_some() || seen.insert(it.identity()));
    let tags = tags(document, &alternatives, is_received);

    let mut groups: Vec<Group<'a>> = Vec::new();
    for (schema, tags) in alternatives.into_iter().zip(tags) {
        let kind = schema.kind();
        let is_needed = |name: &&str| {
            let property = schema.property(name).filter(|_| kind == Some(Kind::Object));
            property.is_some_and(|it| !it.nullable && it.constant().is_none())
        };
        let required: BTreeSet<_> = schema.required.iter().copied().filter(is_needed).collect();
        let joins = is_received || !matches!(kind, Some(Kind::List | Kind::Object));
        for tags in tags {
            let is_alike =
                |it: &&mut Group<'a>| (it.kind, &it.tags, &it.required) == (kind, &tags, &required);
            match groups.iter_mut().find(is_alike).filter(|_| joins) {
                Some(group) => group.schemas.push(schema.clone()),
                None => {
                    let (schemas, required) = (vec![schema.clone()], required.clone());
                    groups.push(Group { schemas, kind, tags, required });
                }
            }
        }
    }
    groups.sort_by_key(|it| {
        (it.kind.is_none(), it.kind, Reverse((it.tags.len(), it.required.len())))
    });

    // A kind of object that the server adds later must not fail the whole reply.
    let is_open = is_received && groups.len() > 1;
    if is_open && groups.last().is_some_and(|last| last.kind >= Some(Kind::List)) {
        let (schemas, tags, required) = Default::default();
        groups.push(Group { schemas, kind: None, tags, required });
    }
    groups
}

/// For each alternative, the tags of each of its variants.
fn tags<'a>(document: Document<'a>, all: &[Schema<'a>], is_received: bool) -> Vec<Vec<Tags>> {
    let is_object = |it: &&Schema<'a>| it.kind() == Some(Kind::Object) && is_struct(it);
    let objects: Vec<_> = all.iter().filter(is_object).collect();
    let Some(tag) = (objects.len() > 1).then(|| tag_key(&objects)).flatten() else {
        return vec![vec![Tags::new()]; all.len()];
    };
    let values = |it| if is_object(&it) { tag_values(document, it, tag) } else { Vec::new() };
    let values: Vec<_> = all.iter().map(values).collect();
    // One object may be all that the others are not, and so need no variant for each of its values.
    let vague = all.iter().zip(&values).filter(|(it, values)| is_object(it) && values.len() != 1);
    let lists_all = vague.count() > 1 && is_received;

    let variants = |(schema, own): (&Schema<'a>, &Vec<Node>)| {
        let is_listed = lists_all && (1..=MAX_TAG_VALUES).contains(&own.len());
        let needs_tag = schema.discriminator.is_some() && !schema.properties.contains_key(tag);
        if own.is_empty() || own.len() > 1 && !is_listed && !needs_tag {
            return vec![Tags::new()];
        }
        let with = |value: &Node| {
            let is_shared = values.iter().filter(|other| other.contains(value)).count() > 1;
            let others = schema.required.iter().filter(|name| is_shared && **name != tag);
            let others = others
                .filter_map(|&name| Some((name.to_owned(), schema.property(name)?.constant()?)));
            [(tag.to_owned(), value.clone())].into_iter().chain(others).collect()
        };
        own.iter().map(with).collect()
    };
    all.iter().zip(&values).map(variants).collect()
}

/// The discriminator, or else the key whose constants tell the most objects apart.
fn tag_key<'a>(objects: &[&Schema<'a>]) -> Option<&'a str> {
    let stated = |object: &Schema<'a>| object.discriminator?.text("propertyName");
    let first = stated(objects.first()?);
    if first.is_some() && objects.iter().all(|object| stated(object) == first) {
        return first;
    }
    let mut constants: BTreeMap<&str, (BTreeSet<_>, bool)> = BTreeMap::new();
    for object in objects {
        for &name in object.properties.keys() {
            let Some(value) = object.property(name).and_then(|it| it.constant()) else { continue };
            let (values, is_required) = constants.entry(name).or_insert((BTreeSet::new(), true));
            values.insert(value.spelled());
            *is_required &= object.required.contains(name);
        }
    }
    let telling =
        constants.into_iter().filter(|(_, (values, required))| values.len() > 1 || *required);
    telling.min_by_key(|(_, (values, _))| Reverse(values.len())).map(|(name, _)| name)
}

/// The values that `object` may have under the key `tag`.
fn tag_values<'a>(document: Document<'a>, object: &Schema<'a>, tag: &str) -> Vec<Node> {
    let property = object.property(tag);
    if let Some(constant) = property.as_ref().and_then(Schema::constant) {
        return vec![constant];
    }
    let kind = property.as_ref().and_then(Schema::kind).unwrap_or(Kind::String);
    let allowed = property.iter().flat_map(|it| &it.allowed).filter_map(|value| kind.cast(value));
    let allowed: Vec<_> = allowed.collect();
    let Some(discriminator) =
        object.discriminator.filter(|it| it.text("propertyName") == Some(tag))
    else {
        return allowed;
    };

    let last_step = |reference: &'a str| reference.rsplit('/').next().unwrap_or_default();
    let is_chosen = |target: &'a str| {
        let is_same = |own: &&'a str| match document.find(target) {
            Some(node) => document.find(own).is_some_and(|own| own.id() == node.id()),
            None => last_step(own) == target,
        };
        object.chosen.iter().any(is_same)
    };
    let mapped =
        discriminator.under("mapping").filter(|(_, it)| it.as_str().is_some_and(is_chosen));
    let mapped: Vec<_> = mapped.filter_map(|(value, _)| kind.cast(&value.into())).collect();
    let by_name = object.chosen.last().and_then(|own| kind.cast(&last_step(own).into()));
    match by_name.filter(|name| allowed.is_empty() || allowed.contains(name)) {
        _ if !mapped.is_empty() => mapped,
        Some(name) => vec![name],
        None => allowed,
    }
}

impl<'a> Types<'a> {
    pub(super) fn union(&mut self, groups: Vec<Group<'a>>, owner: &str) -> Shape {
        let wanted: Vec<_> = groups.iter().map(|group| self.variant_name(group, &groups)).collect();
        let wanted: Vec<_> = wanted.iter().map(String::as_str).collect();
        let names = Taken::new(Namespace::Variant).distinct(&wanted, "");
        let variant = |(group, name): (Group<'a>, String)| {
            let ty = match self.of_one_kind(&group.schemas, Label::inline(camel(owner, &name)), 0) {
                // `json` would take the values of the variants after it.
                Type::Json if group.kind == Some(Kind::Object) => map_of(Type::Json),
                ty => ty,
            };
            Variant { name, ty, when: group.tags }
        };
        Shape::Union(groups.into_iter().zip(names).map(variant).collect())
    }

    /// After its tag, its model, its title or its kind: the first that it has.
    fn variant_name(&self, group: &Group<'a>, all: &[Group<'a>]) -> String {
        let (Some(kind), Some(first)) = (group.kind, group.schemas.first()) else {
            return "unknown".to_owned();
        };
        let tag = group.tags.first();
        let is_unique = all.iter().filter(|other| other.tags.first() == tag).count() == 1;
        if let Some((_, Node::Text(value))) = tag.filter(|_| is_unique) {
            return value.clone();
        }
        let own = key(&group.schemas);
        let is_repeated =
            tag.is_some() && all.iter().filter(|it| key(&it.schemas) == own).count() > 1;
        let title = first.title.filter(|_| kind >= Kind::List && group.schemas.len() == 1);
        let name = self.labels.get(&own).map(|label| label.name.as_str()).or(title);
        let name = name.or(group.required.first().copied()).map(snake).filter(|it| !it.is_empty());
        let name = name.unwrap_or_else(|| word(kind));
        match tag.and_then(|(_, value)| value.spelled()) {
            Some(value) if is_repeated => format!("{name}_{value}"),
            _ => name,
        }
    }
}
