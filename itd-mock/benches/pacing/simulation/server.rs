//! The server's counters, which requests reach after a seeded delay.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http::{HeaderMap, StatusCode};
use itd_limiter::Counting;
use itd_mock::Counter;
use tokio::time::{Instant, sleep};

use super::workload::{Bucket, Headers, Millis, Workload};

/// The server runs for this many milliseconds, a whole number of any window, before the workload.
pub(super) const PRELUDE: Millis = 18 * 60_000;

/// The time since the server's start.
pub(super) fn uptime(at: Millis) -> Duration {
    Duration::from_millis((PRELUDE + at).unsigned_abs())
}

/// One bucket's counter, with what else happens to it.
pub(super) struct Quota {
    counter: Counter,
    cost: u32,
    others: VecDeque<Millis>,
    change: Option<(Millis, u32)>,
    /// For a server that counts refused requests too: its limit, which `counter` then does not enforce.
    strict_limit: Option<u32>,
}

impl Quota {
    pub(super) fn new(
        bucket: &Bucket,
        workload: &Workload,
        counting: Counting,
        phase: Duration,
    ) -> Self {
        let mut others = bucket.others.clone();
        others.sort_unstable();
        let counter = match workload.burst {
            Some(burst) => {
                Counter::new(Counting::Token, burst, workload.window * burst / bucket.limit, phase)
            }
            None if workload.counts_refusals => {
                Counter::new(counting, u32::MAX, workload.window, phase)
            }
            None => Counter::new(counting, bucket.limit, workload.window, phase),
        };
        let strict_limit = workload.counts_refusals.then_some(bucket.limit);
        Self {
            counter,
            cost: bucket.cost,
            others: others.into(),
            change: bucket.change,
            strict_limit,
        }
    }

    /// Counts a call if there is quota for it, and says whether there was.
    pub(super) fn spend_if_left(&mut self, now: Millis) -> bool {
        while let Some(at) = self.others.pop_front_if(|at| *at <= now) {
            self.counter.spend(uptime(at));
        }
        if let Some((_, limit)) = self.change.take_if(|(at, _)| *at <= now) {
            self.counter.set_limit(limit);
        }
        let unenforced = self.strict_limit.map_or(0, |limit| u32::MAX - limit);
        self.counter.left(uptime(now)).saturating_sub(unenforced) >= self.cost
            && (0..self.cost).all(|_| self.counter.spend(uptime(now)))
    }

    fn spend(&mut self, now: Millis) -> bool {
        let admitted = self.spend_if_left(now);
        if !admitted && self.strict_limit.is_some() {
            self.counter.spend(uptime(now));
        }
        admitted
    }
}

/// A request as the server saw it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub at: Millis,
    pub admitted: bool,
}

/// Serves each bucket from the quota with its index.
pub(super) struct Server {
    workload: Workload,
    started: Instant,
    state: Mutex<State>,
}

struct State {
    quotas: Vec<Quota>,
    rng: fastrand::Rng,
    arrivals: Vec<Arrival>,
    failures: usize,
}

impl Server {
    pub(super) fn new(workload: &Workload, quotas: Vec<Quota>, seed: u64) -> Self {
        let state = State {
            quotas,
            rng: fastrand::Rng::with_seed(seed),
            arrivals: Vec::new(),
            failures: 0,
        };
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

    pub(super) fn note_failure(&self) {
        self.state().failures += 1;
    }

    pub(super) fn failures(&self) -> usize {
        self.state().failures
    }

    /// The reply, unless it is lost.
    pub(super) async fn request(&self, bucket: usize) -> Option<(StatusCode, HeaderMap)> {
        self.travel().await;
        let reply = self.answer(bucket);
        self.travel().await;
        reply
    }

    /// Always the same date, so that runs repeat exactly.
    pub(super) fn now(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(1_800_000_000) + self.started.elapsed()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn travel(&self) {
        let delay = self.state().rng.u64(self.workload.one_way.clone());
        sleep(Duration::from_millis(delay)).await;
    }

    fn answer(&self, bucket: usize) -> Option<(StatusCode, HeaderMap)> {
        let (at, mut state) = (self.time(), self.state());
        let admitted = state.quotas[bucket].spend(at);
        state.arrivals.push(Arrival { at, admitted });
        let (counter, mut headers) = (&state.quotas[bucket].counter, HeaderMap::new());
        let seconds = |time: Duration| time.as_secs() + u64::from(time.subsec_nanos() > 0);
        let style = self.workload.headers;
        if matches!(style, Headers::Counts | Headers::CountsAndReset) {
            headers.insert("x-ratelimit-limit", counter.limit().into());
            headers.insert("x-ratelimit-remaining", counter.left(uptime(at)).into());
        }
        if style == Headers::CountsAndReset {
            let epoch = self.now().duration_since(UNIX_EPOCH).unwrap_or_default();
            headers.insert("x-ratelimit-reset", seconds(epoch + counter.reset(uptime(at))).into());
        }
        if style == Headers::RetryAfter && !admitted {
            headers.insert("retry-after", seconds(counter.wait(uptime(at))).into());
        }
        let status = if admitted { StatusCode::OK } else { StatusCode::TOO_MANY_REQUESTS };
        (state.rng.f64() >= self.workload.loss).then_some((status, headers))
    }
}
