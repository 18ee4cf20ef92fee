use futures_util::FutureExt;
use itd_runtime::*;
use tokio::time::sleep;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_call_that_would_wait_too_long_fails_at_once_and_says_how_long() {
    for options in [defaults(), defaults().store(MemoryStore::new())] {
        let server = Server::first(|| ok().quota(5, 0));
        let client = server.client(options);
        call(&client, &CREATE).await.unwrap();
        let error = within(&client, &CREATE, secs(11)).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.status(), server.now()),
            (ErrorKind::RateLimited, None, 0.)
        );
        assert_eq!(tenths(error.wait().unwrap()), 12.);
        within(&client, &FEED, secs(0)).await.unwrap();
        within(&client, &CREATE, secs(13)).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn max_wait_counts_the_calls_ahead() {
    let server = Server::new(|_| ok());
    let client = server.client(defaults().pacing(Pacing::Smooth));
    let _ahead = start(&client, &CREATE, 3).await;
    let error = within(&client, &CREATE, secs(30)).await.unwrap_err();
    assert_eq!((tenths(error.wait().unwrap()), server.now()), (36., 0.));
}

#[tokio::test(start_paused = true)]
async fn a_pause_that_begins_later_fails_the_waiting_call_with_its_status_and_code() {
    let body = r#"{"error":{"code":"SLOW","retryAfter":41}}"#;
    let server = Server::first(move || status(429).body(body).after(secs(1)));
    let client = server.client(defaults().concurrency(1));
    let (refused, behind) =
        tokio::join!(within(&client, &CREATE, secs(5)), within(&client, &CREATE, secs(5)));
    let later = within(&client, &CREATE, secs(5)).await;
    for error in [refused, behind, later].map(Result::unwrap_err) {
        assert_eq!((error.status().unwrap().as_u16(), error.code()), (429, Some("SLOW")));
        assert_eq!(error.wait(), Some(secs(41)));
    }
    assert_eq!(server.now(), 1.);
}

#[tokio::test(start_paused = true)]
async fn max_wait_is_for_all_of_a_calls_waits_together() {
    let server = Server::new(|_| status(429));
    within(&server.client(defaults()), &CREATE, ms(5500)).await.unwrap_err();
    assert_eq!((server.times("/create"), server.now()), (vec![0., 1.], 1.));
}

#[tokio::test(start_paused = true)]
async fn max_wait_also_ends_a_wait_for_a_slot() {
    let server = Server::new(|_| ok().after(secs(200)));
    let client = server.builder().max_wait(secs(5)).build().unwrap();
    let _flying = start(&client, &UPLOAD, 1).await;
    assert_eq!(call(&client, &UPLOAD).await.unwrap_err().kind(), ErrorKind::RateLimited);
    assert_eq!((server.now(), load(&client, "upload")), (5., (1, 0)));
}

#[tokio::test(start_paused = true)]
async fn each_wait_refusal_and_retry_is_announced_once() {
    let server = Server::new(|seen| match seen.index {
        0 => status(429),
        1 => ok().quota(5, 0),
        3 => status(503).header("retry-after", 2),
        _ => ok(),
    });
    let (options, events) = record_events(defaults().ceilings(true).store(MemoryStore::new()));
    let client = server.client(options);
    for endpoint in [&CREATE, &CREATE, &FEED, &REPLY, &REPLY, &REPLY] {
        call(&client, endpoint).await.unwrap();
    }
    let expected = [
        "create was refused; pausing for 1.0 s",
        "create waits 1.0 s for the pause after a 429",
        "create waits 12.0 s for the bucket's quota",
        "feed: Service Unavailable (503); the wait is 2.0 s; attempt 2 follows in 2.0 s",
        "reply waits 60.0 s for the ceiling \"replies\"",
    ];
    assert_eq!(*events.lock().unwrap(), expected);
}

#[tokio::test(start_paused = true)]
async fn the_estimate_is_what_the_calls_then_take() {
    for (options, endpoint, calls) in [
        (defaults().pacing(Pacing::Smooth), &CREATE, 7),
        (defaults().ceilings(true), &FEED, 45),
        (defaults().ceilings(true), &REPLY, 4),
        (defaults().rps(2), &FEED, 9),
    ] {
        let server = Server::new(|_| ok());
        let client = server.client(options);
        let estimate = client.estimate_plan(&[(endpoint, calls)]).await.unwrap();
        run(&client, endpoint, calls).await;
        assert_eq!(tenths(estimate), server.now(), "{}", endpoint.id);
    }
}

#[tokio::test(start_paused = true)]
async fn every_call_that_cannot_afford_a_spent_ceiling_fails_at_once() {
    let server = Server::new(|_| ok());
    let client = server.client(defaults().ceilings(true));
    run(&client, &FEED, 20).await;
    for endpoint in [&FEED, &FEED, &GET] {
        let error = within(&client, endpoint, secs(5)).await.unwrap_err();
        assert_eq!((tenths(error.wait().unwrap()), server.now()), (60., 0.));
    }
}

#[tokio::test(start_paused = true)]
async fn the_time_of_renewals_counts_against_max_wait() {
    static SIGNED: table::Endpoint = CREATE.auth(&[table::Credential::bearer("token")]);
    // The first token and the one after the 401 take 6 s, and the quota takes 9 s more.
    for (max_wait, succeeds, end) in [(14, false, 6.), (16, true, 15.)] {
        let server = Server::first(|| status(401).quota(5, 0));
        let slow =
            auth::TokenSource::renewing(|| sleep(secs(3)).map(|()| Ok(auth::Token::new("t"))));
        let client = server.client(defaults()).for_user("token", slow);
        let outcome = within(&client, &SIGNED, secs(max_wait)).await;
        assert_eq!((outcome.is_ok(), server.now()), (succeeds, end));
    }
}
