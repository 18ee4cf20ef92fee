//! How the server reports quota and refusals, in the headers and with the status that its spec names.

use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::response::Response;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use itd_limiter::{Bucket, CountSources, RefusalRule, RefusalScope, Signals, TimeHeader, TimeUnit};
use serde_json::{Value, json};

use crate::clock::Clock;
use crate::counter::Counter;
use crate::reply;

/// Why a request is turned away.
pub(crate) struct Refusal {
    /// How long until it would be admitted.
    pub(crate) wait: Duration,
    pub(crate) scope: RefusalScope,
    /// The request's first bucket, if one of its buckets is the cause.
    pub(crate) bucket: Option<String>,
}

/// What a reply is to say of its limits, whatever else it says.
#[derive(Default)]
pub(crate) struct Announcement {
    pub(crate) headers: HeaderMap,
    /// Each place in a JSON body, with its value.
    values: Vec<(String, Value)>,
}

impl Announcement {
    pub(crate) fn add<'a>(
        &mut self,
        place: impl IntoIterator<Item = &'a String>,
        value: impl Into<Value>,
    ) {
        self.values.extend(place.into_iter().next().cloned().zip(Some(value.into())));
    }

    /// Writes the values into a reply that is a JSON object.
    pub(crate) async fn amend_body(&self, reply: Response) -> Response {
        let is_json =
            reply.headers().get(header::CONTENT_TYPE).is_some_and(|it| it == "application/json");
        if self.values.is_empty() || !is_json {
            return reply;
        }
        let (mut head, body) = reply.into_parts();
        let bytes = to_bytes(body, usize::MAX).await.unwrap_or_default();
        let Ok(mut json @ Value::Object(_)) = serde_json::from_slice(&bytes) else {
            return Response::from_parts(head, bytes.into());
        };
        for (place, value) in &self.values {
            set(&mut json, place, value.clone());
        }
        head.headers.remove(header::CONTENT_LENGTH);
        Response::from_parts(head, Body::from(json.to_string()))
    }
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
        let CountSources { limit_header, remaining_header, used_header, reset_header, .. } =
            &self.signals.counts;
        let counts = [limit_header, remaining_header, used_header].into_iter().flatten();
        let reset = reset_header.iter().map(|header| &header.name);
        counts.chain(reset).flat_map(HeaderName::try_from).collect()
    }

    /// Says what is left of a bucket. The API's own headers tell only of a call's first.
    pub(crate) fn announce(
        &self,
        bucket: &Bucket,
        is_first: bool,
        counter: &Counter,
        window: Duration,
        said: &mut Announcement,
    ) {
        let sources = if bucket.counts.is_empty() && is_first {
            &self.signals.counts
        } else {
            &bucket.counts
        };
        let now = self.clock.elapsed();
        let limit = counter.limit();
        let step = sources.rounded_to.unwrap_or(1);
        let left = counter.remaining(now).saturating_add(step / 2) / step * step;
        // With no other header for the limit, it stands beside what is used.
        let is_alone = sources.limit_header.is_none() && sources.remaining_header.is_none();
        let of_limit = if is_alone && bucket.burst == Some(Bucket::WHOLE_LIMIT) {
            format!("/{limit}")
        } else {
            String::new()
        };
        for (name, count) in [
            (&sources.limit_header, limit.to_string()),
            (&sources.remaining_header, left.to_string()),
            (&sources.used_header, format!("{}{of_limit}", limit.saturating_sub(left))),
        ] {
            if let Some(name) = name {
                insert(&mut said.headers, name, count);
            }
        }
        if let Some(header) = &sources.reset_header {
            self.insert_time(&mut said.headers, header, counter.reset(now));
        }
        said.add(&sources.limit_at, limit);
        said.add(&sources.remaining_at, left);
        said.add(&sources.refill_at, f64::from(limit) / window.as_secs_f64());
    }

    /// Says which bucket a request was charged to.
    pub(crate) fn name(&self, bucket: &str, headers: &mut HeaderMap) {
        if let Some(header) = &self.signals.bucket_header {
            insert(headers, header, bucket.to_owned());
        }
    }

    /// Makes a 429 fit the first rule in `refused_with` that is for such a refusal, if there is one.
    /// If it is `explained`, it gets a refusal's headers.
    pub(crate) fn refuse(
        &self,
        refusal: &Refusal,
        explained: bool,
        mut reply: Response,
    ) -> Response {
        let rule = self.rule_for(refusal);
        if let Some(rule) = rule {
            let status = StatusCode::from_u16(rule.status).unwrap_or(reply.status());
            reply = self.body_for(rule).map_or(reply, |body| reply::json(status, body));
            *reply.status_mut() = status;
        }
        let must_name_wait = rule.is_some_and(|rule| rule.when_limited);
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

    /// A rule that names the bucket comes before those for all.
    fn rule_for(&self, refusal: &Refusal) -> Option<&RefusalRule> {
        let of_scope = |rule: &&RefusalRule| rule.scope.is_none_or(|scope| scope == refusal.scope);
        let rules = || self.signals.refused_with.iter().filter(of_scope);
        let own = rules().find(|rule| rule.bucket.is_some() && rule.bucket == refusal.bucket);
        own.or_else(|| rules().find(|rule| rule.bucket.is_none()))
    }

    /// The body that `rule` asks for, if it asks for one.
    fn body_for(&self, rule: &RefusalRule) -> Option<Value> {
        let places = &self.signals.errors;
        let parts = [
            places.code.first().zip(rule.code.as_ref()),
            places.message.first().zip(rule.message.as_ref()),
            rule.value.as_ref().map(|(place, text)| (place, text)),
        ];
        let mut body = Value::Null;
        for (place, text) in parts.into_iter().flatten() {
            set(&mut body, place, json!(text));
        }
        Some(body).filter(|body| !body.is_null())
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

/// Puts `value` at a place, and makes the lists and objects that lead there.
fn set(mut json: &mut Value, place: &str, value: Value) {
    for key in place.split('.') {
        json = match key.parse::<u8>() {
            Ok(index) => {
                let mut items = json.as_array().cloned().unwrap_or_default();
                items.resize(items.len().max(usize::from(index) + 1), Value::Null);
                *json = items.into();
                &mut json[usize::from(index)]
            }
            Err(_) => {
                if !json.is_object() {
                    *json = json!({});
                }
                &mut json[key]
            }
        };
    }
    *json = value;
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
