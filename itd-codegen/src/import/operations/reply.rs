//! What an operation receives.

use std::cmp::Reverse;

use super::{Translator, owner};
use crate::import::document::{self, Kind, Media, MediaKind, Node, Reply, Schema};
use crate::import::draft::{Operation, Response};
use crate::import::extensions;
use crate::import::names::camel;
use crate::import::notes::Outcome;
use crate::import::types::{alternatives, is_nullable};
use crate::model::Type;

const REDIRECTS: [&str; 6] = ["301", "302", "303", "307", "308", "3XX"];

impl<'a> Translator<'a> {
    /// Gives `operation` its reply and its error. Returns the type of its events, if it can
    /// stream them instead.
    pub(super) fn reply(
        &mut self,
        source: &document::Operation<'a>,
        operation: &mut Operation<'a>,
    ) -> Option<Type> {
        let (replies, owner) = (source.replies(self.document), owner(operation));
        let has = |status: &str| replies.iter().any(|it| it.status.eq_ignore_ascii_case(status));
        let (mut successes, mut errors): (Vec<_>, Vec<_>) = (replies.iter())
            .filter(|reply| !reply.status.starts_with(['1', '3']))
            .partition(|reply| reply.status.starts_with('2'));
        let redirects = REDIRECTS.into_iter().any(has);
        if successes.is_empty() && !redirects {
            successes.extend(errors.pop_if(|last| last.status == "default"));
        }
        operation.error = self.error(&errors, &owner);
        if redirects {
            operation.set("redirects", "follow".into());
        }
        let socket = replies.iter().find_map(|it| it.node.as_ref().ok()?.get("x-event-data"));
        if let Some(data) = socket {
            operation.response = Response::Socket(self.events(data, &owner));
            return None;
        }

        let formats =
            successes.iter().filter_map(|reply| Some(Media::all(reply.node.as_ref().ok()?)));
        let formats: Vec<_> = formats.collect();
        let events = formats.iter().flatten().find(|media| media.kind == MediaKind::Events);
        let events = events.map(|media| {
            let data = media.node.get("x-event-data").or(media.schema);
            self.events(data.unwrap_or(media.node), &owner)
        });
        let chosen: Vec<_> = formats.iter().map(|formats| self.choose(formats)).collect();
        let unread = successes.iter().find_map(|reply| reply.node.clone().err());
        operation.response = match (chosen.iter().flatten().next(), unread) {
            _ if source.method == "head" => Response::None,
            (_, Some(fault)) => {
                self.types.notes.push(Outcome::Json.of(fault));
                Response::Json { ty: Type::Json, optional: true }
            }
            (Some((MediaKind::Events, _)), _) => {
                operation.response = Response::Events(events?);
                return None;
            }
            (Some((MediaKind::Json, media)), _) => {
                if let Some(name) = media.exact().filter(|_| !media.is_plain_json()) {
                    operation.set("static_headers", Node::map([("Accept", name.into())]));
                }
                let in_json = chosen.iter().flatten().filter(|(kind, _)| *kind == MediaKind::Json);
                let schemas: Vec<_> = in_json
                    .map(|(_, it)| self.document.schema(it.schema.unwrap_or(it.node)))
                    .collect();
                let may_lack = schemas.len() < chosen.len();
                self.json_reply(schemas, may_lack, operation)
            }
            (Some((MediaKind::Text, media)), _) => self.unmodelled(media, Response::Text),
            (Some((_, media)), _) => self.unmodelled(media, Response::Bytes),
            // Nobody reads for the sake of an empty 200: the document has left the format out.
            (None, _) if source.method == "get" && (has("200") || successes.is_empty()) => {
                Response::Bytes
            }
            (None, _) => Response::None,
        };
        // Many documents list 304 everywhere, and it would make every reply an `Option`.
        let is_conditional =
            |wire: &str| ["if-none-match", "if-modified-since"].contains(&&*wire.to_lowercase());
        if has("304")
            && source.method == "get"
            && operation.headers.iter().any(|it| is_conditional(&it.wire))
        {
            operation.set("not_modified", Node::Boolean(true));
        }
        events
    }

