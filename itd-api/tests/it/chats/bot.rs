//! The bot: routing, order, failures, and what a stop or a crash repeats.

use std::future::pending;
use std::sync::{Arc, Mutex};

use itd_api::ErrorKind;
use itd_api::bot::{Bot, Context, HandlerError};
use tokio::time::{sleep, timeout};

use super::*;

async fn echo(chat: Context) -> Result<(), HandlerError> {
    chat.reply(chat.text()).await?;
    Ok(())
}

/// Runs `bot`, does `meanwhile` once it listens, and stops it a minute later.
async fn run(bot: Bot, meanwhile: impl FnOnce()) {
    let script = async {
        sleep(2 * SECOND).await;
        meanwhile();
        sleep(MINUTE).await;
    };
    bot.run_until(script).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn commands_go_to_their_handlers_the_rest_to_the_fallback_and_our_own_nowhere() {
    let site = Site::new();
    let bot = Bot::new(&site.itd).fallback(echo).command("/Скажи", async |chat| {
        chat.show_typing().await?;
        chat.mark_read().await?;
        chat.reply(format!("<{}>", chat.args())).await?;
        Ok(())
    });
    let texts = ["/скажи", " /СКАЖИ@demo  a b\nc ", "/скажите a", "скажи", "/"];
    run(bot, || texts.into_iter().for_each(|text| drop(site.says(&site.alice, text)))).await;
    assert_eq!(site.sent_to(&site.alice), ["<>", "<a b\nc>", "/скажите a", "скажи", "/"]);
    assert!(site.alice.messages_with(&site.me)[1].read);
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_fails_or_panics_is_reported_and_holds_nothing_up() {
    let site = Site::new();
    let errors = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&errors);
    let bot = Bot::new(&site.itd)
        .command("fail", async |_| Err("no".into()))
        .command("panic", async |_| panic!("on purpose"))
        .fallback(echo)
        .on_error(move |chat, error| log.lock().unwrap().push(format!("{}: {error}", chat.text())));
    run(bot, || drop(site.alice.send_messages(&site.me, &["/fail", "/panic", "a"]))).await;
    assert_eq!(*errors.lock().unwrap(), ["/fail: no", "/panic: the handler panicked"]);
    assert_eq!(site.sent_to(&site.alice), ["a"]);
}

#[tokio::test(start_paused = true)]
async fn a_stuck_chat_delays_no_other_and_a_crash_repeats_only_what_was_unfinished() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let (bob, path) = (site.mock.user("bob").unwrap(), folder.path().join("bot.json"));
    let bot = || Bot::new(&site.itd).fallback(echo).checkpoint_file(&path);

    let stuck = bot().command("slow", async |_| pending().await).run();
    let script = async {
        sleep(2 * SECOND).await;
        site.alice.send_messages(&site.me, &["before", "/slow", "after"]).unwrap();
        // More than the stream itself remembers.
        numbers(0..300).iter().for_each(|text| drop(site.says(&bob, text)));
    };
    assert!(tokio::join!(timeout(15 * MINUTE, stuck), script).0.is_err());
    assert_eq!(site.sent_to(&site.alice), ["before"]);
    assert_eq!(site.sent_to(&bob), numbers(0..300));

    run(bot(), || {}).await;
    assert_eq!(site.sent_to(&site.alice), ["before", "/slow", "after"]);
    assert_eq!(site.sent_to(&bob), numbers(0..300));
}

#[tokio::test(start_paused = true)]
async fn a_stop_lets_running_handlers_finish_and_repeats_nothing() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let path = folder.path().join("bot.json");
    let bot = || Bot::new(&site.itd).fallback(echo).checkpoint_file(&path);
    run(bot(), || numbers(0..50).iter().for_each(|text| drop(site.says(&site.alice, text)))).await;
    assert!((1..50).contains(&site.sent_to(&site.alice).len()));
    run(bot(), || {}).await;
    assert_eq!(site.sent_to(&site.alice), numbers(0..50));
}

#[tokio::test(start_paused = true)]
async fn a_message_whose_answer_met_a_dead_login_stays_unfinished() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let (path, me) = (folder.path().join("bot.json"), site.me.clone());
    let bot = Bot::new(&site.itd).checkpoint_file(&path).fallback(move |chat| {
        me.revoke_logins();
        echo(chat)
    });
    let script = async {
        sleep(2 * SECOND).await;
        site.says(&site.alice, "hello");
    };
    assert_eq!(tokio::join!(bot.run(), script).0.unwrap_err().kind(), ErrorKind::Unauthorized);

    let itd = ItdClient::builder().transport(site.mock.clone()).access_token("demo");
    run(Bot::new(&itd.build().unwrap()).checkpoint_file(&path).fallback(echo), || {}).await;
    assert_eq!(site.sent_to(&site.alice), ["hello"]);
}
