use futures_util::FutureExt;
use itd_runtime::*;
use tokio::time::{sleep, timeout};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_dropped_waiter_delays_nobody() {
    let server = Server::new(|_| ok());
    let client = server.client(defaults().pacing(Pacing::Smooth));
    let mut calls = start(&client, &CREATE, 4).await;
    calls.remove(1).abort();
    finish(calls).await;
    assert_eq!(server.times("/create"), [0., 12., 24.]);
}

#[tokio::test(start_paused = true)]
async fn a_call_dropped_in_flight_frees_its_slot_but_has_spent_its_quota() {
    let server = Server::new(|_| ok().after(secs(10)));
    let client =
        server.client(defaults().concurrency(1).ceiling("replies", [Rate::new(1, MINUTE)]));
    timeout(secs(1), call(&client, &REPLY)).await.unwrap_err();
    run(&client, &GET, 1).await;
    run(&client, &REPLY, 1).await;
    assert_eq!((server.times("/get"), server.times("/reply")), (vec![1.], vec![0., 61.]));
}

#[tokio::test(start_paused = true)]
async fn a_call_dropped_after_admission_but_before_leaving_gets_its_quota_back() {
    for options in [defaults(), defaults().store(MemoryStore::new())] {
        let server = Server::new(|_| ok().after(secs(1)));
        let client =
            server.client(options.concurrency(1).ceiling("replies", [Rate::new(1, MINUTE)]));
        let first = start(&client, &GET, 1).await;
        let mut admitted = call(&client, &REPLY);
        assert!((&mut admitted).now_or_never().is_none());
        let behind = start(&client, &REPLY, 1).await;
        finish(first).await;
        sleep(secs(1)).await;
        drop(admitted);
        finish(behind).await;
        assert_eq!(server.times("/reply"), [2.]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_could_not_connect_gets_its_quota_back() {
    let server = Server::first(|| fail(TransportError::unsent("refused")));
    let client = server.client(defaults().ceiling("replies", [Rate::new(1, MINUTE)]));
    let once = CallOptions::default().retry(RetryOptions::none());
    assert!(!client.execute(Draft::new(&REPLY), once).await.unwrap_err().outcome_unknown());
    run(&client, &REPLY, 1).await;
    assert_eq!(server.now(), 0.);
}

#[tokio::test(start_paused = true)]
async fn dropping_a_call_at_any_moment_leaks_no_slot() {
    for options in [defaults(), defaults().store(MemoryStore::new())] {
        let server = Server::new(|seen| status([500, 429, 200][seen.index % 3]).after(ms(100)));
        let client = server.client(options.concurrency(1));
        for polls in 0..40 {
            let mut call = call(&client, &FEED);
            for _ in 0..polls {
                if (&mut call).now_or_never().is_some() {
                    break;
                }
                sleep(ms(60)).await;
            }
        }
        sleep(ms(1)).await;
        assert_eq!(load(&client, "feed"), (0, 0));
        run(&client, &FEED, 1).await;
    }
}
