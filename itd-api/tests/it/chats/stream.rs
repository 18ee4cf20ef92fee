//! The chat stream: each numbered event once and in order, whatever the socket does.

use futures_util::StreamExt;
use itd_api::models::ChatEvent;
use itd_api::{ChatCheckpoint, ChatStream, ChatUpdate, ErrorKind};
use itd_mock::Fault;
use serde::Deserialize;
use serde::de::value::{SeqAccessDeserializer, SeqDeserializer};
use tokio::time::{sleep, timeout};

use super::*;

const MOMENT: Duration = Duration::from_millis(1);

/// A stream that is connected and has nothing left to ask.
async fn watch(site: &Site) -> ChatStream {
    let stream = site.itd.chats().watch().await.unwrap();
    sleep(2 * SECOND).await;
    stream
}

/// The updates that come until the stream has been quiet for `quiet`.
async fn drain(stream: &mut ChatStream, quiet: Duration) -> Vec<ChatUpdate> {
    let mut updates = Vec::new();
    while let Ok(update) = timeout(quiet, stream.next()).await {
        updates.push(update.unwrap().unwrap());
    }
    updates
}

async fn texts(stream: &mut ChatStream, quiet: Duration) -> Vec<String> {
    let updates = drain(stream, quiet).await;
    updates.iter().flat_map(ChatUpdate::messages).map(|(_, it)| it.text.clone()).collect()
}

fn write(site: &Site, range: std::ops::Range<usize>) {
    for text in numbers(range) {
        site.says(&site.alice, &text);
    }
}

#[tokio::test(start_paused = true)]
async fn messages_come_at_once_a_newcomers_first_too_and_earlier_ones_not_at_all() {
    let site = Site::new();
    site.says(&site.mock.user("bob").unwrap(), "earlier");
    let mut stream = watch(&site).await;
    let reads = site.mock.calls("chats.updates");
    write(&site, 0..3);
    assert_eq!(texts(&mut stream, MOMENT).await, numbers(0..3));
    assert_eq!(site.mock.calls("chats.updates"), reads);

    site.alice.show_typing(&site.me).unwrap();
    let updates = drain(&mut stream, MOMENT).await;
    assert!(matches!(updates[..], [ChatUpdate::Event(ChatEvent::Typing(_))]), "{updates:?}");

    // Pings keep the one socket alive.
    assert!(drain(&mut stream, 10 * MINUTE).await.is_empty());
    assert_eq!(site.mock.calls("chats.stream"), 1);
}

