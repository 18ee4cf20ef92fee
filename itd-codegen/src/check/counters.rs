//! Which parameters of an operation pick its counter.

use indexmap::{IndexMap, IndexSet};
use itd_limiter::{KeyPart, Limits};

use super::Checker;
use crate::model::{Body, Field, Model, Operation, Position, Shape, Type};
use crate::parse::shape::Either;

impl<'a> Checker<'a> {
    /// All that a bucket can be counted per.
    pub(super) fn parameter_names(&self) -> IndexSet<&'a str> {
        let spec = self.spec;
        let mut names = IndexSet::new();
        for (_, raw) in spec.operations.iter() {
            let paths = raw.path.as_deref().into_iter();
            names.extend(paths.flat_map(|path| path.split(['{', '}']).skip(1).step_by(2)));
            let bodies = raw.body.iter().chain(&raw.form).filter_map(|body| match &body.value {
                Either::Mapping(fields) => Some(fields),
                Either::Short(notation) => match &notation.ty {
                    Type::Model(name) => Some(&spec.models.get(name)?.fields),
                    _ => None,
                },
            });
            names.extend(bodies.chain([&raw.query, &raw.multipart]).flat_map(|it| it.names()));
            names.extend(raw.per.names());
        }
        names
    }

    /// Fills in `operation.per`.
    pub(super) fn counter_keys(
        &mut self,
        operation: &mut Operation,
        limits: &Limits,
        models: &IndexMap<String, Model>,
    ) -> Option<()> {
        let raw = self.spec.operations.get(operation.alias_of.as_ref().unwrap_or(&operation.id))?;
        let mut keys = parameter_keys(operation.costs().map(|(bucket, _)| bucket), limits);
        keys.retain(|key| !operation.path.contains(&format!("{{{key}}}")));
        let usable: Vec<_> = (arguments(operation, models).into_iter())
            .filter(|field| !matches!(field.ty, Type::Secret | Type::File))
            .filter(|field| !matches!(field.ty, Type::List(_) | Type::Map(..)))
            .map(|field| field.wire.clone())
            .collect();

        for (key, argument) in raw.per.iter().filter(|_| operation.alias_of.is_none()) {
            if !keys.contains(key.as_str()) {
                let message = format!("nothing needs to stand for `{}` here", key.value);
                let hint = format!(
                    "name a `per` of the bucket `{}` that the path lacks",
                    operation.bucket
                );
                self.report.error(key.at, message, hint);
            } else if !usable.contains(argument) {
                let message = format!("`{}` cannot pick a counter", argument.value);
                let hint =
                    "name a single value in the path, the query or the body that is no secret";
                self.report.error(argument.at, message, hint);
            }
        }
        let source = |key: &str| {
            let stated = raw.per.get(key).map(|argument| argument.value.clone());
            let argument = stated.or_else(|| argument_by_route(operation, key));
            let argument = argument.unwrap_or_else(|| key.to_owned());
            // A body of any JSON declares no arguments, so its route is taken at its word.
            let is_usable = usable.contains(&argument)
                || operation.route.is_some() && takes_any_json(operation);
            is_usable.then(|| (key.to_owned(), argument))
        };
        operation.per = keys.into_iter().filter_map(source).collect();
        Some(())
    }
}

/// The parameters that some buckets are counted per.
pub(super) fn parameter_keys<'a, 'b>(
    buckets: impl Iterator<Item = &'b str>,
    limits: &'a Limits,
) -> IndexSet<&'a str> {
    let parts = buckets.filter_map(|name| limits.find_bucket(name)).flat_map(|bucket| &bucket.per);
    let keys = parts.filter_map(|part| match part {
        KeyPart::Param(key) => Some(key.as_str()),
        _ => None,
    });
    keys.collect()
}

/// Whether the operation's body is JSON of no declared shape.
pub(super) fn takes_any_json(operation: &Operation) -> bool {
    let mut body = operation.params.iter().filter(|param| param.position == Position::Body);
    operation.body == Body::Whole && body.any(|param| param.field.ty == Type::Json)
}

/// What the operation calls the argument that its route takes `key` from.
fn argument_by_route(operation: &Operation, key: &str) -> Option<String> {
    let route = operation.route.as_ref()?;
    let stated = route.per.iter().find(|(other, _)| other == key);
    let name = stated.map_or(key, |(_, argument)| argument);
    // The route's `/channels/{id}` fits the operation's `/channels/{channel_id}`.
    let in_path = route.parameters(&operation.path).into_iter().find(|(other, _)| other == name);
    Some(in_path.map_or(name.to_owned(), |(_, own)| own.trim_matches(['{', '}']).to_owned()))
}

/// What travels under a name of its own in the path, the query or the body.
pub(super) fn arguments<'a>(
    operation: &'a Operation,
    models: &'a IndexMap<String, Model>,
) -> Vec<&'a Field> {
    let mut all = Vec::new();
    for param in &operation.params {
        match (param.position, operation.body, &param.field.ty) {
            (Position::Body, Body::Whole | Body::WholeForm, Type::Model(name)) => {
                if let Some(Shape::Struct { fields, .. }) = models.get(name).map(|it| &it.shape) {
                    all.extend(fields);
                }
            }
            (Position::Path | Position::Query, ..)
            | (Position::Body, Body::Object | Body::Form | Body::Multipart, _) => {
                all.push(&param.field);
            }
            (Position::Header | Position::Link | Position::Override | Position::Body, ..) => {}
        }
    }
    all
}
