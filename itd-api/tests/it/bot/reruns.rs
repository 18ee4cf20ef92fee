//! When a handler runs again, and what becomes of all that its earlier runs have done.

use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;

#[tokio::test(start_paused = true)]
async fn a_broken_download_runs_a_handler_again_unless_it_has_written() {
    for posts in [false, true] {
        let site = Site::new();
        let bot = Running::start(Bot::new(&site.itd).fallback(async move |chat| {
            chat.show_typing().await?;
            if posts {
                chat.itd.posts().create("once").await?;
            }
            let file = chat.itd.chats().download_file(&chat.chat_id, &chat.message.attachments[0]);
            file.await?.bytes(1000).await?;
            chat.reply("done").await?;
            Ok(())
        }))
        .await;
        site.mock.inject(Fault::truncated_body().on("chats.download").times(2)).unwrap();
        site.alice.send_file(&site.me, "a.txt", "text/plain", "some text").unwrap();
        bot.idle().await;

        assert_eq!(site.me.posts().len(), usize::from(posts));
        assert_eq!(site.sent_to(&site.alice).len(), usize::from(!posts));
        assert_eq!(bot.has_said("gave up"), posts);
    }
}

#[tokio::test(start_paused = true)]
async fn another_servers_outage_does_not_hold_a_chat_for_long() {
    for (text, expected_runs) in [("link", 1), ("post", 1), ("read", 11)] {
        let site = Site::new();
        let other = Site::new();
        other.mock.inject(Fault::status(503).always()).unwrap();
        let runs = Arc::new(AtomicUsize::new(0));
        let counted = Arc::clone(&runs);
        let itd = other.itd.clone();
        let bot = Bot::new(&site.itd).command("next", echo).fallback(async move |chat| {
            counted.fetch_add(1, SeqCst);
            match chat.text() {
                "link" => return Err(Error::new(ErrorKind::Network, "a dead link").into()),
                "post" => drop(chat.itd.posts().create("once").await?),
                _ => {}
            }
            itd.users().get("bob").await?;
            Ok(())
        });
        let bot = Running::start(bot).await;
        site.alice.send_messages(&site.me, &[text, "/next"]).unwrap();
        bot.idle().await;

        assert_eq!(runs.load(SeqCst), expected_runs, "{text}");
        assert_eq!(site.sent_to(&site.alice), ["/next"]);
        assert!(bot.has_said("gave up"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_handler_runs_again_for_as_long_as_the_whole_site_is_down() {
    let site = Site::new();
    let itd = site.itd.clone();
    let bot = Running::start(Bot::new(&site.itd).fallback(async move |chat| {
        sleep(5 * SECOND).await;
        chat.reply(itd.users().get("bob").await?.display_name).await?;
        Ok(())
    }))
    .await;
    site.says(&site.alice, "who?");
    sleep(3 * SECOND).await;
    site.mock.inject(Fault::status(503).always()).unwrap();
    sleep(HOUR).await;
    site.mock.clear_faults();
    bot.idle().await;
    assert_eq!(site.sent_to(&site.alice), ["bob"]);
}

#[tokio::test(start_paused = true)]
async fn an_apology_is_sent_once_and_does_not_pass_for_the_answer() {
    for kills in [0, 2] {
        let site = Site::new();
        let folder = folder();
        let bot = || {
            echo_bot(&site, folder.path()).fallback(async |chat| {
                let user = chat.itd.users().get("bob").max_wait(10 * SECOND).await;
                chat.reply(if user.is_ok() { "the answer" } else { "sorry" }).await?;
                user?;
                Ok(())
            })
        };
        let mut running = Running::start(bot()).await;
        site.mock.inject(Fault::status(503).on("users.get").always()).unwrap();
        site.says(&site.alice, "who?");
        sleep(30 * SECOND).await;
        for _ in 0..kills {
            running.kill().await;
            running = Running::spawn(bot());
            sleep(10 * SECOND).await;
        }
        site.mock.clear_faults();
        running.idle().await;
        assert_eq!(site.sent_to(&site.alice), ["sorry", "the answer"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_in_new_words_after_a_crash_is_not_sent_and_both_handler_and_owner_learn_of_it() {
    for is_in_doubt in [false, true] {
        let site = Site::new();
        let folder = folder();
        let first = Running::start(echo_bot(&site, folder.path()).fallback(async |chat| {
            chat.reply("at noon").await?;
            pending().await
        }))
        .await;
        if is_in_doubt {
            site.mock.inject(Fault::stall().after_write().on("chats.sendMessage")).unwrap();
        }
        site.says(&site.alice, "when?");
        sleep(5 * SECOND).await;
        first.kill().await;

        let second = Running::start(echo_bot(&site, folder.path()).fallback(async |chat| {
            let sent = chat.reply("at twelve").await?;
            chat.reply(sent.replayed.to_string()).await?;
            Ok(())
        }))
        .await;
        assert_eq!(site.sent_to(&site.alice), ["at noon", "true"]);
        assert!(second.has_said("had left in other words"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_post_through_any_client_is_not_made_again_after_a_kill_unless_it_did_nothing() {
    for (is_captured, is_refused) in [(false, false), (true, false), (true, true)] {
        let site = Site::new();
        let folder = folder();
        let bot = || {
            let captured = site.itd.clone();
            echo_bot(&site, folder.path()).fallback(async move |chat| {
                let itd = if is_captured { &captured } else { &chat.itd };
                itd.posts().create("once").await?;
                sleep(10 * SECOND).await;
                Ok(())
            })
        };
        let first = Running::start(bot()).await;
        if is_refused {
            site.mock.inject(Fault::status(429).on("posts.create").always()).unwrap();
        }
        site.says(&site.alice, "post it");
        sleep(5 * SECOND).await;
        first.kill().await;
        site.mock.clear_faults();

        let second = Running::start(bot()).await;
        assert_eq!(site.me.posts().len(), 1);
        assert_eq!(second.has_said("cut off after a write"), !is_refused);
    }
}

#[tokio::test(start_paused = true)]
async fn a_like_keeps_no_handler_from_running_again() {
    let site = Site::new();
    let post = site.alice.post("like this").unwrap();
    let bot = Running::start(Bot::new(&site.itd).fallback(async move |chat| {
        chat.itd.posts().like(post.as_str()).await?;
        chat.itd.users().get("bob").max_wait(SECOND).await?;
        chat.reply("done").await?;
        Ok(())
    }))
    .await;
    site.mock.inject(Fault::status(503).on("users.get").times(5)).unwrap();
    site.says(&site.alice, "who?");
    bot.idle().await;
    assert_eq!(site.sent_to(&site.alice), ["done"]);
}

#[tokio::test(start_paused = true)]
async fn a_raw_write_whose_outcome_is_unknown_is_not_made_again() {
    let site = Site::new();
    let bot = Running::start(Bot::new(&site.itd).fallback(async |chat| {
        let post = serde_json::json!({ "content": "once" });
        chat.itd.request(itd_api::Method::Post, "/api/posts").json(&post).await?;
        Ok(())
    }))
    .await;
    site.mock.inject(Fault::status(503).after_write().on("posts.create")).unwrap();
    site.says(&site.alice, "hello");
    bot.idle().await;
    assert_eq!(site.me.posts().len(), 1);
    assert!(bot.has_said("the outcome is unknown"));
}
