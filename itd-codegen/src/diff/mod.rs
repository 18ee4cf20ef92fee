//! What changed between two specs, and whether code written for the old one still works.
//!
//! Each spec is reduced to a tree of things and their facts, and the trees are compared.

mod credentials;
mod limits;

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::time::Duration;

use indexmap::IndexMap;

use crate::Spec;
use crate::model::{
    Api, Auth, Boxing, Field, Operation, Pagination, Place, Response, Scheme, Shape, Type, word,
};

/// The changes from one spec to another. `Display` lists them, one on each line.
#[derive(Debug, Clone)]
pub struct Diff(Vec<Change>);

#[derive(Debug, Clone)]
struct Change {
    text: String,
    breaking: bool,
}

impl Spec {
    /// Lists what `new` adds, removes and changes.
    pub fn diff(&self, new: &Self) -> Diff {
        let mut diff = Diff(Vec::new());
        diff.compare("", &api(&self.api), &api(&new.api));
        diff
    }
}

impl Diff {
    /// Whether code that uses the old spec's crate could stop compiling, or its calls stop leaving.
    pub fn is_breaking(&self) -> bool {
        self.breaking_changes().next().is_some()
    }

    /// The text of each change that [breaks](Self::is_breaking) such code.
    pub fn breaking_changes(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|change| change.breaking).map(|change| change.text.as_str())
    }

    fn compare(&mut self, subject: &str, old: &Thing, new: &Thing) {
        let label = if subject.is_empty() { "spec" } else { subject };
        if old.doc != new.doc {
            self.push(format!("{label}: documentation changed"), false);
        }
        for (name, (was, breaking)) in &old.facts {
            if let Some((is, _)) = new.facts.get(name).filter(|(is, _)| is != was) {
                let [was, is] =
                    [was, is].map(|value| if value.is_empty() { "none" } else { value });
                self.push(format!("{label}: {name} {was} -> {is}"), *breaking);
            }
        }
        let inner = |name| {
            if subject.is_empty() { String::from(name) } else { format!("{subject}, {name}") }
        };
        for (name, was) in &old.parts {
            match new.parts.get(name) {
                Some(is) => self.compare(&inner(name), was, is),
                None => {
                    self.push(format!("{}: removed", inner(name)), !was.is_demand && !was.is_detail)
                }
            }
        }
        for (name, is) in new.parts.iter().filter(|(name, _)| !old.parts.contains_key(*name)) {
            self.push(format!("{}: added", inner(name)), is.is_demand);
        }
    }

    fn push(&mut self, text: String, breaking: bool) {
        self.0.push(Change { text: text.replace(char::is_control, " "), breaking });
    }
}

impl Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Change { text, breaking } in &self.0 {
            writeln!(f, "{:<10} {text}", if *breaking { "breaking" } else { "compatible" })?;
        }
        let breaking = self.breaking_changes().count();
        match self.0.len() {
            0 => write!(f, "no changes"),
            1 => write!(f, "1 change, {breaking} breaking"),
            count => write!(f, "{count} changes, {breaking} breaking"),
        }
    }
}

#[derive(Default)]
struct Thing {
    doc: String,
    /// Each value, and whether users' code depends on it.
    facts: IndexMap<&'static str, (String, bool)>,
    parts: IndexMap<String, Thing>,
    /// It asks something of users, so adding it breaks them. For all else, removing it does.
    is_demand: bool,
    /// No user's code names it, so removing it breaks nothing.
    is_detail: bool,
}

impl Thing {
    fn new(doc: &str) -> Self {
        Self { doc: doc.to_owned(), ..Self::default() }
    }

    fn fact(mut self, name: &'static str, value: impl Display) -> Self {
        self.facts.insert(name, (value.to_string(), false));
        self
    }

    /// A fact that users' code depends on.
    fn promise(mut self, name: &'static str, value: impl Display) -> Self {
        self.facts.insert(name, (value.to_string(), true));
        self
    }

    fn parts<N: Display>(mut self, kind: &str, parts: impl IntoIterator<Item = (N, Self)>) -> Self {
        for (name, part) in parts {
            let mut label = format!("{kind} {name}");
            // Parameters in different positions may have one name on the wire.
            while self.parts.contains_key(&label) {
                label += " again";
            }
            self.parts.insert(label, part);
        }
        self
    }

    /// Parts that are only there or not.
    fn offers<N: Display>(self, kind: &str, names: impl IntoIterator<Item = N>) -> Self {
        self.parts(kind, names.into_iter().map(|name| (name, Self::default())))
    }
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A list whose order means nothing.
fn set<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    list(items.into_iter().map(|item| item.to_string()).collect::<BTreeSet<_>>())
}

fn time(duration: &Duration) -> String {
    format!("{duration:?}")
}

fn places(places: &[Place]) -> String {
    list(places.iter().map(|place| if place.is_empty() { "$".to_owned() } else { place.join(".") }))
}

