//! Busy processes, which spend ample quota without asking a distant store about each call.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use itd_limiter::http::{HeaderMap, HeaderName, StatusCode};
use itd_limiter::*;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::support::*;

const REPLY_TIME: Duration = ms(20);

/// A server with fixed windows, if it has a limit, and the processes that call it.
#[derive(Clone)]
struct Fleet {
    store: Faulty,
    limits: Limits,
    server: Arc<Mutex<Server>>,
}

#[derive(Default)]
struct Server {
    rate: Option<Rate>,
    window_ends: Option<Instant>,
    used: u32,
    arrivals: Vec<Instant>,
    refused: usize,
}

impl Server {
    fn answer(&mut self) -> (StatusCode, HeaderMap) {
        let now = Instant::now();
        self.arrivals.push(now);
        let Some(rate) = self.rate else { return (StatusCode::OK, HeaderMap::new()) };
        if self.window_ends.is_none_or(|end| end <= now) {
            self.window_ends = Some(now + rate.window);
            self.used = 0;
        }
        let is_admitted = self.used < rate.limit;
        self.used += u32::from(is_admitted);
        self.refused += usize::from(!is_admitted);
        let counts =
            [("x-ratelimit-limit", rate.limit), ("x-ratelimit-remaining", rate.limit - self.used)];
        let headers = counts.map(|(name, count)| (HeaderName::from_static(name), count.into()));
        let status = if is_admitted { StatusCode::OK } else { StatusCode::TOO_MANY_REQUESTS };
        (status, HeaderMap::from_iter(headers))
    }
}

impl Fleet {
    fn new(limits: Limits, distance: Duration) -> Self {
        fastrand::seed(1);
        let store = Faulty::default();
        store.faults().delay = distance;
        Self { store, limits, server: Arc::default() }
    }

    /// One whose server counts by `rate`, as its processes know.
    fn counted(rate: Rate, distance: Duration) -> Self {
        let limits = limits(rate.limit).window(rate.window).pacing(Pacing::Adaptive);
        let fleet = Self::new(limits, distance);
        fleet.server.lock().unwrap().rate = Some(rate);
        fleet
    }

    fn process(&self) -> Limiter {
        limiter(self.limits.clone(), self.store.clone())
    }

    /// Keeps eight calls going in each of the processes, until the result is dropped.
    fn keep_busy(&self, processes: &[Limiter]) -> JoinSet<()> {
        let callers = processes.iter().flat_map(|limiter| [limiter; 8]);
        callers.map(|limiter| keep_calling(limiter.clone(), self.server.clone())).collect()
    }

    fn sent(&self) -> usize {
        self.server.lock().unwrap().arrivals.len()
    }

    fn most_within(&self, window: Duration) -> usize {
        let arrivals = &self.server.lock().unwrap().arrivals;
        let from = |(first, &at)| arrivals.partition_point(|&other| other < at + window) - first;
        arrivals.iter().enumerate().map(from).max().unwrap_or(0)
    }

    /// What a new process takes to be spent of the last counter.
    async fn spent(&self) -> usize {
        let quota = self.process().quota(&Charge::default()).await.pop().unwrap();
        (quota.limit - quota.available) as usize
    }
}

async fn keep_calling(limiter: Limiter, server: Arc<Mutex<Server>>) {
    loop {
        let permit = limiter.acquire(Charge::default()).await.unwrap();
        let (status, headers) = server.lock().unwrap().answer();
        sleep(REPLY_TIME).await;
        permit.settle(status, &headers);
    }
}

fn hourly(limit: u32) -> Limits {
    under_ceiling(&[Rate::new(limit, secs(3600))])
}

#[tokio::test(start_paused = true)]
async fn a_busy_process_is_as_fast_far_from_its_store_and_seldom_writes() {
    for fleet in [
        Fleet::new(hourly(1_000_000), ms(50)),
        Fleet::counted(Rate::new(1_000_000, secs(60)), ms(50)),
    ] {
        let _busy = fleet.keep_busy(&[fleet.process()]);
        sleep(secs(10)).await;
        let before = fleet.sent();
        fleet.store.faults().swaps.clear();
        sleep(secs(20)).await;
        let sent = fleet.sent() - before;
        // With no store, the eight callers would send 8,000.
        assert!(sent > 7000, "{sent}");
        assert!(fleet.store.faults().swaps.len() < 60, "{}", fleet.store.faults().swaps.len());
    }
}

