//! Alternatives as the variants of a union, in an order in which each can be read.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use super::tags::{Tags, fingerprint};
use super::{Label, Types, alternatives, key, map_of};
use crate::import::document::{Kind, Node, Schema};
use crate::import::draft::{Shape, Variant};
use crate::import::names::{Taken, camel, snake};
use crate::model::{Namespace, Type, word};

/// Alternatives of one kind that become one type. The default is the group of the values that fit
/// no other.
#[derive(Default)]
pub(super) struct Group<'a> {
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

/// The keys without which a value is not read as this object.
fn telling_keys<'a>(schema: &Schema<'a>) -> BTreeSet<&'a str> {
    if schema.kind() != Some(Kind::Object) {
        return BTreeSet::new();
    }
    let mut names = schema.required();
    names.retain(|name| {
        schema.property(name).is_some_and(|it| !it.nullable && it.constant().is_none())
    });
    names
}

impl<'a> Types<'a> {
    /// A reply is read as the first variant that fits. So alternatives that it could not be told apart
    /// by are joined, and the narrower ones come first.
    pub(super) fn groups(
        &mut self,
        mut alternatives: Vec<Schema<'a>>,
        is_received: bool,
    ) -> Vec<Group<'a>> {
        let mut seen = HashSet::new();
        alternatives.retain(|it| {
            // Under a discriminator, the name that led to a schema gives it its tag.
            let name = it.discriminator.and(it.chosen.last()).map(|named| named.name);
            it.weight() == 0 || it.fault.is_some() || seen.insert((it.identity(), name))
        });
        let all_tags = self.tags(&alternatives, is_received);

        let mut groups: Vec<Group<'a>> = Vec::new();
        let mut index_by_looks = HashMap::new();
        for (schema, own_tags) in alternatives.into_iter().zip(all_tags) {
            let kind = schema.kind();
            let required = telling_keys(&schema);
            let may_join = is_received || !matches!(kind, Some(Kind::List | Kind::Object));
            for tags in own_tags {
                let looks = (kind, fingerprint(&tags), required.clone());
                let first_alike = *index_by_looks.entry(looks).or_insert(groups.len());
                match groups.get_mut(first_alike).filter(|_| may_join) {
                    Some(group) => group.schemas.push(schema.clone()),
                    None => groups.push(Group {
                        schemas: vec![schema.clone()],
                        kind,
                        tags,
                        required: required.clone(),
                    }),
                }
            }
        }
        groups.sort_by_key(|it| {
            (it.kind.is_none(), it.kind, Reverse((it.tags.len(), it.required.len())))
        });

        // A kind of object that the server adds later must not fail the whole reply.
        let is_open = is_received && groups.len() > 1;
        if is_open && groups.last().is_some_and(|last| last.kind >= Some(Kind::List)) {
            groups.push(Group::default());
        }
        groups
    }

    /// Whether several of the `replies` differ, and yet are read as one type.
    pub(crate) fn are_confused(&mut self, replies: &[Schema<'a>]) -> bool {
        key(replies).len() > 1 && self.groups(alternatives(replies), true).len() == 1
    }

    pub(super) fn union(&mut self, groups: Vec<Group<'a>>, owner: &str) -> Shape {
        let wanted = self.variant_names(&groups);
        let wanted: Vec<_> = wanted.iter().map(String::as_str).collect();
        let names = Taken::new(Namespace::Variant).distinct(&wanted, "");
        let variant = |(group, name): (Group<'a>, String)| {
            // A base is one of its own variants, and has given the union its name.
            let part = if camel("", &name) == owner { "base" } else { &name };
            let ty = match self.of_one_kind(&group.schemas, Label::inline(camel(owner, part)), 0) {
                // `json` would take the values of the variants after it.
                Type::Json if group.kind == Some(Kind::Object) => map_of(Type::Json),
                ty => ty,
            };
            Variant { name, ty, when: group.tags }
        };
        Shape::Union(groups.into_iter().zip(names).map(variant).collect())
    }

    /// A variant is named after its tag, if that is its own, and otherwise after its type.
    fn variant_names(&self, groups: &[Group<'a>]) -> Vec<String> {
        let first_tag = |group: &Group<'a>| fingerprint(&group.tags.first());
        let uses_of_tag = count(groups.iter().map(first_tag));
        let uses_of_type = count(groups.iter().map(|group| key(&group.schemas)));
        let name = |group: &Group<'a>| {
            let value = group.tags.first().map(|(_, value)| value);
            if let Some(Node::Text(text)) = value
                && uses_of_tag[&first_tag(group)] == 1
            {
                return text.clone();
            }
            let name = self.name_after_type(group);
            match value.and_then(Node::spelled) {
                Some(value) if uses_of_type[&key(&group.schemas)] > 1 => format!("{name}_{value}"),
                _ => name,
            }
        };
        groups.iter().map(name).collect()
    }

    /// After its model, its title, a required key or its kind: the first that it has.
    fn name_after_type(&self, group: &Group<'a>) -> String {
        let (Some(kind), Some(first)) = (group.kind, group.schemas.first()) else {
            return "unknown".to_owned();
        };
        let model = self.labels.get(&key(&group.schemas)).map(|label| label.name.as_str());
        let title = first.title.filter(|_| kind >= Kind::List && group.schemas.len() == 1);
        let name = model.or(title).or(group.required.first().copied());
        name.map(snake).filter(|name| !name.is_empty()).unwrap_or_else(|| word(kind))
    }
}

fn count<T: Eq + Hash>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}