#[tokio::test(start_paused = true)]
async fn no_fault_of_the_socket_loses_or_repeats_a_message() {
    let faults: [fn(&Site); 9] = [
        |site| {
            site.mock.lose_frames(1);
            site.says(&site.mock.user("bob").unwrap(), "2");
            site.mock.overlap_frames(1);
        },
        |site| site.mock.drop_sockets(),
        |site| site.mock.silence_sockets(),
        |site| site.mock.lose_frames(2),
        |site| site.mock.lose_frames(300),
        |site| site.mock.repeat_frames(5),
        |site| site.mock.overlap_frames(5),
        |site| site.mock.expire_tokens(),
        |site| site.me.skip_event_numbers(3),
    ];
    for (index, fault) in faults.into_iter().enumerate() {
        let site = Site::new();
        let mut stream = watch(&site).await;
        write(&site, 0..2);
        assert_eq!(texts(&mut stream, MOMENT).await, numbers(0..2));
        fault(&site);
        // The first fault writes a message of its own.
        write(&site, if index == 0 { 3 } else { 2 }..302);
        assert_eq!(texts(&mut stream, 2 * MINUTE).await, numbers(2..302), "fault {index}");
        write(&site, 302..303);
        assert_eq!(texts(&mut stream, MOMENT).await, ["302"], "fault {index}");
        assert_eq!(site.mock.refusals(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn messages_that_the_feed_joins_to_ones_already_seen_come_alone() {
    let site = Site::new();
    let chat = site.says(&site.alice, "hello");
    let mut stream = watch(&site).await;
    site.alice.send_message(&site.me, "seen").unwrap();
    let [ChatUpdate::Event(event)] = &drain(&mut stream, MOMENT).await[..] else { panic!() };

    let seen = &event.messages()[0];
    let mut new = seen.clone();
    (new.message_id, new.text) = ("another".into(), "new".into());
    let last = stream.checkpoint().event_seq() + 1;
    let page = serde_json::json!({ "events": [{ "type": "new_messages", "chat_id": chat,
        "messages": [seen, new], "event_seq": last, "event_seq_count": 2 }] });
    site.mock.inject(Fault::reply(200, page.to_string()).on("chats.updates")).unwrap();
    let resumed = site.itd.chats().watch().resume(stream.checkpoint().clone());
    assert_eq!(texts(&mut resumed.await.unwrap(), SECOND / 2).await, ["new"]);
}

#[tokio::test(start_paused = true)]
async fn with_no_socket_it_polls_and_outlasts_an_outage() {
    for polling_only in [true, false] {
        let site = Site::new();
        site.mock.inject(Fault::status(502).on("chats.stream").always()).unwrap();
        let mut stream = site.itd.chats().watch().polling_only(polling_only).await.unwrap();
        write(&site, 0..3);
        assert_eq!(texts(&mut stream, 6 * SECOND).await, numbers(0..3));
        site.mock.inject(Fault::disconnect().on("chats.updates").times(6)).unwrap();
        write(&site, 3..5);
        assert_eq!(texts(&mut stream, 3 * MINUTE).await, numbers(3..5));
        assert_eq!(site.mock.calls("chats.stream") == 0, polling_only);
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_reset_the_histories_give_the_messages_once_also_across_kills() {
    for kills in [false, true] {
        let site = Site::new();
        let bob = site.mock.user("bob").unwrap();
        site.says(&bob, "before the start");
        sleep(SECOND).await;
        let mut checkpoint = watch(&site).await.checkpoint().clone();
        for (index, text) in numbers(0..130).iter().enumerate() {
            site.says(if index % 9 == 0 { &bob } else { &site.alice }, text);
            sleep(MOMENT).await;
        }
        site.mock.forget_events();

        let mut got = Vec::new();
        let mut stream = site.itd.chats().watch().resume(checkpoint).await.unwrap();
        loop {
            let update = stream.next().await.unwrap().unwrap();
            got.extend(update.messages().map(|(_, it)| it.text.clone()));
            if update == ChatUpdate::Reset {
                break;
            }
            if kills && got.len() % 25 == 0 {
                checkpoint = stream.checkpoint().clone();
                stream = site.itd.chats().watch().resume(checkpoint).await.unwrap();
            }
        }
        assert_eq!(got, numbers(0..130));
        write(&site, 130..131);
        assert_eq!(texts(&mut stream, 2 * SECOND).await, ["130"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_feed_that_has_gone_back_or_is_of_no_use_counts_as_a_reset() {
    let feeds = [
        (50, r#"{"events":[],"next_event_seq":1}"#, 200),
        (50, r#"{"events":[]}"#, 200),
        (0, "{}", 200),
        (0, r#"{"events":"odd"}"#, 200),
        (0, r#"{"error":{"code":"BAD_REQUEST"}}"#, 400),
    ];
    for (ahead, page, status) in feeds {
        let site = Site::new();
        let mut stored = serde_json::json!(watch(&site).await.checkpoint());
        stored["event_seq"] = (site.me.event_seq() + ahead).into();
        write(&site, 0..3);
        site.mock.inject(Fault::reply(status, page).on("chats.updates").always()).unwrap();
        let checkpoint: ChatCheckpoint = serde_json::from_value(stored).unwrap();
        let mut stream = site.itd.chats().watch().resume(checkpoint).await.unwrap();
        let updates = drain(&mut stream, 5 * MINUTE).await;
        let got: Vec<_> =
            updates.iter().flat_map(ChatUpdate::messages).map(|it| &it.1.text).collect();
        assert_eq!(got, ["0", "1", "2"], "{page}");
        assert_eq!(updates.last(), Some(&ChatUpdate::Reset));
    }
}

#[tokio::test(start_paused = true)]
async fn a_socket_that_greets_and_drops_is_opened_ever_more_slowly() {
    let site = Site::new();
    site.says(&site.alice, "hello");
    let mut stream = watch(&site).await;
    for _ in 0..600 {
        site.alice.show_typing(&site.me).unwrap();
        site.mock.drop_sockets();
        drain(&mut stream, SECOND).await;
    }
    assert!(site.mock.calls("chats.stream") < 25, "{}", site.mock.calls("chats.stream"));
}

#[tokio::test(start_paused = true)]
async fn a_place_inside_a_huge_event_is_small_and_exact() {
    let site = Site::new();
    let mut checkpoint = watch(&site).await.checkpoint().clone();
    let all = numbers(0..2000);
    let borrowed: Vec<_> = all.iter().map(String::as_str).collect();
    let ids = site.alice.send_messages(&site.me, &borrowed).unwrap();
    for id in &ids[..1500] {
        checkpoint.note_through(id.as_str().into(), site.me.event_seq() as i64);
    }
    assert!(serde_json::to_string(&checkpoint).unwrap().len() < 20_000);
    let mut stream = site.itd.chats().watch().resume(checkpoint).await.unwrap();
    assert_eq!(texts(&mut stream, MINUTE).await, all[1500..]);
}

#[tokio::test(start_paused = true)]
async fn the_state_folder_keeps_the_place_unless_the_caller_does() {
    let folder = crate::bot::folder();
    let limits = itd_api::RateLimitOptions::default().store(itd_api::MemoryStore::default());
    let site = Site::with(|builder| builder.state_dir(folder.path()).rate_limit(limits));
    drop(site.itd.chats().watch().await.unwrap());
    drop(site.itd.notifications().watch().await.unwrap());
    write(&site, 0..2);
    site.alice.post("@demo").unwrap();

    let mut from_now = site.itd.chats().watch().resume(None).await.unwrap();
    assert!(texts(&mut from_now, MINUTE).await.is_empty());
    for expected in [numbers(0..2), Vec::new()] {
        assert_eq!(texts(&mut watch(&site).await, MINUTE).await, expected);
    }
    let mut notifications = site.itd.notifications().watch().await.unwrap();
    assert!(notifications.next().await.unwrap().unwrap().is_mention());
}

#[tokio::test(start_paused = true)]
async fn a_dead_login_or_a_closed_client_is_the_last_item() {
    for kind in [ErrorKind::Unauthorized, ErrorKind::Closed] {
        let site = Site::new();
        let mut stream = watch(&site).await;
        if kind == ErrorKind::Closed {
            site.itd.close().await
        } else {
            site.me.revoke_logins()
        }
        let last = timeout(2 * MINUTE, stream.next()).await.unwrap();
        assert_eq!(last.unwrap().unwrap_err().kind(), kind);
        assert!(stream.next().await.is_none());
        sleep(SECOND).await;
        assert_eq!(site.mock.open_sockets(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn the_sample_checkpoints_open_whole_and_only_for_their_account() {
    let first = include_str!("../../fixtures/chat-checkpoint-v1.json");
    let second = include_str!("../../fixtures/chat-checkpoint-v2.json");
    for sample in [first, second] {
        let mut json: serde_json::Value = sample.parse().unwrap();
        let checkpoint: ChatCheckpoint = serde_json::from_str(sample).unwrap();

        // A format without names would go on to whatever is stored next.
        let keys = ["version", "user_id", "event_seq", "seen", "time", "passed"];
        let values = keys.into_iter().filter_map(|key| json.get(key).cloned());
        let mut values = SeqDeserializer::new(values.chain([serde_json::json!(["next"])]));
        let unnamed: ChatCheckpoint =
            Deserialize::deserialize(SeqAccessDeserializer::new(&mut values)).unwrap();
        assert_eq!(unnamed, checkpoint);

        json["version"] = 2.into();
        for key in ["time", "passed"] {
            json[key] = json[key].clone();
        }
        assert_eq!(serde_json::to_value(&checkpoint).unwrap(), json);
    }
    let later = second.replace(r#""version": 2"#, r#""version": 3"#);
    let error = serde_json::from_str::<ChatCheckpoint>(&later).unwrap_err();
    assert!(error.to_string().contains("version 3"), "{error}");

    let checkpoint: ChatCheckpoint = serde_json::from_str(&first.replace("0263", "0000")).unwrap();
    let error = Site::new().itd.chats().watch().resume(checkpoint).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
}

#[tokio::test]
async fn the_socket_opens_over_a_real_connection_with_the_token_as_a_subprotocol() {
    let site = Site::new();
    let server = site.mock.serve().await.unwrap();
    let itd = ItdClient::builder().base_url(server.url()).access_token("demo").build().unwrap();
    let mut events = itd.chats().stream().await.unwrap();
    site.says(&site.alice, "hello");
    let event = timeout(MINUTE, events.next()).await.unwrap().unwrap().unwrap();
    assert_eq!(event.data.messages()[0].text, "hello");

    let request = site.mock.requests().pop().unwrap();
    assert_eq!(request.header("sec-websocket-protocol"), Some("itd.messenger.v1, bearer.demo"));
    assert_eq!(request.header("authorization"), None);
}
