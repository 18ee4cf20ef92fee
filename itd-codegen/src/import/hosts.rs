//! From servers to hosts.

use indexmap::IndexMap;
use url::Url;

use super::document::{Document, Node};
use super::extensions::is_own_export;
use super::names::{Taken, snake};
use super::notes::{Note, Outcome};
use crate::model::Namespace;

/// Stands where a document does not say. No such name ever resolves, so no credential goes astray.
pub(super) const UNKNOWN_ORIGIN: &str = "https://host.invalid";

pub(super) struct Hosts {
    /// By URL, its name and its entry in a spec. The first is the default.
    all: IndexMap<String, (String, Node)>,
    /// What a relative URL is resolved against.
    base: Option<Url>,
    taken: Taken,
    keeps_names: bool,
}

impl Hosts {
    /// `own` are the servers that single operations name.
    pub(super) fn new<'a>(
        document: Document<'a>,
        own: &[&'a Node],
        notes: &mut Vec<Note<'a>>,
    ) -> Self {
        let mut hosts = Self {
            all: IndexMap::new(),
            base: Url::parse(UNKNOWN_ORIGIN).ok(),
            taken: Taken::new(Namespace::Variant),
            keeps_names: is_own_export(document),
        };
        let first = document.root.list("servers").first().unwrap_or(document.root);
        hosts.base = Url::parse(&hosts.url(first)).ok();
        let mut others = own.to_vec();
        others.sort_by_cached_key(|server| hosts.url(server));
        for server in [first].into_iter().chain(others) {
            if hosts.add(server).is_some_and(|url| url.starts_with(UNKNOWN_ORIGIN)) {
                let reason = format!("it names no host: replace `{UNKNOWN_ORIGIN}` in api.yaml");
                notes.push(Outcome::Changed.at(server, reason));
            }
        }
        hosts
    }

    /// The name of a server, unless it is the default.
    pub(super) fn other(&self, server: &Node) -> Option<String> {
        let (index, _, (name, _)) = self.all.get_full(&self.url(server))?;
        (index > 0).then(|| name.clone())
    }

    pub(super) fn finish(self) -> IndexMap<String, Node> {
        self.all.into_values().collect()
    }

    /// Returns the URL if it is new.
    fn add(&mut self, server: &Node) -> Option<String> {
        let url = Some(self.url(server)).filter(|url| !self.all.contains_key(url))?;
        let label = url.split(['/', '.', ':']).nth(3).map(snake).filter(|label| !label.is_empty());
        let name = match (server.text("description").filter(|_| self.keeps_names), label) {
            (Some(name), _) => name.to_owned(),
            (_, Some(label)) if !self.all.is_empty() && label != "none" => label,
            _ => "api".to_owned(),
        };
        let entry = match server.flag("x-limit-headers") {
            Some(false) => {
                Node::map([("url", url.as_str().into()), ("limit_headers", Node::Boolean(false))])
            }
            _ => url.as_str().into(),
        };
        self.all.insert(url.clone(), (self.taken.numbered(&name), entry));
        Some(url)
    }

    /// With each variable at its default, and with nothing that a spec's host cannot have.
    fn url(&self, server: &Node) -> String {
        let mut text = server.text("url").unwrap_or_default().to_owned();
        for (name, variable) in server.under("variables") {
            let value = variable.get("default").or(variable.list("enum").first());
            if let Some(value) = value.and_then(Node::spelled).filter(|it| !it.contains('{')) {
                text = text.replace(&format!("{{{name}}}"), &value);
            }
        }
        let url = Url::options().base_url(self.base.as_ref()).parse(&text).ok();
        match url.filter(|url| matches!(url.scheme(), "http" | "https")) {
            Some(url) if !text.contains(['{', '}']) => {
                format!(
                    "{}{}",
                    url.origin().ascii_serialization(),
                    url.path().trim_end_matches('/')
                )
            }
            Some(url) if !url.path().contains("%7B") => {
                format!("{UNKNOWN_ORIGIN}{}", url.path().trim_end_matches('/'))
            }
            _ => UNKNOWN_ORIGIN.to_owned(),
        }
    }
}
