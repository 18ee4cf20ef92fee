use itd_runtime::*;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn react_has_no_delay_until_nothing_remains_and_then_waits_for_one_unit() {
    let server = Server::new(|seen| ok().quota(5, 2_u32.saturating_sub(seen.index as u32)));
    run(&server.client(defaults().concurrency(1)), &CREATE, 5).await;
    assert_eq!(server.times("/create"), [0., 0., 0., 12., 24.]);
}

#[tokio::test(start_paused = true)]
async fn the_limit_header_replaces_the_declared_limit_even_on_an_error() {
    let server = Server::first(|| status(404).quota(20, 0));
    let client = server.client(defaults());
    call(&client, &CREATE).await.unwrap_err();
    run(&client, &CREATE, 1).await;
    assert_eq!(server.times("/create"), [0., 3.]);
}

#[tokio::test(start_paused = true)]
async fn a_host_without_limit_headers_spends_none_of_the_other_hosts_quota() {
    let server = Server::first(|| ok().quota(1, 0));
    let client = server.builder().base_url("http://127.0.0.1:9").build().unwrap();
    run(&client, &STATUS, 2).await;
    run(&client, &GET, 1).await;
    assert_eq!(server.now(), 0.);
    let state: Vec<_> =
        client.rate_limit_state().into_iter().map(|s| (s.host, s.remaining)).collect();
    assert_eq!(state, [("api".into(), None), ("status".into(), None)]);
}

#[tokio::test(start_paused = true)]
async fn a_host_without_limit_headers_is_kept_to_the_declared_limit_unless_told_otherwise() {
    for (options, is_held) in [(defaults(), true), (defaults().pacing(Pacing::React), false)] {
        let server = Server::new(|_| ok());
        run(&server.client(options), &STATUS, 151).await;
        assert_eq!(server.times("/status")[150] >= 60., is_held);
    }
}

#[tokio::test(start_paused = true)]
async fn smooth_keeps_an_even_pace_from_the_first_call_however_much_remains() {
    let server = Server::new(|_| ok().quota(5, 4));
    run(&server.client(defaults().pacing(Pacing::Smooth)), &CREATE, 3).await;
    assert_eq!(server.times("/create"), [0., 12., 24.]);
}

#[tokio::test(start_paused = true)]
async fn an_overridden_limit_sets_the_pace_and_can_change_while_calls_wait() {
    let server = Server::new(|_| ok());
    let options = defaults()
        .pacing(Pacing::Smooth)
        .bucket_override("create", BucketOverride::new().limit(10));
    let client = server.client(options);
    run(&client, &CREATE, 2).await;
    let calls = start(&client, &CREATE, 3).await;
    client.set_limit("create", 60).unwrap();
    finish(calls).await;
    let times = server.times("/create");
    assert_eq!((times[1], times[4] - times[3]), (6., 1.));
    assert!(client.set_limit("nope", 1).is_err() && client.set_limit("create", 0).is_err());
}

#[tokio::test(start_paused = true)]
async fn a_shorter_window_speeds_everything_up() {
    let server = Server::new(|_| ok());
    run(&server.client(defaults().ceilings(true).window(secs(6))), &REPLY, 4).await;
    assert_eq!(server.times("/reply"), [0., 0., 6., 360.]);
}

#[tokio::test(start_paused = true)]
async fn off_ignores_what_remains_but_shows_it_and_pauses_after_a_429() {
    let server = Server::new(|seen| status(if seen.index == 1 { 429 } else { 200 }).quota(5, 0));
    let client = server.client(defaults().pacing(Pacing::Off).concurrency(1));
    run(&client, &CREATE, 3).await;
    assert_eq!(server.times("/create"), [0., 0., 1., 1.]);
    assert_eq!(client.rate_limit_state()[0].remaining, Some(0));
}

#[tokio::test(start_paused = true)]
async fn a_refused_call_climbs_the_ladder_with_ordinary_retries_off_and_then_fails() {
    let server = Server::new(|_| status(429));
    let client = server.builder().retry(RetryOptions::none()).build().unwrap();
    let error = call(&client, &CREATE).await.unwrap_err();
    assert_eq!(server.times("/create"), [0., 1., 6., 36., 96., 186.]);
    assert_eq!((error.kind(), error.outcome_unknown()), (ErrorKind::RateLimited, false));
}

