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

/// A window of 5 s that opens with its first request, and says when it ends.
fn short_window(limit: u32) -> impl FnMut(Seen) -> Answer + Send {
    let mut window = fixed_window(limit, secs(5));
    let mut ends_at = 0.0;
    move |seen| {
        if seen.at >= ends_at {
            ends_at = seen.at + 5.0;
        }
        window(seen, 1)
            .header("x-ratelimit-reset-after", format!("{:.3}", ends_at - seen.at + 0.001))
    }
}

#[tokio::test(start_paused = true)]
async fn resets_shorten_the_guessed_window_and_no_unit_is_left_unspent() {
    for limit in [2, 5, 30] {
        let rig = Rig::new(unlimited(), short_window(limit));
        rig.backlog("", &Charge::default().max_wait(secs(25)), 4 * limit as usize).await;
        assert_eq!(rig.seen().len(), 4 * limit as usize);
        assert!(rig.now() < 20.0 && rig.quota().await.1 <= 7, "{limit}: {:?}", rig.times(""));
    }
}

#[tokio::test(start_paused = true)]
async fn the_short_reset_of_a_token_bucket_is_not_taken_for_its_window() {
    let mut full_at = 0.0_f64;
    let rig = Rig::new(unlimited(), move |seen| {
        let is_admitted = full_at - seen.at <= 59.0;
        full_at = full_at.max(seen.at) + f64::from(u8::from(is_admitted));
        let missing = full_at - seen.at;
        let answer = status(if is_admitted { 200 } else { 429 }).quota(60, (60.0 - missing) as u32);
        answer.header("x-ratelimit-reset", format!("{missing:.3}s")).after(secs(2))
    });
    rig.backlog("", &Charge::default(), 200).await;
    assert!(rig.seen().len() == 200 && rig.now() < 200.0, "{} in {}", rig.seen().len(), rig.now());
}
