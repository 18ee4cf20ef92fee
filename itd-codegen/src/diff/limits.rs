//! The facts of rate limiting. No user's code depends on their values.

use itd_limiter::{Bucket, Cost, CountSources, RefusalRule, Route, TimeHeader};

use super::{Thing, list, set, time};
use crate::model::{Api, key_name, other_refusals, word};
use crate::parse::limits::{UNLIMITED, WHOLE_LIMIT};

impl Thing {
    pub(super) fn signals(self, api: &Api) -> Self {
        let signals = &api.limits.signals;
        let scope_header = signals.scope_header.iter().map(|header| {
            let values = header.values.iter().map(|(value, it)| format!("{value}: {}", word(it)));
            format!("{} ({})", header.name, set(values))
        });
        let wait_unit =
            if signals.errors.wait_in_milliseconds { "milliseconds" } else { "seconds" };
        self.counts(&signals.counts)
            .fact("bucket_header", list(&signals.bucket_header))
            .fact("wait_header", list(signals.wait_header.iter().map(time_header)))
            .fact("wait_unit", wait_unit)
            .fact("scope_header", list(scope_header))
            .fact("refused_with", set(other_refusals(&api.limits).map(refusal)))
            .fact("final_codes", set(&signals.final_codes))
    }

    pub(super) fn limits(self, api: &Api) -> Self {
        let limits = &api.limits;
        let buckets = api.buckets().map(|(it, note)| {
            (&it.name, Self::new(&note.doc).fact("deprecated", list(&note.deprecated)).bucket(it))
        });
        let ceilings = api.ceilings().map(|(ceiling, note)| {
            let rates = ceiling.rates.iter().map(|it| format!("{} in {:?}", it.limit, it.window));
            let thing = Self::new(&note.doc)
                .fact("scope", word(ceiling.scope))
                .fact("limits", set(rates))
                .fact("host", list(&ceiling.host))
                .fact("operations", set(&note.operations));
            (&ceiling.name, thing)
        });
        self.fact("window", time(&limits.window))
            .fact("concurrency", list(limits.concurrency))
            .fact("retry_delays", list(limits.retry_delays.iter().map(time)))
            .fact("proxy_max_wait", list(api.proxy_max_wait.iter().map(time)))
            .fact("pacing", limits.pacing)
            .fact("counting", list(limits.counting))
            .parts("bucket", buckets)
            .parts("ceiling", ceilings)
            .parts("route", api.routes.iter().map(|it| (&it.operation, Self::route(it))))
    }

    fn bucket(self, bucket: &Bucket) -> Self {
        let limit =
            if bucket.is_unlimited() { UNLIMITED.to_owned() } else { bucket.limit.to_string() };
        let burst = bucket.burst.map(|burst| match burst {
            Bucket::WHOLE_LIMIT => WHOLE_LIMIT.to_owned(),
            burst => burst.to_string(),
        });
        self.fact("limit", limit)
            .fact("window", list(bucket.window.iter().map(time)))
            .fact("burst", list(burst))
            .fact("concurrency", list(bucket.concurrency))
            .fact("per", set(bucket.per.iter().map(key_name)))
            .counts(&bucket.counts)
            .fact("cost_at", set(&bucket.cost_at))
            .fact("needed_at", list(&bucket.needed_at))
    }

    fn counts(self, sources: &CountSources) -> Self {
        self.fact("limit_header", list(&sources.limit_header))
            .fact("remaining_header", list(&sources.remaining_header))
            .fact("used_header", list(&sources.used_header))
            .fact("reset_header", list(sources.reset_header.iter().map(time_header)))
            .fact("limit_at", list(&sources.limit_at))
            .fact("remaining_at", list(&sources.remaining_at))
            .fact("refill_at", list(&sources.refill_at))
            .fact("rounded_to", list(sources.rounded_to))
    }

    fn route(route: &Route) -> Self {
        Self { is_detail: true, ..Self::default() }
            .fact("host", list(&route.host))
            .fact("bucket", &route.bucket)
            .fact("cost", cost(&route.cost))
            .fact("also", also(&route.also))
            .fact("per", list(route.per.iter().map(|(key, argument)| format!("{key}: {argument}"))))
            .fact("timeout", list(route.timeout.iter().map(time)))
    }
}

pub(super) fn also(costs: &[(String, Cost)]) -> String {
    set(costs.iter().map(|(bucket, it)| format!("{bucket}: {}", cost(it))))
}

pub(super) fn cost(cost: &Cost) -> String {
    let steps = cost.steps.iter().map(|(highest, units)| format!("{units} up to {highest}"));
    let parts = [
        ("the items of", list(&cost.items)),
        ("the number in", list(&cost.number)),
        ("in steps of", list(steps)),
        (&*format!("1 for {} bytes of", cost.bytes_per_unit), list(&cost.size)),
        ("like calls with the same", list(&cost.like)),
        ("free with", list(&cost.free_with)),
    ];
    let given = parts.iter().filter(|(_, value)| !value.is_empty());
    let mut words: Vec<_> = given.map(|(what, value)| format!("{what} {value}")).collect();
    if words.is_empty() || cost.units > 1 {
        words.insert(0, cost.units.to_string());
    }
    words.join("; ")
}

fn refusal(rule: &RefusalRule) -> String {
    let mut words = vec![rule.status.to_string()];
    words.extend(rule.when_limited.then(|| "when limited".to_owned()));
    words.extend(rule.code.iter().map(|code| format!("with the code {code}")));
    words.extend(rule.message.iter().map(|message| format!("saying {message:?}")));
    words.extend(rule.value.iter().map(|(place, text)| format!("with {text:?} at {place}")));
    words.extend(rule.bucket.iter().map(|bucket| format!("in {bucket}")));
    words.extend(rule.scope.map(|scope| format!("for the {}", word(scope))));
    words.join(" ")
}

fn time_header(header: &TimeHeader) -> String {
    match header.unit {
        Some(unit) => format!("{} ({})", header.name, word(unit)),
        None => header.name.clone(),
    }
}
