//! Many limiters on one Redis server, each with its own connection, near it and far from it.
//!
//! Every limiter always has calls waiting. With ample quota only the store holds them back; under
//! the ceiling they compete for 90 requests in any 10 s. It needs `redis-server`.
#![allow(clippy::unwrap_used)]

#[path = "../tests/stores/support/server.rs"]
mod server;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use itd_limiter::http::{HeaderMap, StatusCode};
use itd_limiter::*;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use self::server::Server;

const FLEETS: [usize; 3] = [4, 32, 128];
const CEILING: Rate = Rate::new(90, Duration::from_secs(10));
const REPLY_TIME: Duration = Duration::from_millis(20);
/// Each makes one call after another.
const CALLERS: usize = 12;

#[derive(Default)]
struct Figures {
    sent: Mutex<Vec<Instant>>,
    round_trips: AtomicUsize,
    outages: AtomicUsize,
}

struct Counted(RedisStore, Arc<Figures>);

impl Store for Counted {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        self.1.round_trips.fetch_add(1, Relaxed);
        self.0.load(keys)
    }

    fn swap<'a>(&'a self, changes: &'a [Change], has_turn: bool) -> StoreFuture<'a, Swap> {
        self.1.round_trips.fetch_add(1, Relaxed);
        self.0.swap(changes, has_turn)
    }
}

#[tokio::main]
async fn main() {
    println!(
        "| Quota | Distance | Limiters | Run | Requests | Most in 10 s | Outages | Round trips for a call | The same in the second half |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    // Runs that keep the processor busy go alone, and those that mostly wait go side by side.
    let mut rows = Vec::new();
    for fleet in FLEETS {
        rows.push(run(None, 0, fleet, 6).await);
    }
    for fleet in FLEETS {
        rows.push(run(None, 50, fleet, 60).await);
    }
    let scarce =
        [0, 50].map(|distance| FLEETS.map(|fleet| run(Some(CEILING), distance, fleet, 120)));
    rows.extend(join_all(scarce.into_iter().flatten()).await);
    println!("{}", rows.join("\n"));
}

async fn run(ceiling: Option<Rate>, distance_ms: u64, fleet: usize, seconds: u64) -> String {
    let (server, figures) = (Server::start(), Arc::new(Figures::default()));
    let url = server.url_at(Duration::from_millis(distance_ms)).await;
    let mut limits = Limits::new("fleet").bucket(Bucket::new("default", 10_000_000));
    if let Some(rate) = ceiling {
        limits = limits.ceiling(Ceiling::new("address", Scope::Address, [rate]).host("api"));
    }

    let mut callers = JoinSet::new();
    for _ in 0..fleet {
        let (store, heard) = (RedisStore::new(&url).unwrap(), figures.clone());
        let options =
            Options::default().store(Counted(store, figures.clone())).on_event(move |event| {
                heard.outages.fetch_add(matches!(event, Event::StoreLost { .. }).into(), Relaxed);
            });
        let limiter = Limiter::with_options(limits.clone(), options).unwrap();
        for _ in 0..CALLERS {
            callers.spawn(keep_calling(limiter.clone(), figures.clone()));
        }
    }
    let half = Duration::from_secs(seconds) / 2;
    sleep(half).await;
    let early_trips = figures.round_trips.load(Relaxed);
    let early_requests = figures.sent.lock().unwrap().len();
    sleep(half).await;
    let trips = figures.round_trips.load(Relaxed);
    let outages = figures.outages.load(Relaxed);
    callers.shutdown().await;

    let sent = figures.sent.lock().unwrap();
    let in_window = |(first, &at)| sent.partition_point(|&t| t < at + CEILING.window) - first;
    let most = sent.iter().enumerate().map(in_window).max().unwrap_or(0);
    let quota = if ceiling.is_some() { "ceiling" } else { "ample" };
    let requests = sent.len();
    let each = trips as f64 / requests as f64;
    let later = (trips - early_trips) as f64 / (requests - early_requests) as f64;
    format!(
        "| {quota} | {distance_ms} ms | {fleet} | {seconds} s | {requests} | {most} | {outages} | {each:.2} | {later:.2} |"
    )
}

async fn keep_calling(limiter: Limiter, figures: Arc<Figures>) {
    loop {
        let permit = limiter.acquire(Charge::default()).await.unwrap();
        figures.sent.lock().unwrap().push(Instant::now());
        sleep(REPLY_TIME).await;
        permit.settle(StatusCode::OK, &HeaderMap::new());
    }
}
