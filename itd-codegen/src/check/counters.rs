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
        let bucket = limits.buckets.iter().find(|bucket| bucket.name == operation.bucket)?;
        let keys = bucket.per.iter().filter_map(|part| match part {
            KeyPart::Param(key) if !operation.path.contains(&format!("{{{key}}}")) => Some(key),
            _ => None,
        });
        let keys: Vec<_> = keys.collect();
        let usable: Vec<_> = (arguments(operation, models).into_iter())
            .filter(|field| !matches!(field.ty, Type::Secret | Type::File))
            .filter(|field| !matches!(field.ty, Type::List(_) | Type::Map(..)))
            .map(|field| field.wire.clone())
            .collect();

        for (key, argument) in raw.per.iter().filter(|_| operation.alias_of.is_none()) {
            if !keys.contains(&&key.value) {
                let message = format!("nothing needs to stand for `{}` here", key.value);
                let hint =
                    format!("name a `per` of the bucket `{}` that the path lacks", bucket.name);
                self.report.error(key.at, message, hint);
            } else if !usable.contains(argument) {
                let message = format!("`{}` cannot pick a counter", argument.value);
                let hint =
                    "name a single value in the path, the query or the body that is no secret";
                self.report.error(argument.at, message, hint);
            }
        }
        let source = |key: &String| {
            let argument = raw.per.get(key).map_or(key, |argument| &argument.value);
            usable.contains(argument).then(|| (key.clone(), argument.clone()))
        };
        operation.per = keys.into_iter().filter_map(source).collect();
        Some(())
    }
}

/// What travels under a name of its own in the path, the query or the body.
fn arguments<'a>(operation: &'a Operation, models: &'a IndexMap<String, Model>) -> Vec<&'a Field> {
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
            (Position::Header | Position::Link | Position::Body, ..) => {}
        }
    }
    all
}
