//! Swagger 2.0 in the terms of OpenAPI 3.
//!
//! The keys of OpenAPI 3 are added beside Swagger's, and refer to its schemas. Nothing moves, so
//! every reference still holds and a note names a place that the vendor's file has.

use indexmap::IndexMap;

use super::Remark;
use crate::import::document::{MAX_HOPS, METHODS, MediaKind, Node, escape, local_pointer};

/// The list of formats is copied into every reply, so a longer one is cut.
const MAX_FORMATS: usize = 32;

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

pub(super) fn upgrade(root: &mut Node, remarks: &mut Vec<Remark>) {
    let mut upgrade = Upgrade { root, remarks, additions: Vec::new() };
    upgrade.server();
    upgrade.security_schemes();
    upgrade.discriminators();
    upgrade.paths();
    for Addition { pointer, key, value } in upgrade.additions {
        if let Some(mapping) = root.pointer_mut(&pointer) {
            mapping.insert(&key, value);
        }
    }
}

struct Upgrade<'a> {
    root: &'a Node,
    remarks: &'a mut Vec<Remark>,
    additions: Vec<Addition>,
}

/// A key that the mapping at `pointer` is to get.
struct Addition {
    pointer: String,
    key: String,
    value: Node,
}

/// A node that is no reference, and the pointer to it.
#[derive(Clone)]
struct Located<'a> {
    node: &'a Node,
    pointer: String,
}

impl Located<'_> {
    /// A reference to what stands at `inner` below it.
    fn reference(&self, inner: &str) -> Node {
        Node::map([("$ref", format!("#{}{inner}", self.pointer).into())])
    }
}

impl<'a> Upgrade<'a> {
    fn add(&mut self, pointer: &str, key: &str, value: Node) {
        self.additions.push(Addition { pointer: pointer.to_owned(), key: key.to_owned(), value });
    }