fn pagination(pagination: &Pagination) -> String {
    let Pagination { param, next, last_item, has_more, total, .. } = pagination;
    let mut text = match pagination.scheme {
        Scheme::Cursor => format!("cursor in {param}"),
        Scheme::Page { first } => format!("page in {param} from {first}"),
        Scheme::Offset { first } => format!("offset in {param} from {first}"),
        Scheme::Link => format!("link in {param}"),
    };
    if let Some(name) = &pagination.total_header {
        text += &format!("; total in {name}");
    }
    if !pagination.unique_by.is_empty() {
        text += &format!("; unique by {}", list(&pagination.unique_by));
    }
    if pagination.moves_to_top {
        text += "; items move to the top";
    }
    let signs =
        [("next", next), ("last_item", last_item), ("has_more", has_more), ("total", total)];
    for (key, at) in signs.into_iter().filter(|(_, at)| !at.is_empty()) {
        text += &format!("; {key} at {}", places(at));
    }
    text
}

fn errors(api: &Api) -> String {
    let parts = api.errors.places.iter().map(|(part, at)| format!("{part} at [{}]", places(at)));
    let cases = api.errors.cases.iter().map(|cases| {
        let cases = cases.iter().map(|case| {
            let gives = case.code.iter().chain(&case.message).map(|text| format!("{text:?}"));
            format!("{} {:?} gives ({})", case.at.join("."), case.is, list(gives))
        });
        format!("cases [{}]", list(cases))
    });
    let refusal_code = api.errors.refusal_code.iter().map(|code| format!("refusal_code {code:?}"));
    let stated: Vec<_> = parts.chain(cases).chain(refusal_code).collect();
    if stated.is_empty() { "default".to_owned() } else { stated.join("; ") }
}

fn headers(headers: &[(String, String)]) -> String {
    set(headers.iter().map(|(name, value)| format!("{name}: {value}")))
}

fn auth(auth: &[Auth]) -> String {
    set(auth
        .iter()
        .map(|auth| format!("{}{}", auth.credential, if auth.required { "" } else { "?" })))
}

fn arguments<'a>(fields: impl IntoIterator<Item = &'a Field>) -> String {
    format!("({})", list(fields.into_iter().map(|field| &field.wire)))
}

fn api(api: &Api) -> Thing {
    let hosts = api.limits.hosts.iter().map(|host| {
        (
            &host.name,
            Thing::default().fact("url", &host.url).fact("limit_headers", host.limit_headers),
        )
    });
    let scopes = api.scopes.iter().map(|scope| {
        let params = scope.params.iter().map(|field| &field.wire);
        (
            &scope.name,
            Thing::new(&scope.doc).promise("arguments", list(params.chain(&scope.credentials))),
        )
    });
    let sent = api.sent_models();
    let boxing = Boxing::of(api);
    let models =
        api.models.keys().map(|name| (name, model(api, &boxing, name, sent.contains(&**name))));
    Thing::new(&api.doc)
        .promise("name", &api.name)
        .fact("default host", list(api.limits.hosts.first().map(|host| &host.name)))
        .fact("static_headers", headers(&api.headers))
        .fact("default auth", auth(&api.default_auth))
        .fact("errors", errors(api))
        .signals(api)
        .parts("host", hosts)
        .parts("credential", credentials::of(api))
        .limits(api)
        .parts("scope", scopes)
        .parts("operation", api.operations.iter().map(|op| (&op.id, operation(op))))
        .parts("model", models)
}

