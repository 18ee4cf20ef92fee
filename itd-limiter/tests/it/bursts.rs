use std::time::Duration;

use itd_limiter::*;

use crate::support::*;

fn burst(limit: u32, burst: u32) -> Limits {
    Limits::new("test").bucket(Bucket::new(DEFAULT_BUCKET, limit).burst(burst))
}

#[tokio::test(start_paused = true)]
async fn a_burst_leaves_at_once_and_the_rest_evenly_in_every_mode_that_paces() {
    for pacing in [Pacing::React, Pacing::Adaptive] {
        let rig = Rig::new(burst(30, 3).pacing(pacing), |_| ok());
        let estimate = rig.limiter.estimate(&Charge::default(), 5).await.unwrap();
        rig.backlog("", &Charge::default(), 5).await;
        assert_eq!((rig.times(""), estimate.as_secs()), (vec![0., 0., 0., 2., 4.], 4), "{pacing}");
    }
}

#[tokio::test(start_paused = true)]
async fn with_no_burst_a_late_arrival_brings_no_two_calls_too_close() {
    let slow = Duration::from_millis(700);
    let rig =
        Rig::new(burst(60, 1), move |seen| if seen.index == 1 { ok().after(slow) } else { ok() });
    rig.backlog("", &Charge::default(), 3).await;
    assert_eq!(rig.times(""), [0., 1., 2.7]);
}

#[tokio::test(start_paused = true)]
async fn slow_replies_do_not_make_a_burst_go_one_at_a_time() {
    let limits = burst(30, 2).host(Host::new("api", "").limit_headers(false));
    let rig = Rig::new(limits, |_| ok().after(secs(10)));
    rig.backlog("", &Charge::default(), 30).await;
    assert!(rig.now() < 70., "{}", rig.now());
}

#[tokio::test(start_paused = true)]
async fn tokens_that_the_server_says_are_gone_are_waited_for() {
    let rig = Rig::first(burst(30, 5), ok().quota(5, 0));
    rig.backlog("", &Charge::default(), 2).await;
    assert_eq!((rig.times(""), rig.quota().await.0), (vec![0., 2.], 30));
}

#[tokio::test(start_paused = true)]
async fn a_call_takes_its_cost_from_the_bucket() {
    let mut window = fixed_window(10, MINUTE);
    let rig = Rig::new(limit(10), move |seen| window(seen, 4));
    rig.backlog("", &Charge::default().cost(4), 6).await;
    assert!(rig.seen().len() == 6 && (120. ..140.).contains(&rig.now()), "{:?}", rig.times(""));

    let rig = Rig::new(burst(60, 4), |_| ok());
    rig.backlog("", &Charge::default().cost(3), 3).await;
    assert_eq!(rig.times(""), [0., 2., 5.1]);
}

#[tokio::test(start_paused = true)]
async fn a_cost_that_can_never_fit_fails_at_once() {
    for limits in [limit(5), burst(60, 5)] {
        let rig = Rig::new(limits, |_| ok());
        let error = rig.send("", Charge::default().cost(6)).await.unwrap_err();
        assert_eq!(error.to_string(), "the call costs 6 units, and its bucket holds at most 5");
        rig.send("", Charge::default().cost(5)).await.unwrap();
        assert_eq!(rig.now(), 0.);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refund_gives_the_whole_cost_back_and_a_dropped_permit_does_not() {
    for limits in [limit(5), burst(5, 5)] {
        let rig = Rig::new(limits, |_| ok());
        rig.limiter.acquire(Charge::default().cost(4)).await.unwrap().refund();
        drop(rig.limiter.acquire(Charge::default().cost(2)).await.unwrap());
        assert_eq!(rig.quota().await.2, 3);
    }
}

#[tokio::test(start_paused = true)]
async fn each_key_has_a_counter_of_its_own() {
    let rig = Rig::new(burst(6, 1), |_| ok());
    let [a, b] = ["a", "b"].map(|key| Charge::default().key(key));
    tokio::join!(rig.backlog("a", &a, 2), rig.backlog("b", &b, 2));
    assert_eq!([rig.times("a"), rig.times("b")], [[0., 10.1]; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_burst_that_arrives_out_of_order_teaches_its_size_and_lowers_no_limit() {
    // The server takes 5 in a row and 5 a second. Of the first 32 calls, these five arrive first.
    for winners in [1..6, 2..7, 20..25] {
        let (mut tokens, mut filled_at) = (0.0, 0.5);
        let first_wave = winners.clone();
        let bucket = Bucket::new(DEFAULT_BUCKET, 300).burst(Bucket::WHOLE_LIMIT);
        let rig = Rig::new(Limits::new("test").bucket(bucket), move |seen| {
            let is_admitted = match seen.index {
                0 => true,
                1..=32 => first_wave.contains(&seen.index),
                _ => {
                    tokens = f64::min(5.0, tokens + (seen.at - filled_at) * 5.0);
                    filled_at = seen.at;
                    let has_token = tokens >= 1.0;
                    tokens -= f64::from(u8::from(has_token));
                    has_token
                }
            };
            if is_admitted {
                return ok().quota(300, 299).after(Duration::from_millis(500));
            }
            status(429).quota(300, 295).header("retry-after", 1).after(Duration::from_millis(20))
        });
        let charge = Charge::default();
        rig.call().await;
        rig.backlog("", &charge, 32).await;
        rig.backlog("", &charge, 100).await;
        assert_eq!(rig.seen().len(), 133 + 27, "{winners:?}");
        assert!(rig.now() < 32., "{winners:?}: {}", rig.now());
    }
}
