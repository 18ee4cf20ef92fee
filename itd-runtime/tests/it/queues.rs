use itd_runtime::*;
use tokio::time::sleep;

use crate::support::*;

fn slow() -> Server {
    Server::new(|_| ok().after(secs(1)))
}

fn buckets(client: &Client) -> Vec<String> {
    client.rate_limit_state().into_iter().map(|state| state.bucket).collect()
}

#[tokio::test(start_paused = true)]
async fn an_operation_with_no_bucket_and_an_unknown_path_share_default() {
    let client = slow().client(defaults());
    call(&client, &GET).await.unwrap();
    client.request(Method::Post, "/create").await.unwrap();
    assert_eq!(buckets(&client), ["default"]);
}

#[tokio::test(start_paused = true)]
async fn six_requests_fly_at_once_and_one_bucket_may_fill_every_slot() {
    let server = slow();
    run(&server.client(defaults()), &FEED, 8).await;
    assert_eq!(server.times("/feed"), [0., 0., 0., 0., 0., 0., 1., 1.]);
}

#[tokio::test(start_paused = true)]
async fn concurrency_bounds_a_host_across_its_buckets_and_no_other_host() {
    let server = slow();
    let client = server.client(defaults().concurrency(2));
    let feed = start(&client, &FEED, 2).await;
    let (get, status) = (start(&client, &GET, 1).await, start(&client, &STATUS, 1).await);
    finish([feed, get, status].into_iter().flatten().collect()).await;
    assert_eq!((server.times("/get"), server.times("/status")), (vec![1.], vec![0.]));
}

#[tokio::test(start_paused = true)]
async fn bucket_concurrency_leaves_slots_for_other_buckets() {
    let server = slow();
    let client = server.client(defaults().bucket_concurrency(2));
    let feed = start(&client, &FEED, 4).await;
    run(&client, &GET, 1).await;
    finish(feed).await;
    assert_eq!((server.times("/feed"), server.times("/get")), (vec![0., 0., 1., 1.], vec![0.]));
}

#[tokio::test(start_paused = true)]
async fn rps_spaces_the_starts_of_a_host() {
    let server = Server::new(|_| ok());
    let client = server.client(defaults().rps(2));
    let feed = start(&client, &FEED, 2).await;
    run(&client, &GET, 1).await;
    finish(feed).await;
    assert_eq!(server.seen().iter().map(|seen| tenths(seen.at)).collect::<Vec<_>>(), [0., 0.5, 1.]);
}

#[tokio::test(start_paused = true)]
async fn a_paused_bucket_holds_no_slot_and_delays_no_other() {
    let server = Server::first(|| ok().quota(5, 0));
    let client = server.client(defaults().concurrency(1));
    let create = start(&client, &CREATE, 3).await;
    run(&client, &FEED, 1).await;
    finish(create).await;
    assert_eq!((server.times("/create"), server.times("/feed")), (vec![0., 12., 12.], vec![0.]));
}

#[tokio::test(start_paused = true)]
async fn a_pause_that_begins_while_a_call_waits_for_its_host_applies_to_it() {
    let server = Server::first(|| ok().quota(5, 0).after(secs(1)));
    let client = server.client(defaults().concurrency(1).bucket_concurrency(2));
    let calls = start(&client, &CREATE, 2).await;
    assert_eq!(load(&client, "create"), (2, 0));
    finish(calls).await;
    assert_eq!(server.times("/create"), [0., 13.]);
}

#[tokio::test(start_paused = true)]
async fn overrides_go_on_top_of_the_declared_concurrency() {
    let server = slow();
    let options = defaults()
        .bucket_override("upload", BucketOverride::new().limit(99))
        .bucket_override("feed", BucketOverride::new().concurrency(2))
        .bucket_override("default", BucketOverride::new().rps(0.5));
    let client = server.client(options);
    let calls = [
        start(&client, &UPLOAD, 2).await,
        start(&client, &FEED, 3).await,
        start(&client, &GET, 2).await,
    ];
    finish(calls.into_iter().flatten().collect()).await;
    assert_eq!(server.times("/upload"), [0., 1.]);
    assert_eq!(server.times("/feed"), [0., 0., 1.]);
    assert_eq!(server.times("/get"), [0., 2.]);
}

#[test]
fn wrong_options_are_configuration_errors() {
    let build = |options| Client::builder(&API).rate_limit(options).build();
    let unknown = defaults().bucket_override("nope", BucketOverride::new());
    assert!(build(unknown.clone()).unwrap_err().message().contains("\"nope\""));
    assert!(build(unknown.bucket(|_| None)).is_ok());
    for options in [
        defaults().concurrency(0),
        defaults().bucket_concurrency(0),
        defaults().rps(0),
        defaults().rps(f64::NAN),
        defaults().window(secs(0)),
        defaults().bucket_override("feed", BucketOverride::new().limit(0)),
        defaults().bucket_override("feed", BucketOverride::new().rps(-1)),
        defaults().ceiling("nope", []),
        defaults().ceiling("address", [Rate::new(0, MINUTE)]),
    ] {
        assert_eq!(build(options).unwrap_err().kind(), ErrorKind::Config);
    }
}

#[tokio::test(start_paused = true)]
async fn a_custom_rule_names_a_bucket_or_leaves_it_to_the_spec() {
    let client =
        slow().client(defaults().bucket(|request| match (request.operation, request.method) {
            (Some("feed"), _) => None,
            (None, "PUT") => Some(format!("raw{}", request.path)),
            _ => Some("mine".to_owned()),
        }));
    call(&client, &FEED).await.unwrap();
    call(&client, &GET).await.unwrap();
    client.request(Method::Put, "/x?y=1").await.unwrap();
    assert_eq!(buckets(&client), ["feed", "mine", "raw/x"]);
}

