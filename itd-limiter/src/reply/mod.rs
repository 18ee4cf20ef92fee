//! What a reply means for the limiter.
//!
//! - this file: what the reply says, and whether it is a refusal.
//! - `headers`: the limit headers of every common family; `times` reads their resets and waits.
//! - `body`: the values in its body or its events, which come in pieces; `error` reads an error's.
//! - `consequence`: how each counter is settled, what pauses, and whether the call is repeated.

mod body;
mod consequence;
mod error;
mod headers;
mod times;

use std::time::{Duration, SystemTime};

use http::header::{AGE, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, StatusCode};

use self::body::{BodyReader, Document};
pub(crate) use self::consequence::{Attempt, Blame, Consequence, PAGES_OF_A_BAN, Precedents};
pub use self::error::ErrorParts;
use self::headers::Policies;
use crate::admission::Target;
use crate::counter::Counts;
use crate::time::{LONGEST_WINDOW, Time};
use crate::{Bucket, RefusalRule, RefusalScope, Signals, TimeUnit};

/// What the limiter takes from a reply.
#[derive(Debug)]
pub(crate) struct Reply {
    pub status: StatusCode,
    /// One for each of the call's buckets.
    pub figures: Vec<Figures>,
    /// The policies of its `RateLimit` header, if that names them. The first has the first figures.
    policies: Policies,
    /// What it calls the first counter.
    pub counter: Option<Box<str>>,
    pub error: ErrorParts,
    header_wait: Option<Duration>,
    scope: Option<RefusalScope>,
    /// Its counts and its waits are of another time.
    is_cached: bool,
    is_html: bool,
    /// Absent if the body has nothing to tell.
    body: Option<BodyReader>,
}

/// What a reply says of one bucket.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Figures {
    pub counts: Counts,
    /// What the call has truly cost, and what had to be left for it.
    pub cost: Option<i64>,
    pub needed: Option<i64>,
}

impl Reply {
    /// Reads the head.
    pub(crate) fn new(
        signals: &Signals,
        target: &Target,
        status: StatusCode,
        headers: &HeaderMap,
        now: SystemTime,
    ) -> Self {
        let mut reply = Self {
            status,
            figures: target.buckets().map(|_| Figures::default()).collect(),
            policies: Vec::new(),
            counter: None,
            error: ErrorParts::default(),
            header_wait: None,
            scope: None,
            is_cached: is_cached(headers),
            is_html: has_media_type(headers, "text/html"),
            body: None,
        };
        if !reply.is_cached {
            reply.read_counts(signals, target, headers, now);
        }
        // Some servers send `Retry-After` with every success, where it only repeats the reset.
        let may_be_error = !status.is_success() || reply.rules(signals, target).next().is_some();
        if may_be_error {
            reply.read_refusal_headers(signals, headers, now);
        }
        reply.body = reply.body_reader(signals, target, headers);
        reply
    }

    /// Whether its body could change what the limiter does.
    pub(crate) fn wants_body(&self) -> bool {
        self.body.is_some()
    }

    /// Whether only its body can show if the call is to be repeated.
    pub(crate) fn may_be_error(&self) -> bool {
        self.body.as_ref().is_some_and(BodyReader::looks_for_error)
    }

    pub(crate) fn is_event_stream(&self) -> bool {
        self.body.as_ref().is_some_and(BodyReader::is_event_stream)
    }

    /// Reads the next piece of the body.
    pub(crate) fn read_body(&mut self, signals: &Signals, target: &Target, piece: &[u8]) {
        let Self { body: Some(body), figures, is_cached, error, .. } = self else { return };
        body.read(piece, |document| {
            for (figures, limit) in figures.iter_mut().zip(target.buckets()) {
                figures.read_costs(&limit.bucket.declared, document);
                if limit.policy().reads_counts && !*is_cached {
                    figures.read_counts(&limit.bucket.declared, document);
                }
            }
        });
        if body.looks_for_error() {
            *error = signals.errors.interpret(body.document());
        }
    }

    /// The wait that it names. A wait of zero is no hint.
    pub(crate) fn wait(&self) -> Option<Duration> {
        self.header_wait.max(self.error.wait).filter(|wait| !wait.is_zero() && !self.is_cached)
    }

