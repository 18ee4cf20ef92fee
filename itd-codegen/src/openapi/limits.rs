//! The limits, for which OpenAPI has no words.

use itd_limiter::{Cost, KeyPart, TimeHeader};
use serde_json::{Value, json};

use super::{object, seconds, tidy};
use crate::model::{Api, never_checked, other_refusals, word};
use crate::parse::limits::UNLIMITED;

pub(super) fn rate_limit(api: &Api) -> Value {
    let (limits, signals) = (&api.limits, &api.limits.signals);
    let time_header =
        |header: &TimeHeader| tidy(json!({ "name": header.name, "unit": header.unit.map(word) }));
    let scope_header = signals.scope_header.as_ref().map(|header| {
        let values = header.values.iter().map(|(value, scope)| (value, word(scope).into()));
        json!({ "name": header.name, "values": object(values) })
    });
    let refusals = other_refusals(limits).map(|(status, only_limited)| {
        json!({ "status": status, "when": if only_limited { "limited" } else { "always" } })
    });
    tidy(json!({
        "limit-header": signals.limit_header,
        "remaining-header": signals.remaining_header,
        "used-header": signals.used_header,
        "reset-header": signals.reset_header.as_ref().map(time_header),
        "bucket-header": signals.bucket_header,
        "wait-header": signals.wait_header.as_ref().map(time_header),
        "scope-header": scope_header,
        "refused-with": Value::from_iter(refusals),
        "final-codes": signals.final_codes,
        "retry-delays-seconds": Value::from_iter(limits.retry_delays.iter().copied().map(seconds)),
        "window-seconds": seconds(limits.window),
        "pacing": word(limits.pacing),
        "counting": limits.counting.map(word),
        "buckets": buckets(api),
        "ceilings": ceilings(api),
    }))
}

fn buckets(api: &Api) -> Value {
    object(api.buckets().map(|(bucket, note)| {
        let per = bucket.per.iter().map(|part| match part {
            KeyPart::Credential(name) => json!({ "credential": name }),
            KeyPart::Param(name) => json!({ "parameter": name }),
            other => never_checked(other),
        });
        let (limit, window) = if bucket.is_unlimited() {
            (json!(UNLIMITED), bucket.window)
        } else {
            (json!(bucket.limit), Some(api.window(bucket)))
        };
        let facts = json!({
            "description": note.doc,
            "deprecated": note.deprecated.as_ref().map(|_| true),
            "limit": limit,
            "window-seconds": window.map(seconds),
            "burst": bucket.burst,
            "concurrency": bucket.concurrency,
            "per": Value::from_iter(per),
        });
        (&bucket.name, tidy(facts))
    }))
}

fn ceilings(api: &Api) -> Value {
    object(api.ceilings().map(|(ceiling, note)| {
        let rates = (ceiling.rates.iter())
            .map(|rate| json!({ "limit": rate.limit, "window-seconds": seconds(rate.window) }));
        let facts = json!({
            "description": note.doc,
            "scope": word(ceiling.scope),
            "limits": Value::from_iter(rates),
            "host": ceiling.host,
            "operations": note.operations,
        });
        (&ceiling.name, tidy(facts))
    }))
}

pub(super) fn cost(cost: &Cost) -> Value {
    match cost {
        Cost::Units(units) => json!(units),
        Cost::Items(list) => json!({ "items-of": list }),
        other => never_checked(other),
    }
}

/// An operation's responses, by status, that are refusals.
pub(super) fn refusals(api: &Api) -> impl Iterator<Item = (String, Value)> {
    let statuses = [(429, false)].into_iter().chain(other_refusals(&api.limits));
    statuses.map(|(status, only_limited)| {
        let description = if only_limited {
            "If it names a wait or has no quota left: over a limit, and not carried out."
        } else {
            "Over a limit. The request was not carried out."
        };
        (status.to_string(), json!({ "description": description }))
    })
}
