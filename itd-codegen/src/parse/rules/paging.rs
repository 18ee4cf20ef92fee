//! A rule's `pagination`, which also finds the list in the reply.

use super::Rule;
use crate::diagnostics::{At, Report};
use crate::model::Type;
use crate::parse::format::{Model, Operation, Pagination, Response, Scheme};
use crate::parse::notation::Notation;
use crate::parse::section::Section;
use crate::parse::shape::{Either, Map};

/// A place such as that of `next`, which the reply of an operation lacks. A walk would take the
/// first page for the last.
pub(super) struct Missing {
    place: At<String>,
    operation: String,
}

impl Missing {
    pub(super) fn report(&self, report: &mut Report) {
        let message = format!("the reply of `{}` has no `{}`", self.operation, self.place.value);
        let hint = "correct it, or add the field to the reply's model (if imported, by an overlay)";
        report.error(self.place.at, message, hint);
    }
}

/// Makes the operation `id` a paged one, if the rule says so and the reply has a list where the
/// rule says. If it did, returns what else the rule names and the reply lacks.
pub(super) fn apply(
    id: &str,
    operation: &mut Operation,
    rule: &Rule,
    paginations: &Map<Pagination>,
    models: &Map<Model>,
    default_envelope: Option<&At<String>>,
) -> Option<Vec<Missing>> {
    let pagination = match rule.parsed.pagination.as_deref() {
        Some(Either::Short(name)) => paginations.get(name),
        Some(Either::Mapping(pagination)) => Some(pagination),
        None => None,
    };
    let pagination = pagination.filter(|_| operation.stream.is_none())?;
    let response = operation.response.as_mut()?;
    let envelope = operation.envelope.as_ref().or(default_envelope);
    // No model tells what an envelope holds beside its payload.
    let is_wrapped = envelope.is_some_and(|key| key.value != "none");
    let mut missing = Vec::new();
    if !response.type_.as_ref().is_some_and(|notation| is_list(notation)) {
        let inner = list_at(rule.own.items.as_ref()?, response, models)?;
        if let Some(reply) = response.type_.as_ref().filter(|_| !is_wrapped) {
            let lacked = lacked_places(pagination, reply, models);
            missing.extend(lacked.map(|place| Missing { place, operation: id.to_owned() }));
        }
        response.value = inner;
    }
    for (key, node) in rule.settings.iter().filter(|(key, _)| key.value == "pagination") {
        operation.set(key, node);
    }
    retype_parameter(operation, pagination);
    Some(missing)
}

/// The first place of each fact about the next page that `reply` has at none of its places.
fn lacked_places(
    pagination: &Pagination,
    reply: &Notation,
    models: &Map<Model>,
) -> impl Iterator<Item = At<String>> {
    let facts = [&pagination.next, &pagination.has_more, &pagination.total].into_iter();
    let lacked = facts.filter(move |places| places.iter().all(|it| lacks(reply, it, models)));
    lacked.filter_map(|places| places.first().cloned())
}

/// Only an object is known to lack a key: `json`, a map or a union may have any.
fn lacks(notation: &Notation, place: &str, models: &Map<Model>) -> bool {
    let Type::Model(name) = &notation.ty else { return false };
    let Some(model) = models.get(name).filter(|it| it.keys.meant("fields")) else { return false };
    match place.split_once('.') {
        None => !model.fields.contains(place),
        Some((key, rest)) => match model.fields.get(key) {
            Some(field) => field.type_.as_ref().is_some_and(|inner| lacks(inner, rest, models)),
            None => true,
        },
    }
}

fn is_list(notation: &Notation) -> bool {
    matches!(notation.ty, Type::List(_))
}

/// The list at `place` in the model of `response`, as a response of its own.
fn list_at(place: &At<String>, response: &Response, models: &Map<Model>) -> Option<Response> {
    if !response.at.is_empty() {
        return None;
    }
    let mut found = response.type_.as_ref()?;
    for key in place.split('.') {
        let Type::Model(model) = &found.ty else { return None };
        found = models.get(model)?.fields.get(key)?.type_.as_ref()?;
    }
    if !is_list(found) {
        return None;
    }
    let default = (!found.is_bare()).then(|| "empty".to_owned());
    let list = Notation { default, ..Notation::bare(found.ty.clone()) };
    Some(Response {
        type_: Some(found.at.holds(list)),
        at: vec![place.clone()],
        ..Response::default()
    })
}

/// An OpenAPI document has no word for a cursor, and may call a page number a `number`.
fn retype_parameter(operation: &mut Operation, pagination: &Pagination) {
    let Some(name) = &pagination.param else { return };
    let ty = match pagination.scheme.as_deref() {
        Some(Scheme::Cursor) => Type::Cursor,
        Some(Scheme::Page | Scheme::Offset) => Type::Integer,
        Some(Scheme::Link) | None => return,
    };
    let mut sections = vec![&mut operation.query, &mut operation.headers, &mut operation.multipart];
    for body in operation.body.iter_mut().chain(&mut operation.form) {
        if let Either::Mapping(fields) = &mut body.value {
            sections.push(fields);
        }
    }
    for fields in sections {
        if let Some((_, Some(field))) = fields.0.get_mut(&name.value)
            && let Some(notation) = &mut field.type_
        {
            let doc = std::mem::take(&mut notation.value.doc);
            notation.value = Notation { optional: true, doc, ..Notation::bare(ty.clone()) };
        }
    }
}
