//! A store that cannot be used.

use itd_limiter::*;
use tokio::time::{Instant, sleep, timeout};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_record_of_a_later_version_is_never_overwritten() {
    let (store, outages) = (Faulty::default(), Outages::default());
    let first = limiter(limits(100), store.clone());
    call(&first).await;
    first.flush().await;
    let key = store.faults().written[0].clone();
    let stored = async || store.memory.load(&[&key]).await.unwrap().values.remove(0);
    let later = br#"{"version":2,"record":{}}"#.to_vec();
    let change = Change::new(&key, stored().await, later.clone(), secs(3600));
    assert_eq!(store.memory.swap(&[change], false).await.unwrap(), Swap::Done);

    for limiter in [first, outages.limiter(limits(100), store.clone())] {
        for _ in 0..10 {
            call(&limiter).await;
        }
        limiter.flush().await;
    }
    assert_eq!((stored().await, outages.count()), (Some(later), 1));
}

#[tokio::test(start_paused = true)]
async fn a_new_process_without_its_store_does_not_send_at_once() {
    let hasty = Charge::default().max_wait(secs(1));
    let error = limiter(limits(5), Faulty::down()).acquire(hasty).await.unwrap_err();
    assert!(matches!(error, Error::WaitTooLong(Wait { reason: WaitReason::StoreDown, .. })));

    let began = Instant::now();
    for _ in 0..3 {
        call(&limiter(limits(5), Faulty::down())).await;
    }
    assert_eq!(began.elapsed().as_secs(), 3 * 48);
}

#[tokio::test(start_paused = true)]
async fn an_outage_keeps_a_quarter_of_an_hourly_ceiling_too() {
    let rates = [Rate::new(5, secs(60)), Rate::new(24, secs(3600))];
    let (limiter, mut calls) = (limiter(under_ceiling(&rates), Faulty::down()), 0);
    let hour = timeout(secs(3601), async {
        loop {
            call(&limiter).await;
            calls += 1;
        }
    });
    hour.await.unwrap_err();
    assert_eq!(calls, 6);
}

#[tokio::test(start_paused = true)]
async fn a_pause_from_an_outage_outlasts_it_and_reaches_the_others() {
    let store = Faulty::default();
    let first = limiter(limits(100), store.clone());
    let (permit, began) = (first.acquire(Charge::default()).await.unwrap(), Instant::now());
    store.faults().is_down = true;
    refuse(permit, 50);
    first.flush().await;
    store.faults().is_down = false;

    timeout(secs(30), call(&first)).await.unwrap_err();
    call(&limiter(limits(100), store)).await;
    assert!((secs(50)..secs(60)).contains(&began.elapsed()), "{:?}", began.elapsed());
}

#[tokio::test(start_paused = true)]
async fn a_silent_or_read_only_store_holds_calls_up_once_and_is_rejoined_soon() {
    for (delay, is_read_only) in [(secs(3600), false), (secs(2), true)] {
        let (store, outages) = (Faulty::default(), Outages::default());
        store.faults().delay = delay;
        store.faults().is_read_only = is_read_only;
        let limiter = outages.limiter(limits(6000), store.clone());
        call(&limiter).await;
        for _ in 0..1000 {
            timeout(ms(50), call(&limiter)).await.unwrap();
        }
        assert_eq!((outages.count(), store.faults().written.len()), (1, 0));

        *store.faults() = Faults::default();
        sleep(secs(4)).await;
        let began = Instant::now();
        for _ in 0..10 {
            call(&limiter).await;
        }
        assert_eq!((outages.count(), began.elapsed()), (1, secs(0)));
    }
}
