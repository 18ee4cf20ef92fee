use std::time::Duration;

use itd_api::login::{LoginFile, LoginStore};
use itd_mock::Fault;
use serde_json::{Value, json};

use crate::support::{Process, World, call, until};

/// A batch whose first line is done and whose second, an upload, meets `fault`. Uploads go one at
/// a time, so the 300 behind it are waiting.
async fn batch_in_flight(world: &World, fault: Fault) -> Process {
    std::fs::write(world.home.path().join("a.png"), b"\x89PNG\r\n\x1a\n").unwrap();
    world.mock.inject(fault.on("files.upload")).unwrap();
    let mut batch = world.itd("batch").start();
    let uploads = call("files.upload", json!({ "file": "@a.png" })).repeat(301);
    batch.send(&(call("users.me", json!({})) + &uploads)).await;
    assert_eq!(batch.json().await["line"], 1);
    until(|| world.mock.calls("files.upload") == 1).await;
    batch
}

fn is_unsent(result: &Value) -> bool {
    result["error"]["kind"] == "closed" && result["error"]["outcomeUnknown"] == false
}

#[tokio::test]
async fn an_interrupt_lets_the_request_in_flight_finish_and_names_the_rest() {
    for name in ["INT", "TERM"] {
        let world = World::new().await;
        let batch = batch_in_flight(&world, Fault::delay(Duration::from_secs(2))).await;
        batch.signal(name).await;

        let ended = batch.end().await.fails(130, "2 succeeded, 0 failed, 300 not done");
        assert!(ended.shows("Not done: lines ") && ended.shows("Not read: from line 303 on"));
        assert_eq!(ended.lines().into_iter().filter(is_unsent).count(), 300);
        assert_eq!(world.mock.calls("files.upload"), 1);
    }
}

#[tokio::test]
async fn a_second_interrupt_abandons_the_request_and_calls_its_line_uncertain() {
    let world = World::new().await;
    let mut batch = batch_in_flight(&world, Fault::stall()).await;
    batch.signal("INT").await;
    batch.says("Interrupt again").await;
    batch.signal("INT").await;

    let ended = batch.end().await.fails(130, "1 uncertain, 300 not done");
    let sent: Vec<_> = ended.lines().into_iter().filter(|result| !is_unsent(result)).collect();
    assert_eq!((sent.len(), &sent[0]["error"]["outcomeUnknown"]), (1, &json!(true)));
    assert!(ended.shows(&format!("may have taken effect: line {}\n", sent[0]["line"])));
}

#[tokio::test]
async fn the_report_comes_even_if_the_reader_went_away_first() {
    let world = World::new().await;
    let mut batch = batch_in_flight(&world, Fault::stall()).await;
    batch.stdout = None;
    batch.send("a result for this finds the pipe closed\n").await;
    batch.says("300 not done").await;
    batch.signal("INT").await;
    batch.signal("TERM").await;
    batch.end().await.fails(130, "Uncertain, may have taken effect: line ");
}

#[tokio::test]
async fn an_interrupted_call_still_prints_a_reply_that_was_on_its_way() {
    let world = World::new().await;
    world.mock.inject(Fault::delay(Duration::from_secs(2))).unwrap();
    let call = world.itd("call posts.create content=once").start();
    until(|| world.mock.calls("posts.create") == 1).await;
    call.signal("INT").await;
    assert_eq!(call.end().await.json()["content"], "once");
}

#[tokio::test]
async fn an_abandoned_call_says_that_it_may_have_taken_effect() {
    let world = World::new().await;
    world.mock.inject(Fault::stall()).unwrap();
    let mut call = world.itd("post once").start();
    until(|| world.mock.calls("posts.create") == 1).await;
    call.signal("INT").await;
    call.says("Interrupt again").await;
    call.signal("INT").await;
    call.end().await.fails(130, "may have carried it out");
}

#[tokio::test]
async fn an_interrupt_ends_a_command_that_waits_for_events() {
    let world = World::new().await;
    let mut watch = world.itd("watch").start();
    watch.says("Watching").await;
    watch.signal("TERM").await;
    let ended = watch.end().await;
    assert!(ended.code == 130 && !ended.shows("error"), "{ended:?}");
}

#[tokio::test]
async fn max_wait_and_an_interrupt_end_a_wait_for_the_login_s_lock() {
    let world = World::new().await;
    let token = world.mock.demo().login().refresh_token;
    world.guest("login --refresh-token").feed(token).await.ok();
    world.mock.expire_tokens();
    let store = LoginFile::new(world.home.path().join("logins.json"));
    let lock = store.lock(&store.keys().await.unwrap()[0]).await.unwrap();

    let interrupted = async |words| {
        let mut process = world.guest(words).start();
        process.send(&call("users.me", json!({}))).await;
        process.says("Waiting for the login's lock").await;
        process.signal("TERM").await;
        assert_eq!(process.end().await.code, 130, "{words}");
    };
    let limited = async |words| world.guest(words).run().await.fails(4, "stays locked");
    let (.., quiet) = tokio::join!(
        futures_util::future::join_all(["whoami", "batch", "logout", "login"].map(interrupted)),
        limited("logout --max-wait 1s"),
        limited("whoami --max-wait 1s --quiet"),
    );
    assert!(!quiet.shows("Waiting"), "{quiet:?}");
    drop(lock);
    world.guest("whoami").run().await.ok();
}
