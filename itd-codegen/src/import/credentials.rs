//! From security schemes to credentials, and from requirements to `auth`.

use indexmap::{IndexMap, IndexSet};

use super::document::{Document, Fault, Location, Node};
use super::extensions::{bucket, is_own_export};
use super::names::{Taken, snake};
use super::notes::{Note, Outcome};
use super::prose::brief;
use crate::model::Namespace;

const CLIENT_CREDENTIALS: &str = "clientCredentials";
/// The flows that end in a token which the client can renew, best first.
const FLOWS: [&str; 3] = [CLIENT_CREDENTIALS, "authorizationCode", "password"];

pub(super) struct Credentials<'a> {
    document: Document<'a>,
    /// By the name of the scheme.
    all: IndexMap<&'a str, Credential>,
}

struct Credential {
    name: String,
    /// Where it travels. A header's name is in lower case.
    slot: (Location, String),
    entry: Node,
}

impl<'a> Credentials<'a> {
    pub(super) fn new(document: Document<'a>, notes: &mut Vec<Note<'a>>) -> Self {
        let mut all = IndexMap::new();
        let mut taken = Taken::new(Namespace::Builder);
        let mut schemes = document.components("securitySchemes");
        schemes.sort_by_key(|(name, _)| *name);
        for (scheme, node) in schemes {
            match document.resolve(node).and_then(|node| carrier(document, node)) {
                Ok((slot, entry)) => {
                    notes.extend(oauth2_notes(document, node));
                    let name = match snake(scheme).replace("o_auth", "oauth") {
                        _ if is_own_export(document) => scheme.to_owned(),
                        name if name.is_empty() || name == "none" => "key".to_owned(),
                        name => name,
                    };
                    all.insert(scheme, Credential { name: taken.numbered(&name), slot, entry });
                }
                Err(fault) => notes.push(Outcome::Changed.of(fault)),
            }
        }
        Self { document, all }
    }

    /// A credential is required only if every requirement has it. The client sends those of the
    /// others that it was given.
    pub(super) fn auth(
        &self,
        operation: &'a Node,
        notes: &mut Vec<Note<'a>>,
    ) -> Option<Vec<String>> {
        let requirements =
            operation.get("security").or(self.document.root.get("security"))?.items();
        let mut schemes = IndexSet::new();
        for (scheme, node) in requirements.iter().flat_map(Node::entries) {
            if self.all.contains_key(scheme) {
                schemes.insert(scheme);
            } else {
                notes
                    .push(Outcome::Changed.at(node, "it is not sent: there is no such credential"));
            }
        }
        let word = |scheme: &&str| {
            let Credential { name, slot, .. } = &self.all[*scheme];
            let is_alone =
                schemes.iter().filter(|other| self.all[**other].slot == *slot).count() == 1;
            let is_required = is_alone && requirements.iter().all(|it| it.has(scheme));
            if is_required { name.clone() } else { format!("{name}?") }
        };
        Some(schemes.iter().map(word).collect())
    }

    /// What an operation's documentation says of the scopes that it needs, if it needs any.
    pub(super) fn scopes_sentence(&self, operation: &Node) -> String {
        let requirements = operation.get("security").or(self.document.root.get("security"));
        let schemes = requirements.into_iter().flat_map(Node::items).flat_map(Node::entries);
        let scopes = schemes.flat_map(|(_, scopes)| scopes.items()).filter_map(Node::as_str);
        let scopes: IndexSet<_> = scopes.map(|scope| format!("`{}`", brief(Some(scope)))).collect();
        if scopes.is_empty() || is_own_export(self.document) {
            return String::new();
        }
        format!("OAuth scopes: {}.", Vec::from_iter(scopes).join(", "))
    }

    /// Whether a parameter only repeats one of the credentials in `auth`.
    pub(super) fn carries(&self, auth: Option<&[String]>, location: Location, name: &str) -> bool {
        let is_sent = |it: &&Credential| {
            auth.into_iter().flatten().any(|word| word.trim_end_matches('?') == it.name)
        };
        self.all.values().filter(is_sent).any(|it| it.slot == slot(location, name))
    }

    pub(super) fn finish(self) -> IndexMap<String, Node> {
        self.all.into_values().map(|it| (it.name, it.entry)).collect()
    }
}

