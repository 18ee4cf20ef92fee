//! From the operations of a document to those of a spec.

mod body;
mod ids;
mod parameters;
mod path;
mod reply;
mod stream;

use super::document::{self, Document, Fault, Node};
use super::draft::{Body, Operation, Response};
use super::names::{Taken, camel};
use super::notes::Outcome;
use super::prose::brief;
use super::types::Types;
use super::{credentials::Credentials, extensions, hosts::Hosts};
use crate::model::Namespace;

use self::ids::Twin;
pub(super) use self::ids::{Ids, OldOperation};
pub(super) use self::path::share_routes;

/// What the operations of one document have in common.
pub(super) struct Translator<'a> {
    pub document: Document<'a>,
    pub types: Types<'a>,
    pub hosts: Hosts,
    pub credentials: Credentials<'a>,
    pub ids: Ids,
}

impl<'a> Translator<'a> {
    /// The operation, and its twins: one that uploads files and one that streams its reply, if
    /// it offers those beside JSON.
    pub(super) fn operation(
        &mut self,
        source: &document::Operation<'a>,
    ) -> Result<Vec<Operation<'a>>, Fault<'a>> {
        self.types.notes.clear();
        let node = source.node;
        if matches!(source.method, "trace" | "query") {
            return Err(Fault::new(node, "a spec has no such method"));
        }
        let mut operation = Operation {
            source: node,
            id: self.ids.of(source),
            is_twin: false,
            doc: sentences(&doc(node), &self.credentials.scopes_sentence(node)),
            tags: source.tags.clone(),
            method: source.method.to_uppercase(),
            path: String::new(),
            host: source.server().and_then(|server| self.hosts.other(server)),
            bucket: extensions::bucket(self.document, node),
            auth: self.credentials.auth(node, &mut self.types.notes),
            shares_route_with: None,
            aliases: node.list("x-aliases").iter().filter_map(Node::spelled).collect(),
            params: Vec::new(),
            query: Vec::new(),
            headers: Vec::new(),
            body: Body::None,
            body_overrides: Vec::new(),
            content_type: None,
            response: Response::None,
            error: None,
            not_ready: None,
            settings: extensions::of_operation(self.document, source),
            notes: Vec::new(),
        };
        operation.aliases.retain(|alias| *alias != operation.id);
        if let Some(fresh) = self.ids.fresh(source) {
            let reason = format!("it is `{}`, not `{fresh}`: old names are kept", operation.id);
            self.note(node, reason);
        }
        if node.is_set("deprecated") {
            operation.settings.push(("deprecated", "The API's document says so.".into()));
        }
        if let Some(callbacks) = node.get("callbacks").filter(|it| it.children().next().is_some()) {
            self.note(callbacks, "they are skipped: a client does not serve requests");
        }
        self.parameters(source, &mut operation)?;
        let upload = self.body(source, &mut operation)?;
        let events = self.reply(source, &mut operation);
        operation.notes = std::mem::take(&mut self.types.notes);

        let mut twin = |twin| Operation {
            id: self.ids.twin(&operation.id, twin),
            is_twin: true,
            aliases: Vec::new(),
            ..operation.clone()
        };
        let upload =
            upload.map(|body| Operation { body, content_type: None, ..twin(Twin::Multipart) });
        let stream = events.map(|events| stream::twin(twin(Twin::Stream), events));
        let mut all: Vec<_> = [operation].into_iter().chain(upload).chain(stream).collect();
        for operation in &mut all {
            if matches!(operation.response, Response::Events(_)) {
                self.ask_for_events(source, operation);
            }
            name_fields(operation);
        }
        Ok(all)
    }

    fn note(&mut self, at: &'a Node, reason: impl Into<String>) {
        self.types.notes.push(Outcome::Changed.at(at, reason));
    }
}

/// What the models that an operation declares in place are named after.
fn owner(operation: &Operation<'_>) -> String {
    camel("", &operation.id)
}

fn doc(node: &Node) -> String {
    let long = brief(node.text("description"));
    let short = brief(node.text("summary"));
    let sentence = short.trim_end_matches('.');
    if long.is_empty() {
        short
    } else if long.starts_with(sentence) {
        long
    } else {
        format!("{sentence}. {long}")
    }
}

fn sentences(first: &str, second: &str) -> String {
    if first.is_empty() || second.is_empty() {
        return format!("{first}{second}");
    }
    format!("{}. {second}", first.trim_end_matches('.'))
}

fn name_fields(operation: &mut Operation<'_>) {
    let mut taken = Taken::new(Namespace::Param);
    // Arguments that the spec implies.
    match operation.body {
        Body::WholeJson { .. } | Body::WholeForm(_) | Body::Text => taken.take("body"),
        Body::Bytes => taken.take("file"),
        _ => false,
    };
    taken.name_fields(&mut operation.params, "path");
    taken.name_fields(operation.body.fields(), "body");
    taken.name_fields(&mut operation.body_overrides, "body");
    taken.name_fields(&mut operation.query, "query");
    taken.name_fields(&mut operation.headers, "header");
}
