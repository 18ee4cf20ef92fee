//! A store that is busy, and the cost of a round.

use futures_util::future::join_all;
use itd_limiter::*;
use tokio::time::{Instant, sleep};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_conflict_is_no_outage_however_often_it_repeats() {
    let (store, outages, began) = (Faulty::default(), Outages::default(), Instant::now());
    store.faults().conflicts = 60;
    call(&outages.limiter(limits(100), store)).await;
    assert_eq!((began.elapsed(), outages.count()), (secs(60), 0));
}

#[tokio::test(start_paused = true)]
async fn only_the_swap_after_a_conflict_has_a_turn() {
    let store = Faulty::default();
    store.faults().conflicts = 1;
    let limiter = limiter(limits(100), store.clone());
    call(&limiter).await;
    limiter.flush().await;
    assert_eq!(store.faults().swaps, [false, true, false]);
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_meets_a_conflict_is_not_lost() {
    let store = Faulty::default();
    let first = limiter(limits(100), store.clone());
    let permit = first.acquire(Charge::default()).await.unwrap();
    store.faults().conflicts = 2;
    refuse(permit, 40);
    first.flush().await;
    let wait = limiter(limits(100), store).estimate(&Charge::default(), 1).await.unwrap();
    assert!(wait >= secs(38), "{wait:?}");
}

#[tokio::test(start_paused = true)]
async fn a_ceiling_counts_a_call_from_its_end_however_late_the_store_hears_of_it() {
    let store = Faulty::default();
    let limiter = limiter(under_ceiling(&[Rate::new(1, secs(60))]), store.clone());
    let permit = limiter.acquire(Charge::default()).await.unwrap();
    sleep(secs(1)).await;
    store.faults().conflicts = 8;
    admit(permit);
    let ended = Instant::now();
    call(&limiter).await;
    // A limiter that has met a line for turns comes back up to one turn's wait late.
    assert!((secs(60)..secs(61) + ms(10)).contains(&ended.elapsed()), "{:?}", ended.elapsed());
}

#[tokio::test(start_paused = true)]
async fn calls_that_end_close_together_share_a_round() {
    let store = Faulty::default();
    store.faults().delay = ms(1);
    let limiter = limiter(limits(100).pacing(Pacing::Off), store.clone());
    let permits = join_all((0..2).map(|_| limiter.acquire(Charge::default()))).await;
    store.faults().swaps.clear();
    for permit in permits {
        admit(permit.unwrap());
        sleep(ms(1)).await;
    }
    sleep(secs(1)).await;
    assert_eq!(store.faults().swaps.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_slow_request_keeps_no_other_from_being_reported() {
    let store = Faulty::default();
    store.faults().delay = ms(1);
    let limiter = limiter(limits(100).pacing(Pacing::Off), store.clone());
    let _slow = limiter.acquire(Charge::default()).await.unwrap();
    call(&limiter).await;
    store.faults().swaps.clear();
    sleep(ms(5)).await;
    assert_eq!(store.faults().swaps.len(), 1);
}
