//! The export to OpenAPI 3.1. What OpenAPI has no words for goes into `x-` extensions.

mod limits;
mod requests;
mod schemas;
mod security;

use std::collections::HashMap;
use std::time::Duration;

use itd_limiter::Host;
use serde_json::{Map, Value, json};

use crate::Spec;
use crate::model::{Api, Operation, Response, Scheme, Type, word};

impl Spec {
    /// The API as an OpenAPI 3.1 document in JSON. Its limits are under `x-rate-limit`.
    pub fn openapi(&self) -> String {
        let api = &self.api;
        let sent = api.sent_models();
        let models = api
            .models
            .iter()
            .map(|(name, model)| (name, schemas::model(model, sent.contains(name.as_str()))));
        let credentials = api
            .credentials
            .iter()
            .map(|credential| (&credential.name, security::scheme(credential)));
        let info = json!({ "title": api.name, "description": api.doc, "version": "unversioned" });
        let document = json!({
            "openapi": "3.1.0",
            "info": tidy(info),
            "servers": servers(api, None),
            "paths": paths(api),
            "components": { "schemas": object(models), "securitySchemes": object(credentials) },
            "x-rate-limit": limits::rate_limit(api),
            "x-errors": errors(api),
        });
        format!("{document:#}\n")
    }
}

fn object<K: ToString>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
    entries.into_iter().map(|(key, value)| (key.to_string(), value)).collect()
}

/// Drops the keys of an object that say nothing.
fn tidy(mut object: Value) -> Value {
    if let Value::Object(entries) = &mut object {
        entries.retain(|_, value| ![json!(null), json!(""), json!([])].contains(value));
    }
    object
}

fn seconds(duration: Duration) -> Value {
    if duration.subsec_nanos() == 0 {
        duration.as_secs().into()
    } else {
        duration.as_secs_f64().into()
    }
}

/// The named host, or else the default one.
fn servers(api: &Api, name: Option<&str>) -> Value {
    let host = api.limits.hosts.iter().find(|host| name.is_none_or(|name| name == host.name));
    Value::from_iter(host.map(|Host { name, url, limit_headers, .. }| {
        json!({ "url": url, "description": name, "x-limit-headers": limit_headers })
    }))
}

/// Only what the spec states.
fn errors(api: &Api) -> Value {
    let places = api.errors.places.iter();
    let places = places.map(|(part, at)| (*part, at.iter().map(|place| place.join(".")).collect()));
    let cases = api.errors.cases.iter().map(|cases| {
        let cases = cases.iter().map(|case| {
            let at = case.at.join(".");
            let is = &case.is;
            tidy(json!({ "at": at, "is": is, "code": case.code, "message": case.message }))
        });
        ("cases", cases.collect())
    });
    let refusal_code = api.errors.refusal_code.iter().map(|code| ("refusal_code", json!(code)));
    object(places.chain(cases).chain(refusal_code))
}

fn paths(api: &Api) -> Map<String, Value> {
    let mut aliases: HashMap<_, Vec<_>> = HashMap::new();
    for op in &api.operations {
        aliases.entry(op.alias_of.as_ref()).or_default().push(&op.id);
    }
    let mut templates = HashMap::new();
    let mut paths = Map::new();
    for op in api.operations.iter().filter(|op| op.alias_of.is_none()) {
        // OpenAPI has one entry for all the paths that differ only in their parameters' names.
        let literals: Vec<_> = op.path.split(['{', '}']).step_by(2).collect();
        let mut path = (*templates.entry(literals).or_insert(&op.path)).clone();
        let mut entry = operation(api, op, &path);
        entry["x-aliases"] = json!(aliases.get(&Some(&op.id)));
        // It cannot tell hosts or the uses of one route apart either; a fragment does, and is never sent.
        let method = op.method.as_str().to_lowercase();
        if op.shares_route_with.is_some() {
            path = format!("{path}#{}", op.id);
        } else if paths.get(&path).is_some_and(|item: &Value| item.get(&method).is_some()) {
            path = format!("{path}#{}", op.host);
        }
        paths.entry(path).or_insert(json!({}))[method] = tidy(entry);
    }
    paths
}

