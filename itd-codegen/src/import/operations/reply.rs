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

/// A reply that is a success, in the format to ask for.
struct Success<'a> {
    status: &'a str,
    node: &'a Node,
    /// `None` if it has no body.
    content: Option<Content<'a>>,
}

struct Content<'a> {
    /// How it is read: as JSON, text, events or, in any other case, bytes.
    kind: MediaKind,
    media: Media<'a>,
    schema: Schema<'a>,
}

impl<'a> Translator<'a> {
    /// Gives `operation` its reply and its error. Returns the type of its events, if it can
    /// stream them instead.
    pub(super) fn reply(
        &mut self,
        source: &document::Operation<'a>,
        operation: &mut Operation<'a>,
    ) -> Option<Type> {
        let replies = source.replies(self.document);
        let owner = owner(operation);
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

        let events = self.offered_events(&successes, &owner);
        if source.method != "head" {
            operation.response = self.response(&successes, events.as_ref(), operation);
        }
        if matches!(operation.response, Response::Events(_)) {
            return None;
        }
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

    fn offered_events(&mut self, successes: &[&Reply<'a>], owner: &str) -> Option<Type> {
        let readable = successes.iter().filter_map(|reply| reply.node.clone().ok());
        let media = readable.flat_map(Media::all).find(|media| media.kind == MediaKind::Events)?;
        let data = media.node.get("x-event-data").or(media.schema);
        Some(self.events(data.unwrap_or(media.node), owner))
    }

    fn response(
        &mut self,
        replies: &[&Reply<'a>],
        events: Option<&Type>,
        operation: &mut Operation<'a>,
    ) -> Response {
        let mut successes = Vec::new();
        for reply in replies {
            match reply.node.clone() {
                Ok(node) => {
                    let content = self.choose(&Media::all(node));
                    successes.push(Success { status: reply.status, node, content });
                }
                Err(fault) => {
                    self.types.notes.push(Outcome::Json.of(fault));
                    return Response::Json { ty: Type::Json, optional: true };
                }
            }
        }
        // A 202 holds the answer only if no other reply does.
        successes.sort_by_key(|success| success.status == "202");
        let Some(main) = successes.iter().find_map(|success| success.content.as_ref()) else {
            // Nobody reads for the sake of an empty 200: the document has left the format out.
            let has_body = successes.is_empty() || successes.iter().any(|it| it.status == "200");
            let is_read = operation.method == "GET";
            let is_bare = successes.iter().any(|it| it.status == "200");
            if is_bare && operation.method == "POST" && !extensions::is_own_export(self.document) {
                // Many documents say so of every write, so one note speaks for all.
                let reason = "the reply to a POST is ignored if its 200 names no content: to read \
                              it, set `response` in a rule";
                self.note(self.document.root.get("paths").unwrap_or(operation.source), reason);
            }
            return if is_read && has_body { Response::Bytes } else { Response::None };
        };
        self.other_formats(&successes, main.kind, operation);
        match (main.kind, events) {
            (MediaKind::Events, Some(events)) => Response::Events(events.clone()),
            (MediaKind::Json, _) => {
                let has_accept = operation.settings.iter().any(|(key, _)| *key == "static_headers");
                let is_needed = !has_accept && !main.media.is_plain_json();
                if let Some(name) = main.media.exact().filter(|_| is_needed) {
                    operation.set("static_headers", Node::map([("Accept", name.into())]));
                }
                self.json_of_all(&successes, operation)
            }
            (MediaKind::Text, _) => self.unmodelled(&main.media, Response::Text),
            _ => self.unmodelled(&main.media, Response::Bytes),
        }
    }

    /// The format to ask for.
    fn choose(&mut self, formats: &[Media<'a>]) -> Option<Content<'a>> {
        let best = formats.first()?;
        let schema = self.document.schema(best.schema.unwrap_or(best.node));
        let offers = |kind| formats.iter().any(|media| media.kind == kind);
        let is_string = schema.kind() == Some(Kind::String) && schema.values().is_empty();
        let is_shapeless =
            schema.is_empty() || schema.kind() == Some(Kind::Object) && schema.weight() == 0;
        // Frameworks list JSON for every operation, whatever it gives.
        let is_file = (is_string || is_shapeless) && offers(MediaKind::Binary);
        // Spring writes bytes as they are, and calls them base64.
        let is_bytes = is_string && schema.has_format(&["byte"]) && offers(MediaKind::Any);
        let is_table = is_shapeless && formats.iter().any(|it| it.name.starts_with("text/csv"));
        let kind = match best.kind {
            MediaKind::Events => MediaKind::Events,
            _ if schema.is_binary || is_file || is_bytes => MediaKind::Binary,
            _ if is_table => MediaKind::Text,
            MediaKind::Any if is_string => MediaKind::Text,
            MediaKind::Any if best.schema.is_some() => {
                if is_shapeless {
                    self.note(
                        best.node,
                        "it is read as JSON: if it is a file, set `response: bytes`",
                    );
                }
                MediaKind::Json
            }
            kind @ (MediaKind::Json | MediaKind::Text) => kind,
            _ => MediaKind::Binary,
        };
        Some(Content { kind, media: best.clone(), schema })
    }

    /// Deals with the successes that cannot be read as the `main` kind.
    fn other_formats(
        &mut self,
        successes: &[Success<'a>],
        main: MediaKind,
        operation: &mut Operation<'a>,
    ) {
        for Success { status, node, content } in successes {
            let fits = match content {
                Some(content) => content.kind == main,
                // JSON becomes an `Option`. A file or a text is empty, as only a 202 may not mean.
                None => main == MediaKind::Json || *status != "202",
            };
            if fits {
                continue;
            }
            if *status == "202" {
                operation.not_ready = Some(self.ticket(content.as_ref(), &owner(operation)));
            } else {
                self.note(node, "it is read in the format of the first reply, which is another");
            }
        }
    }

    /// The model of what a 202 gives in place of the answer, or else `json`.
    fn ticket(&mut self, content: Option<&Content<'a>>, owner: &str) -> Type {
        let Some(content) = content.filter(|it| it.kind == MediaKind::Json) else {
            return Type::Json;
        };
        match self.types.of(std::slice::from_ref(&content.schema), &camel(owner, "not ready")) {
            model @ Type::Model(_) => model,
            _ => Type::Json,
        }
    }

    /// One type for the JSON of all `successes`.
    fn json_of_all(
        &mut self,
        successes: &[Success<'a>],
        operation: &mut Operation<'a>,
    ) -> Response {
        let contents = successes.iter().filter_map(|success| success.content.as_ref());
        let in_json = contents.filter(|content| content.kind == MediaKind::Json);
        let schemas: Vec<_> = in_json.map(|content| content.schema.clone()).collect();
        if self.types.are_confused(&schemas) {
            let reason = "its replies are one model, as no key tells them apart: `reply()` gives \
                          the status";
            self.note(operation.source, reason);
        }
        let may_lack = successes.iter().any(|success| success.content.is_none());
        self.json_reply(schemas, may_lack, operation)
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
            let mut lists = schemas.clone();
            for key in paging.first_place() {
                lists = alternatives(&lists).iter().filter_map(|it| it.property(key)).collect();
            }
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
