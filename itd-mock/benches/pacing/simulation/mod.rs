//! The limiter against the mock's counters, in virtual time.

mod real;
mod server;
mod vendors;
mod workload;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use itd_limiter::{
    Change, Charge, Counting, Limiter, Limits, MemoryStore, Options, Pacing, Snapshot, Store,
    StoreFuture, Swap,
};
use tokio::time::{sleep_until, timeout};

pub(crate) use real::RealServer;
pub(crate) use server::Arrival;
use server::{PRELUDE, Quota, Server};
pub(crate) use vendors::Batch;
pub(crate) use workload::{Bucket, Headers, Millis, Workload};

/// Requests in flight for each process.
const CONCURRENCY: usize = 6;

/// What the clients know of the counting rule at the start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Knowledge {
    Unknown,
    /// The rule, but not where the server's windows begin.
    Declared,
    /// The rule, and where they begin.
    Known,
    /// Whatever an earlier backlog in another bucket has shown.
    Remembered,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scenario<'a> {
    pub workload: &'a Workload,
    pub pacing: Pacing,
    pub knowledge: Knowledge,
    pub counting: Counting,
    /// How far into one of the server's windows the workload starts.
    pub phase: Duration,
    pub seed: u64,
}

/// What the server saw, and how long each call took.
#[derive(Debug)]
pub(crate) struct Run {
    pub arrivals: Vec<Arrival>,
    /// When each call was made, and when it had its result.
    calls: Vec<(Millis, Millis)>,
    /// How often a call was refused until the limiter gave it up.
    pub failures: usize,
}

impl Run {
    pub(crate) fn refused(&self) -> usize {
        self.arrivals.iter().filter(|arrival| !arrival.admitted).count()
    }

    /// The ideal mean time to a result over ours.
    pub(crate) fn wait_efficiency(&self, ideal: &Self) -> f64 {
        let mean = |run: &Self| {
            let total: Millis = run.calls.iter().map(|(made, done)| done - made).sum();
            total / run.calls.len() as Millis
        };
        efficiency(mean(ideal), mean(self))
    }

    /// The ideal time of the last result over ours.
    pub(crate) fn finish_efficiency(&self, ideal: &Self) -> f64 {
        let last = |run: &Self| run.calls.iter().map(|(_, done)| *done).max().unwrap_or(0);
        efficiency(last(ideal), last(self))
    }
}

/// A second is added to both, so that times near zero compare sanely.
fn efficiency(ideal: Millis, measured: Millis) -> f64 {
    (ideal + 1000) as f64 / (measured + 1000) as f64
}

pub(crate) fn geometric_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let logs: Vec<f64> = values.into_iter().map(f64::ln).collect();
    (logs.iter().sum::<f64>() / logs.len() as f64).exp()
}

