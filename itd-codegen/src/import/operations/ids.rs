//! An id for each operation: a resource, and what is done to it.

use std::collections::HashMap;

use crate::import::document::{Document, Operation};
use crate::import::extensions::is_own_export;
use crate::import::names::{Taken, snake};
use crate::model::{Ident, Namespace};

/// The longest name of a resource or a method, so that both and a suffix fit in an id.
const MAX_RESOURCE: usize = 32;
const MAX_METHOD: usize = 72;

pub(crate) struct Ids {
    by_route: HashMap<(String, &'static str), String>,
    taken: Taken,
}

impl Ids {
    /// Operations that want one id are all named after their paths instead. If one of them kept
    /// it, a later document could hand it to another in silence.
    pub(crate) fn new(document: Document<'_>, operations: &[Operation<'_>]) -> Self {
        let wanted = |operation: &Operation<'_>| match &operation.id {
            Some(id) if is_own_export(document) => id.clone(),
            id => id
                .as_deref()
                .and_then(|id| from_id(operation, id))
                .unwrap_or_else(|| from_path(operation)),
        };
        let mut wishes: Vec<_> = operations.iter().map(|it| (it, wanted(it))).collect();
        let mut counts = HashMap::<_, usize>::new();
        let ident = |id: &str| Ident::new(id, Namespace::Variant);
        wishes.iter().for_each(|(_, id)| *counts.entry(ident(id)).or_default() += 1);
        let clashes = |id: &str| counts.get(&ident(id)) > Some(&1);
        wishes.sort_by_cached_key(|(it, id)| (clashes(id), it.path, it.method));

        let mut taken = Taken::new(Namespace::Variant);
        let by_route = wishes.into_iter().map(|(operation, id)| {
            let id = if clashes(&id) || ident(&id).is_none() { from_path(operation) } else { id };
            ((operation.path.to_owned(), operation.method), taken.numbered(&id))
        });
        Self { by_route: by_route.collect(), taken }
    }

    pub(crate) fn of(&self, operation: &Operation<'_>) -> String {
        let route = (operation.path.to_owned(), operation.method);
        self.by_route.get(&route).cloned().unwrap_or_default()
    }

    pub(super) fn twin(&mut self, id: &str, suffix: &str) -> String {
        self.taken.numbered(&format!("{id}_{suffix}"))
    }
}

/// `issues/list-all` names its resource. `issueListAll` repeats that of its tag.
fn from_id(operation: &Operation<'_>, id: &str) -> Option<String> {
    let is_name = |text: &str| !text.contains(' ') && !snake(text).is_empty();
    let (resource, method) = match id.split_once(['/', '.']).filter(|(head, _)| is_name(head)) {
        Some((head, rest)) => (snake(head), snake(rest)),
        None => (resource(operation), snake(id)),
    };
    let method = method.strip_prefix(&format!("{resource}_")).unwrap_or(&method);
    (!method.is_empty()).then(|| join(&resource, method))
}

/// `GET /v1/pets/{id}/toys` is `pets.get_by_id_toys`.
fn from_path(operation: &Operation<'_>) -> String {
    let resource = resource(operation);
    let mut segments = segments(operation.path).peekable();
    segments.next_if(|first| snake(first) == resource);
    let words: Vec<_> = [operation.method].into_iter().chain(segments).collect();
    join(&resource, &snake(&words.join(" ").replace('{', " by ")))
}

/// Its first tag, or else the first word of its path.
fn resource(operation: &Operation<'_>) -> String {
    let literals = segments(operation.path).filter(|segment| !segment.starts_with('{'));
    let names = operation.tags.iter().map(String::as_str).chain(literals);
    let mut names = names.map(|name| snake(name.split(['?', '#']).next().unwrap_or(name)));
    names.find(|name| !name.is_empty()).unwrap_or_else(|| "root".to_owned())
}

/// Those after a prefix such as `/api/v1`.
fn segments(path: &str) -> impl Iterator<Item = &str> {
    let is_version =
        |text: &str| text.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    path.split('/').skip_while(move |it| matches!(*it, "" | "api" | "rest") || is_version(it))
}

fn join(resource: &str, method: &str) -> String {
    let cut =
        |name: &str, most: usize| name[..name.len().min(most)].trim_end_matches('_').to_owned();
    format!("{}.{}", cut(resource, MAX_RESOURCE), cut(method, MAX_METHOD))
}
