//! What a call for server-sent events must say, and how their stream ends.

use std::collections::HashSet;

use super::Translator;
use crate::import::document::{self, Kind, Media, Node, Schema};
use crate::import::draft::{Body, Field, Operation, Response};
use crate::import::extensions::is_own_export;
use crate::import::notes::Outcome;
use crate::import::types::{Property, alternatives};
use crate::model::Type;

/// The data of the last event of many streams. OpenAPI has no key for it, so only prose names it.
const END_MARKER: &str = "[DONE]";

/// Makes a twin the one that streams.
pub(super) fn twin(mut twin: Operation<'_>, events: Type) -> Operation<'_> {
    twin.response = Response::Events(events);
    twin.not_ready = None;
    twin.settings.retain(|(key, _)| !matches!(*key, "static_headers" | "not_modified"));
    twin
}

impl<'a> Translator<'a> {
    pub(super) fn ask_for_events(
        &self,
        source: &document::Operation<'a>,
        operation: &mut Operation<'a>,
    ) {
        if is_own_export(self.document) {
            return;
        }
        let has_flag = self.set_flags(source, operation);
        let mut note =
            |reason: String| operation.notes.push(Outcome::Changed.at(source.node, reason));
        if !has_flag && operation.is_twin {
            note("only its header `Accept` asks for the stream: no parameter is known to".into());
        }
        if self.mentions_end_marker(source.node) {
            note(format!("its stream must end with `{END_MARKER}`, which its description names"));
            operation.set("stream_end", END_MARKER.into());
        }
    }

    /// Gives each parameter that chooses the stream its value. Returns whether there is any.
    fn set_flags(&self, source: &document::Operation<'a>, operation: &mut Operation<'a>) -> bool {
        let parameters = source.parameters(self.document).unwrap_or_default();
        let outside = parameters.iter().filter_map(|parameter| {
            flag(&parameter.name, &[self.document.schema(parameter.schema)])
        });
        let outside: Vec<_> = outside.collect();
        let in_body = self.body_properties(source);
        let in_body: Vec<_> = in_body.iter().filter_map(|it| flag(&it.wire, &it.schemas)).collect();

        let mut has_flag = false;
        for field in operation.fields() {
            if let Some(flag) = outside.iter().chain(&in_body).find(|it| it.wire == field.wire) {
                *field = Field { doc: std::mem::take(&mut field.doc), ..flag.clone() };
                has_flag = true;
            }
        }
        if matches!(operation.body, Body::WholeJson { .. }) {
            has_flag |= !in_body.is_empty();
            operation.body_overrides = in_body;
        }
        has_flag
    }

    fn body_properties(&self, source: &document::Operation<'a>) -> Vec<Property<'a>> {
        let body = source.node.get("requestBody").and_then(|it| self.document.resolve(it).ok());
        let schema = body.and_then(|body| Media::all(body).first()?.schema);
        schema.map_or_else(Vec::new, |it| Property::all(&self.document.schema(it).alternatives()))
    }

    fn mentions_end_marker(&self, operation: &'a Node) -> bool {
        let nodes = self.document.reach(operation, &mut HashSet::new());
        nodes.into_iter().filter_map(Node::as_str).any(|text| text.contains(END_MARKER))
    }
}

/// The field with the value that asks for events, if it is one by which servers choose that: a
/// boolean called `stream`, or a choice among formats such as `stream_format: sse`.
fn flag(wire: &str, schemas: &[Schema<'_>]) -> Option<Field> {
    let all = alternatives(schemas);
    let is_switch = matches!(wire.to_lowercase().as_str(), "stream" | "streaming")
        && all.iter().any(|schema| schema.kind() == Some(Kind::Boolean));
    if is_switch {
        let constant = Some(Node::Boolean(true));
        return Some(Field { constant, ..Field::new(wire, Type::Boolean) });
    }
    let mut values = all.iter().flat_map(Schema::values).map(|constant| constant.value);
    let value = values.find(|value| matches!(value.as_str(), Some("sse" | "streaming")))?;
    let chooses_format = ["stream", "format", "mode", "alt"].iter().any(|it| wire.contains(it));
    chooses_format
        .then(|| Field { constant: Some(value.clone()), ..Field::new(wire, Type::String) })
}
