//! Changes from one spec to the next after which a call still compiles, and goes wrong.

use std::collections::HashMap;

use itd_limiter::{Cost, DEFAULT_BUCKET};

use crate::Spec;
use crate::model::{Api, Operation, Response, Shape};

/// A line for each.
pub(super) fn between(old: &Spec, new: &Spec) -> Vec<String> {
    let mut lines = of_operations(&old.api, &new.api);
    lines.extend(of_constructors(&old.api, &new.api));
    for rule in &new.idle_rules {
        if old.idle_rules.iter().all(|it| it.number != rule.number) {
            lines.push(format!("rule {}: it no longer sets anything: {}", rule.number, rule.hint));
        }
    }
    lines
}

fn of_operations(old: &Api, new: &Api) -> Vec<String> {
    let by_id: HashMap<_, _> = old.operations.iter().map(|it| (&it.id, it)).collect();
    let mut lines = Vec::new();
    for is in &new.operations {
        let Some(was) = by_id.get(&is.id) else { continue };
        let mut changes = looser_limits(was, is);
        if let (Some(from), Some(to)) = (host_url(old, was), host_url(new, is))
            && from != to
        {
            changes.push(format!("it moved from {from} to {to}"));
        }
        changes.extend(lost_paging(was, is));
        changes.extend(reordered(&arguments(was), &arguments(is)));
        lines.extend(changes.iter().map(|change| format!("operation {}: {change}", is.id)));
    }
    lines
}

fn of_constructors(old: &Api, new: &Api) -> Vec<String> {
    let sent = old.sent_models();
    let line = |name: &String| {
        let change = reordered(&required_fields(old, name)?, &required_fields(new, name)?)?;
        Some(format!("model {name}, constructor new: {change}"))
    };
    new.models.keys().filter(|name| sent.contains(name.as_str())).filter_map(line).collect()
}

fn looser_limits(was: &Operation, is: &Operation) -> Vec<String> {
    let mut changes = Vec::new();
    for (bucket, before) in was.costs() {
        match is.costs().find(|(name, _)| *name == bucket) {
            Some((_, now)) if may_be_less(before, now) => {
                changes.push(format!("it may take less from the bucket {bucket} than before"));
            }
            Some(_) => {}
            None if bucket != was.bucket => {
                changes.push(format!("it no longer takes from the bucket {bucket}"));
            }
            None if bucket != DEFAULT_BUCKET => {
                changes.push(format!("it left the bucket {bucket} for {}", is.bucket));
            }
            None => {}
        }
    }
    for (key, argument) in was.per.iter().filter(|per| !is.per.contains(per)) {
        changes.push(format!("it is no longer counted per {key} by {argument}"));
    }
    changes
}

/// Costs that depend on the call cannot be ranked, so any change in how they do counts.
fn may_be_less(before: &Cost, now: &Cost) -> bool {
    let mut rescaled = before.clone();
    rescaled.units = now.units;
    let was_fixed = *before == Cost::units(before.units);
    now.units < before.units || !was_fixed && rescaled != *now
}

fn host_url<'a>(api: &'a Api, operation: &Operation) -> Option<&'a String> {
    api.limits.hosts.iter().find(|host| host.name == operation.host).map(|host| &host.url)
}

fn lost_paging(was: &Operation, is: &Operation) -> Option<String> {
    let Response::Page { pagination: before, .. } = &was.response else { return None };
    let Response::Page { pagination: now, .. } = &is.response else {
        return Some("it is no longer paged".to_owned());
    };
    (before.is_param_declared && !now.is_param_declared)
        .then(|| format!("it pages by `{}`, which the document no longer has", now.param))
}

fn arguments(operation: &Operation) -> Vec<&str> {
    let taken = operation.params.iter().filter(|param| operation.is_argument(param));
    taken.map(|param| param.field.ident.as_str()).collect()
}

fn required_fields<'a>(api: &'a Api, model: &str) -> Option<Vec<&'a str>> {
    let Shape::Struct { fields, .. } = &api.models.get(model)?.shape else { return None };
    let required = fields.iter().filter(|field| field.is_required());
    Some(required.map(|field| field.ident.as_str()).collect())
}

/// Types are no guard: a text converts into a string, an id and an enum alike.
fn reordered(was: &[&str], is: &[&str]) -> Option<String> {
    let has_moved = was.iter().zip(is).any(|(old, new)| old != new && is.contains(old));
    (has_moved && was.len() == is.len())
        .then(|| format!("its arguments ({}) are now ({})", was.join(", "), is.join(", ")))
}