    /// Follows the references at `pointer`. A broken one is left for the translator to report.
    fn locate(&self, mut pointer: String) -> Option<Located<'a>> {
        for _ in 0..MAX_HOPS {
            let node = self.root.pointer(&pointer)?;
            match node.text("$ref") {
                Some(reference) => pointer = local_pointer(self.root, reference)?,
                None => return Some(Located { node, pointer }),
            }
        }
        None
    }

    fn server(&mut self) {
        let schemes: Vec<_> = self.root.list("schemes").iter().filter_map(Node::as_str).collect();
        let has = |scheme: &str| schemes.iter().any(|it| it.eq_ignore_ascii_case(scheme));
        let scheme = if has("http") && !has("https") { "http" } else { "https" };
        let path = self.root.text("basePath").unwrap_or_default().trim_start_matches('/');
        let url = match self.root.text("host").filter(|host| !host.is_empty()) {
            Some(host) if host.contains("://") => format!("{host}/{path}"),
            Some(host) => format!("{scheme}://{host}/{path}"),
            None => format!("/{path}"),
        };
        self.add("", "servers", Node::List(vec![Node::map([("url", url.into())])]));
    }

    fn security_schemes(&mut self) {
        for (name, _) in self.root.under("securityDefinitions") {
            let Some(scheme) = self.locate(format!("/securityDefinitions/{}", escape(name))) else {
                continue;
            };
            if scheme.node.text("type").is_some_and(|kind| kind.eq_ignore_ascii_case("basic")) {
                self.add(&scheme.pointer, "type", "http".into());
                self.add(&scheme.pointer, "scheme", "basic".into());
            }
            let flow = match scheme.node.text("flow") {
                Some("application") => "clientCredentials",
                Some("accessCode") => "authorizationCode",
                Some(other) => other,
                None => continue,
            };
            self.add(&scheme.pointer, "flows", Node::map([(flow, scheme.node.clone())]));
        }
    }

    /// Swagger gives only the name of the key.
    fn discriminators(&mut self) {
        let Some(definitions) = self.root.get("definitions") else { return };
        definitions.visit(&mut "/definitions".to_owned(), &mut |schema, pointer| {
            if let Some(key) = schema.text("discriminator") {
                self.add(pointer, "discriminator", Node::map([("propertyName", key.into())]));
            }
        });
    }

    fn paths(&mut self) {
        for (path, _) in self.root.under("paths") {
            let Some(item) = self.locate(format!("/paths/{}", escape(path))) else { continue };
            for (key, _) in item.node.entries() {
                if METHODS.iter().any(|method| method.eq_ignore_ascii_case(key))
                    && let Some(operation) = self.locate(format!("{}/{key}", item.pointer))
                {
                    self.parameters(&item, &operation);
                    self.replies(&operation);
                }
            }
        }
    }

    fn parameters(&mut self, item: &Located<'a>, operation: &Located<'a>) {
        let mut body = None;
        let mut form_fields = IndexMap::new();
        for owner in [item, operation] {
            for index in 0..owner.node.list("parameters").len() {
                let pointer = format!("{}/parameters/{index}", owner.pointer);
                let Some(parameter) = self.locate(pointer) else { continue };
                let name = parameter.node.get("name").and_then(Node::spelled).unwrap_or_default();
                match parameter.node.text("in").unwrap_or_default().to_ascii_lowercase().as_str() {
                    "body" => body = Some(parameter),
                    "formdata" => drop(form_fields.insert(name, parameter)),
                    "query" | "path" | "header" => {
                        for (key, value) in self.list_style(&parameter) {
                            self.add(&parameter.pointer, key, value);
                        }
                    }
                    _ => {}
                }
            }
        }
        let formats = self.media_types(operation, "consumes");
        let request_body = match body {
            Some(body) => whole_body(&body, &formats),
            None if form_fields.is_empty() => return,
            None => self.form_body(&form_fields, &formats),
        };
        self.add(&operation.pointer, "requestBody", request_body);
    }

    /// The keys by which OpenAPI 3 says what `collectionFormat` does.
    fn list_style(&mut self, parameter: &Located<'a>) -> Vec<(&'static str, Node)> {
        if parameter.node.text("type") != Some("array") {
            return Vec::new();
        }
        let (style, explodes) = match parameter.node.text("collectionFormat").unwrap_or("csv") {
            "multi" => ("form", true),
            "csv" => ("form", false),
            "ssv" => ("spaceDelimited", false),
            "pipes" => ("pipeDelimited", false),
            _ => {
                let reason = "it is a string, which the caller joins: no style has its separator";
                self.remarks.push(Remark { place: format!("#{}", parameter.pointer), reason });
                self.add(&parameter.pointer, "type", "string".into());
                return Vec::new();
            }
        };
        vec![("style", style.into()), ("explode", Node::Boolean(explodes))]
    }

    fn form_body(&mut self, fields: &IndexMap<String, Located<'a>>, formats: &[&str]) -> Node {
        let is_file = |schema: &Node| schema.text("type") == Some("file");
        let has_file = fields
            .values()
            .any(|field| is_file(field.node) || field.node.get("items").is_some_and(is_file));
        let takes = |kind| formats.iter().any(|format| MediaKind::of(format) == kind);
        let is_multipart = has_file || takes(MediaKind::Multipart) && !takes(MediaKind::Form);

        let mut properties = Vec::new();
        let mut required = Vec::new();
        let mut encoding = Vec::new();
        for (name, field) in fields {
            properties.push((name, field.reference("")));
            encoding.push((name, Node::map(self.list_style(field))));
            if field.node.is_set("required") {
                required.push(name.as_str());
            }
        }
        let is_required = Node::Boolean(!required.is_empty());
        let schema = Node::map([
            ("type", "object".into()),
            ("properties", Node::map(properties)),
            ("required", Node::from_iter(required)),
        ]);
        let media = Node::map([("schema", schema), ("encoding", Node::map(encoding))]);
        let content = Node::map([(if is_multipart { MULTIPART } else { FORM }, media)]);
        Node::map([("required", is_required), ("content", content)])
    }

    fn replies(&mut self, operation: &Located<'a>) {
        let of_success = self.media_types(operation, "produces");
        let replies = format!("{}/responses", operation.pointer);
        let has_success = operation.node.under("responses").any(|(it, _)| it.starts_with('2'));
        for (status, written) in operation.node.under("responses") {
            let pointer = format!("{replies}/{}", escape(status));
            let Some(reply) = self.locate(pointer).filter(|it| it.node.has("schema")) else {
                continue;
            };
            // An operation that produces a PDF still complains in JSON.
            let is_success = status.starts_with('2') || status == "default" && !has_success;
            let content = content(&reply, if is_success { &of_success } else { &[JSON] });
            if written.has("$ref") {
                // Operations that share a reply may produce different formats.
                self.add(&replies, status, Node::map([("content", content)]));
            } else {
                self.add(&reply.pointer, "content", content);
            }
        }
    }

    /// The operation's own `consumes` or `produces`, or else the document's.
    fn media_types(&self, operation: &Located<'a>, key: &str) -> Vec<&'a str> {
        let listed = operation.node.get(key).or(self.root.get(key)).map_or(&[][..], Node::items);
        let mut names: Vec<_> = listed.iter().filter_map(Node::as_str).take(MAX_FORMATS).collect();
        if names.is_empty() {
            names.push(JSON);
        }
        names
    }
}

fn whole_body(parameter: &Located<'_>, formats: &[&str]) -> Node {
    Node::map([
        ("required", parameter.node.get("required").cloned().into()),
        ("content", content(parameter, formats)),
    ])
}

/// The `schema` of a parameter or reply, in each of `formats`.
fn content(owner: &Located<'_>, formats: &[&str]) -> Node {
    let schema = owner.node.has("schema").then(|| owner.reference("/schema"));
    Node::map(
        formats.iter().map(|&format| (format, Node::map([("schema", schema.clone().into())]))),
    )
}
