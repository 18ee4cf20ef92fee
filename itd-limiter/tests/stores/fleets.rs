//! Many processes under one scarce ceiling.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use itd_limiter::*;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::support::*;

const CEILING: Rate = Rate::new(90, secs(10));

/// Which process sent each request, and when.
type Sent = Arc<Mutex<Vec<(usize, Instant)>>>;

/// Keeps twelve calls waiting in each of the processes, until the result is dropped.
fn start(processes: usize, store: &Faulty, sent: &Sent) -> JoinSet<()> {
    let mut callers = JoinSet::new();
    for process in 0..processes {
        let limiter = limiter(under_ceiling(&[CEILING]), store.clone());
        for _ in 0..12 {
            callers.spawn(keep_calling(process, limiter.clone(), sent.clone()));
        }
    }
    callers
}

async fn keep_calling(process: usize, limiter: Limiter, sent: Sent) {
    loop {
        let permit = limiter.acquire(Charge::default()).await.unwrap();
        sent.lock().unwrap().push((process, Instant::now()));
        sleep(ms(20)).await;
        admit(permit);
    }
}

fn most_within(window: Duration, sent: &Sent) -> usize {
    let sent = sent.lock().unwrap();
    let from = |(first, &(_, at))| sent.partition_point(|&(_, other)| other < at + window) - first;
    sent.iter().enumerate().map(from).max().unwrap_or(0)
}

#[tokio::test(start_paused = true)]
async fn a_large_fleet_asks_its_store_little_more_than_a_small_one_and_all_are_served() {
    let mut loads = Vec::new();
    for processes in [16, 128] {
        fastrand::seed(1);
        let (store, sent) = (Faulty::default(), Sent::default());
        let _busy = start(processes, &store, &sent);
        sleep(secs(605)).await;
        loads.push(store.faults().loads);

        assert_eq!(most_within(CEILING.window, &sent), 90);
        let sent = sent.lock().unwrap();
        assert!(sent.len() >= 60 * 90 * 95 / 100, "{}", sent.len());
        assert!((0..processes).all(|process| sent.iter().any(|(by, _)| *by == process)));
    }
    assert!(loads[1] < 2 * loads[0], "{loads:?}");
}

#[tokio::test(start_paused = true)]
async fn processes_that_died_on_the_waitlist_strand_no_quota() {
    fastrand::seed(1);
    let store = Faulty::default();
    let mut old = start(64, &store, &Sent::default());
    sleep(secs(15)).await;
    old.shutdown().await;

    let sent = Sent::default();
    let _new = start(1, &store, &sent);
    sleep(secs(61)).await;
    assert!(sent.lock().unwrap().len() >= 5 * 90, "{}", sent.lock().unwrap().len());
}

#[tokio::test(start_paused = true)]
async fn a_few_calls_do_not_wait_for_the_others_whole_backlogs() {
    fastrand::seed(1);
    let store = Faulty::default();
    let _busy = start(32, &store, &Sent::default());
    sleep(secs(15)).await;
    let light = limiter(under_ceiling(&[CEILING]), store.clone());
    let began = Instant::now();
    call(&light).await;
    assert!(began.elapsed() < secs(20), "{:?}", began.elapsed());
}

#[tokio::test(start_paused = true)]
async fn a_call_that_cannot_wait_for_those_ahead_gets_the_quota_that_they_leave() {
    fastrand::seed(1);
    let store = Faulty::default();
    let mut gone = start(128, &store, &Sent::default());
    sleep(secs(15)).await;
    gone.shutdown().await;
    let late = limiter(under_ceiling(&[CEILING]), store);
    admit(late.acquire(Charge::default().max_wait(secs(8))).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_fleet_that_loses_its_store_keeps_under_the_ceiling() {
    for processes in [4, 32, 128] {
        fastrand::seed(1);
        let (store, sent) = (Faulty::default(), Sent::default());
        let _busy = start(processes, &store, &sent);
        sleep(secs(65)).await;
        store.faults().is_down = true;
        let before = sent.lock().unwrap().len();
        sleep(secs(300)).await;

        let most = most_within(CEILING.window, &sent);
        assert!(most <= 90, "{processes} processes sent {most}");
        assert!(sent.lock().unwrap().len() > before + 100, "{processes}");
    }
}
