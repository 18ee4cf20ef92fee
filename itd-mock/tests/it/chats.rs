//! The messenger's rules, limits, feed and socket.

use std::time::Duration;

use futures_util::StreamExt;
use itd_api::{ErrorKind, ItdClient};
use itd_mock::{Error, Fault, ItdMock};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::wire::{Wire, unlimited};

const ROOT: &str = "/api/v1/messenger";

/// The request line of a send by `demo` to a user's chat.
fn send_to(mock: &ItdMock, name: &str) -> String {
    let chat = mock.demo().chat_with(&mock.user(name).unwrap()).unwrap();
    format!("POST {ROOT}/chats/{chat}/messages")
}

fn client(mock: &ItdMock, token: &str) -> ItdClient {
    ItdClient::builder().transport(mock.clone()).access_token(token).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn sends_are_counted_for_each_account_and_chat_and_a_refusal_says_so() {
    let mock = ItdMock::new();
    let (wire, text) = (Wire::to(&mock), json!({ "text": "hi" }));
    let (alice, bob) = (send_to(&mock, "alice"), send_to(&mock, "bob"));
    for _ in 0..5 {
        assert_eq!(wire.token("demo").send(&alice, text.clone()).await.status, 201);
    }
    let refused = wire.token(&mock.demo().login().access_token).send(&alice, text.clone()).await;
    assert_eq!((refused.status, refused.header("x-ratelimit-scope")), (429, Some("chat")));
    assert_eq!(refused.header("x-ratelimit-retry-after-ms"), Some("2000"));
    assert_eq!(wire.token("demo").send(&bob, text.clone()).await.status, 201);
    assert_eq!(wire.token("alice").send(&alice, text.clone()).await.status, 201);
    assert_eq!(wire.token("carol").send(&alice, text).await.status, 404);

    mock.spend("feed", 90).unwrap();
    let feed = wire.token("demo").call("GET /api/posts").await;
    assert_eq!((feed.status, feed.header("x-ratelimit-scope")), (429, None));
}

#[tokio::test(start_paused = true)]
async fn a_client_id_must_be_a_fresh_v7_and_a_repeat_makes_no_second_message() {
    let (mock, wire) = unlimited();
    let line = send_to(&mock, "alice");
    let send = async |millis: u128, version: u8| {
        let (high, low) = (millis >> 16, millis & 0xffff);
        let id = format!("{high:08x}-{low:04x}-{version}000-8000-000000000000");
        let seen = wire.send(&line, json!({ "text": "hi", "client_message_id": id })).await;
        (seen.status, seen.body["replayed"] == true)
    };
    let now = mock.now().duration_since(std::time::UNIX_EPOCH).unwrap().as_millis();
    assert_eq!([send(now, 4).await, send(now - 3_600_000, 7).await], [(400, false); 2]);
    assert_eq!([send(now, 7).await, send(now, 7).await], [(201, false), (201, true)]);
    assert_eq!(mock.demo().messages_with(&mock.user("alice").unwrap()).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn the_feed_numbers_each_message_and_asks_for_a_reset_once_it_has_forgotten() {
    let (mock, wire) = unlimited();
    let (carol, demo) = (mock.user("carol").unwrap(), mock.demo());
    carol.send_message(&demo, "first").unwrap();
    carol.send_messages(&demo, &["a", "b"]).unwrap();
    let feed =
        async |since: u64| wire.call(&format!("GET {ROOT}/updates?since={since}")).await.body;

    let page = feed(2).await;
    let told = |it: &Value| json!([it["type"], it["event_seq"], it["event_seq_count"]]);
    let events: Value = page["events"].as_array().unwrap().iter().map(told).collect();
    assert_eq!(events, json!([["chat_created", 3, null], ["new_messages", 5, 2]]));
    assert_eq!(page["events"][0]["messages"][0]["text"], "first");

    mock.forget_events();
    assert_eq!(feed(4).await["reset_required"], true);
    assert_eq!(feed(5).await["reset_required"], false);
}

#[tokio::test(start_paused = true)]
async fn an_upload_needs_all_its_bytes_and_unfinished_ones_use_up_a_quota() {
    let (_, wire) = unlimited();
    let line = format!("POST {ROOT}/media/upload/init");
    let init = || wire.send(&line, json!({ "mime": "text/plain", "size": 2, "totalParts": 1 }));
    let upload = format!("{ROOT}/media/upload/{}", init().await.text("/uploadId"));
    let finalize = async || wire.send(&format!("POST {upload}/finalize"), json!({})).await.status;
    for (bytes, part, end) in [("a", 400, 400), ("ab", 204, 200)] {
        let seen = wire.try_send(&format!("PUT {upload}/part/0"), bytes.into()).await.unwrap();
        assert_eq!((seen.status, finalize().await), (part, end));
    }
    for _ in 0..10 {
        assert_eq!(init().await.status, 200);
    }
    assert_eq!(init().await.code(), "UPLOAD_QUOTA_EXCEEDED");
}

#[tokio::test(start_paused = true)]
async fn a_download_needs_the_token_and_its_accounts_cookie() {
    let (mock, wire) = unlimited();
    let (alice, demo) = (mock.user("alice").unwrap(), mock.demo());
    alice.send_file(&demo, "a.txt", "text/plain", "text").unwrap();
    let line = format!("GET /v1/chat-files/{}", demo.messages_with(&alice)[1].attachments[0].id);
    let download = async |token: &str, cookie_of: &str| {
        let session =
            wire.token(cookie_of).call(&format!("POST {ROOT}/browser-file-session")).await;
        let cookie = session.header("set-cookie").unwrap().split(';').next().unwrap();
        wire.token(token).header("cookie", cookie).call(&line).await
    };
    assert_eq!(wire.call(&line).await.status, 401);
    assert_eq!(download("demo", "bob").await.status, 401);
    assert_eq!(download("bob", "bob").await.status, 404);
    assert_eq!(download("demo", "demo").await.body, "text");
}

#[tokio::test(start_paused = true)]
async fn a_socket_needs_an_upgrade_and_closes_when_its_token_expires() {
    let (mock, wire) = unlimited();
    let plain = wire.header("sec-websocket-protocol", "itd.messenger.v1, bearer.demo");
    assert_eq!(plain.call(&format!("GET {ROOT}/ws")).await.status, 426);

    let (start, itd) = (Instant::now(), client(&mock, &mock.demo().login().access_token));
    let mut events = itd.chats().stream().await.unwrap();
    assert_eq!(mock.open_sockets(), 1);
    assert_eq!(events.next().await.unwrap().unwrap_err().kind(), ErrorKind::Unauthorized);
    assert_eq!((start.elapsed().as_secs() / 60, mock.open_sockets()), (15, 0));
}

#[tokio::test(start_paused = true)]
async fn frames_are_lost_repeated_and_overlapped_on_demand() {
    let (mock, _) = unlimited();
    let itd = client(&mock, "demo");
    let mut frames = itd.chats().stream().await.unwrap().into_raw();
    let write = || mock.user("alice").unwrap().send_message(&mock.demo(), "hi").unwrap();
    for fault in [ItdMock::lose_frames, ItdMock::repeat_frames, ItdMock::overlap_frames] {
        fault(&mock, 1);
        write();
    }
    for numbers in [json!([4, null]), json!([4, null]), json!([5, 2])] {
        let frame: Value = frames.next().await.unwrap().unwrap().json().unwrap();
        assert_eq!(json!([frame["event_seq"], frame["event_seq_count"]]), numbers);
    }
    mock.silence_sockets();
    write();
    assert_eq!(frames.next().await.unwrap().unwrap_err().kind(), ErrorKind::Timeout);
}

#[tokio::test(start_paused = true)]
async fn a_fault_of_a_body_strikes_a_sockets_first_frame() {
    for (fault, kind) in
        [(Fault::truncated_body(), ErrorKind::Network), (Fault::garbled_event(), ErrorKind::Decode)]
    {
        let (mock, _) = unlimited();
        mock.inject(fault).unwrap();
        let itd = client(&mock, "demo");
        let mut events = itd.chats().stream().await.unwrap();
        mock.user("alice").unwrap().send_message(&mock.demo(), "hi").unwrap();
        assert_eq!(events.next().await.unwrap().unwrap_err().kind(), kind);
    }
    let malformed = ItdMock::new().inject(Fault::status(429).header("a b", ""));
    assert!(matches!(malformed, Err(Error::Header(_))));
}

#[tokio::test]
async fn dropping_the_server_breaks_its_sockets() {
    let (mock, _) = unlimited();
    let server = mock.serve().await.unwrap();
    let itd = ItdClient::builder().base_url(server.url()).access_token("demo").build().unwrap();
    let mut events = itd.chats().stream().await.unwrap();
    drop(server);
    let end = tokio::time::timeout(Duration::from_secs(20), events.next()).await.unwrap();
    assert_eq!(end.unwrap().unwrap_err().kind(), ErrorKind::Network);
}
