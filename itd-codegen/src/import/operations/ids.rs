//! An id for each operation: a resource, and what is done to it.

use std::collections::HashMap;

use super::path::{Template, without_names};
use crate::import::document::{Document, Operation};
use crate::import::extensions::is_own_export;
use crate::import::names::{Taken, snake};
use crate::model::{Ident, Namespace};

/// The longest name of a resource or a method, so that both and a suffix fit in an id.
const MAX_RESOURCE: usize = 32;
const MAX_METHOD: usize = 72;

/// A second use of an operation of the document.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Twin {
    Multipart,
    Stream,
}

impl Twin {
    const ALL: [Self; 2] = [Self::Multipart, Self::Stream];

    fn id(self, original: &str) -> String {
        match self {
            Self::Multipart => format!("{original}_multipart"),
            Self::Stream => format!("{original}_stream"),
        }
    }
}

/// An operation of the last import. Users' code and rules know it by its id, so it keeps that for
/// as long as its route is in the document.
pub(crate) struct OldOperation {
    pub id: String,
    /// In lower case.
    pub method: String,
    pub path: String,
}

pub(crate) struct Ids {
    /// By the path and method as the document writes them.
    by_operation: HashMap<(String, &'static str), Id>,
    /// By the id of the original.
    old_twins: HashMap<(String, Twin), String>,
    taken: Taken,
}

struct Id {
    given: String,
    /// What a first import would give.
    fresh: String,
}

impl Ids {
    pub(crate) fn new<'a>(
        document: Document<'a>,
        operations: &[Operation<'a>],
        old: &[OldOperation],
    ) -> Self {
        let mut ids = Self {
            by_operation: HashMap::new(),
            old_twins: HashMap::new(),
            taken: Taken::new(Namespace::Variant),
        };
        let fresh = fresh_ids(document, operations);
        let mut given: Vec<Option<String>> = vec![None; operations.len()];
        for route in routes(document, operations, old) {
            for (index, id) in ids.inherit(route, &fresh) {
                ids.taken.take(id);
                given[index] = Some(id.to_owned());
            }
        }
        for (given, fresh) in given.iter_mut().zip(&fresh) {
            if given.is_none() && ids.taken.take(fresh) {
                *given = Some(fresh.clone());
            }
        }
        for ((operation, given), fresh) in operations.iter().zip(given).zip(fresh) {
            let given = given.unwrap_or_else(|| ids.taken.numbered(&from_path(operation)));
            ids.by_operation.insert(key(operation), Id { given, fresh });
        }
        ids
    }

    pub(crate) fn of(&self, operation: &Operation<'_>) -> String {
        self.by_operation.get(&key(operation)).map(|id| id.given.clone()).unwrap_or_default()
    }

    /// The id that a first import would give, if that is another.
    pub(super) fn fresh(&self, operation: &Operation<'_>) -> Option<&str> {
        let id = self.by_operation.get(&key(operation))?;
        (id.fresh != id.given).then_some(&id.fresh)
    }

    pub(super) fn twin(&mut self, original: &str, twin: Twin) -> String {
        let old = self.old_twins.remove(&(original.to_owned(), twin));
        old.unwrap_or_else(|| self.taken.numbered(&twin.id(original)))
    }

    /// Hands the old ids of a route to its operations. Nearly always there is one of each.
    fn inherit<'o>(&mut self, route: Route<'o>, fresh: &[String]) -> Vec<(usize, &'o str)> {
        let mut inherited = Vec::new();
        let mut heirs = Vec::new();
        let mut unclaimed = route.old_ids.clone();
        for index in route.operations {
            match unclaimed.iter().position(|old| *old == fresh[index]) {
                Some(position) => inherited.push((index, unclaimed.remove(position))),
                None => heirs.push(index),
            }
        }
        unclaimed.retain(|id| !self.keep_if_twin(id, &route.old_ids));
        if heirs.len() == unclaimed.len() {
            inherited.extend(heirs.into_iter().zip(unclaimed));
        }
        inherited
    }

    /// Keeps `id` free if it is that of a twin of one of `originals`, with or without a number.
    fn keep_if_twin(&mut self, id: &str, originals: &[&str]) -> bool {
        let unnumbered = id.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('_');
        for original in originals {
            if let Some(twin) = Twin::ALL.into_iter().find(|twin| twin.id(original) == unnumbered) {
                self.taken.take(id);
                self.old_twins.insert(((*original).to_owned(), twin), id.to_owned());
                return true;
            }
        }
        false
    }
}

fn key(operation: &Operation<'_>) -> (String, &'static str) {
    (operation.path.to_owned(), operation.method)
}

/// What has one method and one path, whatever the path's parameters are called.
#[derive(Default)]
struct Route<'o> {
    old_ids: Vec<&'o str>,
    /// Indices of the document's operations.
    operations: Vec<usize>,
}

/// The routes that both the last import and the document have.
fn routes<'a, 'o>(
    document: Document<'a>,
    operations: &[Operation<'a>],
    old: &'o [OldOperation],
) -> impl Iterator<Item = Route<'o>> {
    let mut routes: HashMap<(String, String), Route<'o>> = HashMap::new();
    for OldOperation { id, method, path } in old {
        routes.entry((method.clone(), without_names(path))).or_default().old_ids.push(id);
    }
    for (index, operation) in operations.iter().enumerate() {
        let parameters = operation.parameters(document).unwrap_or_default();
        let path = Template::new(operation.path, &parameters).path;
        if let Some(route) = routes.get_mut(&(operation.method.to_owned(), without_names(&path))) {
            route.operations.push(index);
        }
    }
    routes.into_values().filter(|route| !route.operations.is_empty())
}

/// The ids of a first import. Operations that want one id are all named after their paths instead,
/// since none has the better claim.
fn fresh_ids(document: Document<'_>, operations: &[Operation<'_>]) -> Vec<String> {
    let wanted: Vec<String> = operations.iter().map(|it| wanted_id(document, it)).collect();
    let idents: Vec<_> = wanted.iter().map(|id| Ident::new(id, Namespace::Variant)).collect();
    let mut claims: HashMap<_, usize> = HashMap::new();
    for ident in &idents {
        *claims.entry(ident).or_default() += 1;
    }
    let clashes = |index: usize| claims[&idents[index]] > 1;

    let mut order: Vec<usize> = (0..operations.len()).collect();
    order.sort_by_key(|&index| (clashes(index), operations[index].path, operations[index].method));
    let mut taken = Taken::new(Namespace::Variant);
    let mut ids = vec![String::new(); operations.len()];
    for index in order {
        ids[index] = match clashes(index) || idents[index].is_none() {
            true => taken.numbered(&from_path(&operations[index])),
            false => taken.numbered(&wanted[index]),
        };
    }
    ids
}

fn wanted_id(document: Document<'_>, operation: &Operation<'_>) -> String {
    match &operation.id {
        Some(id) if is_own_export(document) => id.clone(),
        Some(id) => from_id(operation, id).unwrap_or_else(|| from_path(operation)),
        None => from_path(operation),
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