#[tokio::test(start_paused = true)]
async fn a_bucket_named_by_the_call_beats_the_custom_rule() {
    let client = slow().client(defaults().bucket(|_| Some("mine".to_owned())));
    client.request(Method::Post, "/x").rate_limit_bucket("create").await.unwrap();
    let options = CallOptions::default().rate_limit_bucket("feed");
    client.execute(Draft::new(&GET), options).await.unwrap();
    assert_eq!(buckets(&client), ["create", "feed"]);
}

#[tokio::test(start_paused = true)]
async fn custom_buckets_are_limited_in_number() {
    let client = Server::new(|_| ok()).client(defaults());
    let named =
        |index: usize| client.request(Method::Get, "/x").rate_limit_bucket(index.to_string());
    for index in 0..1024 {
        named(index).await.unwrap();
    }
    assert_eq!(named(1024).await.unwrap_err().kind(), ErrorKind::Config);
    named(0).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_attempt_times_out_but_time_in_the_queue_does_not_count() {
    let server = Server::new(|_| ok().after(secs(1000)));
    let client = server.client(defaults().concurrency(1));
    let upload = start(&client, &UPLOAD, 1).await.remove(0);
    assert_eq!(call(&client, &CREATE).await.unwrap_err().kind(), ErrorKind::Timeout);
    assert_eq!(upload.await.unwrap().unwrap_err().kind(), ErrorKind::Timeout);
    assert_eq!((server.times("/create"), server.now()), (vec![300.], 330.));
}

#[tokio::test(start_paused = true)]
async fn calls_leave_in_order_and_a_refused_one_keeps_its_place() {
    let server = Server::first(|| status(429).after(ms(10)));
    let client = server.client(defaults().concurrency(1));
    let calls = (0..4).map(|n| client.request(Method::Post, &format!("/{n}")).into_future());
    futures_util::future::try_join_all(calls).await.unwrap();
    let paths: Vec<_> = server.seen().iter().map(|seen| seen.path().to_owned()).collect();
    assert_eq!(paths, ["/0", "/0", "/1", "/2", "/3"]);
}

#[tokio::test(start_paused = true)]
async fn with_one_queue_a_pause_holds_the_whole_host_for_the_first_rung() {
    for pacing in [Pacing::React, Pacing::Smooth, Pacing::Adaptive] {
        let server = Server::first(|| ok().quota(5, 0));
        let client =
            server.client(defaults().buckets(false).pacing(pacing).retry_delays([secs(2)]));
        run(&client, &CREATE, 1).await;
        run(&client, &STATUS, 1).await;
        run(&client, &FEED, 2).await;
        assert_eq!((server.times("/status"), server.times("/feed")), (vec![0.], vec![2., 2.]));
    }
}

#[tokio::test(start_paused = true)]
async fn with_one_queue_only_concurrency_and_rps_have_effect() {
    let server = slow();
    let change = BucketOverride::new().limit(1).concurrency(1).rps(0.1);
    let options = defaults().buckets(false).pacing(Pacing::Smooth).concurrency(3).rps(10);
    let options = options
        .bucket_concurrency(1)
        .bucket_override("upload", change)
        .bucket_override("default", change);
    run(&server.client(options), &UPLOAD, 4).await;
    assert_eq!(server.times("/upload"), [0., 0.1, 0.2, 1.]);
}

#[tokio::test(start_paused = true)]
async fn each_credential_and_path_parameter_has_its_own_counter() {
    let server = Server::new(|_| ok());
    let client = server.client(defaults().pacing(Pacing::Smooth));
    in_room(&client, &ROOM, "a").await.unwrap();
    let again = tokio::spawn(in_room(&client, &ROOM, "a"));
    in_room(&client, &ROOM, "b").await.unwrap();
    in_room(&client.with_credential("token", "second-token"), &ROOM, "a").await.unwrap();
    again.await.unwrap().unwrap();
    assert_eq!((server.times("/rooms/a"), server.times("/rooms/b")), (vec![0., 0., 30.], vec![0.]));
}

#[tokio::test(start_paused = true)]
async fn counters_of_path_parameters_are_forgotten_when_idle() {
    let client = Server::new(|_| ok())
        .client(RateLimitOptions::default().ceilings(false).pacing(Pacing::Adaptive));
    for room in 0..500 {
        in_room(&client, &ROOM, &room.to_string()).await.unwrap();
    }
    call(&client, &FEED).await.unwrap();
    assert_eq!(client.rate_limit_state().len(), 501);
    sleep(4 * MINUTE).await;
    assert_eq!(buckets(&client), ["feed"]);
}

#[tokio::test(start_paused = true)]
async fn clients_that_share_a_limiter_share_its_pauses_and_close_alone() {
    let server = Server::first(|| ok().quota(5, 0));
    let first = server.client(defaults());
    let second = server.builder().share_limiter(&first).build().unwrap();
    run(&first, &CREATE, 1).await;
    let waiting = start(&second, &CREATE, 1).await;
    run(&server.client(defaults()), &CREATE, 1).await;
    first.dispose().await;
    finish(waiting).await;
    assert_eq!(server.times("/create"), [0., 0., 12.]);
}

#[tokio::test(start_paused = true)]
async fn options_that_a_shared_limiter_would_ignore_are_refused() {
    let server = Server::first(ok);
    let first = server.client(defaults());
    let joining = |options| server.builder().share_limiter(&first).rate_limit(options).build();
    joining(defaults()).unwrap();
    assert_eq!(joining(defaults().concurrency(1)).unwrap_err().kind(), ErrorKind::Config);
}