fn operation(api: &Api, op: &Operation, path: &str) -> Value {
    let status = if op.socket.is_some() { "101" } else { "2XX" };
    let is_elsewhere = !api.is_first_host(&op.host);
    let responses = [(status.to_owned(), success(op))].into_iter().chain(other_replies(op));
    let responses = responses.chain(limits::refusals(api));
    let facts = json!({
        "operationId": op.id,
        "tags": tags(op),
        "description": op.doc,
        "deprecated": op.deprecated.as_ref().map(|_| true),
        "servers": is_elsewhere.then(|| servers(api, Some(&op.host))),
        "security": (!op.auth.is_empty()).then(|| security::requirements(api, op)),
        "parameters": requests::parameters(api, op, path),
        "requestBody": requests::body(api, op),
        "responses": object(responses),
        "x-retry": word(op.retry),
        "x-timeout-seconds": op.timeout.map(seconds),
        "x-socket": op.socket,
        "x-redirects": op.replies.follows_redirects.then_some("follow"),
        "x-stream-end": op.replies.stream_end,
        "x-pagination": pagination(op),
        "x-assume": op.assumptions.iter().map(ToString::to_string).collect::<Vec<_>>(),
    });
    limits::joined(facts, limits::charge(op))
}

/// An operation without tags is listed under its resource.
fn tags(op: &Operation) -> Value {
    let resource = op.id.split_once('.').map(|(resource, _)| resource);
    if op.tags.is_empty() { Value::from_iter(resource) } else { json!(op.tags) }
}

fn other_replies(Operation { replies, .. }: &Operation) -> impl Iterator<Item = (String, Value)> {
    let unchanged =
        replies.not_modified.then(|| ("304", json!({ "description": "Not modified." })));
    let error = replies.error.clone().map(|name| {
        let content = json!({ "application/json": { "schema": schemas::of(&Type::Model(name)) } });
        ("default", json!({ "description": "An error.", "content": content }))
    });
    let not_ready = replies.not_ready.as_ref().map(|ty| {
        let content = json!({ "application/json": { "schema": schemas::of(ty) } });
        ("202", json!({ "description": "Not ready yet.", "content": content }))
    });
    let all = unchanged.into_iter().chain(not_ready).chain(error);
    all.map(|(status, reply)| (status.to_owned(), reply))
}

fn success(op: &Operation) -> Value {
    let only = |media_type: &str, schema| {
        let content = json!({ media_type: { "schema": schema } });
        json!({ "description": "Success.", "content": content })
    };
    let payload = match &op.response {
        Response::Ignored => return json!({ "description": "Success, with any body or none." }),
        Response::Events(ty) if op.socket.is_some() => {
            return json!({ "description": "A WebSocket.", "x-event-data": schemas::of(ty) });
        }
        Response::Text => return only("text/plain", json!({ "type": "string" })),
        Response::Bytes => {
            return only(
                "application/octet-stream",
                json!({ "type": "string", "format": "binary" }),
            );
        }
        Response::Events(ty) => {
            let stream = json!({ "schema": { "type": "string" }, "x-event-data": schemas::of(ty) });
            let content = json!({ "text/event-stream": stream });
            return json!({ "description": "Server-sent events.", "content": content });
        }
        Response::Value { ty, at, optional, or_empty } => {
            schemas::value(ty, at, *optional || *or_empty)
        }
        Response::Page { item, at, or_empty, beside, pagination } => {
            schemas::page(item, at, *or_empty, beside.as_deref(), pagination)
        }
    };
    let schema = match &op.envelope {
        Some(key) => {
            let wrapped = schemas::holding(std::slice::from_ref(key), payload.clone(), false);
            json!({ "anyOf": [wrapped, payload] })
        }
        None => payload,
    };
    only("application/json", schema)
}

fn pagination(op: &Operation) -> Option<Value> {
    let Response::Page { at, pagination, .. } = &op.response else { return None };
    let (scheme, first) = match pagination.scheme {
        Scheme::Cursor => ("cursor", None),
        Scheme::Page { first } => ("page", Some(first)),
        Scheme::Offset { first } => ("offset", Some(first)),
        Scheme::Link => ("link", None),
    };
    Some(tidy(json!({
        "scheme": scheme,
        "parameter": pagination.param,
        "first": first,
        "items": schemas::paths(at),
        "next": schemas::paths(&pagination.next),
        "last-item": schemas::paths(&pagination.last_item),
        "has-more": schemas::paths(&pagination.has_more),
        "total": schemas::paths(&pagination.total),
        "total-header": pagination.total_header,
        "unique-by": pagination.unique_by,
        "moves-to-top": pagination.moves_to_top.then_some(true),
    })))
}
