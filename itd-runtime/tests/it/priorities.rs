use itd_runtime::*;
use tokio::time::sleep;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_calls_priority_beats_its_clients_and_the_highest_leaves_first() {
    let server = Server::new(|_| ok().after(secs(1)));
    let client = server.client(defaults().concurrency(1));
    let low = client.with_priority(Priority::Low).with_credential("token", "another");
    let _flying = start(&client, &GET, 1).await;
    let high = low.request(Method::Get, "/high").priority(Priority::High);
    let (low, normal) = (low.request(Method::Get, "/low"), client.request(Method::Get, "/normal"));
    tokio::try_join!(low.into_future(), normal.into_future(), high.into_future()).unwrap();
    let paths: Vec<_> = server.seen().iter().map(|seen| seen.path().to_owned()).collect();
    assert_eq!(paths, ["/get", "/high", "/normal", "/low"]);
}

#[tokio::test(start_paused = true)]
async fn beside_endless_low_work_a_rare_normal_call_leaves_at_once() {
    let server = Server::new(|_| ok());
    let client = server.client(RateLimitOptions::recommended());
    let _backlog = start(&client.with_priority(Priority::Low), &FEED, 500).await;
    for _ in 0..10 {
        sleep(secs(61)).await;
        within(&client, &GET, secs(0)).await.unwrap();
    }
    let (done, ceiling) = (server.times("/feed").len(), 20 * 11);
    assert!(done * 100 >= ceiling * 80, "{done}");
}

#[tokio::test(start_paused = true)]
async fn a_normal_read_does_not_wait_with_the_same_read_at_low_priority() {
    let server = Server::new(|_| ok());
    let builder = server.builder().rate_limit(defaults().ceilings(true));
    let client = builder.cache(CacheOptions::new(secs(0))).build().unwrap();
    let low = client.with_priority(Priority::Low);
    run(&low, &ORDER, 18).await;
    let _held = start(&low, &FEED, 1).await;
    assert!(server.times("/feed").is_empty());
    call(&client, &FEED).await.unwrap();
    assert_eq!(server.times("/feed"), [0.]);
}
