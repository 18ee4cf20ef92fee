use itd_runtime::*;

use crate::support::*;

fn ceilings() -> RateLimitOptions {
    defaults().ceilings(true)
}

#[tokio::test(start_paused = true)]
async fn every_rate_of_a_ceiling_holds() {
    let server = Server::new(|_| ok());
    run(&server.client(ceilings()), &REPLY, 6).await;
    assert_eq!(server.times("/reply"), [0., 0., 60., 3600., 3600., 3660.]);
}

#[tokio::test(start_paused = true)]
async fn a_request_counts_from_its_reply_since_it_may_have_arrived_late() {
    let server = Server::new(|_| ok().after(secs(5)));
    run(&server.client(ceilings()), &REPLY, 3).await;
    assert_eq!(server.times("/reply"), [0., 0., 65.]);
}

#[tokio::test(start_paused = true)]
async fn ceilings_are_off_by_default_and_each_can_be_changed_or_turned_off() {
    for (options, end) in [
        (defaults(), 0.),
        (ceilings().ceiling("replies", []), 0.),
        (ceilings().ceiling("replies", [Rate::new(1, secs(10))]), 30.),
    ] {
        let server = Server::new(|_| ok());
        run(&server.client(options), &REPLY, 4).await;
        assert_eq!(server.now(), end);
    }
}

#[tokio::test(start_paused = true)]
async fn calls_that_wait_for_a_ceiling_block_neither_their_bucket_nor_another_account() {
    let server = Server::new(|_| ok());
    let client = server.client(ceilings().concurrency(1));
    let _waiting = start(&client, &REPLY, 20).await;
    run(&client, &GET, 3).await;
    run(&client.with_credential("token", "second-token"), &REPLY, 2).await;
    assert_eq!((server.seen().len(), server.now()), (7, 0.));
    assert_eq!(load(&client, "default"), (0, 18));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_one_limit_holds_is_charged_to_none() {
    let server = Server::first(|| ok().quota(5, 0));
    let client = server.client(ceilings());
    run(&client, &CREATE, 1).await;
    let _waiting = [start(&client, &CREATE, 5).await, start(&client, &REPLY, 5).await];
    let quota = client.quota().await;
    let left =
        |name| quota.iter().filter(|q| q.name == name).map(|q| q.available).collect::<Vec<_>>();
    assert_eq!((left("address"), left("replies")), (vec![17], vec![0, 1]));
}

#[tokio::test(start_paused = true)]
async fn the_address_ceiling_covers_every_bucket_and_raw_requests_but_no_other_host() {
    let server = Server::new(|_| ok());
    let client = server.client(ceilings());
    run(&client, &FEED, 10).await;
    run(&client, &GET, 10).await;
    run(&client, &STATUS, 1).await;
    client.request(Method::Get, "/raw").await.unwrap();
    assert_eq!((server.times("/status"), server.times("/raw")), (vec![0.], vec![60.]));
}

#[tokio::test(start_paused = true)]
async fn a_busy_bucket_does_not_starve_the_rest_under_the_address_ceiling() {
    let server = Server::new(|_| ok().after(ms(10)));
    let client = server.client(ceilings());
    let _busy = start(&client, &FEED, 200).await;
    tokio::time::sleep(secs(1)).await;
    run(&client, &GET, 10).await;
    assert!(server.now() < 61., "{}", server.now());
}

#[tokio::test(start_paused = true)]
async fn a_large_ceiling_still_holds_in_every_window() {
    let server = Server::new(|_| ok().after(ms(7)));
    let options = defaults().concurrency(1).ceiling("address", [Rate::new(400, MINUTE)]);
    run(&server.client(options), &FEED, 1000).await;
    let seen = server.seen();
    assert!(seen.iter().zip(&seen[400..]).all(|(early, late)| late.at - early.at >= MINUTE));
    assert!(server.now() < 125.);
}

#[tokio::test(start_paused = true)]
async fn an_accounts_refusal_pauses_its_action_and_not_the_bucket() {
    for options in [defaults(), ceilings()] {
        let body = r#"{"error":{"code":"SLOW","retryAfter":3000}}"#;
        let server = Server::first(move || status(429).quota(150, 149).body(body));
        let client = server.client(options);
        assert_eq!(call(&client, &REPLY).await.unwrap_err().wait(), Some(secs(3000)));
        run(&client, &GET, 1).await;
        run(&client.with_credential("token", "second-token"), &REPLY, 1).await;
        run(&client, &REPLY, 1).await;
        assert_eq!((server.times("/get"), server.times("/reply")), (vec![0.], vec![0., 0., 3000.]));
    }
}
