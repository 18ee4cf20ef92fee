//! The limits, for which OpenAPI has no words.

use itd_limiter::{Bucket, Cost, CountSources, KeyPart, RefusalRule, Route, TimeHeader};
use serde_json::{Value, json};

use super::{object, seconds, tidy};
use crate::model::{Api, Operation, never_checked, other_refusals, word};
use crate::parse::limits::{UNLIMITED, WHOLE_LIMIT};

pub(super) fn rate_limit(api: &Api) -> Value {
    let limits = &api.limits;
    let signals = &limits.signals;
    let scope_header = signals.scope_header.as_ref().map(|header| {
        let values = header.values.iter().map(|(value, scope)| (value, word(scope).into()));
        json!({ "name": header.name, "values": object(values) })
    });
    let facts = json!({
        "bucket-header": signals.bucket_header,
        "wait-header": signals.wait_header.as_ref().map(time_header),
        "wait-unit": signals.errors.wait_in_milliseconds.then_some("milliseconds"),
        "scope-header": scope_header,
        "refused-with": Value::from_iter(other_refusals(limits).map(refusal)),
        "final-codes": signals.final_codes,
        "retry-delays-seconds": Value::from_iter(limits.retry_delays.iter().copied().map(seconds)),
        "proxy-max-wait-seconds": api.proxy_max_wait.map(seconds),
        "window-seconds": seconds(limits.window),
        "concurrency": limits.concurrency,
        "pacing": word(limits.pacing),
        "counting": limits.counting.map(word),
        "buckets": buckets(api),
        "ceilings": ceilings(api),
        "routes": Value::from_iter(api.routes.iter().map(route)),
    });
    joined(counts(&signals.counts), facts)
}

/// What an operation is charged, apart from what follows from its route.
pub(super) fn charge(op: &Operation) -> Value {
    let usual = op.route.clone().unwrap_or(Route::unlisted(""));
    let own = op.also.iter().filter(|it| !usual.also.contains(it));
    json!({
        "x-rate-limit-bucket": op.route.is_none().then_some(&op.bucket),
        "x-rate-limit-cost": (op.cost != usual.cost).then(|| cost(&op.cost)),
        "x-rate-limit-also": also(own),
        "x-rate-limit-per": per(op.per.iter().filter(|it| !usual.per.contains(it))),
    })
}

/// The entries of two objects, without those that say nothing.
pub(super) fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(entries), Value::Object(more)) = (&mut first, second) {
        entries.extend(more);
    }
    tidy(first)
}

fn counts(sources: &CountSources) -> Value {
    json!({
        "limit-header": sources.limit_header,
        "remaining-header": sources.remaining_header,
        "used-header": sources.used_header,
        "reset-header": sources.reset_header.as_ref().map(time_header),
        "limit-at": sources.limit_at,
        "remaining-at": sources.remaining_at,
        "refill-at": sources.refill_at,
        "rounded-to": sources.rounded_to,
    })
}

fn time_header(header: &TimeHeader) -> Value {
    tidy(json!({ "name": header.name, "unit": header.unit.map(word) }))
}

fn refusal(rule: &RefusalRule) -> Value {
    let (at, is) = rule.value.clone().unzip();
    tidy(json!({
        "status": rule.status,
        "when": if rule.when_limited { "limited" } else { "always" },
        "code": rule.code,
        "message": rule.message,
        "at": at,
        "is": is,
        "bucket": rule.bucket,
        "scope": rule.scope.map(word),
    }))
}

fn buckets(api: &Api) -> Value {
    object(api.buckets().map(|(bucket, note)| {
        let per = bucket.per.iter().map(|part| match part {
            KeyPart::Credential(name) => json!({ "credential": name }),
            KeyPart::Param(name) => json!({ "parameter": name }),
            KeyPart::Header(name) => json!({ "header": name }),
            other => never_checked(other),
        });
        let (limit, window) = if bucket.is_unlimited() {
            (json!(UNLIMITED), bucket.window)
        } else {
            (json!(bucket.limit), Some(api.window(bucket)))
        };
        let burst = bucket.burst.map(|burst| match burst {
            Bucket::WHOLE_LIMIT => json!(WHOLE_LIMIT),
            burst => json!(burst),
        });
        let facts = json!({
            "description": note.doc,
            "deprecated": note.deprecated.as_ref().map(|_| true),
            "limit": limit,
            "window-seconds": window.map(seconds),
            "burst": burst,
            "concurrency": bucket.concurrency,
            "per": Value::from_iter(per),
            "cost-at": bucket.cost_at,
            "needed-at": bucket.needed_at,
        });
        (&bucket.name, joined(facts, counts(&bucket.counts)))
    }))
}

fn route(route: &Route) -> Value {
    tidy(json!({
        "method": route.method,
        "path": route.path,
        "host": route.host,
        "bucket": route.bucket,
        "cost": (!route.cost.is_default()).then(|| cost(&route.cost)),
        "also": also(route.also.iter()),
        "per": per(route.per.iter()),
        "timeout-seconds": route.timeout.map(seconds),
    }))
}

fn also<'a>(costs: impl Iterator<Item = &'a (String, Cost)>) -> Option<Value> {
    Some(object(costs.map(|(bucket, it)| (bucket, cost(it))))).filter(|all| *all != json!({}))
}

fn per<'a>(keys: impl Iterator<Item = &'a (String, String)>) -> Option<Value> {
    Some(object(keys.map(|(key, argument)| (key, json!(argument))))).filter(|all| *all != json!({}))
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

fn cost(cost: &Cost) -> Value {
    if *cost == Cost::units(cost.units) {
        return json!(cost.units);
    }
    let steps = cost.steps.iter().map(|(highest, units)| (highest, json!(units)));
    tidy(json!({
        "units": (cost.units > 1).then_some(cost.units),
        "items-of": cost.items,
        "number": cost.number,
        "steps": (!cost.steps.is_empty()).then(|| object(steps)),
        "size": cost.size,
        "bytes-per-unit": (cost.bytes_per_unit > 1).then_some(cost.bytes_per_unit),
        "like": cost.like,
        "free-with": cost.free_with,
    }))
}

/// An operation's responses, by status, that are refusals. One under a 200 is left to `x-rate-limit`.
pub(super) fn refusals(api: &Api) -> impl Iterator<Item = (String, Value)> {
    let rules = other_refusals(&api.limits).filter(|it| it.status >= 400 && it.status != 429);
    let statuses = rules.map(|rule| {
        let is_always = RefusalRule::status(rule.status) == *rule;
        (rule.status, is_always)
    });
    [(429, true)].into_iter().chain(statuses).map(|(status, is_always)| {
        let description = if is_always {
            "Over a limit. The request was not carried out."
        } else {
            "If it fits `x-rate-limit.refused-with`: over a limit, and not carried out."
        };
        (status.to_string(), json!({ "description": description }))
    })
}
