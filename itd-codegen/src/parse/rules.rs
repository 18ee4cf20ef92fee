//! Rules, which set keys of the operations that they match before anything is checked.

use std::time::Duration;

use itd_limiter::Cost;
use serde_json::Value as Json;

use super::format::{Key, Model, Operation, Pagination, Response, Scheme, Spec, Words};
use super::notation::Notation;
use super::section::{self, Keys, define};
use super::shape::{Either, Map, Shape};
use super::yaml::Node;
use crate::diagnostics::{At, FileOffset, Report};
use crate::model::{Method, Retry, Type};

define! {
    Rule, needs "match" {
        /// The operations that it is for. They fit every key given.
        match_: Match,
        /// Their bucket.
        bucket: Key<String>,
        /// The units that a request takes.
        cost: Key<Cost>,
        /// Whether they may be repeated after a failure.
        retry: Key<Retry>,
        /// How long an attempt may take, or a stream stay silent.
        timeout: Key<Duration>,
        /// The credentials to send, or `none`.
        auth: Words,
        /// A name from `paginations`, for those of them that reply with a list.
        pagination: Key<String>,
        /// The place of that list in a reply. The default is the whole reply.
        items: Key<String>,
    }
}

define! {
    Match {
        /// Ids, in which `*` stands for any text.
        id: Words,
        /// Tags, in which `*` stands for any text.
        tag: Words,
        /// Paths, in which `*` stands for any text.
        path: Words,
        /// HTTP methods.
        method: Vec<Method>,
    }
}

/// Whether `text` is `pattern`, in which each `*` stands for any text.
pub(crate) fn fits(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    let find_all = |text| {
        middle.split('*').try_fold(text, |text: &str, part| text.split_once(part).map(|it| it.1))
    };
    between.and_then(find_all).is_some()
}

impl Match {
    fn takes(&self, id: &str, operation: &Operation) -> bool {
        let allows = |patterns: &Words, texts: &[&str]| {
            patterns.is_empty() || patterns.iter().any(|it| texts.iter().any(|text| fits(it, text)))
        };
        let tags: Vec<_> = operation.tags.iter().map(|tag| tag.as_str()).collect();
        let (Some(path), Some(method)) = (&operation.path, &operation.method) else { return false };
        allows(&self.id, &[id])
            && allows(&self.tag, &tags)
            && allows(&self.path, &[path])
            && (self.method.is_empty() || self.method.contains(method))
    }
}

/// Applies the spec's rules, and returns the places of those that set nothing.
pub(crate) fn apply(spec: &mut Spec, report: &mut Report) -> Vec<FileOffset> {
    for rule in &spec.rules {
        check(rule, spec, report);
    }
    let mut is_idle = vec![true; spec.rules.len()];
    for (id, (_, operation)) in &mut spec.operations.0 {
        let Some(operation) = operation else { continue };
        let mut settled = Vec::new();
        for (rule, is_idle) in spec.rules.iter().zip(&mut is_idle) {
            if !rule.match_.takes(id, operation) {
                continue;
            }
            for key in ["bucket", "cost", "retry", "timeout", "auth", "pagination"] {
                let Some(at) = rule.keys.at(key).filter(|_| !settled.contains(&key)) else {
                    continue;
                };
                match key {
                    "bucket" => operation.bucket.clone_from(&rule.bucket),
                    "cost" => operation.cost.clone_from(&rule.cost),
                    "retry" => operation.retry.clone_from(&rule.retry),
                    "timeout" => operation.timeout.clone_from(&rule.timeout),
                    "auth" => operation.auth.clone_from(&rule.auth),
                    _ if page(operation, rule, &spec.paginations, &spec.models).is_some() => {}
                    _ => continue,
                }
                operation.keys.add(key, at);
                settled.push(key);
                *is_idle = false;
            }
        }
    }
    spec.rules
        .iter()
        .zip(is_idle)
        .filter(|(_, is_idle)| *is_idle)
        .map(|(rule, _)| rule.at)
        .collect()
}

/// A mistake in a rule is one even while it matches no operation.
fn check(rule: &At<Rule>, spec: &Spec, report: &mut Report) {
    if let Some(name) = &rule.bucket {
        spec.buckets.find("bucket", name, report);
    }
    if let Some(name) = &rule.pagination {
        spec.paginations.find("pagination", name, report);
    }
    if !rule.keys.meant("pagination") {
        rule.keys.refuse(|key| key == "items", "without `pagination`", report);
    }
}

/// Makes an operation a paged one, if its reply has a list where the rule says.
fn page(
    operation: &mut Operation,
    rule: &Rule,
    paginations: &Map<Pagination>,
    models: &Map<Model>,
) -> Option<()> {
    let name = rule.pagination.as_ref()?;
    let pagination = paginations.get(name)?;
    let response = &mut operation.response.as_mut().filter(|_| operation.stream.is_none())?.value;
    if !matches!(response.type_.as_ref()?.ty, Type::List(_)) {
        let place = rule.items.as_ref().filter(|_| response.at.is_empty())?;
        let list = place.split('.').try_fold(response.type_.as_ref()?, |outer, key| {
            let Type::Model(model) = &outer.ty else { return None };
            models.get(model)?.fields.get(key)?.type_.as_ref()
        });
        let list = list.filter(|list| matches!(list.ty, Type::List(_)))?;
        let default = (!list.is_bare()).then(|| "empty".to_owned());
        let type_ = Some(list.at.holds(Notation { default, ..Notation::bare(list.ty.clone()) }));
        *response = Response { type_, at: vec![place.clone()], ..Response::default() };
    }
    operation.pagination = Some(name.at.holds(Either::Short(name.value.clone())));

    // An OpenAPI document has no word for a cursor, and may call a page number a `number`.
    let param = pagination.param.as_ref().and_then(|name| operation.query.0.get_mut(&name.value));
    if let Some(notation) = param.and_then(|(_, field)| field.as_mut()?.type_.as_mut()) {
        let by_cursor = pagination.scheme.as_deref() == Some(&Scheme::Cursor);
        let ty = if by_cursor { Type::Cursor } else { Type::Integer };
        let doc = std::mem::take(&mut notation.value.doc);
        notation.value = Notation { optional: true, doc, ..Notation::bare(ty) };
    }
    Some(())
}
