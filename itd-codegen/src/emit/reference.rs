//! The reference pages.

use indexmap::IndexMap;

use super::prose::{self, cell, code, rate};
use crate::files::NOTICE;
use crate::model::{Api, CeilingScope, KeyPart, Operation, Response, Retry};

pub(super) fn operations(api: &Api) -> String {
    let mut groups: IndexMap<&str, Vec<&Operation>> = IndexMap::new();
    for operation in &api.operations {
        let group = operation.names.resource.first().map_or("client", |step| &step.name);
        groups.entry(group).or_default().push(operation);
    }
    let mut page = format!(
        "<!-- {NOTICE} -->\n\n# Operations of {}\n\n\
         Arguments are listed by wire name. Required ones are arguments of the method; those with \
         a `?` are setters on the call. A credential with a `?` is sent only if the client has \
         it.\n\n\
         Every operation is repeated after a 429. One that is *safe* or *idempotent* is also \
         repeated after a timeout, a broken connection or a 5xx; an *unsafe* one is not.\n",
        code(api.client.as_str())
    );
    for (group, operations) in groups {
        page += &format!("\n## {}\n\n", cell(group));
        page += &table(
            ["Operation", "Request", "Arguments", "Returns", "Bucket", "Credentials", "Retry"],
            operations.iter().map(|operation| row(api, operation)),
        );
    }
    page
}

fn row(api: &Api, operation: &Operation) -> [String; 7] {
    let names = &operation.names;
    let steps = names.resource.iter().map(|step| &step.method).chain([&names.method]);
    let method = steps.map(|method| format!("{method}()")).collect::<Vec<_>>().join(".");
    let mut request = quoted(&format!("{} {}", operation.method.as_str(), operation.path));
    if api.hosts.first().is_some_and(|first| first.name != operation.host) {
        request += &format!(" on {}", quoted(&operation.host));
    }
    let marked =
        |name: &str, is_required| quoted(&[name, if is_required { "" } else { "?" }].concat());
    let arguments = operation.params.iter().map(|p| marked(&p.field.wire, p.field.is_required()));
    let retry = match operation.retry {
        Retry::Safe => "safe",
        Retry::Idempotent => "idempotent",
        Retry::Unsafe => "unsafe",
    };
    [
        format!("**{}**<br>{}", cell(&operation.id), cell(&operation.doc)),
        format!("{}<br>{request}", quoted(&method)),
        list(arguments),
        quoted(&returns(operation)),
        quoted(&operation.bucket),
        list(operation.auth.iter().map(|auth| marked(&auth.credential, auth.required))),
        retry.to_owned(),
    ]
}

/// What an operation answers with, in a few words.
pub(super) fn returns(operation: &Operation) -> String {
    match &operation.response {
        Response::Ignored => "nothing".to_owned(),
        Response::Value { ty, optional: true, .. } => format!("{ty}?"),
        Response::Value { ty, .. } => ty.to_string(),
        Response::Page { item, .. } => format!("page of {item}"),
        Response::Events(ty) => format!("events of {ty}"),
    }
}

pub(super) fn buckets(api: &Api) -> String {
    let mut page = format!(
        "<!-- {NOTICE} -->\n\n# Buckets of {}\n\n\
         The operations of a bucket share its limit. A raw request that names no bucket is in \
         `default`.\n\n",
        code(api.client.as_str())
    );
    let rows = api.buckets.iter().map(|bucket| {
        let mut limit = rate(bucket.limit, bucket.window.unwrap_or(api.rate_limit.window));
        let keys = bucket.per.iter().map(|part| match part {
            KeyPart::Credential(name) | KeyPart::Param(name) => quoted(name),
        });
        if !bucket.per.is_empty() {
            limit += &format!(" for each {}", keys.collect::<Vec<_>>().join(" and "));
        }
        if let Some(concurrency) = bucket.concurrency {
            limit += &format!(", {concurrency} at a time");
        }
        let members = api.operations.iter().filter(|operation| operation.bucket == bucket.name);
        [described(&bucket.name, &bucket.doc), limit, list(members.map(|op| quoted(&op.id)))]
    });
    page += &table(["Bucket", "Limit", "Operations"], rows);

    if let Some(delays) = api.rate_limit.retry_delays.as_ref().filter(|delays| !delays.is_empty()) {
        let delays = list(delays.iter().copied().map(prose::duration));
        page += &format!("\nAfter each 429 in a row, a call waits and is sent again: {delays}.\n");
    }
    if !api.ceilings.is_empty() {
        page += "\n## Ceilings\n\nThese limits show in no header. While ceilings are on, a call \
                 leaves only when its bucket and all its ceilings allow.\n\n";
        let rows = api.ceilings.iter().map(|ceiling| {
            let scope = match ceiling.scope {
                CeilingScope::Address => "network address",
                CeilingScope::Account => "account",
            };
            let host = ceiling.host.iter().map(|host| format!("every request to {}", quoted(host)));
            [
                described(&ceiling.name, &ceiling.doc),
                list(ceiling.rates.iter().map(|&(limit, window)| rate(limit, window))),
                scope.to_owned(),
                list(host.chain(ceiling.operations.iter().map(|id| quoted(id)))),
            ]
        });
        page += &table(["Ceiling", "Limits", "For each", "Covers"], rows);
    }
    page
}

fn described(name: &str, doc: &str) -> String {
    if doc.is_empty() { quoted(name) } else { format!("{}<br>{}", quoted(name), cell(doc)) }
}

fn quoted(text: &str) -> String {
    cell(&code(text))
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn table<const N: usize>(titles: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows.map(|row| format!("| {} |\n", row.join(" | "))).collect();
    format!("| {} |\n{}|\n{rows}", titles.join(" | "), "|---".repeat(N))
}
