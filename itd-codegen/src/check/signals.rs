//! How the server reports its quota and its refusals.

use itd_limiter::{Host, RefusalStatus, ScopeHeader, Signals, TimeHeader};

use super::names::Claims;
use super::{Checker, copied};
use crate::parse::format::Key;
use crate::parse::limits::{self, When};

const LIMIT_HEADERS: [&str; 5] =
    ["limit_header", "remaining_header", "used_header", "reset_header", "bucket_header"];

impl Checker<'_> {
    pub(super) fn signals(&mut self, hosts: &[Host]) -> Signals {
        let raw = &self.spec.rate_limit;
        if copied(&raw.limit_headers) == Some(false) && !hosts.iter().any(|h| h.limit_headers) {
            let context = "beside `limit_headers: false`";
            raw.keys.refuse(|key| LIMIT_HEADERS.contains(&key), context, self.report);
        }
        let mut signals = Signals::default();
        signals.limit_header = raw.limit_header.as_ref().map(|name| self.header_name(name));
        signals.remaining_header = raw.remaining_header.as_ref().map(|name| self.header_name(name));
        signals.used_header = raw.used_header.as_ref().map(|name| self.header_name(name));
        signals.reset_header = self.time_header(&raw.reset_header);
        signals.bucket_header = raw.bucket_header.as_ref().map(|name| self.header_name(name));
        signals.wait_header = self.time_header(&raw.wait_header);
        signals.scope_header = raw.scope_header.as_ref().and_then(|raw| self.scope_header(raw));
        signals.refused_with = self.refused_with();
        signals.final_codes = raw.final_codes.iter().map(|code| code.value.clone()).collect();
        signals
    }

    fn time_header(&mut self, raw: &Key<limits::TimeHeader>) -> Option<TimeHeader> {
        let raw = raw.as_ref()?;
        let mut header = TimeHeader::new(self.header_name(raw.name.as_ref()?));
        header.unit = copied(&raw.unit);
        Some(header)
    }

    fn scope_header(&mut self, raw: &limits::ScopeHeader) -> Option<ScopeHeader> {
        if let Some(at) = raw.keys.at("values").filter(|_| raw.values.is_empty()) {
            let hint = "write one such as `{ global: host }`";
            self.report.error(at, "a scope header needs a value", hint);
        }
        let mut seen = Claims::default();
        let mut header = ScopeHeader::new(self.header_name(raw.name.as_ref()?));
        for (value, scope) in raw.values.iter() {
            let what = format!("the value `{}`", value.to_lowercase());
            seen.claim(what, &value, "remove one; letter case does not matter", self.report);
            header = header.value(self.header_value(&value), *scope);
        }
        Some(header)
    }

    fn refused_with(&mut self) -> Vec<RefusalStatus> {
        let mut seen = Claims::default();
        let refusals = self.spec.rate_limit.refused_with.iter().filter_map(|raw| {
            let status = raw.status.as_ref()?.0;
            let owner = raw.at.holds(status.to_string());
            seen.claim(format!("the status {status}"), &owner, "remove one", self.report);
            match copied(&raw.when).unwrap_or(When::Always) {
                When::Always => Some(RefusalStatus::Always(status)),
                When::Limited if status == 429 => {
                    self.report.error(raw.at, "every 429 is a refusal", "remove `when`");
                    None
                }
                When::Limited => Some(RefusalStatus::WhenLimited(status)),
            }
        });
        refusals.collect()
    }
}
