use itd_runtime::*;
use tokio::time::sleep;

use crate::support::*;

fn cached(options: CacheOptions) -> (Server, Client) {
    let server = Server::new(|seen| ok().body(seen.index.to_string()).after(secs(1)));
    let client = server.builder().cache(options).build().unwrap();
    (server, client)
}

/// Which of the server's replies the call got.
async fn number(call: impl Future<Output = Outcome>) -> usize {
    call.await.unwrap().json().unwrap()
}

#[tokio::test(start_paused = true)]
async fn identical_reads_share_one_request_until_the_lifetime_ends() {
    let (server, client) = cached(CacheOptions::new(secs(10)));
    run(&client, &FEED, 50).await;
    sleep(secs(9)).await;
    assert_eq!((number(call(&client, &FEED)).await, server.seen().len()), (0, 1));
    sleep(secs(1)).await;
    assert_eq!(number(call(&client, &FEED)).await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_fresh_read_replaces_the_kept_reply_and_a_raw_one_is_never_kept() {
    let (_, client) = cached(CacheOptions::new(MINUTE));
    assert_eq!(number(call(&client, &FEED)).await, 0);
    assert_eq!(number(client.execute(Draft::new(&FEED), CallOptions::default().fresh())).await, 1);
    assert_eq!(number(call(&client, &FEED)).await, 1);
    for expected in [2, 3] {
        assert_eq!(number(client.request(Method::Get, "/feed").into_future()).await, expected);
    }
}

/// Whenever it is asked for the account, it starts a write, which takes the cache's lock.
struct Meddler(Client);

impl Issuer for Meddler {
    fn account(&self) -> String {
        let _ = futures_util::FutureExt::now_or_never(in_room(&self.0, &SAY, "other"));
        String::new()
    }

    fn current(&self, _: &Client) -> CurrentToken {
        CurrentToken { secret: Some("t".into()), freshness: Freshness::Fresh, is_renewable: false }
    }

    fn renew(
        self: std::sync::Arc<Self>,
        _: Client,
        _: &str,
    ) -> BoxFuture<'static, Result<(), Error>> {
        Box::pin(async { Ok(()) })
    }

    fn reject(&self, _: &Secret, _: &Error) {}

    fn proof(&self) -> Option<Secret> {
        None
    }
}

#[tokio::test(start_paused = true)]
async fn an_issuer_may_use_the_client_while_a_reply_is_stored() {
    let (_, client) = cached(CacheOptions::new(MINUTE));
    let client = client.for_user(
        "token",
        auth::TokenSource::issued_by(std::sync::Arc::new(Meddler(client.clone()))),
    );
    let first = number(in_room(&client, &ROOM, "a")).await;
    assert_eq!(number(in_room(&client, &ROOM, "a")).await, first);
}

#[tokio::test(start_paused = true)]
async fn nothing_crosses_credentials_parameters_or_headers() {
    let (_, client) = cached(CacheOptions::new(MINUTE));
    let other = client.with_credential("token", "second-token");
    let with_header = CallOptions::default().header("x-a", "b");
    assert_eq!(number(call(&client, &GET)).await, 0);
    assert_eq!(number(call(&other, &GET)).await, 1);
    assert_eq!(number(client.execute(Draft::new(&GET), with_header)).await, 2);
    assert_eq!(number(in_room(&client, &ROOM, "a")).await, 3);
    assert_eq!(number(in_room(&client, &ROOM, "b")).await, 4);
}

#[tokio::test(start_paused = true)]
async fn a_write_invalidates_its_own_session_or_else_everything() {
    let (_, client) = cached(CacheOptions::new(MINUTE));
    let rooms = async || {
        [number(in_room(&client, &ROOM, "a")).await, number(in_room(&client, &ROOM, "b")).await]
    };
    assert_eq!(rooms().await, [0, 1]);
    in_room(&client, &SAY, "a").await.unwrap();
    assert_eq!(rooms().await, [3, 1]);
    call(&client, &CREATE).await.unwrap();
    assert_eq!(rooms().await, [5, 6]);
}

#[tokio::test(start_paused = true)]
async fn a_read_that_overlaps_a_write_is_not_kept() {
    let (_, client) = cached(CacheOptions::new(MINUTE));
    let write = start(&client, &CREATE, 1).await;
    run(&client, &FEED, 1).await;
    finish(write).await;
    assert_eq!(number(call(&client, &FEED)).await, 2);
}

#[tokio::test(start_paused = true)]
async fn a_shared_read_survives_its_first_caller_and_ends_with_its_last() {
    let (server, client) = cached(CacheOptions::new(MINUTE));
    let mut calls = start(&client, &FEED, 2).await;
    calls.remove(0).abort();
    finish(calls).await;
    start(&client, &GET, 1).await[0].abort();
    sleep(ms(1)).await;
    assert_eq!((server.seen().len(), load(&client, "default")), (2, (0, 0)));
    assert_eq!(number(call(&client, &GET)).await, 2);
}

#[tokio::test(start_paused = true)]
async fn errors_unlisted_operations_and_the_oldest_replies_are_not_kept() {
    let failing =
        Server::first(|| status(404)).builder().cache(CacheOptions::new(MINUTE)).build().unwrap();
    call(&failing, &FEED).await.unwrap_err();
    call(&failing, &FEED).await.unwrap();

    let (_, client) = cached(CacheOptions::new(MINUTE).capacity(1).only(["feed", "get"]));
    let mut numbers = Vec::new();
    for endpoint in [&FEED, &FEED, &STATUS, &STATUS, &GET, &FEED] {
        numbers.push(number(call(&client, endpoint)).await);
    }
    assert_eq!(numbers, [0, 0, 1, 2, 3, 4]);
}