    pub(crate) fn is_refusal(&self, signals: &Signals, target: &Target) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS || self.refusal_rule(signals, target).is_some()
    }

    /// Whether it is the kind of page that a firewall shows in place of the API.
    pub(crate) fn is_ban_page(&self, signals: &Signals, target: &Target) -> bool {
        self.is_html && self.may_mean_stop() && !self.is_refusal(signals, target)
    }

    pub(crate) fn has_unreadable_count(&self) -> bool {
        self.figures.iter().any(|figures| figures.counts.has_unreadable)
    }

    fn read_counts(
        &mut self,
        signals: &Signals,
        target: &Target,
        headers: &HeaderMap,
        now: SystemTime,
    ) {
        for (index, limit) in target.buckets().enumerate() {
            let own = &limit.bucket.declared.counts;
            let sources = if own.is_empty() { &signals.counts } else { own };
            // Counts that stand in the body are not looked for in the common headers.
            if limit.policy().reads_counts && (sources.has_headers() || sources.is_empty()) {
                let (counts, policies) = headers::counts(sources, headers, now);
                self.figures[index].counts = counts;
                if index == 0 {
                    self.policies = policies;
                }
            }
        }
        if target.policy().reads_counts {
            self.counter = headers::counter(signals, headers, &mut self.figures[0].counts);
        }
    }

    fn read_refusal_headers(&mut self, signals: &Signals, headers: &HeaderMap, now: SystemTime) {
        let wait = |name: &str, unit| Some(times::read(headers, name, unit, now)?.after);
        let own = signals.wait_header.as_ref().and_then(|header| wait(&header.name, header.unit));
        self.header_wait = own.or_else(|| wait(RETRY_AFTER.as_str(), Some(TimeUnit::Seconds)));
        self.scope = signals.scope_header.as_ref().and_then(|header| {
            let sent = headers::lines(headers, &header.name).next()?;
            let (_, scope) = header.values.iter().find(|(it, _)| it.eq_ignore_ascii_case(sent))?;
            Some(*scope)
        });
    }

    fn body_reader(
        &self,
        signals: &Signals,
        target: &Target,
        headers: &HeaderMap,
    ) -> Option<BodyReader> {
        let mut places: Vec<_> =
            target.buckets().flat_map(|it| it.bucket.declared.places()).collect();
        let is_failure = self.status.is_client_error() || self.status.is_server_error();
        if !is_failure && has_media_type(headers, "text/event-stream") {
            return (!places.is_empty()).then(|| BodyReader::of_events(places));
        }
        if !is_failure && self.rules(signals, target).next().is_none() {
            return (!places.is_empty()).then(|| BodyReader::of_result(places));
        }
        places.extend(signals.errors.all());
        places.extend(self.rules(signals, target).filter_map(|it| Some(&*it.value.as_ref()?.0)));
        Some(BodyReader::of_possible_error(places))
    }

    /// The rules for this status and this bucket.
    fn rules<'a>(
        &self,
        signals: &'a Signals,
        target: &Target,
    ) -> impl Iterator<Item = &'a RefusalRule> {
        let is_for_bucket =
            |rule: &RefusalRule| rule.bucket.as_ref().is_none_or(|it| *it == target.bucket.name);
        signals
            .refused_with
            .iter()
            .filter(move |rule| self.status == rule.status && is_for_bucket(rule))
    }

    fn refusal_rule<'a>(&self, signals: &'a Signals, target: &Target) -> Option<&'a RefusalRule> {
        self.rules(signals, target).find(|rule| self.fits(rule))
    }

    fn fits(&self, rule: &RefusalRule) -> bool {
        let document = self.body.as_ref().map(BodyReader::document);
        let is_limited = self.header_wait.or(self.error.wait).is_some()
            || self.all_counts().any(|counts| counts.remaining == Some(0));
        // A web page has no message, but its text may say the same.
        let message = self.error.message.clone().or_else(|| document?.text());
        let says = |part: &String| {
            message.is_some_and(|it| it.to_lowercase().contains(&part.to_lowercase()))
        };
        let has = |(place, text): &(String, String)| {
            document.and_then(|it| it.json.get(place)?.scalar()).as_ref() == Some(text)
        };
        (is_limited || !rule.when_limited)
            && rule.code.as_ref().is_none_or(|code| self.error.code.as_ref() == Some(code))
            && rule.message.as_ref().is_none_or(says)
            && rule.value.as_ref().is_none_or(has)
    }

    fn all_counts(&self) -> impl Iterator<Item = &Counts> {
        let of_buckets = self.figures.iter().map(|figures| &figures.counts);
        of_buckets.chain(self.policies.iter().map(|(_, counts)| counts))
    }

    fn may_mean_stop(&self) -> bool {
        matches!(self.status, StatusCode::FORBIDDEN | StatusCode::SERVICE_UNAVAILABLE)
    }
}

impl Figures {
    fn read_costs(&mut self, bucket: &Bucket, document: &Document) {
        let parts = bucket.cost_at.iter().filter_map(|place| document.count(place));
        self.cost = parts.map(i64::from).reduce(|sum, part| sum + part).or(self.cost);
        let needed = bucket.needed_at.as_ref().and_then(|place| document.count(place));
        self.needed = needed.map(i64::from).or(self.needed);
    }

    fn read_counts(&mut self, bucket: &Bucket, document: &Document) {
        let Self { counts, .. } = self;
        let count = |place: &Option<String>| document.count(place.as_ref()?);
        counts.limit = count(&bucket.counts.limit_at).filter(|&limit| limit > 0).or(counts.limit);
        counts.remaining = count(&bucket.counts.remaining_at).or(counts.remaining);
        counts.rounding = bucket.counts.rounded_to.unwrap_or(0) / 2;

        let refill =
            bucket.counts.refill_at.as_ref().and_then(|it| document.json.get(it)?.number());
        if let (Some(limit), Some(units_a_second)) = (counts.limit, refill) {
            let window = (1000.0 * f64::from(limit) / units_a_second).ceil() as Time;
            counts.window = Some(window).filter(|window| (1..=LONGEST_WINDOW).contains(window));
        }
    }
}

/// A cache says in `Age` how long it has had the reply. Some say 0 of one that they have just fetched.
fn is_cached(headers: &HeaderMap) -> bool {
    headers::lines(headers, AGE.as_str()).any(|age| age.parse::<u64>().is_ok_and(|age| age > 0))
}

fn has_media_type(headers: &HeaderMap, wanted: &str) -> bool {
    let mut values = headers::lines(headers, CONTENT_TYPE.as_str());
    values.any(|value| value.get(..wanted.len()).is_some_and(|it| it.eq_ignore_ascii_case(wanted)))
}
