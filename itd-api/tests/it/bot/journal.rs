//! The bot's file: what it takes, what it refuses, and what it costs.

use std::fs;
use std::future::pending;

use super::*;

const SAMPLE: &str = include_str!("../../fixtures/bot-journal-v1.jsonl");
/// The account in the samples.
const SAMPLE_USER: &str = "02635545-9390-487c-8364-92adbb4bb95c";

/// Answers each message with how many its chat has had.
fn counter(site: &Site, path: &Path) -> Bot<u32> {
    Bot::<u32>::with_state(&site.itd).checkpoint_file(path.join("bot")).fallback(async |chat| {
        chat.set_state(chat.state() + 1);
        chat.reply(chat.state().to_string()).await?;
        Ok(())
    })
}

async fn failure<S: ChatState>(bot: Bot<S>) -> String {
    timeout(MINUTE, bot.run()).await.expect("a failure").unwrap_err().to_string()
}

#[tokio::test(start_paused = true)]
async fn a_kill_at_any_step_of_a_handler_repeats_no_reply_and_no_change_of_state() {
    let moments = [Fault::stall(), Fault::stall().after_write()];
    for (fault, stalled) in moments.into_iter().zip([0, 1]) {
        let site = Site::new();
        let folder = folder();
        let bot = |is_stuck: bool| {
            counter(&site, folder.path()).fallback(async move |chat| {
                chat.set_state(chat.state() + 1);
                chat.reply("ok").await?;
                chat.reply("ok").await?;
                if is_stuck {
                    pending::<()>().await;
                }
                chat.reply(chat.state().to_string()).await?;
                Ok(())
            })
        };
        // First inside the second reply, then between the second and the third.
        let mut sends = 0;
        let is_second = move |_: &itd_mock::Request| {
            sends += 1;
            sends == 2
        };
        site.mock.inject(fault.on("chats.sendMessage").when(is_second)).unwrap();
        let running = Running::start(bot(false)).await;
        site.alice.send_messages(&site.me, &["a", "b"]).unwrap();
        sleep(5 * SECOND).await;
        running.kill().await;
        assert_eq!(site.sent_to(&site.alice).len(), 1 + stalled);
        let running = Running::spawn(bot(true));
        sleep(MINUTE).await;
        running.kill().await;

        Running::start(bot(false)).await;
        assert_eq!(site.sent_to(&site.alice), ["ok", "ok", "1", "ok", "ok", "2"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_sample_opens_whole_also_as_an_editor_or_a_crash_leaves_it() {
    let edited = format!("\u{feff}{}\r\n", SAMPLE.replace('\n', "\r\n\r\n"));
    let torn = format!("{SAMPLE}{{\"finished\":{{\"conversa");
    for sample in [SAMPLE, &edited, &torn] {
        let site = Site::new();
        let folder = folder();
        let chat = site.says(&site.alice, "hello");
        let post = site.alice.post("nothing").unwrap();
        let sample = sample.replace(SAMPLE_USER, &site.me.id()).replace("chat-1", chat.as_str());
        fs::write(folder.path().join("bot"), sample.replace("post-1", &post)).unwrap();
        let bot = Bot::<u32>::with_state(&site.itd)
            .checkpoint_file(folder.path().join("bot"))
            .fallback(async |chat| {
                let first = chat.reply("first").await?.message_id;
                chat.reply(format!("{} {} {first}", chat.state(), chat.text())).await?;
                Ok(())
            })
            .mention(async |mention| Ok(mention.reply(mention.text()).await.map(drop)?));
        Running::start(bot).await;
        assert_eq!(site.sent_to(&site.alice)[0], "8 waiting reply-2");
        assert_eq!(site.me.comments().pop().unwrap().content, "a mention");
    }
}

#[tokio::test(start_paused = true)]
async fn the_checkpoints_of_earlier_releases_become_its_start() {
    let site = Site::new();
    let folder = folder();
    site.says(&site.mock.user("bob").unwrap(), "answered");
    let event_seq = site.itd.chats().unread().await.unwrap().event_seq.unwrap();
    let ids = site.alice.send_messages(&site.me, &["done ahead", "missed"]).unwrap();
    let stored = serde_json::json!({ "version": 1, "user_id": site.me.id(), "event_seq": event_seq,
        "seen": [{ "id": ids[0], "event_seq": event_seq + 2 }] });
    fs::write(folder.path().join("bot"), format!("{stored:#}")).unwrap();
    Running::start(echo_bot(&site, folder.path())).await.kill().await;
    assert_eq!(site.sent_to(&site.alice), ["missed"]);
    assert_eq!(site.mock.calls("chats.sendMessage"), 1);

    fs::write(folder.path().join("bot"), include_str!("../../fixtures/checkpoint-v1.json"))
        .unwrap();
    let post = site.alice.post("@demo").unwrap();
    let bot = Bot::new(&site.itd).checkpoint_file(folder.path().join("bot"));
    Running::start(bot.mention(async |it| Ok(it.reply("here").await.map(drop)?))).await;
    assert_eq!(site.me.comments().pop().unwrap().post_id, post);
}

#[tokio::test(start_paused = true)]
async fn a_file_that_cannot_be_trusted_is_refused_and_left_as_it_is() {
    let site = Site::new();
    let folder = folder();
    let path = folder.path().join("bot");
    let own = SAMPLE.replace(SAMPLE_USER, &site.me.id());
    let cases = [
        (String::new(), "it is empty"),
        (SAMPLE.to_owned(), "another account's"),
        (
            include_str!("../../fixtures/chat-checkpoint-v1.json").replace(SAMPLE_USER, "x"),
            "another",
        ),
        (own.replace("\"bot_journal\":1", "\"bot_journal\":2"), "version 2"),
        (own.replacen("{\"waiting\"", "{\"wait", 1), "line 4"),
        (own.replace("\"state\":8", "\"state\":\"eight\""), "does not fit u32"),
        ("[1, 2]".to_owned(), "of another kind"),
    ];
    for (contents, fault) in cases {
        fs::write(&path, &contents).unwrap();
        let message = failure(counter(&site, folder.path())).await;
        assert!(message.contains(fault), "{message}");
        assert_eq!(fs::read_to_string(&path).unwrap(), contents);
    }
}

#[tokio::test(start_paused = true)]
async fn a_second_bot_on_one_file_does_not_start() {
    let site = Site::new();
    let folder = folder();
    let first = Running::start(counter(&site, folder.path())).await;
    assert!(failure(counter(&site, folder.path())).await.contains("is using it"));
    site.says(&site.alice, "a");
    first.idle().await;
    assert_eq!(site.sent_to(&site.alice), ["1"]);
}

#[tokio::test(start_paused = true)]
async fn a_state_that_could_not_be_read_back_fails_its_handler_and_not_the_next_start() {
    let site = Site::new();
    let folder = folder();
    let bot = || {
        let bot = Bot::<f64>::with_state(&site.itd).checkpoint_file(folder.path().join("bot"));
        bot.fallback(async |chat| {
            chat.set_state(f64::NAN);
            Ok(())
        })
    };
    let running = Running::start(bot()).await;
    site.says(&site.alice, "a");
    running.idle().await;
    assert!(running.has_said("cannot be stored"));
    running.kill().await;
    Running::start(bot()).await;
}

#[cfg(unix)]
#[tokio::test(start_paused = true)]
async fn the_state_folder_has_a_private_journal_for_each_account() {
    use std::os::unix::fs::PermissionsExt;

    let site = Site::new();
    let folder = folder();
    let bot = |token| {
        let itd = ItdClient::builder().transport(site.mock.clone()).access_token(token);
        Bot::new(&itd.state_dir(folder.path()).build().unwrap()).fallback(echo)
    };
    for running in [Running::start(bot("demo")).await, Running::start(bot("bob")).await] {
        running.kill().await;
    }
    site.says(&site.alice, "missed");
    Running::start(bot("demo")).await;
    assert_eq!(site.sent_to(&site.alice), ["missed"]);

    let journal = folder.path().join(format!("mock/bot-{}.jsonl", site.me.id()));
    assert_eq!(fs::metadata(journal).unwrap().permissions().mode() & 0o077, 0);
}

#[tokio::test(start_paused = true)]
async fn a_message_costs_the_same_bytes_however_many_chats_have_a_state() {
    let mut costs = Vec::new();
    for chats in [10, 10_000] {
        let site = Site::new();
        let folder = folder();
        let path = folder.path().join("bot");
        let mut contents = format!("{{\"bot_journal\":1,\"user_id\":\"{}\"}}\n", site.me.id());
        for chat in 0..chats {
            let memory = serde_json::json!({ "state": 5, "latest_reply": { "ids": [] } });
            let entry = serde_json::json!({ "conversation": { "chat": chat.to_string() }, "memory": memory });
            contents += &format!("{}\n", serde_json::json!({ "memory": entry }));
        }
        fs::write(&path, contents).unwrap();
        let bot = Running::start(counter(&site, folder.path())).await;
        let before = fs::read(&path).unwrap();
        site.says(&site.alice, "a");
        bot.idle().await;
        let after = fs::read(&path).unwrap();
        assert!(after.starts_with(&before) && before.len() > chats * 50);
        costs.push(after.len() - before.len());
    }
    assert!(costs[1] < 2 * costs[0], "{costs:?}");
}

#[tokio::test(start_paused = true)]
async fn the_file_stays_small_through_a_long_run_and_loses_no_state() {
    let site = Site::new();
    let folder = folder();
    let bot = Running::start(counter(&site, folder.path()).slow_loops(false)).await;
    for _ in 0..200 {
        site.says(&site.alice, "a");
        bot.idle().await;
        assert!(fs::metadata(folder.path().join("bot")).unwrap().len() < 1_200_000);
    }
    bot.kill().await;
    site.says(&site.alice, "a");
    Running::start(counter(&site, folder.path())).await;
    assert_eq!(site.sent_to(&site.alice), numbers(1..202));
}

#[tokio::test(start_paused = true)]
async fn a_bot_leaves_in_the_journal_the_kind_that_it_does_not_follow() {
    let site = Site::new();
    let folder = folder();
    let plain = || Bot::new(&site.itd).checkpoint_file(folder.path().join("bot"));
    let stuck = plain().fallback(async |_| pending().await).mention(async |_| pending().await);
    let stuck = Running::start(stuck).await;
    site.says(&site.alice, "hello");
    site.alice.post("@demo").unwrap();
    sleep(MINUTE).await;
    stuck.kill().await;

    let mentions_only = plain().mention(async |it| Ok(it.reply("here").await.map(drop)?));
    Running::start(mentions_only).await.kill().await;
    assert_eq!((site.me.comments().len(), site.sent_to(&site.alice).len()), (1, 0));
    Running::start(plain().fallback(echo)).await;
    assert_eq!(site.sent_to(&site.alice), ["hello"]);
}

#[tokio::test(start_paused = true)]
async fn an_idle_bot_with_a_state_folder_keeps_to_a_paused_clock() {
    let folder = folder();
    let site = Site::with(|builder| builder.state_dir(folder.path()));
    let bot = Running::start(Bot::new(&site.itd).fallback(echo).mention(async |_| Ok(()))).await;
    sleep(2 * HOUR).await;
    assert_eq!(bot.notices(), [""; 0]);
}
