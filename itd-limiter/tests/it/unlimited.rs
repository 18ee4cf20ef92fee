//! A bucket with no declared limit.

use itd_limiter::*;

use crate::support::*;

fn unlimited() -> Limits {
    Limits::new("test").bucket(Bucket::unlimited(DEFAULT_BUCKET))
}

#[tokio::test(start_paused = true)]
async fn nothing_waits_and_no_figure_is_reported() {
    for &pacing in Pacing::ALL {
        let rig = Rig::new(unlimited().pacing(pacing), |_| ok());
        rig.backlog("", &Charge::default(), 500).await;
        rig.backlog("", &Charge::default().priority(Priority::Low).cost(9), 500).await;
        assert_eq!(rig.now(), 0.0, "{pacing}");
        assert_eq!(rig.limiter.quota(&Charge::default()).await, []);
        assert_eq!(rig.limiter.queues()[0].limit, None);
    }
}

#[tokio::test(start_paused = true)]
async fn limit_headers_are_obeyed() {
    let mut server = fixed_window(10, MINUTE);
    let rig = Rig::new(unlimited(), move |seen| server(seen, 1));
    rig.backlog("", &Charge::default(), 35).await;
    assert_eq!((rig.seen().len(), rig.quota().await.0), (35, 10));
    assert!(rig.now() < 190.0, "{}", rig.now());
}

#[tokio::test(start_paused = true)]
async fn a_count_and_a_reset_are_enough_to_find_an_hourly_limit() {
    let (mut hour, mut used) = (0, 0);
    let rig = Rig::new(unlimited(), move |seen| {
        let now = seen.at as u32;
        used = if std::mem::replace(&mut hour, now / 3600) == now / 3600 { used + 1 } else { 1 };
        status(if used > 10 { 429 } else { 200 })
            .header("x-ratelimit-remaining", 10_u32.saturating_sub(used))
            .header("x-ratelimit-reset", 3600 - now % 3600)
    });
    rig.backlog("", &Charge::default(), 25).await;
    assert_eq!(rig.seen().len(), 25);
    assert!(rig.now() < 7300.0, "{}", rig.now());
}

#[tokio::test(start_paused = true)]
async fn a_refusal_pauses_for_as_long_as_it_says_and_no_longer() {
    let refusal = status(429).header("retry-after", 7);
    let rig =
        Rig::new(unlimited(), move |seen| if seen.index == 3 { refusal.clone() } else { ok() });
    for _ in 0..100 {
        assert_eq!(rig.call().await, 200);
    }
    let times = rig.times("");
    assert_eq!((times[3], times[4], times[100]), (0.0, 7.0, 7.0));
}
