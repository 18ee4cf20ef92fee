//! How the server reports quota and refusals, in the headers and with the status that its spec names.

use std::time::Duration;

use axum::response::Response;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use itd_limiter::{RefusalScope, RefusalStatus, Signals, TimeHeader, TimeUnit};

use crate::clock::Clock;
use crate::counter::Counter;

/// Why a request is turned away.
pub(crate) struct Refusal {
    /// How long until it would be admitted.
    pub(crate) wait: Duration,
    pub(crate) scope: RefusalScope,
}

pub(crate) struct Reporter {
    signals: Signals,
    clock: Clock,
}

impl Reporter {
    pub(crate) fn new(signals: Signals, clock: Clock) -> Self {
        Self { signals, clock }
    }

    /// The names of the limit headers.
    pub(crate) fn header_names(&self) -> Vec<HeaderName> {
        let Signals { limit_header, remaining_header, used_header, reset_header, .. } =
            &self.signals;
        let counts = [limit_header, remaining_header, used_header].into_iter().flatten();
        let reset = reset_header.iter().map(|header| &header.name);
        counts.chain(reset).flat_map(HeaderName::try_from).collect()
    }

    /// Fills in the limit headers.
    pub(crate) fn announce(&self, counter: &Counter, now: Duration, headers: &mut HeaderMap) {
        let (signals, limit, left) = (&self.signals, counter.limit(), counter.remaining(now));
        for (name, count) in [
            (&signals.limit_header, limit),
            (&signals.remaining_header, left),
            (&signals.used_header, limit.saturating_sub(left)),
        ] {
            if let Some(name) = name {
                insert(headers, name, count.to_string());
            }
        }
        if let Some(header) = &signals.reset_header {
            self.insert_time(headers, header, counter.reset(now));
        }
    }

    /// Says which bucket a request was charged to.
    pub(crate) fn name(&self, bucket: &str, headers: &mut HeaderMap) {
        if let Some(header) = &self.signals.bucket_header {
            insert(headers, header, bucket.to_owned());
        }
    }

    /// Gives a 429 the first status in `refused_with`, if there is one, and if it is `explained`, a
    /// refusal's headers.
    pub(crate) fn refuse(
        &self,
        refusal: &Refusal,
        explained: bool,
        mut reply: Response,
    ) -> Response {
        let (status, must_name_wait) = match self.signals.refused_with.first() {
            Some(&RefusalStatus::Always(status)) => (StatusCode::from_u16(status).ok(), false),
            Some(&RefusalStatus::WhenLimited(status)) => (StatusCode::from_u16(status).ok(), true),
            _ => (None, false),
        };
        *reply.status_mut() = status.unwrap_or(reply.status());
        if !explained {
            return reply;
        }

        let standard = must_name_wait.then(|| TimeHeader::new(header::RETRY_AFTER.as_str()));
        if let Some(header) = self.signals.wait_header.as_ref().or(standard.as_ref()) {
            self.insert_time(reply.headers_mut(), header, refusal.wait);
        }
        if let Some(header) = &self.signals.scope_header
            && let Some((value, _)) = header.values.iter().find(|(_, it)| *it == refusal.scope)
        {
            insert(reply.headers_mut(), &header.name, value.clone());
        }
        reply
    }

    fn insert_time(&self, headers: &mut HeaderMap, header: &TimeHeader, from_now: Duration) {
        // The time of day drops its last part of a millisecond, which must not bring the time forward.
        let dropped =
            Duration::from_nanos((self.clock.elapsed().subsec_nanos() % 1_000_000).into());
        let since_epoch = (self.clock.since_epoch() + dropped).saturating_add(from_now);
        let number = match header.unit {
            Some(TimeUnit::Milliseconds) => whole_milliseconds(from_now),
            Some(TimeUnit::Epoch) => whole_seconds(since_epoch).into(),
            Some(TimeUnit::EpochMilliseconds) => whole_milliseconds(since_epoch),
            _ => whole_seconds(from_now).into(),
        };
        insert(headers, &header.name, number.to_string());
    }
}

fn insert(headers: &mut HeaderMap, name: &str, value: String) {
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
        headers.insert(name, value);
    }
}

/// Rounded up, so that a client that waits this long is admitted.
pub(crate) fn whole_seconds(time: Duration) -> u64 {
    time.as_secs().saturating_add(u64::from(time.subsec_nanos() > 0))
}

/// Rounded up likewise.
fn whole_milliseconds(time: Duration) -> u128 {
    time.as_nanos().div_ceil(1_000_000)
}