#[tokio::test(start_paused = true)]
async fn each_call_starts_at_the_foot_of_the_ladder() {
    let server = Server::new(|seen| status([429, 429, 200, 429, 200][seen.index]));
    let client = server.client(defaults());
    run(&client, &CREATE, 1).await;
    run(&client, &CREATE, 1).await;
    assert_eq!(server.times("/create"), [0., 1., 6., 6., 7.]);
}

#[tokio::test(start_paused = true)]
async fn refusals_use_up_no_ordinary_attempts() {
    let server = Server::new(|seen| status([500, 429, 429, 429, 500, 200][seen.index]));
    run(&server.client(defaults()), &FEED, 1).await;
    assert_eq!(server.seen().len(), 6);
}

#[tokio::test(start_paused = true)]
async fn a_wait_named_by_the_server_replaces_the_rung() {
    let answers: [fn() -> Answer; 5] = [
        || status(429).header("retry-after", 41),
        || {
            status(429)
                .header("date", "Wed, 21 Oct 2015 07:28:00 GMT")
                .header("retry-after", "Wed, 21 Oct 2015 07:28:41 GMT")
        },
        || status(429).body(r#"{"error":{"retryAfter":41}}"#),
        || status(429).body(r#"{"error":{"retry_after":41}}"#),
        || status(429).body(r#"{"error":"slow down","retry_after":"41"}"#),
    ];
    for answer in answers {
        let server = Server::first(answer);
        run(&server.client(defaults()), &CREATE, 1).await;
        assert_eq!(server.times("/create"), [0., 41.]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_named_wait_above_the_top_rung_fails_at_once_and_holds_nobody_for_ever() {
    let server = Server::first(|| status(429).header("retry-after", 1_700_000_000));
    let client = server.client(defaults());
    let error = call(&client, &CREATE).await.unwrap_err();
    assert_eq!((error.wait(), server.now()), (Some(secs(1_700_000_000)), 0.));
    run(&client, &CREATE, 1).await;
    assert_eq!(server.times("/create"), [0., 3600.]);
}

#[tokio::test(start_paused = true)]
async fn nonsense_in_limit_headers_stops_nothing_and_is_not_remembered() {
    for pacing in [Pacing::React, Pacing::Smooth, Pacing::Adaptive] {
        for text in ["", "-1", "1.5", "NaN", "1e400", "99999999999999999999", "many"] {
            let server = Server::new(move |seen| match seen.index {
                0 => ok().quota(5, 4),
                n => status(if n == 1 { 429 } else { 200 })
                    .header("x-limit", text)
                    .header("x-remaining", text)
                    .header("retry-after", text),
            });
            let client = server.client(defaults().pacing(pacing));
            run(&client, &CREATE, 4).await;
            assert!(server.now() < 200., "{pacing} {text:?}");
            assert_eq!(client.rate_limit_state()[0].limit, Some(5));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn of_repeated_limit_headers_the_lowest_holds() {
    let client = Server::first(|| ok().quota(50, 7).quota(5, 9)).client(defaults());
    run(&client, &CREATE, 1).await;
    let state = &client.rate_limit_state()[0];
    assert_eq!((state.limit, state.remaining), (Some(5), Some(7)));
}

#[tokio::test(start_paused = true)]
async fn a_bucket_moves_again_after_its_first_request_is_lost() {
    for pacing in [Pacing::React, Pacing::Smooth, Pacing::Adaptive] {
        let server = Server::first(|| ok().after(secs(1000)));
        let mut calls = start(&server.client(defaults().pacing(pacing)), &CREATE, 3).await;
        calls.remove(0).await.unwrap().unwrap_err();
        finish(calls).await;
        assert!(server.now() < 200., "{pacing}");
    }
}

#[tokio::test(start_paused = true)]
async fn extreme_options_overflow_nothing() {
    let forever = std::time::Duration::MAX;
    let options =
        RateLimitOptions::recommended().window(forever).rps(1e-300).retry_delays([forever]);
    let builder =
        Server::new(|_| status(429).quota(u32::MAX, u32::MAX)).builder().rate_limit(options);
    let client = builder.timeout(forever).max_wait(forever).build().unwrap();
    assert!(tokio::time::timeout(MINUTE, call(&client, &REPLY)).await.is_err());
    assert!(client.estimate_plan(&[(&REPLY, usize::MAX)]).await.unwrap() > MINUTE);
}
