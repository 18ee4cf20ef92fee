use std::time::Duration;

use futures_util::future::join_all;
use itd_api::{API, Bucket, Counting};
use itd_mock::Fault;
use serde_json::json;

use crate::support::{World, call, until};

#[tokio::test]
async fn ten_calls_in_a_row_know_what_the_earlier_ones_spent() {
    let world = World::new().await;
    world.mock.set_counting(Counting::Fixed, Duration::ZERO);
    let mut codes = Vec::new();
    for _ in 0..10 {
        codes.push(world.itd("call verification.status --max-wait 1s").run().await.code);
    }
    let limit = Bucket::VerificationStatus.limit() as usize;
    assert_eq!(codes, (0..10).map(|call| if call < limit { 0 } else { 4 }).collect::<Vec<_>>());
    assert_eq!(world.mock.refusals(), 0);
}

#[tokio::test]
async fn several_processes_on_the_local_store_are_not_refused() {
    let world = World::new().await;
    world.mock.set_window(Duration::from_secs(2));
    world.mock.set_counting(Counting::Sliding, Duration::ZERO);
    let input = call("hashtags.trending", json!({})).repeat(8);
    for ended in join_all([(); 4].map(|()| world.itd("batch --window 2s").feed(&input))).await {
        ended.ok();
    }
    assert_eq!((world.mock.calls("hashtags.trending"), world.mock.refusals()), (32, 0));
}

#[tokio::test]
async fn a_process_killed_mid_request_leaves_nothing_locked() {
    let world = World::new().await;
    world.guest("login --refresh-token").feed("demo").await.ok();
    world.mock.inject(Fault::stall()).unwrap();
    let mut killed = world.guest("call posts.list").start();
    until(|| world.mock.calls("posts.list") == 1).await;
    killed.child.kill().await.unwrap();

    world.mock.expire_tokens();
    world.guest("call posts.list --max-wait 15s").run().await.ok();
    assert_eq!(world.mock.refusals(), 0);
}

#[tokio::test]
async fn quota_shows_every_bucket_and_ceiling_without_a_request() {
    let world = World::new().await;
    let quota = world.itd("quota --json").run().await.json();
    let rates: usize = API.limits.ceilings.iter().map(|ceiling| ceiling.rates.len()).sum();
    // A bucket with a counter for each chat has no one quota.
    let for_each_chat = ["chats.send", "chats.edit", "chats.reactions", "chats.deleteForMe"];
    assert_eq!(quota["buckets"].as_array().unwrap().len(), Bucket::ALL.len() - for_each_chat.len());
    assert_eq!(quota["ceilings"].as_array().unwrap().len(), rates);
    assert_eq!(world.mock.requests().len(), 0);
}

#[tokio::test]
async fn quota_counts_what_a_stored_login_spent_and_estimates_more_calls() {
    let world = World::new().await;
    world.guest("login --refresh-token").feed("demo").await.ok();
    world.guest("post hello").run().await.ok();

    let quota = world.guest("quota posts.create --calls 100 --json").run().await.json();
    let ceilings = quota["ceilings"].as_array().unwrap().iter();
    let spent: Vec<_> = (ceilings.filter(|ceiling| ceiling["scope"] == "account"))
        .map(|rate| rate["limit"].as_u64().unwrap() - rate["available"].as_u64().unwrap())
        .collect();
    assert_eq!((spent, &quota["buckets"][0]["name"]), (vec![1, 1], &json!("posts.create")));
    assert!(quota["estimate"]["wait"].as_f64().unwrap() > 3600.0, "{quota}");
    assert!(
        world.guest("quota posts.create -n 100").run().await.ok().shows("could leave in about")
    );
}

#[tokio::test]
async fn a_damaged_store_is_a_warning_and_the_call_goes_on() {
    let world = World::new().await;
    std::fs::write(world.home.path().join("quota.db"), [7; 8192]).unwrap();
    assert!(world.itd("call users.me").run().await.ok().stderr.contains("quota store"));
}
