//! An included file with a `name` and no operations or models is a *preset*: a whole spec of an API's limits.
//! It fills in what the spec that includes it leaves out.

use super::format::Spec;
use super::section::Section;
use super::shape::Map;
use crate::diagnostics::Report;

const KEYS: [&str; 11] = [
    "format",
    "name",
    "doc",
    "include",
    "hosts",
    "credentials",
    "errors",
    "rate_limit",
    "buckets",
    "ceilings",
    "routes",
];

pub(super) fn is_preset(part: &Spec) -> bool {
    part.name.is_some() && part.operations.is_empty() && part.models.is_empty()
}

pub(super) fn apply(spec: &mut Spec, preset: Spec, report: &mut Report) {
    preset.keys.refuse(|key| !KEYS.contains(&key), "in a preset", report);
    // The spec's own are the same servers and secrets, perhaps by other names.
    if spec.hosts.is_empty() {
        spec.hosts = preset.hosts;
    }
    if spec.credentials.is_empty() {
        spec.credentials = preset.credentials;
    }
    spec.errors.fill_from(preset.errors);
    spec.rate_limit.fill_from(preset.rate_limit);
    fill(&mut spec.buckets, preset.buckets);
    fill(&mut spec.ceilings, preset.ceilings);
    spec.routes.extend(preset.routes);
}

fn fill<T>(own: &mut Map<T>, defaults: Map<T>) {
    for (name, entry) in defaults.0 {
        own.0.entry(name).or_insert(entry);
    }
}
