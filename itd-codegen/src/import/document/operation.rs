//! The operations of a document, with their references followed.

use super::{Document, Fault, Node};

pub(crate) const METHODS: [&str; 9] =
    ["get", "head", "options", "post", "put", "patch", "delete", "trace", "query"];

pub(crate) struct Operation<'a> {
    pub node: &'a Node,
    /// The path item, whose parameters and servers it inherits.
    pub item: &'a Node,
    pub path: &'a str,
    /// In lower case.
    pub method: &'static str,
    pub id: Option<String>,
    pub tags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

pub(crate) struct Parameter<'a> {
    pub node: &'a Node,
    pub name: String,
    pub location: Location,
    pub required: bool,
    pub schema: &'a Node,
    /// Whether its value is sent as JSON text.
    pub is_json: bool,
}

/// In the order in which they are preferred.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum MediaKind {
    Json,
    /// `*/*`, which leaves it to the schema.
    Any,
    Form,
    Multipart,
    Binary,
    Text,
    Events,
}

/// One of the formats of a body.
#[derive(Clone)]
pub(crate) struct Media<'a> {
    pub node: &'a Node,
    /// The media type, as written.
    pub name: &'a str,
    pub kind: MediaKind,
    pub schema: Option<&'a Node>,
}

pub(crate) struct Reply<'a> {
    /// A number, a range such as `2XX`, or `default`.
    pub status: &'a str,
    pub node: Result<&'a Node, Fault<'a>>,
}

impl<'a> Document<'a> {
    /// The operations in the document's order, and the paths that cannot be read.
    pub(crate) fn operations(self) -> (Vec<Operation<'a>>, Vec<Fault<'a>>) {
        let mut operations = Vec::new();
        let mut faults = Vec::new();
        let mut resolve = |node| self.resolve(node).map_err(|fault| faults.push(fault)).ok();
        for (path, item) in self.root.under("paths").filter(|(path, _)| !path.starts_with("x-")) {
            let Some(item) = resolve(item) else { continue };
            for (key, node) in item.entries() {
                let method = METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(key));
                let Some(method) = method else { continue };
                let Some(node) = resolve(node) else { continue };
                let id = node.get("operationId").and_then(Node::spelled);
                let tags = node.list("tags").iter().filter_map(Node::spelled).collect();
                operations.push(Operation { node, item, path, method, id, tags });
            }
        }
        (operations, faults)
    }
}

impl<'a> Operation<'a> {
    /// Those of the path, each replaced by the operation's own of that name.
    pub(crate) fn parameters(
        &self,
        document: Document<'a>,
    ) -> Result<Vec<Parameter<'a>>, Fault<'a>> {
        let mut all: Vec<Parameter<'a>> = Vec::new();
        for node in self.item.list("parameters").iter().chain(self.node.list("parameters")) {
            let node = document.resolve(node)?;
            let place = node.text("in").unwrap_or_default().to_ascii_lowercase();
            // These are in the operation's `requestBody` by now.
            if document.root.is_swagger() && matches!(place.as_str(), "body" | "formdata") {
                continue;
            }
            let new = Parameter::read(node)?;
            let is_same = |old: &&mut Parameter<'a>| match (old.location, new.location) {
                (Location::Header, Location::Header) => old.name.eq_ignore_ascii_case(&new.name),
                (before, now) => before == now && old.name == new.name,
            };
            match all.iter_mut().find(is_same) {
                Some(old) => *old = new,
                None => all.push(new),
            }
        }
        Ok(all)
    }

    /// In the order of their statuses.
    pub(crate) fn replies(&self, document: Document<'a>) -> Vec<Reply<'a>> {
        let replies = self.node.under("responses").filter(|(status, _)| !status.starts_with("x-"));
        let mut replies: Vec<_> =
            replies.map(|(status, node)| Reply { status, node: document.resolve(node) }).collect();
        replies.sort_by_key(|reply| reply.status);
        replies
    }

    /// The first of its own servers or its path's.
    pub(crate) fn server(&self) -> Option<&'a Node> {
        self.node.list("servers").first().or(self.item.list("servers").first())
    }
}

impl<'a> Parameter<'a> {
    fn read(node: &'a Node) -> Result<Self, Fault<'a>> {
        let name = node.get("name").and_then(Node::spelled);
        let name = name.ok_or_else(|| Fault::new(node, "a parameter has no name"))?;
        let location = match node.text("in").unwrap_or_default().to_ascii_lowercase().as_str() {
            "path" => Location::Path,
            "query" => Location::Query,
            "header" => Location::Header,
            "cookie" => Location::Cookie,
            other => return Err(Fault::new(node, format!("a parameter cannot be in `{other}`"))),
        };
        let media = Media::all(node).into_iter().next();
        let is_json = media.as_ref().is_some_and(|media| media.kind == MediaKind::Json);
        // With neither, its `type` may stand beside its name, as it did in Swagger.
        let schema = node.get("schema").or(media.and_then(|media| media.schema)).unwrap_or(node);
        Ok(Self { node, name, location, required: node.is_set("required"), schema, is_json })
    }
}

impl<'a> Media<'a> {
    /// The formats of a body, a reply or a parameter, best first.
    pub(crate) fn all(owner: &'a Node) -> Vec<Self> {
        let media = |(name, node): (_, &'a Node)| Self {
            node,
            name,
            kind: MediaKind::of(name),
            schema: node.get("schema"),
        };
        let mut all: Vec<_> = owner.under("content").map(media).collect();
        all.sort_by_key(|media| {
            let json = (essence(media.name) != "application/json", !media.is_plain_json());
            (media.kind, json, media.is_json_patch(), media.exact().is_none())
        });
        all
    }

    /// Whether it is what a client sends and asks for anyway. With `version=2` it is not.
    pub(crate) fn is_plain_json(&self) -> bool {
        let mut parameters = self.name.split(';').skip(1).map(|it| it.trim().to_ascii_lowercase());
        essence(self.name) == "application/json"
            && parameters.all(|it| it.is_empty() || it.starts_with("charset"))
    }

    /// Whether it is a list of edits, whatever its schema says.
    pub(crate) fn is_json_patch(&self) -> bool {
        essence(self.name) == "application/json-patch+json"
    }

    /// The media type, unless it is a range.
    pub(crate) fn exact(&self) -> Option<String> {
        (!self.name.contains('*')).then(|| self.name.to_owned())
    }
}

impl MediaKind {
    pub(crate) fn of(name: &str) -> Self {
        match essence(name).as_str() {
            "*/*" => Self::Any,
            "application/x-www-form-urlencoded" => Self::Form,
            "multipart/form-data" => Self::Multipart,
            "text/event-stream" => Self::Events,
            name if name.ends_with("/json") || name.ends_with("+json") => Self::Json,
            name if name.starts_with("text/") || name.ends_with("/xml") => Self::Text,
            _ => Self::Binary,
        }
    }
}

fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}
