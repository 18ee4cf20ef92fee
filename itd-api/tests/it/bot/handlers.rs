//! Which handler gets what, and what becomes of one that fails or is stopped.

use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use itd_api::bot::Obstacle;
use serde_json::json;

use super::*;

#[tokio::test(start_paused = true)]
async fn commands_go_to_their_handlers_the_rest_to_the_fallback_and_our_own_nowhere() {
    let site = Site::new();
    let bot =
        Running::start(Bot::new(&site.itd).fallback(echo).command("/Скажи", async |chat| {
            chat.show_typing().await?;
            chat.mark_read().await?;
            chat.reply(format!("<{}>", chat.args())).await?;
            Ok(())
        }))
        .await;
    for text in ["/скажи", " /СКАЖИ@demo  a b\nc ", "/скажите a", "скажи", "/"]
    {
        site.says(&site.alice, text);
    }
    bot.idle().await;
    assert_eq!(site.sent_to(&site.alice), ["<>", "<a b\nc>", "/скажите a", "скажи", "/"]);
    assert!(site.alice.messages_with(&site.me)[1].read);
    assert_eq!(bot.notices(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_forwarded_command_is_text_even_if_its_origin_is_odd_and_after_a_restart() {
    for origin in [json!("bob"), json!({ "odd": true })] {
        let site = Site::new();
        let folder = folder();
        let chat = site.says(&site.alice, "hello");
        let bot = |fallback_works: bool| {
            let bot = Bot::new(&site.itd).checkpoint_file(folder.path().join("bot"));
            bot.command("ban", async |_| panic!("a command")).fallback(async move |chat| {
                if !fallback_works {
                    pending::<()>().await;
                }
                chat.reply(format!("{} {}", chat.message.is_forwarded(), chat.args())).await?;
                Ok(())
            })
        };
        Running::start(bot(false)).await.kill().await;

        let number = site.itd.chats().unread().await.unwrap().event_seq.unwrap() + 1;
        let message = json!({ "message_id": "m", "sender_id": site.alice.id(), "text": "/ban bob",
            "created_at": "2026-01-01T00:00:00Z", "forwarded_from_name": origin });
        let page = json!({ "events": [{ "type": "new_message", "chat_id": chat,
            "event_seq": number, "message": message }] });
        site.me.skip_event_numbers(1);
        site.mock.inject(Fault::reply(200, page.to_string()).on("chats.updates")).unwrap();
        let stuck = Running::spawn(bot(false));
        sleep(MINUTE).await;
        assert_eq!(stuck.monitor.status().unfinished, 1);
        stuck.kill().await;

        Running::start(bot(true)).await;
        assert_eq!(site.sent_to(&site.alice), ["true /ban bob"]);
    }
}

#[tokio::test(start_paused = true)]
async fn handlers_of_every_style_share_what_they_capture() {
    let site = Site::new();
    let count = Arc::new(AtomicUsize::new(0));
    let [first, second] = [Arc::clone(&count), Arc::clone(&count)];
    let bot = Bot::new(&site.itd)
        .command("a", async move |chat| {
            chat.reply(first.fetch_add(1, SeqCst).to_string()).await?;
            Ok(())
        })
        .command("b", move |chat: Context| {
            let count = Arc::clone(&second);
            async move {
                chat.reply(count.fetch_add(1, SeqCst).to_string()).await?;
                Ok(())
            }
        });
    let bot = Running::start(bot).await;
    site.alice.send_messages(&site.me, &["/a", "/b", "passed over", "/a"]).unwrap();
    bot.idle().await;
    assert_eq!(site.sent_to(&site.alice), numbers(0..3));
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_fails_or_panics_is_reported_keeps_no_state_and_holds_nothing_up() {
    for has_listener in [true, false] {
        let site = Site::new();
        let errors = Arc::new(Mutex::new(Vec::new()));
        let mut bot = Bot::<u32>::with_state(&site.itd)
            .command("fail", async |chat| {
                chat.set_state(100);
                Err("no\x1b".into())
            })
            .command("panic", async |_| panic!("on purpose"))
            .fallback(async |chat| {
                chat.set_state(chat.state() + 1);
                chat.reply(chat.state().to_string()).await?;
                Ok(())
            });
        if has_listener {
            let log = Arc::clone(&errors);
            bot = bot.on_error(move |chat, it| {
                log.lock().unwrap().push(format!("{}: {it}", chat.text()))
            });
        }
        let bot = Running::start(bot).await;
        let ids = site.alice.send_messages(&site.me, &["a", "/fail", "/panic", "b"]).unwrap();
        bot.idle().await;

        assert_eq!(site.sent_to(&site.alice), ["1", "2"]);
        if has_listener {
            assert_eq!(*errors.lock().unwrap(), ["/fail: no\x1b", "/panic: the handler panicked"]);
            assert_eq!(bot.notices(), [""; 0]);
        } else {
            let notices = bot.notices();
            assert!(notices[0].contains(&ids[1]) && notices[0].ends_with("no "), "{notices:?}");
            assert!(notices[1].contains(&ids[2]) && notices[1].contains("panicked"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stuck_and_flooded_chat_delays_no_other_and_shows_in_the_status() {
    let site = Site::new();
    let bob = site.mock.user("bob").unwrap();
    let bot = Bot::new(&site.itd).fallback(echo).command("slow", async |_| pending().await);
    let bot = Running::start(bot).await;
    site.says(&site.alice, "/slow");
    for _ in 0..10 {
        write_all(&site, &site.alice, &numbers(0..500));
    }
    site.says(&bob, "hello");
    sleep(3 * SECOND).await;
    assert_eq!(site.sent_to(&bob), ["hello"]);

    sleep(6 * MINUTE).await;
    let status = bot.monitor.status();
    assert_eq!((status.is_connected, status.unfinished), (true, 5001));
    assert_eq!(status.behind.as_secs(), 363);
    assert!(matches!(status.waits_for, Some(Obstacle::Handlers)));
    assert!(bot.has_said("5001 unfinished"), "{:?}", bot.notices());
}

#[tokio::test(start_paused = true)]
async fn three_hundred_busy_chats_stop_within_half_a_minute_and_go_on_at_the_next_start() {
    let site = Site::new();
    let folder = folder();
    let users = site.strangers(300);
    let bot = echo_bot(&site, folder.path()).on_notice(|_| {});
    let monitor = bot.monitor();
    let mut stopped_at = None;
    let script = async {
        monitor.idle().await.unwrap();
        for user in &users {
            write_all(&site, user, &numbers(0..2));
        }
        sleep(4 * MINUTE).await;
        assert!(matches!(monitor.status().waits_for, Some(Obstacle::RateLimit)));
        stopped_at = Some(Instant::now());
    };
    site.mock.enforce_ceilings(true);
    bot.run_until(script).await.unwrap();
    assert!(stopped_at.unwrap().elapsed() < 30 * SECOND);
    assert!(monitor.status().unfinished > 100);

    Running::start(echo_bot(&site, folder.path())).await;
    for user in &users {
        assert_eq!(site.sent_to(user), numbers(0..2));
    }
}

#[tokio::test(start_paused = true)]
async fn a_bot_with_no_journal_says_what_a_stop_drops() {
    let site = Site::new();
    let said = Arc::new(Mutex::new(String::new()));
    let log = Arc::clone(&said);
    let bot = Bot::new(&site.itd).fallback(async |_| pending().await);
    let bot = bot.on_notice(move |notice| *log.lock().unwrap() = notice.to_string());
    let monitor = bot.monitor();
    let script = async {
        monitor.idle().await.unwrap();
        write_all(&site, &site.alice, &numbers(0..3));
        sleep(3 * SECOND).await;
    };
    bot.run_until(script).await.unwrap();
    assert!(said.lock().unwrap().contains("3 unfinished"));
    assert_eq!(monitor.idle().await.unwrap_err().kind(), ErrorKind::Closed);
}

#[tokio::test(start_paused = true)]
async fn a_dead_login_or_a_closed_client_loses_no_message_whatever_the_handler_makes_of_it() {
    for kind in [ErrorKind::Unauthorized, ErrorKind::Closed] {
        for style in ["anyhow", "swallowed", "captured"] {
            let site = Site::new();
            let folder = folder();
            let users = site.strangers(20);
            let me = site.me.clone();
            let itd = site.itd.clone();
            let bot = echo_bot(&site, folder.path()).fallback(async move |chat| {
                sleep(SECOND).await;
                if kind == ErrorKind::Closed {
                    itd.dispose().await;
                } else {
                    me.revoke_logins();
                }
                match style {
                    "anyhow" => drop(chat.reply("a").await.map_err(anyhow::Error::from)?),
                    "swallowed" => drop(chat.reply("a").await),
                    _ => drop(itd.chats().send(&chat.chat_id, "a").await.map_err(|_| "no")?),
                }
                Ok(())
            });
            let bot = Running::start(bot).await;
            for user in &users {
                site.says(user, "hello");
            }
            assert_eq!(bot.task.await.unwrap().unwrap_err().kind(), kind, "{style}");

            let itd = ItdClient::builder().transport(site.mock.clone()).access_token("demo");
            let site = Site { itd: itd.build().unwrap(), ..site };
            Running::start(echo_bot(&site, folder.path())).await;
            for user in &users {
                assert_eq!(site.sent_to(user), ["hello"], "{kind} {style}");
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_strangers_first_message_is_answered_even_if_only_the_preview_shows_it() {
    let site = Site::new();
    let bot = Running::start(Bot::new(&site.itd).fallback(echo)).await;
    let since = site.itd.chats().unread().await.unwrap().event_seq.unwrap();
    site.mock.lose_frames(1);
    site.says(&site.alice, "hello");
    let (_, reply) = site.itd.chats().updates(since).reply().await.unwrap();
    let mut page: serde_json::Value = reply.json().unwrap();
    page["events"][0].as_object_mut().unwrap().remove("messages").unwrap();
    site.mock.inject(Fault::reply(200, page.to_string()).on("chats.updates")).unwrap();

    bot.idle().await;
    assert_eq!(site.sent_to(&site.alice), ["hello"]);
    assert_eq!(site.mock.calls("chats.acceptRequest"), 1);
}
