//! Counts for Prometheus. Every label comes from the spec, so callers cannot make them grow.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use itd_limiter::{Event, Limiter};

use super::Reply;
use super::api::Destination;

/// The upper bounds of the histogram of waits, in seconds.
const WAITS: [f64; 7] = [0.01, 0.1, 1.0, 5.0, 15.0, 60.0, f64::INFINITY];

/// Clones share their counts.
#[derive(Clone, Default)]
pub(crate) struct Metrics(Arc<Mutex<Counts>>);

#[derive(Default)]
struct Counts {
    buckets: Vec<BucketCounts>,
    problems: BTreeMap<&'static str, u64>,
    is_store_down: bool,
}

#[derive(Default)]
struct BucketCounts {
    host: String,
    bucket: String,
    replies: BTreeMap<u16, u64>,
    refusals: u64,
    /// How many waits were within each of [`WAITS`].
    waits: [u64; WAITS.len()],
    waited: Duration,
}

impl Metrics {
    /// Listens to the limiter.
    pub(crate) fn observe(&self, event: &Event) {
        match event {
            Event::StoreLost { .. } => self.counts().is_store_down = true,
            Event::StoreRejoined => self.counts().is_store_down = false,
            _ => {}
        }
    }

    pub(super) fn count_wait(&self, to: &Destination<'_>, wait: Duration) {
        let mut counts = self.counts();
        let counts = counts.of(to);
        counts.waited += wait;
        for (count, bound) in counts.waits.iter_mut().zip(WAITS) {
            *count += u64::from(wait.as_secs_f64() <= bound);
        }
    }

    pub(super) fn count_reply(&self, to: &Destination<'_>, status: StatusCode, is_refusal: bool) {
        let mut counts = self.counts();
        let counts = counts.of(to);
        *counts.replies.entry(status.as_u16()).or_default() += 1;
        counts.refusals += u64::from(is_refusal);
    }

    pub(super) fn count_problem(&self, code: &'static str) {
        *self.counts().problems.entry(code).or_default() += 1;
    }

    /// The counts in Prometheus's text format. `open` requests have no reply yet.
    pub(super) fn reply(&self, limiter: &Limiter, open: usize) -> Reply {
        let mut pending = BTreeMap::<String, usize>::new();
        for queue in limiter.queues() {
            *pending.entry(labels(&queue.host, &queue.bucket)).or_default() += queue.pending;
        }
        let mut page = Page::default();
        // Writing to a string cannot fail.
        let _ = self.counts().write(&mut page, &pending, open);
        let mut reply = Reply::new(page.text.into());
        reply
            .headers_mut()
            .insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4"));
        reply
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Counts {
    fn of(&mut self, to: &Destination<'_>) -> &mut BucketCounts {
        let known = self
            .buckets
            .iter()
            .position(|counts| counts.bucket == to.bucket() && counts.host == to.host);
        let index = known.unwrap_or_else(|| {
            let (host, bucket) = (to.host.to_owned(), to.bucket().to_owned());
            self.buckets.push(BucketCounts { host, bucket, ..BucketCounts::default() });
            self.buckets.len() - 1
        });
        &mut self.buckets[index]
    }

    fn write(
        &self,
        page: &mut Page,
        pending: &BTreeMap<String, usize>,
        open: usize,
    ) -> fmt::Result {
        let buckets =
            || self.buckets.iter().map(|counts| (labels(&counts.host, &counts.bucket), counts));
        page.begin("replies_total", "counter", "Replies from the hosts, refusals included.")?;
        for (labels, counts) in buckets() {
            for (status, count) in &counts.replies {
                page.sample(format_args!("{{{labels},status=\"{status}\"}}"), count)?;
            }
        }
        page.begin("refusals_total", "counter", "Requests that a host refused for their rate.")?;
        for (labels, counts) in buckets() {
            page.sample(format_args!("{{{labels}}}"), counts.refusals)?;
        }
        page.begin("wait_seconds", "histogram", "How long each attempt waited before it left.")?;
        for (labels, counts) in buckets() {
            for (count, bound) in counts.waits.iter().zip(WAITS) {
                let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".to_owned() };
                page.sample(format_args!("_bucket{{{labels},le=\"{bound}\"}}"), count)?;
            }
            page.sample(format_args!("_sum{{{labels}}}"), counts.waited.as_secs_f64())?;
            page.sample(format_args!("_count{{{labels}}}"), counts.waits[WAITS.len() - 1])?;
        }
        page.begin("own_replies_total", "counter", "Replies that the proxy made itself.")?;
        for (code, count) in &self.problems {
            page.sample(format_args!("{{code=\"{code}\"}}"), count)?;
        }
        page.begin("waiting_requests", "gauge", "Requests that wait for their turn.")?;
        for (labels, count) in pending {
            page.sample(format_args!("{{{labels}}}"), count)?;
        }
        page.begin("open_requests", "gauge", "Requests that have no reply yet.")?;
        page.sample("", open)?;
        page.begin("store_down", "gauge", "1 while the quota store cannot be reached.")?;
        page.sample("", u8::from(self.is_store_down))
    }
}

fn labels(host: &str, bucket: &str) -> String {
    format!("host={host:?},bucket={bucket:?}")
}

#[derive(Default)]
struct Page {
    text: String,
    /// The metric that is being written.
    name: &'static str,
}

impl Page {
    fn begin(&mut self, name: &'static str, kind: &str, help: &str) -> fmt::Result {
        self.name = name;
        writeln!(self.text, "# HELP itd_proxy_{name} {help}\n# TYPE itd_proxy_{name} {kind}")
    }

    fn sample(&mut self, suffix: impl Display, value: impl Display) -> fmt::Result {
        writeln!(self.text, "itd_proxy_{}{suffix} {value}", self.name)
    }
}
