//! The keys and values by which the objects of a union are told apart.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Types;
use super::objects::is_struct;
use crate::import::document::{Document, Kind, Node, NodeId, Schema};
use crate::import::notes::Outcome;

/// An object that has more values of a tag than this gets no variant for each.
const MAX_TAG_VALUES: usize = 32;

/// Keys, and the values by which an object is known.
pub(super) type Tags = Vec<(String, Node)>;

/// A text that is equal for equal tags. A [`Node`] may hold a fraction, and so has no hash.
pub(super) fn fingerprint(tags: &impl serde::Serialize) -> String {
    serde_json::json!(tags).to_string()
}

impl<'a> Types<'a> {
    /// For each of the alternatives `all`, the tags of each of its variants.
    pub(super) fn tags(&mut self, all: &[Schema<'a>], is_received: bool) -> Vec<Vec<Tags>> {
        let objects: Vec<_> = all.iter().filter(|schema| is_object(schema)).collect();
        let Some(key) = tag_key(&objects) else { return vec![vec![Tags::new()]; all.len()] };

        let mut mappings = Mappings { document: self.document, known: HashMap::new() };
        let mut values = Vec::new();
        let mut uses: HashMap<String, usize> = HashMap::new();
        for schema in all {
            let own = if is_object(schema) { mappings.tag_values(schema, key) } else { Vec::new() };
            for value in own.iter().map(fingerprint).collect::<BTreeSet<_>>() {
                *uses.entry(value).or_default() += 1;
            }
            values.push(own);
        }

        let variants = |(schema, own): (&Schema<'a>, Vec<Node>)| {
            if !self.has_variant_for_each(schema, key, &own, is_received) {
                return vec![Tags::new()];
            }
            let tags_with = |value: Node| {
                let is_shared = uses[&fingerprint(&value)] > 1;
                let mut tags = vec![(key.to_owned(), value)];
                if is_shared {
                    tags.extend(other_constants(schema, key));
                }
                tags
            };
            own.into_iter().map(tags_with).collect()
        };
        all.iter().zip(values).map(variants).collect()
    }

    /// Whether `object` gets a variant for each of the `values` that it may have under `key`.
    /// Otherwise it gets one, which is read whatever stands there.
    fn has_variant_for_each(
        &mut self,
        object: &Schema<'a>,
        key: &str,
        values: &[Node],
        is_received: bool,
    ) -> bool {
        if values.len() < 2 {
            return !values.is_empty();
        }
        let is_stated = object.discriminator.is_some();
        // Only its variant can write the tag.
        if is_stated && object.property(key).is_none() {
            return true;
        }
        let is_always_there = is_stated || object.required().contains(key);
        if !is_received || !is_always_there {
            return false;
        }
        if values.len() > MAX_TAG_VALUES {
            let reason = format!("it is read whatever its `{key}`, which has many values");
            self.notes.push(Outcome::Changed.at(object.at, reason));
            return false;
        }
        true
    }
}

fn is_object(schema: &Schema<'_>) -> bool {
    schema.kind() == Some(Kind::Object) && is_struct(schema)
}

/// The required keys of `object`, apart from `key`, that have one possible value.
fn other_constants(object: &Schema<'_>, key: &str) -> Tags {
    let names = object.required().into_iter().filter(|name| *name != key);
    names.filter_map(|name| Some((name.to_owned(), object.property(name)?.constant()?))).collect()
}

/// The discriminator, or else the key whose constants tell the most objects apart.
fn tag_key<'a>(objects: &[&Schema<'a>]) -> Option<&'a str> {
    let [first, _, ..] = objects else { return None };
    let stated = |object: &Schema<'a>| object.discriminator?.text("propertyName");
    if stated(first).is_some() && objects.iter().all(|object| stated(object) == stated(first)) {
        return stated(first);
    }

    #[derive(Default)]
    struct Candidate {
        values: BTreeSet<Option<String>>,
        is_ever_optional: bool,
    }
    let mut candidates: BTreeMap<&str, Candidate> = BTreeMap::new();
    for object in objects {
        let required = object.required();
        for name in object.property_names() {
            let Some(value) = object.property(name).and_then(|it| it.constant()) else { continue };
            let candidate = candidates.entry(name).or_default();
            candidate.values.insert(value.spelled());
            candidate.is_ever_optional |= !required.contains(name);
        }
    }
    candidates.retain(|_, candidate| candidate.values.len() > 1 || !candidate.is_ever_optional);
    let best = candidates.into_iter().min_by_key(|(_, candidate)| Reverse(candidate.values.len()));
    best.map(|(name, _)| name)
}

/// The values that lead to each schema, with their positions in the `mapping`.
type Mapping<'a> = HashMap<NodeId, Vec<(usize, &'a str)>>;

struct Mappings<'a> {
    document: Document<'a>,
    /// By the discriminator.
    known: HashMap<NodeId, Mapping<'a>>,
}

impl<'a> Mappings<'a> {
    /// The values that `object` may have under `key`.
    fn tag_values(&mut self, object: &Schema<'a>, key: &str) -> Vec<Node> {
        let property = object.property(key);
        if let Some(constant) = property.as_ref().and_then(Schema::constant) {
            return vec![constant];
        }
        let kind = property.as_ref().and_then(Schema::kind).unwrap_or(Kind::String);
        let allowed = || {
            let constants = property.iter().flat_map(Schema::allowed);
            constants.filter_map(|constant| kind.cast(constant.value)).collect::<Vec<_>>()
        };
        let discriminator = object.discriminator.filter(|it| it.text("propertyName") == Some(key));
        let Some(discriminator) = discriminator else { return allowed() };

        let mapped = self.values_leading_to(object, discriminator);
        let mapped: Vec<_> = mapped.into_iter().filter_map(|it| kind.cast(&it.into())).collect();
        if !mapped.is_empty() {
            return mapped;
        }
        let allowed = allowed();
        match object.chosen.last().and_then(|own| kind.cast(&own.name.into())) {
            Some(name) if allowed.is_empty() || allowed.contains(&name) => vec![name],
            _ => allowed,
        }
    }

    fn values_leading_to(&mut self, object: &Schema<'a>, discriminator: &'a Node) -> Vec<&'a str> {
        let document = self.document;
        let mapping = self.known.entry(discriminator.id());
        let mapping = mapping.or_insert_with(|| read_mapping(document, discriminator));
        let mut values = BTreeMap::new();
        for named in &object.chosen {
            values.extend(mapping.get(&named.node.id()).into_iter().flatten().copied());
        }
        values.into_values().collect()
    }
}

fn read_mapping<'a>(document: Document<'a>, discriminator: &'a Node) -> Mapping<'a> {
    let mut mapping = Mapping::new();
    for (position, (value, target)) in discriminator.under("mapping").enumerate() {
        if let Some(target) = target.as_str().and_then(|target| document.mapped(target)) {
            mapping.entry(target.node.id()).or_default().push((position, value));
        }
    }
    mapping
}
