//! The spec's `routes`, which say what requests are charged without making operations of them.

use indexmap::IndexMap;
use itd_limiter::{DEFAULT_BUCKET, Limits, Route, Router};

use super::counters::parameter_keys;
use super::http::Template;
use super::{Checker, copied};
use crate::diagnostics::{At, Report};
use crate::model::{Method, Operation};
use crate::parse::costs;
use crate::parse::format::Spec;

/// Warns of each operation whose path looks like a pattern.
pub(crate) fn report_stars(spec: &Spec, report: &mut Report) {
    for (_, raw) in spec.operations.iter() {
        if let Some(path) = raw.path.as_ref().filter(|path| path.contains('*')) {
            let hint = "write a parameter as `{name}`; to limit many paths at once, list them under `routes`";
            report.error(path.at, "a client sends this `*` as it stands", hint);
        }
    }
}

impl Checker<'_> {
    /// One for each method and path of each entry.
    pub(super) fn limit_routes(&mut self, limits: &Limits) -> Vec<Route> {
        let mut routes = Vec::new();
        for raw in &self.spec.routes {
            let charged = self.charged_route(raw, limits);
            let methods = if raw.method.is_empty() { Method::ALL } else { &raw.method[..] };
            for path in &raw.path {
                self.check_pattern(path);
                let per = self.route_keys(raw, &charged, path, limits);
                for method in methods {
                    let mut route = charged.clone();
                    route.method = method.as_str().to_owned();
                    route.path = path.value.clone();
                    route.operation = format!("{} {}", route.method, route.path);
                    route.per = per.clone();
                    routes.push(route);
                }
            }
        }
        routes
    }

    /// Gives an operation that names no bucket what the route that it fits says, where it says
    /// nothing itself.
    pub(super) fn inherit_route(&mut self, operation: &mut Operation, router: &Router) {
        let id = operation.alias_of.as_ref().unwrap_or(&operation.id);
        let Some(raw) = self.spec.operations.get(id).filter(|raw| !raw.keys.meant("bucket")) else {
            return;
        };
        let Some(route) = router.find(&operation.host, operation.method.as_str(), &operation.path)
        else {
            if operation.alias_of.is_none() {
                self.require_default_bucket(id);
            }
            return;
        };
        operation.bucket.clone_from(&route.bucket);
        if raw.cost.is_none() {
            operation.cost = route.cost.clone();
        }
        let own = std::mem::take(&mut operation.also);
        let all: IndexMap<_, _> = route.also.iter().cloned().chain(own).collect();
        operation.also = all.into_iter().collect();
        operation.timeout = operation.timeout.or(route.timeout);
        operation.route = Some(route.clone());
    }

    fn require_default_bucket(&mut self, id: &str) {
        let Spec { buckets, operations, routes, .. } = self.spec;
        if buckets.is_empty() || buckets.contains(DEFAULT_BUCKET) {
            return;
        }
        if let Some(at) = operations.place_of(id) {
            let or_route = if routes.is_empty() { "" } else { " or a route" };
            let hint = format!("give it a `bucket`{or_route}, or declare the bucket `default`");
            self.report.error(at, format!("`{id}` has no bucket"), hint);
        }
    }

    /// What the entry says apart from its methods, its paths and its keys.
    fn charged_route(&mut self, raw: &costs::Route, limits: &Limits) -> Route {
        let mut route = Route::unlisted("");
        if let Some(host) = &raw.host {
            self.spec.hosts.find("host", host, self.report);
            route.host = Some(host.value.clone());
        }
        if let Some(bucket) = &raw.bucket {
            self.spec.buckets.find("bucket", bucket, self.report);
            route.bucket = bucket.value.clone();
        }
        route.cost = self.cost(&raw.cost).unwrap_or_default();
        route.also = self.also(&raw.also, &route.bucket);
        route.timeout = copied(&raw.timeout);

        let first = raw.cost.iter().map(|cost| (route.bucket.clone(), cost));
        for (bucket, cost) in first.chain(raw.also.iter().map(|(name, cost)| (name.value, cost))) {
            if let Some(bucket) = limits.find_bucket(&bucket) {
                self.check_fit(cost, None, bucket);
            }
        }
        route
    }

    /// What the route's buckets are counted per and its path lacks, each with its argument.
    fn route_keys(
        &mut self,
        raw: &costs::Route,
        route: &Route,
        path: &str,
        limits: &Limits,
    ) -> Vec<(String, String)> {
        let mut keys = parameter_keys(route.costs().map(|(bucket, _)| bucket), limits);
        for (key, _) in raw.per.iter().filter(|(key, _)| !keys.contains(key.as_str())) {
            let message = format!("nothing needs to stand for `{}` here", key.value);
            self.report.error(key.at, message, "name a `per` of one of its buckets");
        }
        keys.retain(|key| !path.contains(&format!("{{{key}}}")));
        let argument = |key: &str| raw.per.get(key).map_or(key, |it| it.as_str()).to_owned();
        keys.into_iter().map(|key| (key.to_owned(), argument(key))).collect()
    }

    fn check_pattern(&mut self, path: &At<String>) {
        let segments = || path.split('/').filter(|segment| !segment.is_empty());
        let (fault, hint) = if let Err(fault) = Template::parse(path) {
            fault
        } else if segments().any(|segment| segment != "*" && segment.contains('*')) {
            ("a `*` stands for whole segments".to_owned(), "write a part of one as `{name}`")
        } else if segments().rev().skip(1).filter(|segment| *segment == "*").count() > 1 {
            ("it has more than one `*` before its end".to_owned(), "write a segment as `{name}`")
        } else {
            return;
        };
        self.report.error(path.at, format!("bad path: {fault}"), hint);
    }
}
