//! When the server is the problem, the bot holds its messages, says so, and goes on.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use itd_api::bot::Obstacle;

use super::*;

fn outages() -> [Fault; 11] {
    [
        Fault::status(503),
        Fault::status(500),
        Fault::unprocessed(),
        Fault::disconnect(),
        Fault::stall(),
        Fault::html(),
        Fault::gateway_401(),
        Fault::status(403),
        refusal(403, "ACCOUNT_BANNED"),
        refusal(403, "nuksta_required"),
        Fault::status(429).header("retry-after", "1800"),
    ]
}

#[tokio::test(start_paused = true)]
async fn no_outage_of_the_sends_or_of_everything_loses_or_doubles_a_reply() {
    for (only_sends, length) in [(true, 2 * SECOND), (true, 5 * MINUTE), (false, 5 * MINUTE)] {
        for (index, fault) in outages().into_iter().enumerate() {
            let case = format!("fault {index}, {only_sends}, {length:?}");
            let site = Site::new();
            let users = site.strangers(18);
            let bot = Running::start(Bot::new(&site.itd).fallback(echo)).await;
            let fault = if only_sends { fault.on("chats.sendMessage") } else { fault };
            site.mock.inject(fault.always()).unwrap();
            for user in &users {
                user.send_messages(&site.me, &["same", "same"]).unwrap();
            }
            sleep(length).await;
            site.mock.clear_faults();
            bot.idle().await;
            sleep(MINUTE).await;

            for user in &users {
                assert_eq!(site.sent_to(user), ["same", "same"], "{case}");
            }
            assert!(bot.has_said("waiting for the server") || length < MINUTE, "{case}");
            assert!(!bot.has_said("gave up"), "{case}: {:?}", bot.notices());
            assert!(bot.notices().last().is_none_or(|it| it == "going on as usual"), "{case}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_arrived_despite_an_error_is_found_and_not_sent_again() {
    let faults = [
        Fault::status(503),
        Fault::disconnect(),
        Fault::stall(),
        Fault::html(),
        Fault::reply(201, r#"{"message_id":[]}"#),
    ];
    for fault in faults {
        let site = Site::new();
        let bot = Running::start(Bot::new(&site.itd).fallback(async |chat| {
            let first = chat.reply("same").await?;
            chat.reply("same").reply_to_id(first.message_id).await?;
            Ok(())
        }))
        .await;
        site.mock.inject(fault.after_write().on("chats.sendMessage").always()).unwrap();
        site.mock.inject(Fault::status(502).on("chats.messages").times(5)).unwrap();
        site.alice.send_messages(&site.me, &["1", "2"]).unwrap();
        bot.idle().await;

        let messages = site.alice.messages_with(&site.me);
        assert_eq!(site.sent_to(&site.alice), ["same"; 4]);
        assert_eq!(messages[5].reply_to.as_ref(), Some(&messages[4].id));
        assert_eq!(site.mock.calls("chats.sendMessage"), 4);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_the_server_declines_or_always_fails_is_given_up_and_holds_nothing_up() {
    for fault in [refusal(403, "blocked"), refusal(400, "BAD_REQUEST"), Fault::status(500)] {
        let site = Site::new();
        let bob = site.mock.user("bob").unwrap();
        let bot = Running::start(Bot::new(&site.itd).fallback(echo)).await;
        let is_poison =
            |request: &itd_mock::Request| request.body.windows(6).any(|it| it == b"poison");
        site.mock.inject(fault.on("chats.sendMessage").when(is_poison)).unwrap();
        site.alice.send_messages(&site.me, &["poison", "next"]).unwrap();
        for text in numbers(0..60) {
            site.says(&bob, &text);
            sleep(10 * SECOND).await;
            assert_eq!(site.sent_to(&bob).last(), Some(&text));
        }
        assert_eq!(site.sent_to(&site.alice), ["next"]);
        assert!(bot.has_said("gave up"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_handlers_other_calls_wait_too_and_it_runs_once() {
    let site = Site::new();
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&runs);
    let bot = Running::start(Bot::new(&site.itd).fallback(async move |chat| {
        counted.fetch_add(1, SeqCst);
        chat.itd.posts().create("once").await?;
        chat.mark_read().await.map_err(anyhow::Error::from)?;
        echo(chat).await
    }))
    .await;
    site.mock.inject(Fault::status(503).on("chats.markRead").times(30)).unwrap();
    site.says(&site.alice, "hello");
    bot.idle().await;
    assert_eq!((runs.load(SeqCst), site.me.posts().len()), (1, 1));
    assert_eq!(site.sent_to(&site.alice), ["hello"]);

    // A write that may have happened is the handler's to judge.
    site.mock.inject(Fault::status(503).after_write().on("posts.create")).unwrap();
    site.says(&site.alice, "again");
    bot.idle().await;
    assert_eq!(site.me.posts().len(), 2);
    assert!(bot.has_said("the outcome is unknown"));
}

#[tokio::test(start_paused = true)]
async fn a_handler_whose_own_client_met_an_outage_runs_again_and_repeats_no_reply() {
    let site = Site::new();
    let itd = site.itd.clone();
    let bot = Running::start(Bot::new(&site.itd).fallback(async move |chat| {
        chat.reply("one moment").await?;
        chat.reply(itd.users().get("bob").await?.display_name).await?;
        Ok(())
    }))
    .await;
    site.mock.inject(Fault::status(502).on("users.get").times(10)).unwrap();
    site.says(&site.alice, "who?");
    bot.idle().await;
    assert_eq!(site.sent_to(&site.alice), ["one moment", "bob"]);
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_shows_within_minutes_even_at_the_start() {
    for is_down_at_start in [false, true] {
        let site = Site::new();
        let bot = Running::spawn(Bot::new(&site.itd).fallback(echo).mention(async |_| Ok(())));
        if !is_down_at_start {
            bot.idle().await;
            assert!(bot.monitor.status().is_connected);
        }
        site.mock.inject(Fault::stall().always()).unwrap();
        site.mock.silence_sockets();
        sleep(3 * MINUTE).await;
        let status = bot.monitor.status();
        assert!(!status.is_connected && matches!(status.waits_for, Some(Obstacle::Server(_))));
        assert_eq!(bot.notices().len(), 1);
        sleep(2 * HOUR).await;
        assert!((12..=14).contains(&bot.notices().len()), "{:?}", bot.notices());

        site.mock.clear_faults();
        bot.idle().await;
        assert!(bot.monitor.status().is_connected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_costs_few_requests_however_many_chats_wait() {
    let site = Site::new();
    let bot = Running::start(Bot::new(&site.itd).fallback(echo)).await;
    site.mock.inject(Fault::status(503).on("chats.sendMessage").always()).unwrap();
    for user in site.strangers(100) {
        site.says(&user, "hello");
    }
    sleep(10 * MINUTE).await;
    let before = site.mock.calls("chats.sendMessage");
    sleep(10 * MINUTE).await;
    assert!(site.mock.calls("chats.sendMessage") - before < 200);
    assert_eq!(bot.monitor.status().unfinished, 100);
}

#[tokio::test(start_paused = true)]
async fn messages_from_a_time_that_the_feed_has_forgotten_are_answered() {
    let site = Site::new();
    let folder = folder();
    Running::start(echo_bot(&site, folder.path())).await.kill().await;
    write_all(&site, &site.alice, &numbers(0..3));
    site.mock.forget_events();
    let bot = Running::start(echo_bot(&site, folder.path())).await;
    assert_eq!(site.sent_to(&site.alice), numbers(0..3));
    assert!(bot.has_said("has lost chat events"));
}

#[tokio::test(start_paused = true)]
async fn a_gateways_404_is_waited_out() {
    for body in ["", "404 page not found", "<html>nginx</html>"] {
        let site = Site::new();
        let bot = Running::start(Bot::new(&site.itd).fallback(echo)).await;
        site.mock.inject(Fault::reply(404, body).on("chats.sendMessage").times(12)).unwrap();
        site.says(&site.alice, "hello");
        bot.idle().await;
        assert_eq!(site.sent_to(&site.alice), ["hello"], "{body}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_first_start_in_an_outage_answers_all_that_came_after_it_and_nothing_older() {
    // The larger number is more than a page of notifications.
    for count in [1, 55] {
        let site = Site::new();
        site.says(&site.alice, "old");
        site.alice.post("@demo old").unwrap();
        sleep(SECOND).await;
        site.mock.inject(Fault::status(503).always()).unwrap();
        let mentions = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&mentions);
        let bot = Running::spawn(Bot::new(&site.itd).fallback(echo).mention(async move |it| {
            log.lock().unwrap().push(it.text().to_owned());
            Ok(())
        }));
        sleep(MINUTE).await;
        let bob = site.mock.user("bob").unwrap();
        write_all(&site, &site.alice, &numbers(0..3));
        site.says(&bob, "new here");
        let posts: Vec<_> = (0..count).map(|number| format!("@demo {number}")).collect();
        for post in &posts {
            site.alice.post(post).unwrap();
        }
        sleep(MINUTE).await;
        site.mock.clear_faults();
        bot.idle().await;

        assert_eq!(site.sent_to(&site.alice), numbers(0..3));
        assert_eq!(site.sent_to(&bob), ["new here"]);
        assert_eq!(*mentions.lock().unwrap(), posts);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bot_that_has_ended_waits_for_nothing() {
    let site = Site::new();
    let bot = Running::start(Bot::new(&site.itd).fallback(echo)).await;
    site.me.revoke_logins();
    assert_eq!(bot.task.await.unwrap().unwrap_err().kind(), ErrorKind::Unauthorized);
    assert_eq!(bot.monitor.status().to_string(), "not connected");
}
