//! Paths, and the tricks by which documents put two operations on one.

use std::collections::HashMap;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::form_urlencoded;

use crate::import::document::{Location, Parameter};
use crate::import::draft::Operation;

const NOT_IN_A_PATH: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b']')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'|');

/// A key of `paths`, taken apart.
pub(super) struct Template {
    /// As a spec writes it.
    pub path: String,
    /// The query that it always has.
    pub fixed: Vec<(String, String)>,
}

impl Template {
    pub(super) fn new(written: &str, parameters: &[Parameter<'_>]) -> Self {
        let sent = written.split('#').next().unwrap_or_default();
        // `{?a,b}` and `?a={a}` repeat what the parameters say.
        let (path, query) = sent.split_once('?').unwrap_or((sent, ""));
        let fixed = form_urlencoded::parse(query.as_bytes()).into_owned();
        let fixed = fixed.filter(|(name, value)| !name.contains('}') && !value.contains('{'));

        let path = path.trim().trim_end_matches('{').trim_start_matches('/');
        let segments = path.split('/').map(|segment| match segment.strip_prefix(':') {
            Some(name) => format!("/{{{name}}}"),
            None => format!("/{segment}"),
        });
        let style = |name| {
            let own = parameters.iter().find(|it| it.location == Location::Path && it.name == name);
            own?.node.text("style")
        };
        let path: String = segments.collect();
        let pieces = path.split_inclusive(['{', '}']).map(|piece| match piece.strip_suffix('}') {
            Some(name) if style(name) == Some("label") => format!(".{{{piece}"),
            Some(name) if style(name) == Some("matrix") => format!(";{name}={{{piece}"),
            Some(_) => format!("{{{piece}"),
            None => utf8_percent_encode(piece.trim_end_matches('{'), NOT_IN_A_PATH).to_string(),
        });
        Self { path: pieces.collect(), fixed: fixed.collect() }
    }
}

pub(super) fn parameter_names(path: &str) -> impl Iterator<Item = &str> {
    path.split(['{', '}']).skip(1).step_by(2)
}

/// `/pets/{}` for `/pets/{id}`. Paths that are equal so match the same requests.
pub(super) fn without_names(path: &str) -> String {
    path.split(['{', '}']).step_by(2).collect::<Vec<_>>().join("{}")
}

/// Lets the first operation on each route own it. The others take its names for the parameters in
/// the path, and keep their own in Rust.
pub(crate) fn share_routes(operations: &mut [Operation<'_>]) {
    let mut owners = HashMap::new();
    for operation in operations {
        let route =
            (operation.host.clone(), operation.method.clone(), without_names(&operation.path));
        let (owner, path) =
            owners.entry(route).or_insert((operation.id.clone(), operation.path.clone()));
        operation.shares_route_with = (*owner != operation.id).then(|| owner.clone());
        operation.path.clone_from(path);
        for (field, wire) in operation.params.iter_mut().zip(parameter_names(path)) {
            if field.wire != wire {
                let own = std::mem::replace(&mut field.wire, wire.to_owned());
                field.name.get_or_insert(own);
            }
        }
    }
}
