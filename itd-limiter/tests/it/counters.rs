//! A call that spends from several counters.

use std::time::Duration;

use itd_limiter::*;
use tokio::time::{sleep, timeout};

use crate::support::*;

fn with_tokens(requests: u32, tokens: u32) -> Limits {
    limit(requests).bucket(Bucket::new("tokens", tokens).burst(Bucket::WHOLE_LIMIT))
}

#[tokio::test(start_paused = true)]
async fn a_call_leaves_when_all_its_buckets_allow() {
    for (requests, tokens, last) in [(2, 6000, 60.1), (100, 120, 30.3)] {
        let rig = Rig::new(with_tokens(requests, tokens), |_| ok());
        let charge = Charge::default().also("tokens", 60);
        let estimate = rig.limiter.estimate(&charge, 3).await.unwrap();
        rig.backlog("", &charge, 3).await;
        assert_eq!(rig.times(""), [0., 0., last]);
        assert_eq!(estimate.as_secs(), last as u64);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_one_bucket_holds_takes_from_none_and_stops_no_call_without_it() {
    let rig = Rig::new(with_tokens(10, 60), |_| ok());
    let charge = Charge::default().also("tokens", 60);
    rig.send("", charge.clone()).await.unwrap();
    let Err(Error::WaitTooLong(wait)) = rig.send("", charge.clone().max_wait(secs(1))).await else {
        panic!("the tokens are spent");
    };
    assert_eq!(wait.reason, WaitReason::Bucket("tokens".to_owned()));
    rig.endlessly("held", &charge, 3);
    sleep(secs(1)).await;
    rig.call().await;
    assert_eq!((rig.now(), rig.quota().await.2), (1., 8));

    let error = rig.send("", Charge::default().also("tokens", 61)).await.unwrap_err();
    assert_eq!(error.to_string(), "the call costs 61 units, and its bucket holds at most 60");
    let error = rig.send("", Charge::default().also("words", 1)).await.unwrap_err();
    assert_eq!(error.to_string(), r#"the API has no bucket "words""#);
}

#[tokio::test(start_paused = true)]
async fn each_bucket_reads_its_own_headers_and_a_refusal_pauses_the_one_that_ran_out() {
    let sources = CountSources::default().limit_header("tokens").remaining_header("tokens-left");
    let tokens = Bucket::unlimited("tokens").burst(Bucket::WHOLE_LIMIT).counts(sources);
    let answer = status(429).quota(20, 19).header("tokens", 600).header("tokens-left", 10);
    let rig = Rig::first(limit(100).bucket(tokens), answer.header("retry-after", 9));
    let costly = Charge::default().also("tokens", 100);
    tokio::join!(rig.backlog("costly", &costly, 1), async {
        sleep(secs(1)).await;
        rig.call().await
    });
    assert_eq!((rig.times("costly"), rig.times("")), (vec![0., 9.1], vec![1.]));
    assert_eq!(rig.quota().await.0, 20);
}

#[tokio::test(start_paused = true)]
async fn cheap_calls_of_other_queues_or_priorities_do_not_starve_a_costly_one() {
    let cheap = |charge: Charge| charge.also("tokens", 1);
    for others in [Charge::bucket("other"), Charge::default().priority(Priority::High)] {
        let limits = with_tokens(6000, 600).bucket(Bucket::new("other", 6000));
        let rig = Rig::new(limits, |_| ok().after(Duration::from_millis(10)));
        rig.endlessly("cheap", &cheap(others), 20);
        sleep(secs(20)).await;
        let costly = rig.send("costly", Charge::default().also("tokens", 100));
        assert!(timeout(secs(15), costly).await.is_ok());
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_header_picks_a_counter() {
    let per_project = Bucket::new(DEFAULT_BUCKET, 1).per([KeyPart::Header("X-Project".into())]);
    let rig = Rig::new(Limits::new("test").bucket(per_project), |_| ok());
    for project in ["a", "b", "a"] {
        let request = http::Request::get("/").header("x-project", project).body(()).unwrap();
        let charge =
            rig.limiter.charge_for_request(request.method(), request.uri(), request.headers(), &[]);
        rig.send("", charge).await.unwrap();
    }
    assert_eq!(rig.times(""), [0., 0., 60.1]);
}

/// Windows that each open with their first request, as the policies of a `RateLimit` header. The
/// last counts only the requests with the label `both`.
fn policies(rates: [(u32, u32); 2]) -> impl FnMut(Seen) -> Answer + Send {
    let mut windows = [(0.0, 0); 2];
    move |seen| {
        let mut states = Vec::new();
        let mut declared = Vec::new();
        let mut is_admitted = true;
        for index in 0..if seen.label == "both" { 2 } else { 1 } {
            let (limit, seconds) = rates[index];
            let (ends_at, used) = &mut windows[index];
            if seen.at >= *ends_at {
                *ends_at = seen.at + f64::from(seconds);
                *used = 0;
            }
            *used += 1;
            is_admitted &= *used <= limit;
            let left = limit.saturating_sub(*used);
            states.push(format!(r#""p, {index}";r={left};t={}"#, (*ends_at - seen.at).ceil()));
            declared.push(format!(r#""p, {index}";q={limit};w={seconds}"#));
        }
        let answer = status(if is_admitted { 200 } else { 429 }).after(Duration::from_millis(20));
        answer
            .header("ratelimit", states.join(", "))
            .header("ratelimit-policy", declared.join(", "))
    }
}

#[tokio::test(start_paused = true)]
async fn every_policy_of_a_ratelimit_header_is_kept() {
    for rates in [[(5, 2), (12, 20)], [(12, 20), (5, 2)], [(7, 5), (7, 20)]] {
        for options in [Options::default(), Options::default().store(MemoryStore::new())] {
            let rig = Rig::with_options(limit(Bucket::UNLIMITED), options, policies(rates));
            let (longer, _) = rates.into_iter().max_by_key(|(_, seconds)| *seconds).unwrap();
            rig.backlog("both", &Charge::default(), 4 * longer as usize).await;
            assert_eq!(rig.seen().len(), 4 * longer as usize, "{rates:?}");
            assert!(rig.now() < 80., "{rates:?}: {:?}", rig.times("both"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_holds_only_the_operations_whose_replies_list_it() {
    let rig = Rig::new(limit(100), policies([(100, 60), (2, 900)]));
    let [sign_in, read] = ["sign in", "read"].map(|name| Charge::default().operation(name));
    rig.backlog("both", &sign_in, 1).await;
    rig.backlog("", &read, 1).await;
    tokio::join!(rig.backlog("both", &sign_in, 2), rig.backlog("", &read, 20));
    assert_eq!(rig.seen().len(), 24);
    assert!(rig.times("")[20] < 1. && rig.times("both")[2] >= 900., "{:?}", rig.seen());
}