fn slot(location: Location, name: &str) -> (Location, String) {
    (location, if location == Location::Header { name.to_lowercase() } else { name.to_owned() })
}

/// Where a scheme's secret travels, and how a spec says so.
fn carrier<'a>(
    document: Document<'a>,
    node: &'a Node,
) -> Result<((Location, String), Node), Fault<'a>> {
    let word = |key| node.text(key).unwrap_or_default().to_ascii_lowercase();
    let unknown =
        |what: &str| Fault::new(node, format!("it is skipped: no credential is `{what}`"));
    let entry = match (word("type").as_str(), word("scheme").as_str()) {
        ("http", known @ ("basic" | "bearer")) => known.into(),
        ("http", "token") => {
            Node::map([("header", "Authorization".into()), ("prefix", "Token ".into())])
        }
        ("http", other) => return Err(unknown(other)),
        ("oauth2" | "openidconnect", _) => oauth2(document, node).unwrap_or("bearer".into()),
        ("apikey", _) => {
            let place = word("in");
            let name = node.text("name").unwrap_or_default();
            let location = match place.as_str() {
                "header" => Location::Header,
                "query" => Location::Query,
                "cookie" => Location::Cookie,
                other => return Err(unknown(&format!("in: {other}"))),
            };
            let entry = Node::map([
                (place.as_str(), name.into()),
                ("prefix", node.text("x-prefix").into()),
            ]);
            return Ok((slot(location, name), entry));
        }
        (other, _) => return Err(unknown(other)),
    };
    Ok((slot(Location::Header, "authorization"), entry))
}

fn oauth2(document: Document<'_>, node: &Node) -> Option<Node> {
    let url = token_url(node)?;
    // The scopes of a document are all that there are, not those that its user wants.
    let scopes = client_scopes(node).filter(|_| is_own_export(document));
    let keys = [
        ("token_url", url.into()),
        ("scopes", Node::from_iter(scopes).unless_empty()),
        ("audience", node.text("x-audience").into()),
        ("client_auth", node.text("x-client-auth").into()),
        ("bucket", bucket(document, node).into()),
    ];
    Some(Node::map([("oauth2", Node::map(keys))]))
}

/// In a flow that needs a person, all that the client does is refresh.
fn token_url(scheme: &Node) -> Option<&str> {
    let (name, flow) = flows(scheme).next()?;
    let refresh_url = url(flow, "refreshUrl").filter(|_| name != CLIENT_CREDENTIALS);
    refresh_url.or(url(flow, "tokenUrl"))
}

fn flows(scheme: &Node) -> impl Iterator<Item = (&str, &Node)> {
    FLOWS.into_iter().filter_map(|name| Some((name, scheme.get("flows")?.get(name)?)))
}

fn url<'a>(flow: &'a Node, key: &str) -> Option<&'a str> {
    flow.text(key).filter(|url| !url.is_empty() && !url.contains('{'))
}

/// The scopes that client credentials may ask for.
fn client_scopes(scheme: &Node) -> impl Iterator<Item = &str> {
    let flow = flows(scheme).filter(|(name, _)| *name == CLIENT_CREDENTIALS);
    flow.flat_map(|(_, flow)| flow.under("scopes")).map(|(scope, _)| scope)
}

/// What a credential lacks of an OAuth 2 scheme.
fn oauth2_notes<'a>(document: Document<'a>, scheme: &'a Node) -> Vec<Note<'a>> {
    let Ok(scheme) = document.resolve(scheme) else { return Vec::new() };
    let Some(used) = token_url(scheme) else { return Vec::new() };
    let mut notes = Vec::new();
    if client_scopes(scheme).next().is_some() && !is_own_export(document) {
        let reason = "client credentials ask for no scope until you list `scopes` in api.yaml";
        notes.push(Outcome::Changed.at(scheme, reason));
    }
    if let Some(("password", flow)) = flows(scheme).next() {
        let reason = "the client sends no password: log in yourself, and give it the token";
        notes.push(Outcome::Changed.at(flow, reason));
    }
    for (_, flow) in flows(scheme) {
        if let Some(other) = url(flow, "refreshUrl").filter(|other| *other != used) {
            let reason = format!("to refresh a user's token, make `{other}` the `token_url`");
            notes.push(Outcome::Changed.at(flow, reason));
        }
    }
    notes
}