fn operation(op: &Operation) -> Thing {
    let (returns, at, paging) = match &op.response {
        Response::Ignored => ("nothing".to_owned(), String::new(), String::new()),
        Response::Text => ("string".to_owned(), "text".to_owned(), String::new()),
        Response::Bytes => ("download".to_owned(), String::new(), String::new()),
        Response::Events(ty) => (format!("events of {ty}"), String::new(), String::new()),
        Response::Value { ty, at, optional, or_empty } => {
            let fallback = if *or_empty { ", or empty" } else { "" };
            (
                format!("{ty}{}", if *optional { "?" } else { "" }),
                places(at) + fallback,
                String::new(),
            )
        }
        Response::Page { item, at, or_empty, beside, pagination: paging } => {
            let fallback = if *or_empty { ", or empty" } else { "" };
            let beside = list(beside.iter().map(|model| format!(" with {model}")));
            let paging = pagination(paging);
            (format!("pages of {item}{beside}"), places(at) + fallback, paging)
        }
    };
    let params = op.params.iter().map(|param| {
        let clears = param.field.optional && param.field.nullable;
        // A model converts into an `Option` of itself, so a body's model may become optional.
        let is_model = matches!(param.field.ty, Type::Model(_));
        let is_required = param.field.is_required();
        let takes_none = op.is_argument(param) && !is_required;
        let thing = field(&param.field)
            .promise("type", &param.field.ty)
            .promise("required", is_required || takes_none && is_model)
            .offers("value", takes_none.then_some("None"))
            .fact("position", word(param.position))
            .fact("style", word(param.field.style))
            .fact("generate", list(&param.field.generate))
            .offers("setter", clears.then(|| format!("clear_{}", param.field.ident)));
        (&param.field.wire, thing)
    });
    let taken = op.params.iter().filter(|param| op.is_argument(param));
    let required = op.auth.iter().filter(|auth| auth.required);
    Thing::new(&op.doc)
        .promise("scope", list(&op.scope))
        .promise("arguments", arguments(taken.map(|param| &param.field)))
        .promise("response", returns)
        .promise("not_modified", op.replies.not_modified)
        .fact("redirects", if op.replies.follows_redirects { "follow" } else { "" })
        .fact("stream_end", list(&op.replies.stream_end))
        .fact("not_ready", list(&op.replies.not_ready))
        .offers("error", &op.replies.error)
        .fact("alias_of", list(&op.alias_of))
        .fact("tags", set(&op.tags))
        .fact("shares_route_with", list(&op.shares_route_with))
        .fact("deprecated", list(&op.deprecated))
        .fact("method", op.method.as_str())
        .fact("path", &op.path)
        .fact("host", &op.host)
        .fact("bucket", &op.bucket)
        .fact("per", list(op.per.iter().map(|(key, argument)| format!("{key}: {argument}"))))
        .fact("cost", limits::cost(&op.cost))
        .fact("also", limits::also(&op.also))
        .fact("auth", auth(&op.auth))
        .fact("retry", word(op.retry))
        .fact("timeout", list(op.timeout.iter().map(time)))
        .fact("socket", list(op.socket.iter().map(|socket| serde_json::json!(socket))))
        .fact("static_headers", headers(&op.static_headers))
        .fact("idempotency_key", list(&op.idempotency_key))
        .fact("body", word(op.body))
        .fact("split", list(op.split.iter().map(|(key, _)| key)))
        .fact("envelope", list(&op.envelope))
        .fact("response at", at)
        .fact("pagination", paging)
        .fact("assume", set(&op.assumptions))
        .parts(
            "need of",
            required.map(|auth| (&auth.credential, Thing { is_demand: true, ..Thing::default() })),
        )
        .parts("parameter", params)
}

fn field(field: &Field) -> Thing {
    // Each limit is a constant in the generated crate.
    let limits = [("max_items", list(field.max_items)), ("mime", set(&field.mime))];
    let limits = limits.into_iter().filter(|(_, value)| !value.is_empty());
    let mut thing = Thing::new(&field.doc);
    if !field.is_required() {
        let without = if field.optional { "absent" } else { "null" };
        let default = field.default.as_ref().map_or(without.to_owned(), ToString::to_string);
        thing = thing.fact("default", default);
    }
    thing
        .promise("Rust name", &field.ident)
        .fact("also", places(&field.also))
        .promise("read_only", field.read_only)
        .fact("unreadable", field.on_unreadable.map(word).unwrap_or_default())
        .parts("limit", limits.map(|(name, value)| (name, Thing::default().fact("value", value))))
}

fn model(api: &Api, boxing: &Boxing<'_>, name: &str, is_sent: bool) -> Thing {
    let model = &api.models[name];
    // Closing a cycle or growing a model adds boxes, and so changes types that were not edited.
    let boxed = |ty| if boxing.is_boxed(name, ty) { format!("Box<{ty}>") } else { format!("{ty}") };
    let thing = Thing::new(&model.doc);
    match &model.shape {
        Shape::Id { kind, accepts } => {
            thing.promise("kind", format!("{} id", word(kind))).offers("conversion from", accepts)
        }
        Shape::Enum(values) => {
            let of_strings = values.iter().all(|value| value.wire.is_string());
            let values = values
                .iter()
                .map(|value| (&value.ident, Thing::new(&value.doc).fact("value", &value.wire)));
            thing
                .promise("kind", if of_strings { "string enum" } else { "integer enum" })
                .parts("value", values)
        }
        Shape::Union(variants) => {
            let order = list(variants.iter().map(|variant| &variant.ident));
            let variants = variants.iter().map(|variant| {
                let when = set(variant.when.iter().map(|(key, value)| format!("{key}: {value}")));
                (
                    &variant.ident,
                    Thing::new(&variant.doc).promise("type", boxed(&variant.ty)).fact("when", when),
                )
            });
            thing.promise("kind", "union").fact("order", order).parts("variant", variants)
        }
        Shape::Struct { fields, keep_unknown } => {
            let required = arguments(fields.iter().filter(|field| field.is_required()));
            let constructor =
                is_sent.then(|| ("new", Thing::default().promise("arguments", required)));
            let fields = fields.iter().map(|each| {
                let ty = match (each.optional, each.nullable) {
                    (false, false) => each.ty.to_string(),
                    (true, true) => format!("Patch<{}>", boxed(&each.ty)),
                    _ => format!("Option<{}>", boxed(&each.ty)),
                };
                (&each.wire, field(each).promise("type", ty))
            });
            let unknown = keep_unknown.then_some("unknown keys");
            thing
                .promise("kind", "object")
                .parts("field", fields)
                .parts("constructor", constructor)
                .offers("field for", unknown)
        }
    }
}
