//! Limits for each chat, generated ids and formatting.

use futures_util::future::join_all;
use itd_api::{ErrorKind, RateLimitOptions, Text};
use itd_mock::Fault;
use tokio::time::Instant;

use super::*;

#[tokio::test(start_paused = true)]
async fn twenty_backlogs_are_never_refused_and_none_delays_another() {
    for options in [
        RateLimitOptions::default().ceilings(false),
        RateLimitOptions::recommended().ceilings(false),
    ] {
        let site = Site::with(|builder| builder.rate_limit(options));
        let users = site.strangers(20);
        let chats: Vec<_> = users.iter().map(|user| site.says(user, "hello")).collect();
        let start = Instant::now();
        let messenger = site.itd.chats();
        // The backlogs differ, so a shared queue would make the short ones late.
        let length = |index: usize| 5 + 2 * index;
        let backlogs = chats.iter().enumerate().map(async |(index, chat)| {
            let sends = numbers(0..length(index)).into_iter().map(|it| messenger.send(chat, it));
            assert!(join_all(sends.map(IntoFuture::into_future)).await.iter().all(Result::is_ok));
            start.elapsed()
        });
        for (index, took) in join_all(backlogs).await.into_iter().enumerate() {
            // Five leave at once, and then one every two seconds.
            let least = 2.0 * (length(index) - 5) as f64;
            assert!(took.as_secs_f64() <= least * 1.1 + 1.0, "chat {index} took {took:?}");
            assert_eq!(site.sent_to(&users[index]), numbers(0..length(index)));
        }
        assert_eq!(site.mock.refusals(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_forward_costs_one_for_each_message() {
    let site = Site::new();
    let ids = site.alice.send_messages(&site.me, &["a", "b", "c", "d"]).unwrap();
    let from = site.alice.chat_with(&site.me).unwrap();
    let to = site.says(&site.mock.user("bob").unwrap(), "hello");
    let start = Instant::now();
    for _ in 0..2 {
        let forwarded = site.itd.chats().forward_messages(&to, &*from, ids.clone()).await.unwrap();
        assert_eq!(forwarded.ok.len(), 4);
    }
    assert!(start.elapsed() >= 6 * SECOND, "{:?}", start.elapsed());
    assert_eq!(site.mock.refusals(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_uncertain_send_is_not_repeated_and_gives_its_id() {
    let site = Site::new();
    let chat = site.says(&site.alice, "hello");
    site.mock.inject(Fault::disconnect().after_write().on("chats.sendMessage")).unwrap();
    let error = site.itd.chats().send(&chat, "once").await.unwrap_err();
    assert!(error.outcome_unknown());
    assert_eq!(site.sent_to(&site.alice), ["once"]);

    let newest = &site.itd.chats().messages(&chat).await.unwrap().items[0];
    assert!(newest.client_message_id.is_some());
    assert_eq!(error.generated::<String>("client_message_id"), newest.client_message_id);
}

#[tokio::test(start_paused = true)]
async fn a_send_that_waits_long_for_quota_still_has_a_fresh_id() {
    let site = Site::new();
    let chat = site.says(&site.alice, "hello");
    let chats = site.itd.chats();
    let sends = numbers(0..400).into_iter().map(|text| chats.send(&chat, text).into_future());
    assert!(join_all(sends).await.iter().all(Result::is_ok));
}

#[tokio::test(start_paused = true)]
async fn formatting_goes_as_entities_in_utf16_units_and_comes_back() {
    let site = Site::new();
    let chat = site.says(&site.alice, "hello");
    let text = Text::from_markdown("🦀 **жирный** `code` [link](https://example.com/)");
    site.itd.chats().send(&chat, text.clone().quote(" and a quote")).await.unwrap();

    let message = &site.itd.chats().messages(&chat).await.unwrap().items[0];
    let entities = message.entities.iter().map(|it| (it.kind.as_str(), it.offset, it.length));
    let expected = [("bold", 3, 6), ("code", 10, 4), ("text_link", 15, 4)];
    assert!(entities.eq(expected.map(|(kind, offset, length)| (kind, Some(offset), Some(length)))));
    assert_eq!(message.formatted(), text.plain(" and a quote"));
}

#[tokio::test(start_paused = true)]
async fn a_spent_upload_quota_fails_at_once_and_pauses_nothing() {
    let site = Site::new();
    let body = r#"{"error":{"code":"UPLOAD_QUOTA_EXCEEDED","message":"Too many"}}"#;
    site.mock.inject(Fault::reply(429, body).on("chats.upload.init")).unwrap();
    let start = Instant::now();
    let error = site.itd.chats().upload().init("text/plain", 1, 1).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.code()),
        (ErrorKind::RateLimited, Some("UPLOAD_QUOTA_EXCEEDED"))
    );
    site.itd.chats().list().await.unwrap();
    assert!(start.elapsed() < SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_holds_up_as_much_as_its_scope_says() {
    for (scope, is_wide) in [
        (None, false),
        (Some("chat"), false),
        (Some("new_recipients_hour"), false),
        (Some("new_recipients_day"), false),
        (Some("ip_flood"), true),
        (Some("global_flood"), true),
    ] {
        let site = Site::new();
        let [chat, other] =
            ["alice", "bob"].map(|it| site.says(&site.mock.user(it).unwrap(), "hi"));
        let refusal = Fault::status(429).header("x-ratelimit-retry-after-ms", "20000");
        let refusal = scope.into_iter().fold(refusal, |it, to| it.header("x-ratelimit-scope", to));
        site.mock.inject(refusal.on("chats.sendMessage")).unwrap();

        let start = Instant::now();
        let chats = site.itd.chats();
        let refused = tokio::spawn(chats.send(&chat, "refused").into_future());
        tokio::time::sleep(SECOND).await;
        let waited = || start.elapsed() >= 20 * SECOND;
        let waits = tokio::join!(
            async { chats.send(&chat, "behind").await.map(|_| waited()).unwrap() },
            async { chats.send(&other, "elsewhere").await.map(|_| waited()).unwrap() },
            async { chats.get(&chat).await.map(|_| waited()).unwrap() },
            async { site.itd.posts().list().await.map(|_| waited()).unwrap() },
        );
        assert_eq!(waits, (true, is_wide, is_wide, is_wide), "{scope:?}");
        refused.await.unwrap().unwrap();
        assert_eq!(site.sent_to(&site.alice), ["refused", "behind"], "{scope:?}");
    }
}