#[tokio::test(start_paused = true)]
async fn a_fleet_fills_a_ceiling_and_never_passes_it() {
    for (limit, window, distance) in [(400, 1, 50), (3000, 5, 50), (3000, 5, 1), (6000, 20, 300)] {
        let fleet = Fleet::new(under_ceiling(&[Rate::new(limit, secs(window))]), ms(distance));
        let _busy = fleet.keep_busy(&[(); 16].map(|()| fleet.process()));
        sleep(secs(3 * window)).await;
        let most = fleet.most_within(secs(window)) as u32;
        assert!((limit * 95 / 100..=limit).contains(&most), "{most} of {limit}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_fleet_fills_each_window_of_a_bucket_and_is_never_refused() {
    for distance in [1, 50] {
        let fleet = Fleet::counted(Rate::new(2000, secs(10)), ms(distance));
        let _busy = fleet.keep_busy(&[(); 4].map(|()| fleet.process()));
        sleep(secs(42)).await;
        assert_eq!(fleet.server.lock().unwrap().refused, 0);
        assert!(fleet.sent() >= 7500, "{}", fleet.sent());
    }
}

#[tokio::test(start_paused = true)]
async fn what_was_not_spent_goes_back_on_a_flush_or_after_the_term() {
    for flushes in [true, false] {
        let fleet = Fleet::new(hourly(100_000), ms(50));
        let process = [fleet.process()];
        let mut busy = fleet.keep_busy(&process);
        sleep(secs(5)).await;
        busy.shutdown().await;
        assert!(fleet.spent().await > fleet.sent());
        if flushes {
            process[0].flush().await
        } else {
            sleep(secs(3)).await
        }
        assert_eq!(fleet.spent().await, fleet.sent());
    }
}

#[tokio::test(start_paused = true)]
async fn a_process_that_dies_strands_little_and_all_its_calls_count() {
    let fleet = Fleet::new(hourly(8000), ms(50));
    let mut busy = fleet.keep_busy(&[fleet.process()]);
    sleep(secs(8)).await;
    fleet.store.faults().is_down = true;
    busy.shutdown().await;
    sleep(secs(60)).await;
    fleet.store.faults().is_down = false;
    let stranded = fleet.spent().await.checked_sub(fleet.sent()).unwrap();
    assert!((1..=8000 / 8).contains(&stranded), "{stranded}");
}

#[tokio::test(start_paused = true)]
async fn a_refusal_stops_its_own_process_at_once_and_the_others_within_a_term() {
    let fleet = Fleet::new(hourly(1_000_000), ms(5));
    let own = fleet.process();
    let other = Fleet { server: Arc::default(), ..fleet.clone() };
    let _busy = (fleet.keep_busy(std::slice::from_ref(&own)), other.keep_busy(&[other.process()]));
    sleep(ms(3003)).await;
    refuse(own.acquire(Charge::default()).await.unwrap(), 30);
    sleep(ms(1)).await;
    let by_own = fleet.sent();
    sleep(ms(250)).await;
    let by_other = other.sent();
    sleep(secs(25)).await;
    assert_eq!((fleet.sent(), other.sent()), (by_own, by_other));
}

#[tokio::test(start_paused = true)]
async fn what_another_program_spends_meanwhile_is_not_overlooked() {
    for theirs in [3000, 8800] {
        let fleet = Fleet::counted(Rate::new(10_000, secs(600)), ms(50));
        let _busy = fleet.keep_busy(&[fleet.process()]);
        sleep(secs(3)).await;
        fleet.server.lock().unwrap().used += theirs;
        sleep(secs(60)).await;
        assert_eq!(fleet.server.lock().unwrap().refused, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn calls_that_must_be_spaced_get_no_allowance() {
    let bucket = Bucket::new("default", 6000).burst(4);
    for limits in [limits(6000).pacing(Pacing::Smooth), Limits::new("acme").bucket(bucket)] {
        let fleet = Fleet::new(limits, ms(1));
        let _busy = fleet.keep_busy(&[fleet.process()]);
        sleep(secs(5)).await;
        assert!((5..=15).contains(&fleet.most_within(ms(100))));
    }
}
