//! The server's counters, and a transport that reaches them after a seeded delay.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http::{Request, Response, StatusCode};
use itd_mock::Counter;
use itd_runtime::{Body, BoxFuture, Counting, Transport, TransportError};
use tokio::time::{Instant, sleep};

use super::workload::{Bucket, Millis, Workload};

/// The server runs for this many milliseconds, a whole number of any window, before the workload.
pub(super) const PRELUDE: Millis = 18 * 60_000;

/// The time since the server's start.
pub(super) fn uptime(at: Millis) -> Duration {
    Duration::from_millis((PRELUDE + at).unsigned_abs())
}

/// One bucket's counter, with what else happens to it.
pub(super) struct Quota {
    counter: Counter,
    others: VecDeque<Millis>,
    change: Option<(Millis, u32)>,
}

impl Quota {
    pub(super) fn new(
        bucket: &Bucket,
        counting: Counting,
        window: Duration,
        phase: Duration,
    ) -> Self {
        let mut others = bucket.others.clone();
        others.sort_unstable();
        let counter = Counter::new(counting, bucket.limit, window, phase);
        Self { counter, others: others.into(), change: bucket.change }
    }

    /// Counts a request if there is quota for it, and says whether there was.
    pub(super) fn spend(&mut self, now: Millis) -> bool {
        while let Some(at) = self.others.pop_front_if(|at| *at <= now) {
            self.counter.spend(uptime(at));
        }
        if let Some((_, limit)) = self.change.take_if(|(at, _)| *at <= now) {
            self.counter.set_limit(limit);
        }
        self.counter.spend(uptime(now))
    }
}

/// A request as the server saw it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub at: Millis,
    pub admitted: bool,
}

/// Serves `/0`, `/1` and so on from the quota with that index.
pub(super) struct Server {
    workload: Workload,
    started: Instant,
    state: Mutex<State>,
}

struct State {
    quotas: Vec<Quota>,
    rng: fastrand::Rng,
    arrivals: Vec<Arrival>,
}

impl Server {
    pub(super) fn new(workload: &Workload, quotas: Vec<Quota>, seed: u64) -> Self {
        let state = State { quotas, rng: fastrand::Rng::with_seed(seed), arrivals: Vec::new() };
        Self { workload: workload.clone(), started: Instant::now(), state: Mutex::new(state) }
    }

    pub(super) fn time(&self) -> Millis {
        self.started.elapsed().as_millis() as Millis - PRELUDE
    }

    pub(super) fn instant(&self, at: Millis) -> Instant {
        self.started + uptime(at)
    }

    pub(super) fn take_arrivals(&self) -> Vec<Arrival> {
        std::mem::take(&mut self.state().arrivals)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn travel(&self) {
        let delay = self.state().rng.u64(self.workload.one_way.clone());
        sleep(Duration::from_millis(delay)).await;
    }

    fn answer(&self, bucket: usize) -> Result<Response<Body>, TransportError> {
        let (at, mut state) = (self.time(), self.state());
        let admitted = state.quotas[bucket].spend(at);
        state.arrivals.push(Arrival { at, admitted });
        if state.rng.f64() < self.workload.loss {
            return Err(TransportError::lost("connection reset"));
        }
        let status = if admitted { StatusCode::OK } else { StatusCode::TOO_MANY_REQUESTS };
        let mut response = Response::builder().status(status);
        if self.workload.headers {
            let counter = &state.quotas[bucket].counter;
            response = response
                .header("x-ratelimit-limit", counter.limit())
                .header("x-ratelimit-remaining", counter.left(uptime(at)));
        }
        response.body(Body::from("{}")).map_err(TransportError::lost)
    }
}

impl Transport for Server {
    fn send(
        &self,
        request: Request<Body>,
    ) -> BoxFuture<'_, Result<Response<Body>, TransportError>> {
        Box::pin(async move {
            let bucket = request.uri().path()[1..].parse().map_err(TransportError::unsent)?;
            self.travel().await;
            let response = self.answer(bucket);
            self.travel().await;
            response
        })
    }

    /// Always the same date, so that runs repeat exactly.
    fn now(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(1_800_000_000) + self.started.elapsed()
    }
}
