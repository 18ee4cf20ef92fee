//! The reference pages.

use indexmap::IndexMap;
use itd_limiter::{Limits, Scope};

use super::prose::{self, cell, code, rate};
use crate::files::NOTICE;
use crate::model::{Api, Operation, Response, Retry, key_name, never_checked, other_refusals};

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
         Every operation is repeated after a refusal, such as a 429. One that is *safe* or *idempotent* is also \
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
    if !api.is_first_host(&operation.host) {
        request += &format!(" on {}", quoted(&operation.host));
    }
    let marked =
        |name: &str, is_required| quoted(&[name, if is_required { "" } else { "?" }].concat());
    let arguments = operation.params.iter().map(|p| marked(&p.field.wire, p.field.is_required()));
    let cost = operation.unusual_cost().map(|cost| format!("<br>{}", cell(&prose::cost(cost))));
    let also = operation
        .also
        .iter()
        .map(|(bucket, cost)| format!("<br>{}: {}", quoted(bucket), cell(&prose::cost(cost))));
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
        quoted(&operation.bucket) + &cost.into_iter().chain(also).collect::<String>(),
        list(operation.auth.iter().map(|auth| marked(&auth.credential, auth.required))),
        retry.to_owned(),
    ]
}

/// What an operation answers with, in a few words.
pub(super) fn returns(operation: &Operation) -> String {
    match &operation.response {
        Response::Ignored => "nothing".to_owned(),
        Response::Text => "text".to_owned(),
        Response::Bytes => "bytes".to_owned(),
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
    let rows = api.buckets().map(|(bucket, note)| {
        let mut limit = prose::quota(api, bucket);
        let keys = bucket.per.iter().map(key_name).map(quoted);
        if !bucket.per.is_empty() {
            limit += &format!(" for each {}", keys.collect::<Vec<_>>().join(" and "));
        }
        if let Some(concurrency) = bucket.concurrency {
            limit += &format!(", {concurrency} at a time");
        }
        let members =
            api.operations.iter().filter(|op| op.costs().any(|(name, _)| name == bucket.name));
        [described(&bucket.name, &note.doc), limit, list(members.map(|op| quoted(&op.id)))]
    });
    page += &table(["Bucket", "Limit", "Operations"], rows);
    if let Some(header) = &api.limits.signals.bucket_header {
        page += &format!(
            "\nOperations whose replies give the same name in the header {} share a counter, \
             whatever their buckets.\n",
            quoted(header)
        );
    }
    page += &refusals(&api.limits);

    if !api.limits.ceilings.is_empty() {
        page += "\n## Ceilings\n\nThese limits show in no header. While ceilings are on, a call \
                 leaves only when its bucket and all its ceilings allow.\n\n";
        let rows = api.ceilings().map(|(ceiling, note)| {
            let scope = match ceiling.scope {
                Scope::Address => "network address",
                Scope::Account => "account",
                other => never_checked(other),
            };
            let host = ceiling.host.iter().map(|host| format!("every request to {}", quoted(host)));
            [
                described(&ceiling.name, &note.doc),
                list(ceiling.rates.iter().map(|it| rate(it.limit, it.window))),
                scope.to_owned(),
                list(host.chain(note.operations.iter().map(|id| quoted(id)))),
            ]
        });
        page += &table(["Ceiling", "Limits", "For each", "Covers"], rows);
    }
    page
}

/// What a refusal is, and what follows one.
fn refusals(limits: &Limits) -> String {
    let mut text = "\nA refusal is a 429".to_owned();
    for rule in other_refusals(limits).filter(|rule| rule.status != 429) {
        text += &format!(", or a {}", rule.status);
        if rule.when_limited {
            text += " that names a wait or has no quota left";
        }
        let marks = [&rule.code, &rule.message].into_iter().flatten();
        for mark in marks.chain(rule.value.as_ref().map(|(_, text)| text)) {
            text += &format!(" that says {}", quoted(mark));
        }
    }
    text += ".";
    if !limits.retry_delays.is_empty() {
        let delays = list(limits.retry_delays.iter().copied().map(prose::duration));
        text += &format!(" After each in a row, a call waits and is sent again: {delays}.");
    }
    let signals = &limits.signals;
    if let Some(header) = &signals.wait_header {
        text += &format!(" A wait in the header {} replaces the delay.", quoted(&header.name));
    }
    if let Some(header) = &signals.scope_header {
        text += &format!(" The header {} says which calls are paused.", quoted(&header.name));
    }
    if !signals.final_codes.is_empty() {
        let codes = list(signals.final_codes.iter().map(|code| quoted(code)));
        text += &format!(" A call that is refused with one of these codes fails at once: {codes}.");
    }
    text + "\n"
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
