//! Operations and their aliases.

use std::collections::HashMap;

use itd_limiter::DEFAULT_BUCKET;

use super::http::Template;
use super::names::{Claims, Tree};
use super::{Checker, copied, doc_with, setting};
use crate::diagnostics::At;
use crate::model::{Body, Names, Operation, Param, Position, Response, Retry};
use crate::parse::format;

impl<'a> Checker<'a> {
    pub(super) fn operations(&mut self) -> Vec<Operation> {
        let spec = self.spec;
        // A spec of limits alone serves the proxy.
        let has_limits =
            ["rate_limit", "buckets", "ceilings", "routes"].map(|it| spec.keys.meant(it));
        self.require_some(
            "operations",
            spec.operations.is_empty() && !has_limits.contains(&true),
            "posts.list: { method: GET, path: /posts }",
        );
        // A mistake in these is one even while no operation uses them.
        for (name, raw) in spec.paginations.iter() {
            self.plain_name(&name);
            self.pagination(raw);
        }
        self.error_model(&None);
        for (wire, raw) in spec.defaults.params.iter() {
            self.path_param(&wire, Some(raw));
        }

        let mut routes = Claims::default();
        let originals: HashMap<_, _> = (spec.operations.iter())
            .filter(|(_, raw)| !raw.keys.meant("alias_of"))
            .filter_map(|(id, raw)| {
                Some((id.value.clone(), self.operation(&id, raw, &mut routes)?))
            })
            .collect();
        self.shared_routes(&originals);

        let mut tree = Tree::default();
        let operations = spec.operations.iter().filter_map(|(id, raw)| {
            let original = if raw.keys.meant("alias_of") { self.original(raw)? } else { raw };
            let scope = setting(&original.scope, &spec.defaults.scope).map(|scope| scope.as_str());
            let names = self.plain_name(&id).then(|| Names::new(&id, scope))??;
            tree.add(&id, &names, scope.is_some(), self.report);
            let text = if raw.doc.is_some() { &raw.doc } else { &original.doc };
            let deprecated =
                if raw.deprecated.is_some() { &raw.deprecated } else { &original.deprecated };
            let original = originals.get(&raw.alias_of.as_ref().unwrap_or(&id).value)?;
            Some(Operation {
                id: id.value,
                names,
                doc: doc_with(text, deprecated),
                deprecated: deprecated.as_deref().cloned(),
                alias_of: raw.alias_of.as_deref().cloned(),
                ..original.clone()
            })
        });
        operations.collect()
    }

