//! Counts for Prometheus. Every label comes from the spec, so callers cannot make them grow.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use hyper::{Response, StatusCode};
use itd_limiter::{Event, Limiter};
use itd_runtime::Body;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::api::Destination;
use crate::problem::own_reply;

/// The upper bounds of the histogram of waits, in seconds.
const WAITS: [f64; 6] = [0.01, 0.1, 1.0, 5.0, 15.0, 60.0];

/// Clones share their counts.
#[derive(Clone)]
pub(crate) struct Metrics {
    replies: Family<ReplyLabels, Counter>,
    refusals: Family<BucketLabels, Counter>,
    waits: Family<BucketLabels, Histogram, fn() -> Histogram>,
    own_replies: Family<ProblemLabels, Counter>,
    store_down: Gauge,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct BucketLabels {
    host: String,
    bucket: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ReplyLabels {
    host: String,
    bucket: String,
    status: u16,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ProblemLabels {
    code: &'static str,
}

impl BucketLabels {
    fn of(to: &Destination<'_>) -> Self {
        Self { host: to.host.name.clone(), bucket: to.bucket().to_owned() }
    }
}

impl Metrics {
    pub(crate) fn new() -> Self {
        Self {
            replies: Family::default(),
            refusals: Family::default(),
            waits: Family::new_with_constructor(|| Histogram::new(WAITS)),
            own_replies: Family::default(),
            store_down: Gauge::default(),
        }
    }

    /// Listens to the limiter.
    pub(crate) fn observe(&self, event: &Event) {
        match event {
            Event::StoreLost { .. } => _ = self.store_down.set(1),
            Event::StoreRejoined => _ = self.store_down.set(0),
            _ => {}
        }
    }

    pub(crate) fn count_wait(&self, to: &Destination<'_>, wait: Duration) {
        self.waits.get_or_create(&BucketLabels::of(to)).observe(wait.as_secs_f64());
    }

    pub(crate) fn count_reply(&self, to: &Destination<'_>, status: StatusCode, is_refusal: bool) {
        let labels = BucketLabels::of(to);
        self.refusals.get_or_create(&labels).inc_by(is_refusal.into());
        let BucketLabels { host, bucket } = labels;
        self.replies.get_or_create(&ReplyLabels { host, bucket, status: status.as_u16() }).inc();
    }

    pub(crate) fn count_problem(&self, code: &'static str) {
        self.own_replies.get_or_create(&ProblemLabels { code }).inc();
    }

    /// The page of counts. `open` requests have no reply yet.
    pub(crate) fn reply(&self, limiter: &Limiter, open: usize) -> Response<Body> {
        let waiting = Family::<BucketLabels, Gauge<u64, AtomicU64>>::default();
        for queue in limiter.queues() {
            let labels = BucketLabels { host: queue.host, bucket: queue.bucket };
            waiting.get_or_create(&labels).inc_by(queue.pending as u64);
        }
        let open_requests = Gauge::<u64, AtomicU64>::default();
        open_requests.set(open as u64);

        let Self { replies, refusals, waits, own_replies, store_down } = self.clone();
        let mut all = Registry::with_prefix("itd_proxy");
        all.register("replies", "Replies from the hosts, refusals included", replies);
        all.register("refusals", "Requests that a host refused for their rate", refusals);
        all.register("wait_seconds", "How long each attempt waited before it left", waits);
        all.register("own_replies", "Replies that the proxy made itself", own_replies);
        all.register("waiting_requests", "Requests that wait for quota or a slot", waiting);
        all.register("open_requests", "Requests that have no reply yet", open_requests);
        all.register("store_down", "1 while the quota store cannot be reached", store_down);
        let mut page = String::new();
        // Writing to a string cannot fail.
        let _ = text::encode(&mut page, &all);
        own_reply("application/openmetrics-text; version=1.0.0; charset=utf-8", page)
    }
}
