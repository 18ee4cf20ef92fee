//! How the server reports its quota and its refusals.

use std::num::NonZeroU32;

use itd_limiter::{
    CountSources, ErrorCase, ErrorPlaces, Host, RefusalRule, ScopeHeader, Signals, TimeHeader,
};

use super::names::Claims;
use super::{Checker, copied};
use crate::diagnostics::At;
use crate::model::Errors;
use crate::parse::format::{Key, Words};
use crate::parse::limits::{self, WaitUnit, When};

const LIMIT_HEADERS: [&str; 5] =
    ["limit_header", "remaining_header", "used_header", "reset_header", "bucket_header"];

impl Checker<'_> {
    pub(super) fn signals(&mut self, hosts: &[Host], errors: &Errors) -> Signals {
        let raw = &self.spec.rate_limit;
        if copied(&raw.limit_headers) == Some(false) && !hosts.iter().any(|h| h.limit_headers) {
            let context = "beside `limit_headers: false`";
            raw.keys.refuse(|key| LIMIT_HEADERS.contains(&key), context, self.report);
        }
        let mut signals = Signals::default();
        signals.counts.limit_header = self.header(&raw.limit_header);
        signals.counts.remaining_header = self.header(&raw.remaining_header);
        signals.counts.used_header = self.header(&raw.used_header);
        signals.counts.reset_header = self.time_header(&raw.reset_header);
        signals.bucket_header = self.header(&raw.bucket_header);
        signals.wait_header = self.time_header(&raw.wait_header);
        signals.scope_header = raw.scope_header.as_ref().and_then(|raw| self.scope_header(raw));
        signals.refused_with = self.refused_with();
        signals.final_codes = raw.final_codes.iter().map(|code| code.value.clone()).collect();
        signals.errors = error_places(errors);
        signals.errors.wait_in_milliseconds =
            copied(&raw.wait_unit) == Some(WaitUnit::Milliseconds);
        signals
    }

    /// Where replies tell of one bucket.
    pub(super) fn count_sources(&mut self, raw: &limits::Bucket) -> CountSources {
        let mut sources = CountSources::default();
        sources.limit_header = self.header(&raw.limit_header);
        sources.remaining_header = self.header(&raw.remaining_header);
        sources.used_header = self.header(&raw.used_header);
        sources.reset_header = self.time_header(&raw.reset_header);
        sources.limit_at = self.body_place(&raw.limit_at);
        sources.remaining_at = self.body_place(&raw.remaining_at);
        sources.refill_at = self.body_place(&raw.refill_at);
        sources.rounded_to = copied(&raw.rounded_to).map(NonZeroU32::get);
        if !raw.keys.meant("limit_at") {
            raw.keys.refuse(|key| key == "refill_at", "without `limit_at`", self.report);
        }
        if !["remaining_header", "used_header", "remaining_at"].iter().any(|it| raw.keys.meant(it))
        {
            raw.keys.refuse(|key| key == "rounded_to", "without a count of its own", self.report);
        }
        sources
    }

    pub(super) fn body_place(&mut self, raw: &Key<String>) -> Option<String> {
        self.body_places(&vec![raw.clone()?]).pop()
    }

    pub(super) fn body_places(&mut self, raw: &Words) -> Vec<String> {
        self.inner_places(raw).iter().map(|place| place.join(".")).collect()
    }

    fn header(&mut self, raw: &Key<String>) -> Option<String> {
        Some(self.header_name(raw.as_ref()?))
    }

    fn time_header(&mut self, raw: &Key<limits::TimeHeader>) -> Option<TimeHeader> {
        let raw = raw.as_ref()?;
        let mut header = TimeHeader::new(self.header(&raw.name)?);
        header.unit = copied(&raw.unit);
        Some(header)
    }

    fn scope_header(&mut self, raw: &limits::ScopeHeader) -> Option<ScopeHeader> {
        if let Some(at) = raw.keys.at("values").filter(|_| raw.values.is_empty()) {
            let hint = "write one such as `{ global: host }`";
            self.report.error(at, "a scope header needs a value", hint);
        }
        let mut seen = Claims::default();
        let mut header = ScopeHeader::new(self.header(&raw.name)?);
        for (value, scope) in raw.values.iter() {
            let what = format!("the value `{}`", value.to_lowercase());
            seen.claim(what, &value, "remove one; letter case does not matter", self.report);
            header = header.value(self.header_value(&value), *scope);
        }
        Some(header)
    }

    fn refused_with(&mut self) -> Vec<RefusalRule> {
        let mut seen = Claims::default();
        let mut rules = Vec::new();
        for raw in &self.spec.rate_limit.refused_with {
            let Some(rule) = self.refusal_rule(raw) else { continue };
            if !looks_at_body(&rule) && rule.bucket.is_none() {
                let status = raw.at.holds(rule.status.to_string());
                seen.claim(
                    format!("the status {}", rule.status),
                    &status,
                    "remove one",
                    self.report,
                );
            }
            rules.push(rule);
        }
        rules
    }

    fn refusal_rule(&mut self, raw: &At<limits::Refusal>) -> Option<RefusalRule> {
        let status = raw.status.as_ref()?;
        let mut rule = RefusalRule::status(status.0);
        rule.when_limited = matches!(copied(&raw.when), Some(When::Limited));
        rule.code = raw.code.as_deref().map(|code| code.0.clone());
        rule.message = raw.message.as_deref().cloned();
        rule.scope = copied(&raw.scope);
        if raw.keys.meant("at") || raw.keys.meant("is") {
            raw.keys.require("at", raw.at, self.report);
            raw.keys.require("is", raw.at, self.report);
            rule.value = Some((self.body_place(&raw.value.at)?, raw.is.as_ref()?.0.clone()));
        }
        if let Some(bucket) = &raw.bucket {
            self.spec.buckets.find("bucket", bucket, self.report);
            rule.bucket = Some(bucket.value.clone());
        }
        if let Some(message) = raw.message.as_ref().filter(|message| message.trim().is_empty()) {
            self.report.error(message.at, "every message has this in it", "write a part of one");
        }
        if rule.status == 429 && rule.when_limited {
            self.report.error(raw.at, "every 429 is a refusal", "remove `when`");
        }
        // Otherwise every write that succeeded would be sent again.
        if rule.status < 400 && !looks_at_body(&rule) {
            let message = format!("a {} is a refusal only by what its body says", rule.status);
            self.report.error(status.at, message, "add a `code` or a `message`");
        }
        Some(rule)
    }
}

fn looks_at_body(rule: &RefusalRule) -> bool {
    rule.code.is_some() || rule.message.is_some() || rule.value.is_some()
}

/// The parts of `errors` that the limiter reads.
fn error_places(errors: &Errors) -> ErrorPlaces {
    let mut own = ErrorPlaces::default();
    for (part, places) in &errors.places {
        let places = places.iter().map(|place| place.join(".")).collect();
        match *part {
            "code" => own.code = places,
            "message" => own.message = places,
            "wait" => own.wait = places,
            _ => {}
        }
    }
    if let Some(cases) = &errors.cases {
        own.cases.clear();
        for case in cases {
            let added = own.cases.push_mut(ErrorCase::new(case.at.join("."), &case.is));
            added.code = case.code.clone();
            added.message = case.message.clone();
        }
    }
    own
}
