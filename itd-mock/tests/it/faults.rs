//! Scripted faults, in process and over a socket.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::StreamExt;
use itd_api::ItdClient;
use itd_mock::{Error, Fault, ItdMock};
use itd_runtime::Pacing;
use tokio::time::{Instant, timeout};

use crate::fault_run::Run;
use crate::wire::{Wire, unlimited};

const FEED: &str = "GET /api/posts?limit=1";

/// Posts once, and tells what the client saw.
async fn outcome(wire: &Wire) -> String {
    let Ok(reply) = wire.open("POST /api/posts", r#"{"content":"hi"}"#.into()).await else {
        return "no reply".to_owned();
    };
    let status = reply.status().as_u16();
    let body = futures_util::TryStreamExt::try_collect::<Vec<_>>(reply.into_body()).await;
    match body.map(|chunks| chunks.concat()) {
        Ok(body) => format!("{status} {}", String::from_utf8_lossy(&body[..body.len().min(2)])),
        Err(_) => format!("{status} cut short"),
    }
}

#[tokio::test]
async fn each_fault_looks_the_same_in_process_and_over_a_socket() {
    let (mock, in_process) = unlimited();
    let server = mock.serve().await.unwrap();
    for wire in [in_process, Wire::over(&server).token("demo")] {
        for (fault, seen, writes) in [
            (Fault::status(503), "503 ", 0),
            (Fault::status(502).after_write(), "502 ", 1),
            (Fault::reply(403, "[]"), "403 []", 0),
            (Fault::html(), "200 <!", 0),
            (Fault::disconnect(), "no reply", 0),
            (Fault::disconnect().after_write(), "no reply", 1),
            (Fault::unprocessed(), "no reply", 0),
            (Fault::length_required(), "201 {\"", 1),
            (Fault::echo(400), "400 {\"", 0),
            (Fault::gzip(), "201 \u{1f}\u{fffd}", 1),
            (Fault::byte_order_mark(), "201 \u{fffd}", 1),
            (Fault::garbled_event(), "201 {\"", 1),
            (Fault::truncated_body(), "201 cut short", 1),
            (Fault::delay(Duration::from_millis(1)), "201 {\"", 1),
        ] {
            mock.clear_posts();
            mock.inject(fault).unwrap();
            assert_eq!((&*outcome(&wire).await, mock.posts().len()), (seen, writes));
            assert_eq!(outcome(&wire).await, "201 {\"", "after {seen}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_post_is_repeated_only_if_it_was_turned_away_before_the_write() {
    let (mock, _) = unlimited();
    let itd = ItdClient::builder().transport(mock.clone()).access_token("demo").build().unwrap();
    mock.inject(Fault::unprocessed().times(2)).unwrap();
    itd.posts().create("one").await.unwrap();
    mock.inject(Fault::unprocessed().after_write()).unwrap();
    assert!(itd.posts().create("two").await.unwrap_err().outcome_unknown());
    assert_eq!((mock.calls("posts.create"), mock.demo().posts().len()), (4, 2));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_states_no_length_can_be_refused() {
    let (mock, wire) = unlimited();
    mock.inject(Fault::length_required().always()).unwrap();
    for (wire, status) in [(wire.header("content-length", "0"), 404), (wire, 411)] {
        let reply = wire.open("POST /api/posts/none/like", Default::default()).await.unwrap();
        assert_eq!(reply.status(), status);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_goes_on_after_a_garbled_event() {
    let (mock, _) = unlimited();
    let itd = ItdClient::builder().transport(mock.clone()).access_token("demo").build().unwrap();
    mock.inject(Fault::garbled_event()).unwrap();
    let request = itd.request(itd_api::Method::Get, "/api/notifications/stream");
    let events: Vec<_> = request.events().await.unwrap().take(2).collect().await;
    assert_eq!(events[0].as_ref().unwrap().data, "\"\u{fffd}\"");
    assert!(events[1].is_ok());
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_item_shows_no_secret() {
    let (mock, _) = unlimited();
    let itd = ItdClient::builder().transport(mock.clone()).access_token("a/token").build().unwrap();
    mock.inject(Fault::reply(200, r#"{"data":{"posts":["a\/token"]}}"#)).unwrap();
    let item = &itd.posts().list().await.unwrap().unreadable[0];
    assert_eq!((item.json(), item.to_string().contains("a/token")), (r#""[secret]""#, false));
}

#[tokio::test(start_paused = true)]
async fn a_delay_passes_and_a_stall_does_not() {
    let (mock, wire) = unlimited();
    let (start, hour) = (Instant::now(), Duration::from_secs(3600));
    mock.inject(Fault::delay(hour)).unwrap();
    assert_eq!((wire.call(FEED).await.status, start.elapsed()), (200, hour));

    for (fault, writes) in [(Fault::stall(), 0), (Fault::stall().after_write(), 1)] {
        mock.inject(fault).unwrap();
        assert!(timeout(hour, outcome(&wire)).await.is_err());
        assert_eq!(mock.demo().posts().len(), writes);
    }
}

#[tokio::test(start_paused = true)]
async fn faults_pick_their_requests() {
    let (mock, wire) = unlimited();
    mock.inject(Fault::status(500).on("realtime.poll.unread").times(2)).unwrap();
    mock.inject(Fault::status(501).when(|request| request.uri.query().is_some())).unwrap();
    let count = "GET /api/notifications/count";
    for (line, status) in [(FEED, 501), (count, 500), (count, 500), (count, 200), (FEED, 501)] {
        assert_eq!(wire.call(line).await.status, status);
    }
    mock.clear_faults();
    assert_eq!(wire.call(FEED).await.status, 200);

    let unknown = mock.inject(Fault::stall().on("posts.make"));
    assert!(matches!(unknown, Err(Error::UnknownOperation(_))));
    assert!(matches!(mock.inject(Fault::status(42)), Err(Error::Status(42))));
}

#[tokio::test(start_paused = true)]
async fn the_same_seed_fails_the_same_requests() {
    let failures = async |seed| {
        let (mock, wire) = unlimited();
        mock.inject(Fault::status(500).chance(0.3, seed)).unwrap();
        for _ in 0..100 {
            wire.call("GET /nowhere").await;
        }
        let requests = mock.requests();
        (0..100).filter(|&n| requests[n].status == Some(500)).collect::<Vec<_>>()
    };
    let first = failures(1).await;
    assert!((15..45).contains(&first.len()));
    assert_eq!(first, failures(1).await);
    assert_ne!(first, failures(2).await);
}

#[tokio::test(start_paused = true)]
async fn bad_limit_headers_go_through_every_mixture() {
    let mock = ItdMock::new();
    mock.inject(Fault::bad_limit_headers().always()).unwrap();
    let mut mixtures = HashSet::new();
    for _ in 0..49 {
        let seen = Wire::to(&mock).token("demo").call(FEED).await;
        assert_eq!(seen.status, 200);
        let names = ["x-ratelimit-limit", "x-ratelimit-remaining"];
        mixtures.insert(names.map(|name| seen.header(name).map(str::to_owned)));
    }
    assert_eq!(mixtures.len(), 49);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn under_every_fault_calls_end_slots_return_and_nothing_is_posted_twice() {
    for (seed, &pacing) in (1..).zip(Pacing::ALL) {
        let mut run = Run::start(pacing, seed).await;
        run.round(500).await;
        run.fill_every_slot().await;
        assert!(run.endings["ok"] > 100, "{pacing}: {:?}", run.endings);
        assert!(run.mock.calls("posts.create") > 0 && run.endings.len() > 3, "{:?}", run.endings);
    }
}
