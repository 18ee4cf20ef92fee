use itd_runtime::*;

use crate::support::*;

#[test]
fn the_public_types_can_cross_threads() {
    fn shareable<T: Send + Sync + Clone>() {}
    shareable::<Client>();
    shareable::<ClientBuilder>();
    shareable::<Error>();
    shareable::<Reply>();
}

#[tokio::test(start_paused = true)]
async fn the_state_counts_calls_with_a_bucket_slot_as_active() {
    let server = Server::new(|_| ok().quota(90, 42).after(secs(1)));
    let client = server.client(defaults().concurrency(2).bucket_concurrency(4));
    assert_eq!(client.rate_limit_state(), []);
    let calls = start(&client, &FEED, 10).await;
    assert_eq!((load(&client, "feed"), server.seen().len()), ((4, 6), 2));
    assert_eq!(client.rate_limit_state()[0].limit, None);
    finish(calls).await;

    let [state] = &client.rate_limit_state()[..] else { panic!("one bucket was used") };
    assert_eq!((state.destination.as_str(), state.bucket.as_str()), ("http://127.0.0.1:9", "feed"));
    assert_eq!(
        (state.limit, state.remaining, state.active, state.pending),
        (Some(90), Some(42), 0, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn close_fails_waiting_calls_and_keeps_the_state_and_the_pause() {
    let server = Server::first(|| ok().quota(5, 0));
    let client = server.client(defaults());
    run(&client, &CREATE, 1).await;
    let calls = start(&client, &CREATE, 2).await;
    assert_eq!(load(&client, "create"), (0, 2));
    client.close().await;
    for call in calls {
        assert_eq!(call.await.unwrap().unwrap_err().kind(), ErrorKind::Closed);
    }
    assert_eq!(client.rate_limit_state()[0].remaining, Some(0));
    run(&client, &CREATE, 1).await;
    assert_eq!(server.times("/create"), [0., 12.]);
}

#[tokio::test(start_paused = true)]
async fn close_lets_a_request_in_flight_finish_and_ends_a_retry() {
    let server =
        Server::new(|seen| if seen.path() == "/feed" { status(500) } else { ok().after(secs(1)) });
    let client = server.client(defaults());
    let (flying, mut retrying) = (start(&client, &CREATE, 1).await, start(&client, &FEED, 1).await);
    client.close().await;
    let error = retrying.remove(0).await.unwrap().unwrap_err();
    assert_eq!((error.kind(), error.status().unwrap().as_u16()), (ErrorKind::Closed, 500));
    finish(flying).await;
}

#[tokio::test(start_paused = true)]
async fn dispose_clears_the_state_and_ends_the_client() {
    let client = Server::first(|| ok().quota(5, 0)).client(defaults());
    run(&client, &CREATE, 1).await;
    let mut waiting = start(&client, &CREATE, 1).await;
    client.clone().dispose().await;
    assert_eq!(waiting.remove(0).await.unwrap().unwrap_err().kind(), ErrorKind::Closed);
    assert_eq!(client.rate_limit_state(), []);
    assert_eq!(call(&client, &FEED).await.unwrap_err().kind(), ErrorKind::Closed);
}

#[tokio::test(start_paused = true)]
async fn the_timer_task_ends_with_the_client() {
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let client = Server::new(|_| ok()).client(defaults());
    assert_eq!(tasks(), 0);
    run(&client, &FEED, 1).await;
    drop(client);
    tokio::time::sleep(ms(1)).await;
    assert_eq!(tasks(), 0);
}

#[test]
fn a_client_outlives_the_runtime_of_its_first_call() {
    let client = Server::new(|_| ok()).client(defaults().rps(1000).store(MemoryStore::new()));
    for _ in 0..2 {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(run(&client, &FEED, 3));
    }
    assert_eq!(load(&client, "feed"), (0, 0));
}