    /// The format to ask for, and how it is read.
    fn choose(&self, formats: &[Media<'a>]) -> Option<(MediaKind, Media<'a>)> {
        let best = formats.first()?;
        let schema = self.document.schema(best.schema.unwrap_or(best.node));
        let is_string = schema.kind() == Some(Kind::String) && schema.values.is_empty();
        let kind = match best.kind {
            MediaKind::Events => MediaKind::Events,
            _ if schema.is_binary => MediaKind::Binary,
            MediaKind::Json
                if is_string && formats.iter().any(|it| it.kind == MediaKind::Binary) =>
            {
                MediaKind::Binary
            }
            MediaKind::Any if is_string => MediaKind::Text,
            MediaKind::Any if best.schema.is_some() => MediaKind::Json,
            kind => kind,
        };
        Some((kind, best.clone()))
    }

    fn json_reply(
        &mut self,
        mut schemas: Vec<Schema<'a>>,
        may_lack: bool,
        operation: &mut Operation<'a>,
    ) -> Response {
        let name = camel(&owner(operation), "response");
        if let [only] = schemas.as_slice()
            && let Some((key, payload)) = extensions::envelope(self.document, only.at)
        {
            operation.set("envelope", key.into());
            schemas = vec![self.document.schema(payload)];
        }
        if let Some(paging) = extensions::Paging::of(self.document, operation.source) {
            let step = |outer: Vec<Schema<'a>>, key: &str| {
                alternatives(&outer).iter().filter_map(|it| it.property(key)).collect()
            };
            let lists = paging.first_place().fold(schemas.clone(), step);
            let lists: Vec<_> = alternatives(&lists)
                .into_iter()
                .filter(|it| it.kind() == Some(Kind::List))
                .collect();
            if let ty @ Type::List(_) = self.types.of(&lists, &name) {
                return paging.apply(operation, ty, is_nullable(&lists));
            }
        }
        let ty = self.types.of(&schemas, &name);
        Response::Json { optional: may_lack || is_nullable(&schemas), ty }
    }

    /// A schema that says `string` is that of the whole stream, and tells nothing of its events.
    fn events(&mut self, node: &'a Node, owner: &str) -> Type {
        match self.types.of(&[self.document.schema(node)], &camel(owner, "event")) {
            Type::String => Type::Json,
            ty => ty,
        }
    }

    /// The model that the most error replies have. The spec has one for all statuses.
    fn error(&mut self, replies: &[&Reply<'a>], owner: &str) -> Option<String> {
        let schema = |reply: &&Reply<'a>| {
            let formats = Media::all(reply.node.as_ref().ok()?);
            let best = formats.into_iter().find(|media| media.kind <= MediaKind::Any)?;
            Some((reply.status, self.document.schema(best.schema?)))
        };
        let schemas: Vec<_> = replies.iter().filter_map(schema).collect();
        let count = |own: &Schema<'a>| {
            schemas.iter().filter(|(_, it)| it.identity() == own.identity()).count()
        };
        let (_, best) =
            schemas.iter().min_by_key(|(status, it)| (Reverse(count(it)), *status == "429"))?;
        match self.types.of(std::slice::from_ref(best), &camel(owner, "error")) {
            Type::Model(name) => Some(name),
            _ => None,
        }
    }
}

/// Makes a twin the one that streams. Servers that offer both choose by a flag called `stream`.
pub(super) fn streaming(mut twin: Operation<'_>, events: Type) -> Operation<'_> {
    twin.response = Response::Events(events);
    twin.settings.retain(|(key, _)| !matches!(*key, "static_headers" | "not_modified"));
    for flag in twin.fields().filter(|field| field.wire == "stream" && field.ty == Type::Boolean) {
        (flag.optional, flag.nullable, flag.constant) = (false, false, Some(Node::Boolean(true)));
    }
    twin
}
