//! The `x-` keys of our own export, read back. They are the spec's keys in another spelling, so
//! one that is added there needs nothing here.

use indexmap::IndexMap;
use itd_limiter::DEFAULT_BUCKET;

use super::document::{self, Document, Node};
use super::draft::{Operation, Response};
use crate::model::Type;

/// Other documents have extensions of the same names, which mean other things.
pub(super) fn is_own_export(document: Document<'_>) -> bool {
    document.root.get("x-rate-limit").is_some_and(|it| it.has("buckets") && it.has("pacing"))
}

/// The top-level keys of the spec.
pub(super) fn settings(document: Document<'_>) -> IndexMap<&'static str, Node> {
    let Some(limits) = document.root.get("x-rate-limit").filter(|_| is_own_export(document)) else {
        return IndexMap::new();
    };
    let general =
        limits.entries().filter(|(key, _)| !matches!(*key, "buckets" | "ceilings" | "routes"));
    let by_name = |key| Node::map(limits.under(key).map(|(name, it)| (name, respelled(it))));
    let all = [
        ("errors", document.root.get("x-errors").cloned().unwrap_or(Node::Null)),
        ("rate_limit", Node::map(general.map(entry))),
        ("buckets", by_name("buckets")),
        ("ceilings", by_name("ceilings")),
        ("routes", limits.get("routes").map_or(Node::Null, respelled)),
    ];
    let all = all.into_iter().map(|(key, value)| (key, value.unless_empty()));
    all.filter(|(_, value)| *value != Node::Null).collect()
}

pub(super) fn bucket(document: Document<'_>, node: &Node) -> Option<String> {
    // Unless it is named, a route would give the operation another.
    let has_routes = document.root.get("x-rate-limit").is_some_and(|it| it.has("routes"));
    let name =
        node.text("x-rate-limit-bucket").filter(|name| has_routes || *name != DEFAULT_BUCKET);
    name.filter(|_| is_own_export(document)).map(str::to_owned)
}

pub(super) fn of_operation(
    document: Document<'_>,
    source: &document::Operation<'_>,
) -> Vec<(&'static str, Node)> {
    let get = |key| source.node.get(key).filter(|_| is_own_export(document));
    let usual = if matches!(source.method, "get" | "head" | "options") { "safe" } else { "unsafe" };
    let all = [
        ("per", get("x-rate-limit-per").cloned()),
        ("cost", get("x-rate-limit-cost").map(respelled)),
        ("also", get("x-rate-limit-also").map(costs)),
        ("retry", get("x-retry").filter(|class| class.as_str() != Some(usual)).cloned()),
        ("timeout", get("x-timeout-seconds").map(duration)),
        ("redirects", get("x-redirects").cloned()),
        ("stream_end", get("x-stream-end").cloned()),
        ("socket", get("x-socket").map(respelled)),
    ];
    all.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// The key that may wrap a reply, and the reply inside it.
pub(super) fn envelope<'a>(
    document: Document<'_>,
    schema: &'a Node,
) -> Option<(&'a str, &'a Node)> {
    let [wrapped, payload] = schema.list("anyOf") else { return None };
    let (key, inner) = wrapped.under("properties").next()?;
    (is_own_export(document) && inner == payload).then_some((key, payload))
}

/// `x-pagination`.
pub(super) struct Paging<'a>(&'a Node);

impl<'a> Paging<'a> {
    pub(super) fn of(document: Document<'_>, operation: &'a Node) -> Option<Self> {
        operation.get("x-pagination").filter(|_| is_own_export(document)).map(Self)
    }

    /// The keys that lead to the list.
    pub(super) fn first_place(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let place = self.0.list("items").first().and_then(Node::as_str);
        place.unwrap_or_default().split('.').skip(1)
    }

    pub(super) fn apply(self, operation: &mut Operation<'_>, ty: Type, or_empty: bool) -> Response {
        if self.0.text("scheme") == Some("cursor") {
            let cursors =
                operation.fields().filter(|it| Some(&*it.wire) == self.0.text("parameter"));
            cursors.for_each(|field| field.ty = Type::Cursor);
        }
        let keys = self.0.entries().filter(|(key, _)| *key != "items");
        operation.set("pagination", Node::map(keys.map(entry)));
        Response::Page { ty, at: self.0.list("items").iter().cloned().collect(), or_empty }
    }
}

/// A value of an extension as the spec writes it.
pub(super) fn respelled(node: &Node) -> Node {
    match node {
        Node::List(items) => items.iter().map(respelled).collect(),
        Node::Map(_) => Node::map(node.entries().map(entry)),
        scalar => scalar.clone(),
    }
}

/// Costs by the names of their buckets, which keep their spelling.
fn costs(node: &Node) -> Node {
    Node::map(node.entries().map(|(bucket, cost)| (bucket, respelled(cost))))
}

fn entry((key, value): (&str, &Node)) -> (String, Node) {
    let counter = |part: &Node| match part.text("parameter") {
        Some(name) => Node::from(format!("{{{name}}}")),
        None => part.get("credential").unwrap_or(part).clone(),
    };
    let rate = |rate: &Node| {
        Some((duration(rate.get("window-seconds")?).spelled()?, rate.get("limit")?.clone()))
    };
    let (key, value) = match key {
        "description" => ("doc", value.clone()),
        "parameter" => ("param", value.clone()),
        "deprecated" => (key, "The API's document says so.".into()),
        "items-of" => ("items", value.clone()),
        "also" => (key, costs(value)),
        "per" if matches!(value, Node::Map(_)) => (key, value.clone()),
        "per" => (key, value.items().iter().map(counter).collect()),
        "limits" => (key, Node::map(value.items().iter().filter_map(rate))),
        // Its keys are a server's words.
        "values" => (key, value.clone()),
        _ => match key.strip_suffix("-seconds") {
            Some(key) => (key, duration(value)),
            None => (key, respelled(value)),
        },
    };
    (key.replace('-', "_"), value)
}

fn duration(seconds: &Node) -> Node {
    match seconds {
        Node::Integer(seconds) => format!("{seconds}s").into(),
        Node::Number(seconds) => format!("{:.0}ms", seconds * 1000.0).into(),
        other => other.children().map(duration).collect(),
    }
}
