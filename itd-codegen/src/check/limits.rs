//! Buckets, ceilings and the other facts of rate limiting.

use std::num::NonZeroU32;

use indexmap::IndexSet;
use itd_limiter::{Bucket, Ceiling, DEFAULT_BUCKET, Host, KeyPart, Limits, Rate, Route};

use super::names::Claims;
use super::{Checker, copied, doc, doc_with};
use crate::diagnostics::At;
use crate::model::{Api, BucketNote, CeilingNote, Namespace, Operation};
use crate::parse::format::Words;
use crate::parse::limits;
use crate::parse::shape::duration;

/// A route for each operation, and for each OAuth 2 token URL. Aliases come after the rest, since a
/// request is matched to the first that fits.
pub(super) fn routes(api: &Api) -> Vec<Route> {
    let route = |operation: &Operation| {
        let mut route = Route::new(operation.method.as_str(), &operation.path)
            .operation(&operation.id)
            .bucket(&operation.bucket)
            .cost(operation.cost.clone());
        route.host = Some(operation.host.clone()).filter(|host| !api.is_first_host(host));
        route.per.clone_from(&operation.per);
        route.ceilings = api.ceilings_naming(operation).map(|it| it.name.clone()).collect();
        route
    };
    let tokens = api.credentials.iter().filter_map(|credential| {
        let service = credential.token_service()?;
        let mut route = Route::new("POST", service.path.split('?').next()?)
            .operation(format!("{}.token", credential.name))
            .bucket(&service.bucket);
        route.host = Some(service.host.clone()).filter(|host| !api.is_first_host(host));
        Some(route)
    });
    let mut operations: Vec<_> = api.operations.iter().collect();
    operations.sort_by_key(|operation| operation.route_owner().is_some());
    operations.into_iter().map(route).chain(tokens).collect()
}

impl Checker<'_> {
    /// The limits without their [`routes`]. What the spec leaves out keeps the limiter's default.
    pub(super) fn limits(
        &mut self,
        hosts: Vec<Host>,
        buckets: Vec<Bucket>,
        ceilings: Vec<Ceiling>,
    ) -> Limits {
        let raw = &self.spec.rate_limit;
        let name = self.spec.name.as_deref().cloned().unwrap_or_default();
        let mut limits = Limits::new(name).signals(self.signals(&hosts));
        (limits.hosts, limits.buckets, limits.ceilings) = (hosts, buckets, ceilings);
        limits.window = copied(&raw.window).unwrap_or(limits.window);
        limits.retry_delays = raw.retry_delays.as_deref().cloned().unwrap_or(limits.retry_delays);
        limits.pacing = copied(&raw.pacing).unwrap_or(limits.pacing);
        limits.counting = copied(&raw.counting);
        limits
    }

    pub(super) fn buckets(&mut self) -> Vec<(Bucket, BucketNote)> {
        let spec = self.spec;
        let params = self.parameter_names();
        let per = self.key_parts(&spec.rate_limit.per, &params);

        let mut variants = Claims::default();
        let buckets = spec.buckets.iter().filter_map(|(name, raw)| {
            let per = raw
                .keys
                .at("per")
                .map_or_else(|| per.clone(), |_| self.key_parts(&raw.per, &params));
            let variant = self.declare(&name, Namespace::Variant, &mut variants)?;
            let mut bucket = Bucket::new(name.value, raw.limit.as_ref()?.0).per(per);
            if bucket.is_unlimited() {
                raw.keys.refuse(|key| key == "burst", "in an unlimited bucket", self.report);
            }
            bucket.window = copied(&raw.window);
            bucket.burst = copied(&raw.burst).map(NonZeroU32::get);
            bucket.concurrency = copied(&raw.concurrency).map(NonZeroU32::get);
            let doc = doc_with(&raw.doc, &raw.deprecated);
            Some((
                bucket,
                BucketNote { variant, doc, deprecated: raw.deprecated.as_deref().cloned() },
            ))
        });
        let mut buckets: Vec<_> = buckets.collect();

        // Raw requests need `default` even when every operation names another bucket.
        if !spec.buckets.contains(DEFAULT_BUCKET)
            && let name =
                spec.keys.at("buckets").unwrap_or_default().holds(DEFAULT_BUCKET.to_owned())
            && let Some(variant) = self.declare(&name, Namespace::Variant, &mut variants)
        {
            let (mut bucket, doc) = match buckets.iter().min_by_key(|(bucket, _)| bucket.limit) {
                Some((smallest, _)) => (
                    smallest.clone(),
                    "Raw requests that name no bucket. It has the smallest of the other limits.",
                ),
                None => (Bucket::unlimited(DEFAULT_BUCKET).per(per), ""),
            };
            bucket.name = name.value;
            buckets.push((bucket, BucketNote { variant, doc: doc.to_owned(), deprecated: None }));
        }
        buckets
    }

    fn key_parts(&mut self, words: &Words, params: &IndexSet<&str>) -> Vec<KeyPart> {
        let mut part = |word: &At<String>| match word
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'))
        {
            Some(param) => {
                if !params.contains(param) {
                    self.report.unknown(
                        "parameter",
                        &word.at.holds(param.to_owned()),
                        params.iter().copied(),
                    );
                }
                KeyPart::Param(param.to_owned())
            }
            None => {
                if params.contains(word.as_str()) && !self.spec.credentials.contains(word) {
                    let hint = format!("write a parameter as `\"{{{}}}\"`", word.value);
                    self.report.error(
                        word.at,
                        format!("unknown credential `{}`", word.value),
                        hint,
                    );
                } else {
                    self.spec.credentials.find("credential", word, self.report);
                }
                KeyPart::Credential(word.value.clone())
            }
        };
        words.iter().map(&mut part).collect()
    }

    pub(super) fn ceilings(&mut self) -> Vec<(Ceiling, CeilingNote)> {
        self.spec
            .ceilings
            .iter()
            .filter_map(|(name, ceiling)| self.ceiling(name, ceiling))
            .collect()
    }

    fn ceiling(
        &mut self,
        name: At<String>,
        raw: &limits::Ceiling,
    ) -> Option<(Ceiling, CeilingNote)> {
        self.plain_name(&name);
        if let Some(at) = raw.keys.at("limits").filter(|_| raw.limits.is_empty()) {
            self.report.error(at, "a ceiling needs a limit", "write one such as `{ 1m: 30 }`");
        }
        let mut windows = Claims::default();
        let rates = raw.limits.iter().filter_map(|(text, limit)| {
            let window = duration(&text, self.report)?;
            windows.claim(format!("the window of {window:?}"), &text, "remove one", self.report);
            Some(Rate::new(limit.get(), window))
        });
        let rates: Vec<_> = rates.collect();

        if let Some(host) = &raw.host {
            self.spec.hosts.find("host", host, self.report);
        } else if raw.operations.is_empty() && !raw.keys.meant("host") {
            self.report.error(
                name.at,
                "this ceiling covers nothing",
                "give it `operations` or a `host`",
            );
        }
        let mut operations = IndexSet::new();
        for id in &raw.operations {
            if let Some(operation) = self.spec.operations.find("operation", id, self.report) {
                operations.insert(operation.alias_of.as_ref().unwrap_or(id).value.clone());
            }
        }
        let mut ceiling = Ceiling::new(name.value, copied(&raw.scope)?, rates);
        ceiling.host = raw.host.as_deref().cloned();
        let operations = operations.into_iter().collect();
        Some((ceiling, CeilingNote { doc: doc(&raw.doc), operations }))
    }
}
