//! What outlives a process, a runtime or its use.

use itd_limiter::*;
use tokio::time::{Instant, sleep};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_clock_that_steps_back_does_not_strand_a_killed_processs_leases() {
    for limits in [limits(1), under_ceiling(&[Rate::new(1, secs(60))])] {
        let (store, began) = (Faulty::default(), Instant::now());
        std::mem::forget(limiter(limits.clone(), store.clone()).acquire(Charge::default()).await);
        store.faults().clock_behind = secs(3600);
        call(&limiter(limits, store)).await;
        assert!((secs(60)..secs(75)).contains(&began.elapsed()), "{:?}", began.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn counters_that_are_kept_for_a_credential_alone_are_swept() {
    let bucket = Bucket::new("default", 10).per([KeyPart::Credential("token".to_owned())]);
    let (limits, store) = (Limits::new("acme").bucket(bucket), Faulty::default());
    for limiter in [Limiter::new(limits.clone()).unwrap(), limiter(limits, store.clone())] {
        for user in 0..50 {
            let charge = Charge::default().credential("token", user.to_string());
            admit(limiter.acquire(charge).await.unwrap());
        }
        assert_eq!(limiter.queues().len(), 50);
        sleep(secs(300)).await;
        assert_eq!(limiter.queues(), []);
    }
    // The host's record counts its processes for ten minutes.
    sleep(secs(301)).await;
    let written = store.faults().written.clone();
    let keys: Vec<_> = written.iter().map(String::as_str).collect();
    assert_eq!(store.load(&keys).await.unwrap().values.iter().flatten().count(), 0);
}

#[test]
fn a_limiter_that_was_first_used_on_an_idle_runtime_works_on_another() {
    call_on_two_runtimes(&Limiter::new(limits(100)).unwrap());
    call_on_two_runtimes(&limiter(limits(100), MemoryStore::new()));
}

#[test]
fn a_round_that_an_idle_runtime_left_unfinished_is_taken_over() {
    let runtime = || {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.enable_time().start_paused(true).build().unwrap()
    };
    let (first, second, store) = (runtime(), runtime(), Faulty::default());
    store.faults().delay = secs(1);
    let limiter = limiter(limits(100), store);
    first.block_on(async { tokio::time::timeout(ms(10), call(&limiter)).await.unwrap_err() });
    second.block_on(async { tokio::time::timeout(secs(10), call(&limiter)).await.unwrap() });
}

#[tokio::test(start_paused = true)]
async fn a_call_in_a_paused_bucket_is_not_active() {
    for limiter in [Limiter::new(limits(100)).unwrap(), limiter(limits(100), MemoryStore::new())] {
        let calls = || limiter.queues().iter().map(|q| (q.active, q.pending)).collect::<Vec<_>>();
        let permit = limiter.acquire(Charge::default()).await.unwrap();
        assert_eq!(calls(), [(1, 0)]);
        refuse(permit, 30);
        let _waiting = tokio::spawn(limiter.acquire(Charge::default()));
        sleep(secs(1)).await;
        assert_eq!(calls(), [(0, 1)]);
    }
}