    /// The operation that an alias stands for.
    fn original(&mut self, alias: &format::Operation) -> Option<&'a format::Operation> {
        alias.keys.refuse(
            |key| !["doc", "deprecated", "alias_of"].contains(&key),
            "beside `alias_of`",
            self.report,
        );
        let id = alias.alias_of.as_ref()?;
        let original = self.spec.operations.find("operation", id, self.report)?;
        if original.keys.meant("alias_of") {
            self.report.error(
                id.at,
                format!("`{}` is an alias too", id.value),
                "name an operation that has a path",
            );
        }
        Some(original)
    }

    fn operation(
        &mut self,
        id: &At<String>,
        raw: &format::Operation,
        routes: &mut Claims,
    ) -> Option<Operation> {
        let spec = self.spec;
        raw.keys.require("method", id.at, self.report);
        raw.keys.require("path", id.at, self.report);
        let template = raw.path.as_ref().and_then(|path| {
            let bad =
                |(fault, hint)| self.report.error(path.at, format!("bad path: {fault}"), hint);
            Template::parse(path).map_err(bad).ok()
        });
        let host = match &raw.host {
            Some(host) => spec.hosts.find("host", host, self.report).map(|_| host.as_str()),
            None => spec.hosts.names().next(),
        };
        if let (Some(method), Some(host), Some(path), Some(template)) =
            (&raw.method, host, &raw.path, &template)
            && !raw.keys.meant("shares_route_with")
        {
            let route =
                format!("the route `{} {}` of the host `{host}`", method.as_str(), template.route);
            routes.claim(
                route,
                &path.at.holds(id.value.clone()),
                "if both are meant, write one as `alias_of`, or give it `shares_route_with`",
                self.report,
            );
        }

        let in_path = template.as_ref().map(|template| template.params.as_slice());
        let scope = self.scope(raw, in_path);
        let bucket = self.bucket(raw);
        let auth = self.auth(if raw.keys.meant("auth") { &raw.auth } else { &spec.defaults.auth });

        let mut headers = Claims::default();
        if let Some(at) = raw.keys.at("multipart") {
            // It carries the boundary between the parts.
            let header = "the header `content-type`";
            let owner = at.holds("multipart".to_owned());
            headers.claim(header.to_owned(), &owner, "remove one", self.report);
        }
        let mut static_headers = self.static_headers(&raw.static_headers, &mut headers);
        let idempotency_key =
            raw.idempotency_key.as_ref().map(|name| self.claim_header(name, &mut headers));
        for (name, _) in raw.headers.iter() {
            self.claim_header(&name, &mut headers);
        }

        let (mut params, body) = self.params(raw, in_path);
        static_headers.extend(self.content_type(raw, body, &mut headers));
        let cost = self.cost(&raw.cost).unwrap_or_default();
        let also = self.also(&raw.also, &bucket);
        let replies = self.replies(raw);
        let response = self.response(raw, body, &mut params)?;
        let envelope = setting(&raw.envelope, &spec.defaults.envelope);
        if let Some(key) = envelope.filter(|key| key.is_empty() || key.contains('.')) {
            self.report.error(
                key.at,
                "an envelope is one key",
                "write one such as `data`, and the rest in `response.at`",
            );
        }
        let method = copied(&raw.method)?;
        let retry = copied(&raw.retry).unwrap_or(method.retry());
        let split = raw
            .split
            .as_ref()
            .and_then(|key| self.split(key, &params.list, body, retry, &response));
        Some(Operation {
            id: id.value.clone(),
            names: Names::new(id, scope.as_deref())?,
            doc: doc_with(&raw.doc, &raw.deprecated),
            alias_of: None,
            tags: raw.tags.iter().map(|tag| tag.value.clone()).collect(),
            shares_route_with: raw.shares_route_with.as_deref().cloned(),
            deprecated: raw.deprecated.as_deref().cloned(),
            scope,
            method,
            path: raw.path.as_deref()?.clone(),
            host: host?.to_owned(),
            bucket,
            cost,
            also,
            route: None,
            per: Vec::new(),
            auth,
            retry,
            timeout: copied(&raw.timeout),
            socket: self.socket(raw),
            static_headers,
            idempotency_key,
            params: params.list,
            body,
            split,
            envelope: envelope
                .filter(|_| {
                    !matches!(response, Response::Events(_) | Response::Text | Response::Bytes)
                })
                .map(|key| key.value.clone()),
            response,
            replies,
            assumptions: Vec::new(),
        })
    }

    fn split(
        &mut self,
        key: &At<String>,
        params: &[Param],
        body: Body,
        retry: Retry,
        response: &Response,
    ) -> Option<(String, u32)> {
        let in_body = |param: &&Param| param.position == Position::Body && body == Body::Object;
        let list = params.iter().filter(in_body).find(|param| param.field.wire == key.value);
        let (message, hint) = match (list.and_then(|list| list.field.max_items), response) {
            (None, _) => (
                format!("`{}` is not a list with `max_items` in a JSON body", key.value),
                "write one such as `body: { ids: { type: list<string>, max_items: 20 } }`",
            ),
            (_, Response::Page { .. } | Response::Events(_)) => {
                ("pages and streams cannot be merged".to_owned(), "remove `split`")
            }
            _ if retry == Retry::Unsafe => (
                "a split call can fail halfway, so it must be safe to repeat".to_owned(),
                "if it is, write `retry: idempotent`",
            ),
            (Some(size), _) => return Some((key.value.clone(), size)),
        };
        self.report.error(key.at, message, hint);
        None
    }

    fn bucket(&mut self, raw: &format::Operation) -> String {
        let Some(name) = &raw.bucket else { return DEFAULT_BUCKET.to_owned() };
        self.spec.buckets.find("bucket", name, self.report);
        name.value.clone()
    }

    fn scope(&mut self, raw: &format::Operation, in_path: Option<&[String]>) -> Option<String> {
        let name = setting(&raw.scope, &self.spec.defaults.scope)?;
        for param in &self.spec.scopes.find("scope", name, self.report)?.params {
            let message = format!("the scope `{}` binds `{{{}}}`", name.value, param.value);
            if !in_path?.contains(param) {
                let hint = "put it in the path, or write `scope: none`";
                self.report.clash(
                    raw.path.as_ref()?.at,
                    param.at,
                    format!("{message}, which this path lacks"),
                    hint,
                );
            } else if let Some((own, _)) =
                raw.params.iter().find(|(own, _)| own.value == param.value)
            {
                let hint = "declare its type under `defaults.params`";
                self.report.clash(
                    own.at,
                    param.at,
                    format!("{message}, so it has one type throughout"),
                    hint,
                );
            }
        }
        Some(name.value.clone())
    }
}
