use futures_util::FutureExt;
use itd_limiter::*;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_future_that_is_not_polled_holds_no_slot() {
    let rig = Rig::new(limit(100), |_| ok());
    rig.call().await;
    let _unpolled: Vec<_> = (0..10).map(|_| rig.limiter.acquire(Charge::default())).collect();
    assert_eq!((rig.call().await, rig.now()), (200, 0.));
}

#[tokio::test(start_paused = true)]
async fn calls_that_share_a_turn_all_leave() {
    let rig = Rig::new(limit(2), |_| ok());
    rig.backlog("", &Charge::default().turn(Turn::last()), 5).await;
}

#[tokio::test(start_paused = true)]
async fn a_listener_that_panics_stops_no_call() {
    let limiter =
        Limiter::with_options(limit(1), Options::default().on_event(|_| panic!("a bug"))).unwrap();
    for _ in 0..3 {
        drop(limiter.acquire(Charge::default()).await.unwrap());
    }
}

#[test]
fn without_a_runtime_a_call_fails_and_says_why() {
    let call = Limiter::new(limit(1)).unwrap().acquire(Charge::default()).now_or_never();
    assert_eq!(call.unwrap().unwrap_err().to_string(), "the limiter needs a tokio runtime");
}

#[tokio::test(start_paused = true)]
async fn a_reported_limit_below_every_cost_is_not_believed_for_ever() {
    let (rig, charge) = (Rig::first(limit(10), ok().quota(2, 1)), Charge::default().cost(5));
    rig.send("", charge.clone()).await.unwrap();
    assert_eq!(rig.quota().await.0, 2);
    rig.send("", charge.clone()).await.unwrap_err();
    tokio::time::sleep(5 * MINUTE).await;
    rig.send("", charge).await.unwrap();
}
