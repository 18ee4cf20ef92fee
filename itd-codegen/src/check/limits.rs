//! Buckets, ceilings and the other facts of rate limiting.

use std::num::NonZeroU32;
use std::time::Duration;

use indexmap::IndexSet;

use super::names::Claims;
use super::{Checker, copied, doc};
use crate::diagnostics::At;
use crate::model::{Bucket, Ceiling, DEFAULT_BUCKET, KeyPart, Namespace, RateLimit, word};
use crate::parse::format::{self, Pacing, Words};
use crate::parse::shape::duration;

impl Checker<'_> {
    pub(super) fn rate_limit(&mut self) -> RateLimit {
        let raw = &self.spec.rate_limit;
        let remaining_header = raw.remaining_header.as_ref().map(|name| self.header_name(name));
        // The runtime's default only reacts to that header, so without it nothing would be paced.
        let fallback = remaining_header.is_none().then_some(&Pacing::Adaptive);
        let reset = raw.reset_header.as_ref();
        RateLimit {
            window: copied(&raw.window).unwrap_or(Duration::from_secs(60)),
            limit_header: raw.limit_header.as_ref().map(|name| self.header_name(name)),
            remaining_header,
            reset_header: reset.and_then(|reset| {
                Some((self.header_name(reset.name.as_ref()?), copied(&reset.unit)?))
            }),
            retry_delays: raw.retry_delays.as_deref().cloned(),
            pacing: raw.pacing.as_deref().or(fallback).map(word),
            counting: raw.counting.as_deref().map(word),
        }
    }

    pub(super) fn buckets(&mut self) -> Vec<Bucket> {
        let spec = self.spec;
        self.require_some("buckets", spec.buckets.is_empty(), "default: { limit: 60 }");
        let paths = spec.operations.iter().filter_map(|(_, operation)| operation.path.as_deref());
        let params: IndexSet<_> =
            paths.flat_map(|path| path.split(['{', '}']).skip(1).step_by(2)).collect();
        let per = self.key_parts(&spec.rate_limit.per, &params);

        let mut variants = Claims::default();
        let buckets = spec.buckets.iter().filter_map(|(name, bucket)| {
            let per = bucket
                .keys
                .at("per")
                .map_or_else(|| per.clone(), |_| self.key_parts(&bucket.per, &params));
            Some(Bucket {
                variant: self.declare(&name, Namespace::Variant, &mut variants)?,
                name: name.value,
                doc: doc(&bucket.doc),
                limit: bucket.limit.as_ref()?.get(),
                window: copied(&bucket.window),
                concurrency: copied(&bucket.concurrency).map(NonZeroU32::get),
                per,
            })
        });
        let mut buckets: Vec<_> = buckets.collect();

        // Raw requests need `default` even when every operation names another bucket.
        if !spec.buckets.contains(DEFAULT_BUCKET)
            && let Some(smallest) = buckets.iter().min_by_key(|bucket| bucket.limit)
            && let name =
                spec.keys.at("buckets").unwrap_or_default().holds(DEFAULT_BUCKET.to_owned())
            && let Some(variant) = self.declare(&name, Namespace::Variant, &mut variants)
        {
            let doc = "Raw requests that name no bucket. It has the smallest of the other limits."
                .to_owned();
            buckets.push(Bucket { name: name.value, variant, doc, ..smallest.clone() });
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
                        "path parameter",
                        &word.at.holds(param.to_owned()),
                        params.iter().copied(),
                    );
                }
                KeyPart::Param(param.to_owned())
            }
            None => {
                if params.contains(word.as_str()) && !self.spec.credentials.contains(word) {
                    let hint = format!("write a path parameter as `\"{{{}}}\"`", word.value);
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

    pub(super) fn ceilings(&mut self) -> Vec<Ceiling> {
        self.spec
            .ceilings
            .iter()
            .filter_map(|(name, ceiling)| self.ceiling(name, ceiling))
            .collect()
    }

    fn ceiling(&mut self, name: At<String>, raw: &format::Ceiling) -> Option<Ceiling> {
        self.plain_name(&name);
        if let Some(at) = raw.keys.at("limits").filter(|_| raw.limits.is_empty()) {
            self.report.error(at, "a ceiling needs a limit", "write one such as `{ 1m: 30 }`");
        }
        let mut windows = Claims::default();
        let rates = raw.limits.iter().filter_map(|(text, limit)| {
            let window = duration(&text, self.report)?;
            windows.claim(format!("the window of {window:?}"), &text, "remove one", self.report);
            Some((limit.get(), window))
        });
        let rates = rates.collect();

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
        Some(Ceiling {
            name: name.value,
            doc: doc(&raw.doc),
            scope: copied(&raw.scope)?,
            rates,
            host: raw.host.as_deref().cloned(),
            operations: operations.into_iter().collect(),
        })
    }
}
