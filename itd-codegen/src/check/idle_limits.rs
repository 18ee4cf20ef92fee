//! What a spec says of its limits to no effect.

use std::collections::{HashMap, HashSet};

use itd_limiter::{DEFAULT_BUCKET, Limits};

use super::limits::ACCOUNT;
use crate::diagnostics::Report;
use crate::model::Method;
use crate::parse::format::Spec;
use crate::parse::shape::Either;

pub(crate) fn report_idle_limits(spec: &Spec, limits: &Limits, report: &mut Report) {
    report_buckets(spec, limits, report);
    report_accounts(spec, report);
    report_repeated_routes(spec, report);
}

fn report_buckets(spec: &Spec, limits: &Limits, report: &mut Report) {
    let routes = || limits.routes.iter();
    let first: HashSet<_> = routes().map(|route| &route.bucket).collect();
    let further: HashSet<_> = routes().flat_map(|route| &route.also).map(|(it, _)| it).collect();
    for (name, raw) in spec.buckets.iter() {
        let mut refusals = limits.signals.refused_with.iter();
        let is_named = name.value == DEFAULT_BUCKET
            || first.contains(&name.value)
            || further.contains(&name.value)
            || refusals.any(|rule| rule.bucket.as_ref() == Some(&name.value));
        if !is_named && raw.deprecated.is_none() {
            let hint = "name it in the `bucket` or `also` of an operation or a route, or call it `default`";
            report.error(name.at, format!("nothing is charged to `{}`", name.value), hint);
        }
        if let Some(concurrency) = &raw.concurrency
            && further.contains(&name.value)
        {
            let hint = "move it to the request's own `bucket`, or to `rate_limit`";
            report.error(concurrency.at, "`concurrency` does not hold through `also`", hint);
        }
    }
}

fn report_accounts(spec: &Spec, report: &mut Report) {
    if !spec.credentials.is_empty() {
        return;
    }
    for part in spec.buckets.iter().flat_map(|(_, raw)| &raw.per).chain(&spec.rate_limit.per) {
        if let Either::Short(word) = part
            && word.value == ACCOUNT
        {
            let hint =
                "declare what tells accounts apart, such as `credentials: { token: bearer }`";
            report.error(word.at, "with no credentials, all requests are of one account", hint);
        }
    }
}

/// An entry with no `method` may take those that earlier ones leave, and a file may replace the
/// routes of a preset that it includes.
fn report_repeated_routes(spec: &Spec, report: &mut Report) {
    let mut taken = HashMap::new();
    for raw in &spec.routes {
        let host = raw.host.as_ref().map(|host| host.as_str()).or(spec.hosts.names().next());
        let methods = if raw.method.is_empty() { Method::ALL } else { &raw.method[..] };
        for path in &raw.path {
            let mut earlier = Vec::new();
            for method in methods {
                let key = (path.at.file, host, method.as_str(), without_names(path));
                let first = *taken.entry(key).or_insert(path.at);
                earlier.extend((first != path.at).then_some(first));
            }
            let takes_the_rest = raw.method.is_empty() && earlier.len() < methods.len();
            if let Some(&first) = earlier.first().filter(|_| !takes_the_rest) {
                let message = "an earlier route has this method and path, and only that one holds";
                report.clash(path.at, first, message, "to charge both buckets, name one in `also`");
            }
        }
    }
}

/// A path as routes are matched by it: `/a/{id}/` is `/a/{}`.
fn without_names(path: &str) -> String {
    let literals: Vec<_> = path.trim_end_matches('/').split(['{', '}']).step_by(2).collect();
    literals.join("{}")
}
