//! Rules, which set keys of the operations that they match before anything is checked.

mod paging;
pub(crate) mod pattern;

use std::collections::HashSet;

use serde_json::Value as Json;

use self::paging::Missing;
use self::pattern::{Match, Unmatched};
use super::format::{Key, Operation, Spec};
use super::section::{self, Keys, Section, define};
use super::shape::{Either, Shape};
use super::yaml::{Node, Value};
use crate::diagnostics::{At, FileOffset, Report};

/// An operation has at most one of these.
const BODY_KEYS: [&str; 3] = ["body", "form", "multipart"];

define! {
    /// The keys of a rule that no operation has.
    OwnKeys, needs "match" {
        /// The operations that it is for. They fit every key given.
        match_: Match,
        /// With `pagination`, the place of the list in a reply. The default is the whole reply.
        items: Key<String>,
    }
}

pub(crate) struct Rule {
    own: OwnKeys,
    /// Its other keys as they were written, to be read into each operation that it matches.
    settings: Vec<(At<String>, Node)>,
    /// The same keys, read by themselves.
    parsed: Operation,
}

impl Shape for Rule {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let Value::Map(entries) = &node.value else {
            let hint = "write one such as `{ match: { tag: posts }, bucket: posts }`";
            return super::shape::mismatch(node, "a mapping", hint, report);
        };
        let is_own = |(key, _): &(At<String>, Node)| key.value == "match" || key.value == "items";
        let (own, settings): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(is_own);
        let own = OwnKeys::read(&node.at.holds(Value::Map(own)), report)?;
        let parsed = Operation::read(&node.at.holds(Value::Map(settings.clone())), report)?;
        Some(Self { own, settings, parsed })
    }

    fn schema() -> Json {
        let mut schema = OwnKeys::schema();
        if let Json::Object(keys) = Operation::schema()["properties"].take() {
            for (key, value) in keys {
                schema["properties"][key] = value;
            }
        }
        schema
    }
}

/// The parts of the rules that had no effect.
pub(crate) struct Unused {
    patterns: Vec<Unmatched>,
    places: Vec<Missing>,
    pub rules: Vec<IdleRule>,
}

/// A rule that sets nothing for any operation.
#[derive(Debug, Clone)]
pub(crate) struct IdleRule {
    at: FileOffset,
    /// Among the spec's rules, from 1.
    #[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only an import compares them"))]
    pub number: usize,
    pub hint: String,
}

impl Unused {
    /// Reports the patterns and the places that fit nothing.
    pub(crate) fn report_misfits(&self, report: &mut Report) {
        for pattern in &self.patterns {
            pattern.report(report);
        }
        for place in &self.places {
            place.report(report);
        }
    }

    pub(crate) fn report_rules(&self, report: &mut Report) {
        for IdleRule { at, hint, .. } in &self.rules {
            report.error(*at, "this rule sets nothing for any operation", hint);
        }
    }
}

/// Applies the spec's rules to its operations.
pub(crate) fn apply(spec: &mut Spec, report: &mut Report) -> Unused {
    let mut patterns = Vec::new();
    for rule in &spec.rules {
        check(rule, spec, report);
        patterns.extend(rule.own.match_.unmatched(&spec.operations));
    }

    let mut effective = HashSet::new();
    let mut found_no_list = HashSet::new();
    let mut places = Vec::new();
    let envelope = spec.defaults.envelope.as_ref();
    for (id, (_, operation)) in &mut spec.operations.0 {
        let Some(operation) = operation else { continue };
        let matching: Vec<&At<Rule>> =
            spec.rules.iter().filter(|rule| rule.own.match_.takes(id, operation)).collect();
        // The first rule is to hold, so it has the last word.
        for rule in matching.iter().rev() {
            rule.set_keys_of(operation);
        }
        effective.extend(unshadowed(&matching));
        for rule in matching.iter().filter(|rule| rule.parsed.pagination.is_some()) {
            let paged =
                paging::apply(id, operation, rule, &spec.paginations, &spec.models, envelope);
            if let Some(missing) = paged {
                effective.insert(rule.at.offset);
                places.extend(missing);
                break;
            }
            found_no_list.insert(rule.at.offset);
        }
    }
    let idle = spec.rules.iter().zip(1..).filter(|(rule, _)| !effective.contains(&rule.at.offset));
    let rules = idle.map(|(rule, number)| {
        let hint = rule.hint_if_idle(found_no_list.contains(&rule.at.offset));
        IdleRule { at: rule.at, number, hint }
    });
    Unused { patterns, places, rules: rules.collect() }
}

/// A mistake in a rule is one even while it matches no operation.
fn check(rule: &Rule, spec: &Spec, report: &mut Report) {
    if let Some(name) = &rule.parsed.bucket {
        spec.buckets.find("bucket", name, report);
    }
    if let Some(At { at, value: Either::Short(name) }) = &rule.parsed.pagination {
        spec.paginations.find("pagination", &at.holds(name.clone()), report);
    }
    if !rule.parsed.keys.meant("pagination") {
        rule.own.keys.refuse(|key| key == "items", "without `pagination`", report);
    }
}

/// The offsets of those `rules` that set something which no earlier one sets.
fn unshadowed(rules: &[&At<Rule>]) -> Vec<usize> {
    let mut settled = HashSet::new();
    let mut offsets = Vec::new();
    for rule in rules {
        let count_before = settled.len();
        for (key, node) in rule.plain_settings() {
            match &node.value {
                Value::Map(entries) => {
                    settled.extend(entries.iter().map(|(name, _)| (key.as_str(), name.as_str())));
                }
                _ => drop(settled.insert((key.as_str(), ""))),
            }
        }
        if settled.len() > count_before {
            offsets.push(rule.at.offset);
        }
    }
    offsets
}

impl Rule {
    fn hint_if_idle(&self, found_no_list: bool) -> String {
        match &self.own.items {
            _ if !found_no_list => {
                "check its `match`, and put it before any wider rule with the same keys".to_owned()
            }
            Some(place) => format!("no reply has a list at `{}`; correct `items`", place.value),
            None => "no reply is a list; give the list's place as `items`".to_owned(),
        }
    }

    /// All but `pagination`, which holds only where the reply has a list.
    fn plain_settings(&self) -> impl Iterator<Item = &(At<String>, Node)> {
        self.settings.iter().filter(|(key, _)| key.value != "pagination")
    }

    fn set_keys_of(&self, operation: &mut Operation) {
        let sets_body = BODY_KEYS.iter().any(|key| self.parsed.keys.at(key).is_some());
        for key in BODY_KEYS {
            let is_displaced =
                operation.keys.at(key).is_some() && self.parsed.keys.at(key).is_none();
            if sets_body && is_displaced {
                operation.unset(key);
                operation.unset("content_type");
                operation.unset("body_overrides");
            }
        }
        for (key, node) in self.plain_settings() {
            operation.set(key, node);
        }
    }
}
