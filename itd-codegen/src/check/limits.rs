//! Buckets, ceilings and the other facts of rate limiting.

use std::num::NonZeroU32;

use indexmap::IndexSet;
use itd_limiter::{Bucket, Ceiling, DEFAULT_BUCKET, Host, KeyPart, Limits, Rate, Route};

use super::names::Claims;
use super::{Checker, copied, doc, doc_with};
use crate::diagnostics::At;
use crate::model::{Api, BucketNote, CeilingNote, Errors, Namespace};
use crate::parse::limits::{self, KeyParts};
use crate::parse::shape::{Either, duration};

/// In `per`, whoever makes the call, whichever credential shows that.
pub(super) const ACCOUNT: &str = "account";

/// A route for each operation and each OAuth 2 token URL, and then the spec's own. Aliases come after
/// the other operations, since a request is matched to the first that fits.
pub(super) fn routes(api: &Api) -> Vec<Route> {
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
    let of_operations = operations.into_iter().map(|operation| api.route(operation));
    of_operations.chain(tokens).chain(api.routes.iter().cloned()).collect()
}

impl Checker<'_> {
    /// The limits without their [`routes`]. What the spec leaves out keeps the limiter's default.
    pub(super) fn limits(
        &mut self,
        hosts: Vec<Host>,
        buckets: Vec<Bucket>,
        ceilings: Vec<Ceiling>,
        errors: &Errors,
    ) -> Limits {
        let raw = &self.spec.rate_limit;
        let name = self.spec.name.as_deref().cloned().unwrap_or_default();
        let mut limits = Limits::new(name).signals(self.signals(&hosts, errors));
        limits.hosts = hosts;
        limits.buckets = buckets;
        limits.ceilings = ceilings;
        limits.concurrency = copied(&raw.concurrency).map(NonZeroU32::get);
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
            let bucket = self.declared_bucket(name.value, raw)?.per(per);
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
                Some((smallest, _)) if spec.routes.is_empty() && !spec.operations.is_empty() => (
                    smallest.clone(),
                    "Raw requests that name no bucket. It has the smallest of the other limits.",
                ),
                _ => (Bucket::unlimited(DEFAULT_BUCKET).per(per), ""),
            };
            bucket.name = name.value;
            buckets.push((bucket, BucketNote { variant, doc: doc.to_owned(), deprecated: None }));
        }
        buckets
    }

    fn declared_bucket(&mut self, name: String, raw: &limits::Bucket) -> Option<Bucket> {
        let mut bucket = Bucket::new(name, raw.limit.as_ref()?.0);
        bucket.window = copied(&raw.window);
        bucket.burst = copied(&raw.burst).map(|burst| burst.0);
        bucket.concurrency = copied(&raw.concurrency).map(NonZeroU32::get);
        bucket.counts = self.count_sources(raw);
        bucket.cost_at = self.body_places(&raw.cost_at);
        bucket.needed_at = self.body_place(&raw.needed_at);
        if bucket.is_unlimited() && bucket.burst != Some(Bucket::WHOLE_LIMIT) {
            raw.keys.refuse(|key| key == "burst", "in an unlimited bucket", self.report);
        }
        if !raw.keys.meant("cost_at") {
            raw.keys.refuse(|key| key == "needed_at", "without `cost_at`", self.report);
        }
        let most = copied(&self.spec.rate_limit.concurrency);
        if let Some(own) =
            raw.concurrency.as_ref().filter(|own| most.is_some_and(|it| own.value > it))
        {
            let hint = "lower it, or raise `rate_limit.concurrency`";
            self.report.error(own.at, "this is more than a whole host may have in flight", hint);
        }
        Some(bucket)
    }

    fn key_parts(&mut self, raw: &KeyParts, params: &IndexSet<&str>) -> Vec<KeyPart> {
        let part = |raw: &Either<At<String>, limits::HeaderKey>| match raw {
            Either::Short(word) => Some(self.key_part(word, params)),
            Either::Mapping(key) => Some(self.header_key(key.header.as_ref()?)),
        };
        raw.iter().filter_map(part).collect()
    }

    fn key_part(&mut self, word: &At<String>, params: &IndexSet<&str>) -> KeyPart {
        if let Some(param) = word.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            // A route declares no arguments, so it may have any.
            if !params.contains(param) && self.spec.routes.is_empty() {
                let name = word.at.holds(param.to_owned());
                self.report.unknown("parameter", &name, params.iter().copied());
            }
            return KeyPart::Param(param.to_owned());
        }
        if params.contains(word.as_str())
            && !self.spec.credentials.contains(word)
            && word.value != ACCOUNT
        {
            let hint = format!("write a parameter as `\"{{{}}}\"`", word.value);
            self.report.error(word.at, format!("unknown credential `{}`", word.value), hint);
        } else if word.value != ACCOUNT {
            self.spec.credentials.find("credential", word, self.report);
        }
        // The limiter takes the account for a credential that a call does not have.
        KeyPart::Credential(word.value.clone())
    }

    fn header_key(&mut self, name: &At<String>) -> KeyPart {
        let header = self.header_name(name);
        let carries_credential = self.spec.credentials.iter().any(|(_, raw)| {
            matches!(raw, Either::Mapping(it) if it.header.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(&header)))
        });
        if carries_credential || ["authorization", "cookie"].contains(&header.as_str()) {
            let hint = "name the credential, or `account`";
            self.report.error(name.at, "a header that holds a secret cannot pick a counter", hint);
        }
        KeyPart::Header(header)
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
