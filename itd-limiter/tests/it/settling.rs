//! A cost that is reserved, and then settled by the reply.

use http::{HeaderMap, StatusCode};
use itd_limiter::*;

use crate::support::*;

/// A bucket of 1,000 tokens in a window so long that nothing comes back by itself.
fn tokens(is_token_bucket: bool) -> Bucket {
    let bucket =
        Bucket::new("tokens", 1000).window(secs(30 * 86_400)).cost_at(["usage.in", "usage.out"]);
    if is_token_bucket { bucket.burst(Bucket::WHOLE_LIMIT) } else { bucket }
}

fn limits(tokens: Bucket) -> Limits {
    let cost = Cost::default().number(["max"]).like(["model"]).free_with([304]);
    limit(1000).bucket(tokens).route(Route::new("POST", "/").also("tokens", cost))
}

/// The copy of a token bucket rounds against us.
async fn spent(rig: &Rig) -> u32 {
    (1000 - rig.left("tokens", &Charge::default()).await) / 10 * 10
}

#[tokio::test(start_paused = true)]
async fn the_reply_gives_back_or_charges_the_difference() {
    for is_token_bucket in [false, true] {
        for (answer, expected) in [
            (ok().body(r#"{"usage":{"in":10,"out":40}}"#), 50),
            (ok().body(r#"{"usage":{"out":700}}"#), 700),
            (ok().body(r#"{"usage":{"out":-1}}"#), 300),
            (ok(), 300),
            (status(304), 0),
        ] {
            let rig = Rig::first(limits(tokens(is_token_bucket)), answer);
            rig.send("", rig.post(r#"{"max":300}"#)).await.unwrap();
            assert_eq!(spent(&rig).await, expected, "{is_token_bucket}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_frees_its_slot_at_once_and_is_settled_by_its_last_event() {
    let events =
        "data: {\"usage\":{\"out\":1}}\n\ndata: {\"usage\":{\"out\":120}}\n\ndata: [DONE]\n\n";
    for is_token_bucket in [false, true] {
        for (events, expected) in [(events, 120), ("data: {}\n\n", 300)] {
            let rig = Rig::new(limits(tokens(is_token_bucket)).concurrency(1), |_| ok());
            let mut permit = rig.limiter.acquire(rig.post(r#"{"max":300}"#)).await.unwrap();
            let kind = [(http::header::CONTENT_TYPE, "text/event-stream".parse().unwrap())];
            permit.note_reply(StatusCode::OK, &HeaderMap::from_iter(kind));
            assert!(!permit.needs_body_first());
            let mut permit = permit.keep_for_body().unwrap();
            rig.call().await;
            permit.note_body(events.as_bytes());
            assert_eq!(spent(&rig).await, 300);
            drop(permit);
            assert_eq!(spent(&rig).await, expected, "{is_token_bucket}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_reserves_what_others_like_it_have_cost() {
    let rig = Rig::first(limits(tokens(false)), ok().body(r#"{"usage":{"out":100}}"#));
    rig.send("", rig.post(r#"{"max":400,"model":"a"}"#)).await.unwrap();
    for (body, reserved) in
        [(r#"{"max":400,"model":"a"}"#, 100), (r#"{"max":400,"model":"b"}"#, 400)]
    {
        let permit = rig.limiter.acquire(rig.post(body)).await.unwrap();
        assert_eq!(spent(&rig).await, 100 + reserved, "{body}");
        permit.refund();
    }
}

#[tokio::test(start_paused = true)]
async fn a_caller_can_say_the_true_cost() {
    let rig = Rig::new(limit(1000).bucket(Bucket::new("tokens", 1000)), |_| ok());
    let mut permit = rig.limiter.acquire(Charge::default().also("tokens", 900)).await.unwrap();
    permit.note_reply(StatusCode::OK, &HeaderMap::new());
    permit.note_cost("tokens", 200);
    assert_eq!((permit.release(), spent(&rig).await), (None, 200));
}

#[tokio::test(start_paused = true)]
async fn counts_in_the_body_give_the_size_the_rate_and_what_is_left() {
    let sources = CountSources::default()
        .limit_at("cost.size")
        .remaining_at("cost.left")
        .refill_at("cost.rate");
    let bucket = Bucket::unlimited(DEFAULT_BUCKET).burst(Bucket::WHOLE_LIMIT).counts(sources);
    let answer = ok().body(r#"{"data":{},"cost":{"size":2000.0,"left":0,"rate":100.0}}"#);
    let rig = Rig::first(Limits::new("test").bucket(bucket), answer);
    rig.call().await;
    assert_eq!(rig.quota().await, (2000, 20, 0));
    rig.send("", Charge::default().cost(500)).await.unwrap();
    assert_eq!(rig.now(), 5.1);
}

#[tokio::test(start_paused = true)]
async fn an_estimate_above_the_limit_is_sent_once_and_holds_nobody_up() {
    let sources = CountSources::default().limit_header("tokens").remaining_header("tokens-left");
    let bucket = Bucket::unlimited("tokens").burst(Bucket::WHOLE_LIMIT).counts(sources);
    let route =
        Route::new("POST", "/").also("tokens", Cost::default().number(["max"]).size(["text"]));
    let rig = Rig::new(limit(1000).bucket(bucket).route(route), |seen| {
        let answer = status(if seen.label == "huge" { 429 } else { 200 });
        answer.header("tokens", 1000).header("tokens-left", 990)
    });
    for (label, most, expected) in [("", 10, 200), ("huge", 50_000, 429), ("", 900, 200)] {
        let charge = rig.post(&format!(r#"{{"max":{most}}}"#));
        assert_eq!(rig.send(label, charge).await.unwrap(), expected);
    }
    assert_eq!((rig.seen().len(), rig.now()), (3, 0.));
}

#[tokio::test(start_paused = true)]
async fn the_time_that_a_token_bucket_takes_to_fill_shows_a_longer_window() {
    let bucket = Bucket::unlimited(DEFAULT_BUCKET).burst(Bucket::WHOLE_LIMIT);
    for (reset, window) in [("8.64s", 86_400), ("6ms", 60)] {
        let answer = ok().quota(10_000, 9999).header("x-ratelimit-reset", reset);
        let rig = Rig::first(Limits::new("test").bucket(bucket.clone()), answer);
        rig.call().await;
        assert_eq!(rig.quota().await.1, window);
    }
}

#[tokio::test(start_paused = true)]
async fn an_overrun_that_the_counts_of_other_replies_have_shown_is_charged_once() {
    // Calls that reserve 100 and cost 10,000 each, of a bucket that gains 1,000 in a second.
    for (calls, left, expected) in [(6, 0, 10.0..13.0), (4, 20_000, 0.0..1.0)] {
        let sources = CountSources::default().remaining_header("tokens-left");
        let bucket = Bucket::new("tokens", 60_000).burst(Bucket::WHOLE_LIMIT);
        let limits = limit(1000).concurrency(10).bucket(bucket.counts(sources).cost_at(["usage"]));
        let rig = Rig::new(limits, move |seen| match seen.label {
            "dear" => {
                let answer = ok().header("tokens-left", left).body(r#"{"usage":10000}"#);
                answer.after(std::time::Duration::from_millis(100))
            }
            _ => ok().header("tokens-left", 59_900),
        });
        let tokens = |units| Charge::default().also("tokens", units);
        rig.send("", tokens(100)).await.unwrap();
        rig.backlog("dear", &tokens(100), calls).await;
        rig.send("", tokens(10_000)).await.unwrap();
        assert!(expected.contains(&rig.now()), "{calls}: {}", rig.now());
    }
}
