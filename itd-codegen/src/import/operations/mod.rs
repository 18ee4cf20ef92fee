//! From the operations of a document to those of a spec.

mod body;
mod ids;
mod parameters;
mod path;
mod reply;

use super::document::{self, Document, Fault, Node};
use super::draft::{Body, Operation, Response};
use super::names::{Taken, camel};
use super::notes::Outcome;
use super::prose::brief;
use super::types::Types;
use super::{credentials::Credentials, extensions, hosts::Hosts};
use crate::model::Namespace;

pub(super) use self::ids::Ids;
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
            doc: doc(node),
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
            content_type: None,
            response: Response::None,
            error: None,
            settings: extensions::of_operation(self.document, source),
            notes: Vec::new(),
        };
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

        let mut twin = |suffix| Operation {
            id: self.ids.twin(&operation.id, suffix),
            is_twin: true,
            aliases: Vec::new(),
            ..operation.clone()
        };
        let upload = upload.map(|body| Operation { body, content_type: None, ..twin("multipart") });
        let stream = events.map(|events| reply::streaming(twin("stream"), events));
        let mut all: Vec<_> = [operation].into_iter().chain(upload).chain(stream).collect();
        all.iter_mut().for_each(name_fields);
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
    let docs = ["description", "summary"].map(|key| brief(node.text(key)));
    match docs {
        [long, short] if long.is_empty() || short.is_empty() => long + &short,
        [long, short] if long.starts_with(short.trim_end_matches('.')) => long,
        [long, short] => format!("{}. {long}", short.trim_end_matches('.')),
    }
}

fn name_fields(operation: &mut Operation<'_>) {
    let mut taken = Taken::new(Namespace::Param);
    // Arguments that the spec implies.
    match operation.body {
        Body::WholeJson(_) | Body::WholeForm(_) | Body::Text => taken.take("body"),
        Body::Bytes => taken.take("file"),
        _ => false,
    };
    taken.name_fields(&mut operation.params, "path");
    taken.name_fields(operation.body.fields(), "body");
    taken.name_fields(&mut operation.query, "query");
    taken.name_fields(&mut operation.headers, "header");
}
