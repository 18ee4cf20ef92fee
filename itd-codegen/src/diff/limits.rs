//! The facts of rate limiting. No user's code depends on their values.

use itd_limiter::{Cost, TimeHeader};

use super::{Thing, list, set, time};
use crate::model::{Api, key_name, never_checked, other_refusals, word};
use crate::parse::limits::UNLIMITED;

impl Thing {
    pub(super) fn signals(self, api: &Api) -> Self {
        let (limits, signals) = (&api.limits, &api.limits.signals);
        let time_header = |header: &TimeHeader| match header.unit {
            Some(unit) => format!("{} ({})", header.name, word(unit)),
            None => header.name.clone(),
        };
        let scope_header = signals.scope_header.iter().map(|header| {
            let values = header.values.iter().map(|(value, it)| format!("{value}: {}", word(it)));
            format!("{} ({})", header.name, set(values))
        });
        let refusals = other_refusals(limits).map(|(status, only_limited)| {
            format!("{status}{}", if only_limited { " when limited" } else { "" })
        });
        self.fact("limit_header", list(&signals.limit_header))
            .fact("remaining_header", list(&signals.remaining_header))
            .fact("used_header", list(&signals.used_header))
            .fact("reset_header", list(signals.reset_header.iter().map(time_header)))
            .fact("bucket_header", list(&signals.bucket_header))
            .fact("wait_header", list(signals.wait_header.iter().map(time_header)))
            .fact("scope_header", list(scope_header))
            .fact("refused_with", set(refusals))
            .fact("final_codes", set(&signals.final_codes))
    }

    pub(super) fn limits(self, api: &Api) -> Self {
        let limits = &api.limits;
        let buckets = api.buckets().map(|(bucket, note)| {
            let limit =
                if bucket.is_unlimited() { UNLIMITED.to_owned() } else { bucket.limit.to_string() };
            let thing = Self::new(&note.doc)
                .fact("deprecated", list(&note.deprecated))
                .fact("limit", limit)
                .fact("window", list(bucket.window.iter().map(time)))
                .fact("burst", list(bucket.burst))
                .fact("concurrency", list(bucket.concurrency))
                .fact("per", set(bucket.per.iter().map(key_name)));
            (&bucket.name, thing)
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
            .fact("retry_delays", list(limits.retry_delays.iter().map(time)))
            .fact("pacing", limits.pacing)
            .fact("counting", list(limits.counting))
            .parts("bucket", buckets)
            .parts("ceiling", ceilings)
    }
}

pub(super) fn cost(cost: &Cost) -> String {
    match cost {
        Cost::Units(units) => units.to_string(),
        Cost::Items(list) => format!("the items of {list}"),
        other => never_checked(other),
    }
}