impl Scenario<'_> {
    /// Makes every call, again if it fails. Panics if that takes hours.
    pub(crate) fn run(&self) -> Run {
        fastrand::seed(self.seed);
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build().expect("a runtime");
        let run =
            runtime.block_on(async { timeout(Duration::from_secs(4 * 3600), self.play()).await });
        run.unwrap_or_else(|_| panic!("stalled: {self:?}"))
    }

    /// The run of a client that sees the server's counters.
    pub(crate) fn ideal(&self) -> Run {
        let Workload { buckets, processes, one_way, .. } = self.workload;
        let one_way = one_way.start().midpoint(*one_way.end()) as Millis;
        let mut quotas = self.quotas(buckets);
        let mut queues: Vec<VecDeque<Millis>> = vec![VecDeque::new(); buckets.len()];
        self.workload.calls().into_iter().for_each(|(at, bucket)| queues[bucket].push_back(at));
        let mut free_at = vec![0; CONCURRENCY * processes];
        let mut run = Run { arrivals: Vec::new(), calls: Vec::new(), failures: 0 };
        let mut now = 0;
        while queues.iter().any(|queue| !queue.is_empty()) {
            for (queue, quota) in queues.iter_mut().zip(&mut quotas) {
                while let Some(slot) = free_at.iter_mut().find(|at| **at <= now)
                    && let Some(made) =
                        queue.pop_front_if(|at| *at <= now && quota.spend_if_left(now + one_way))
                {
                    *slot = now + 2 * one_way;
                    run.arrivals.push(Arrival { at: now + one_way, admitted: true });
                    run.calls.push((made, *slot));
                }
            }
            now += 10;
        }
        run
    }

    fn quotas(&self, buckets: &[Bucket]) -> Vec<Quota> {
        let quota = |bucket| Quota::new(bucket, self.workload, self.counting, self.phase);
        buckets.iter().map(quota).collect()
    }

    async fn play(&self) -> Run {
        let earlier = Bucket::new(90, [-PRELUDE; 400]);
        let buckets = [&self.workload.buckets[..], std::slice::from_ref(&earlier)].concat();
        let server = Arc::new(Server::new(self.workload, self.quotas(&buckets), self.seed));
        let clients = self.clients(&buckets, &server);
        let make = |calls: Vec<(Millis, usize)>| {
            let calls = calls.into_iter().zip(clients.iter().cycle());
            join_all(calls.map(|((at, bucket), client)| {
                call(client, &server, (bucket, buckets[bucket].cost), at)
            }))
        };
        if self.knowledge == Knowledge::Remembered {
            make(earlier.calls.iter().map(|at| (*at, buckets.len() - 1)).collect()).await;
            server.take_arrivals();
        }
        let calls = make(self.workload.calls()).await;
        Run { arrivals: server.take_arrivals(), calls, failures: server.failures() }
    }

    fn clients(&self, buckets: &[Bucket], server: &Arc<Server>) -> Vec<Limiter> {
        let mut limits = Limits::new("simulation").window(self.workload.declared_window);
        for (index, bucket) in buckets.iter().enumerate() {
            let mut declared = itd_limiter::Bucket::new(index.to_string(), bucket.declared);
            declared.burst = self.workload.declared_burst;
            limits = limits.bucket(declared);
        }
        let mut options = Options::default().pacing(self.pacing).concurrency(CONCURRENCY);
        if matches!(self.knowledge, Knowledge::Declared | Knowledge::Known) {
            options = options.counting(self.counting);
        }
        if self.knowledge == Knowledge::Known {
            let start = server.now() + (server.instant(0) - tokio::time::Instant::now());
            options = options.window_start(start - self.phase);
        }
        let store = Arc::new(DatedStore(MemoryStore::new(), server.clone()));
        let client = |_| {
            let clock = server.clone();
            let mut options = options.clone().clock(move || clock.now());
            if self.workload.processes > 1 {
                options = options.store(store.clone());
            }
            Limiter::with_options(limits.clone(), options).expect("valid limits")
        };
        (0..self.workload.processes).map(client).collect()
    }
}

/// Makes a call until it succeeds, and returns when it was made and when it had its result.
async fn call(
    limiter: &Limiter,
    server: &Server,
    (bucket, cost): (usize, u32),
    at: Millis,
) -> (Millis, Millis) {
    sleep_until(server.instant(at)).await;
    let fresh = Charge::bucket(bucket.to_string()).cost(cost);
    let mut charge = fresh.clone();
    loop {
        let permit = limiter.acquire(charge).await.expect("a call that fits");
        charge = fresh.clone();
        let Some((status, headers)) = server.request(bucket).await else { continue };
        match permit.settle(status, &headers).map(|refusal| refusal.next_turn) {
            None => return (at, server.time()),
            Some(Some(turn)) => charge = charge.turn(turn),
            Some(None) => server.note_failure(),
        }
    }
}

/// A store that goes by the simulation's date.
struct DatedStore(MemoryStore, Arc<Server>);

impl Store for DatedStore {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        Box::pin(async move { Ok(Snapshot::new(self.1.now(), self.0.load(keys).await?.values)) })
    }

    fn swap<'a>(&'a self, changes: &'a [Change], has_turn: bool) -> StoreFuture<'a, Swap> {
        self.0.swap(changes, has_turn)
    }
}
