use itd_mock::{Fault, User};
use serde_json::json;

use crate::content::{HOSTILE, assert_harmless};
use crate::support::World;

/// A world with no chats, its user `demo`, and `alice`.
pub(crate) async fn pair() -> (World, User, User) {
    let world = World::new().await;
    world.mock.clear_chats();
    let (demo, alice) = (world.mock.demo(), world.mock.user("alice").unwrap());
    (world, demo, alice)
}

#[tokio::test]
async fn a_message_goes_to_a_username_or_a_chat_and_shows_in_the_lists() {
    let (world, demo, alice) = pair().await;
    let hello = world.itd("send @demo hello").env("ITD_ACCESS_TOKEN", "alice").run().await.ok();
    let chat = demo.chat_with(&alice).unwrap();
    world.itd("send").arg(&chat).feed("\u{feff}🦀 **да**\r\n").await.ok();
    assert_eq!(
        world.last_body()["entities"],
        json!([{ "type": "bold", "offset": 3, "length": 2 }])
    );
    world.itd("send @alice **a** --plain --quote").arg(hello.stdout.trim()).run().await.ok();

    let messages = demo.messages_with(&alice);
    assert_eq!(messages.iter().map(|it| &it.text).collect::<Vec<_>>(), ["hello", "🦀 да", "**a**"]);
    assert_eq!(
        (&*messages[0].sender, &messages[2].reply_to),
        ("alice", &Some(messages[0].id.clone()))
    );

    let list = world.itd("chats").run().await.ok();
    assert!(list.shows(&chat) && list.shows(": (you) **a**"), "{list:?}");
    let table = world.itd("chats @alice").run().await.ok().stdout;
    assert!(table.contains("(you): 🦀 да") && table.matches("(you)").count() == 2, "{table}");
    let latest = world.itd("chats -n 1 --json").arg(&chat).run().await.json();
    assert_eq!((latest.as_array().unwrap().len(), &latest[0]["text"]), (1, &json!("**a**")));
    world.itd("chats @bob").run().await.fails(1, "no chat with @bob");
}

#[tokio::test]
async fn files_go_with_a_message_from_send_and_from_a_batch() {
    let (world, demo, alice) = pair().await;
    world.save_picture("a.png");
    std::fs::write(world.home.path().join("b.txt"), "text").unwrap();
    world.itd("send @alice -a a.png -a b.txt").run().await.ok();
    let args = json!({ "chatId": demo.chat_with(&alice), "text": "*b*" });
    let line =
        json!({ "op": "chats.sendMessage", "args": args, "markdown": true, "attach": ["b.txt"] });
    world.itd("batch").feed(line.to_string()).await.ok();
    assert_eq!(world.last_body()["entities"][0]["type"], "italic");

    let messages = alice.messages_with(&demo);
    let names = |at: usize| messages[at].attachments.iter().map(|it| &it.name).collect::<Vec<_>>();
    assert_eq!(names(0), ["a.png", "b.txt"]);
    assert_eq!(names(1), ["b.txt"]);
    assert!(world.itd("chats @alice").run().await.ok().shows("[b.txt] b"));
}

#[tokio::test]
async fn a_send_that_fails_says_whether_the_message_may_have_gone() {
    let (world, demo, alice) = pair().await;
    world.save_picture("a.png");
    world.itd("send @alice").run().await.fails(2, "needs a text");
    world.itd("send @ hi").run().await.fails(2, "@username");
    world.itd("send @alice hi -a a.png -a missing.png").run().await.fails(1, "missing.png");
    assert_eq!(world.mock.calls("chats.upload.init"), 0);

    world.mock.inject(Fault::status(400).on("chats.upload.finalize")).unwrap();
    world.itd("send @alice hi -a a.png").run().await.fails(1, "chats.upload.finalize");
    assert!(alice.messages_with(&demo).is_empty());
    world.mock.inject(Fault::status(502).after_write().on("chats.sendMessageToUser")).unwrap();
    world.itd("send @alice hi").run().await.fails(6, "client_message_id");
    assert_eq!(alice.messages_with(&demo).len(), 1);
}

#[tokio::test]
async fn a_message_or_its_file_s_name_sends_no_control_codes() {
    let (world, demo, alice) = pair().await;
    let mut watches = ["watch --chats", "watch --chats --json"].map(|it| world.itd(it).start());
    for watch in &mut watches {
        watch.says("Watching").await;
    }
    alice.send_file(&demo, HOSTILE, "text/plain", "a").unwrap();
    alice.send_message(&demo, HOSTILE).unwrap();
    for watch in &mut watches {
        assert_harmless(&watch.line().await);
        assert_harmless(&watch.line().await);
    }
    for words in ["chats", "chats --json", "chats @alice", "chats @alice --json"] {
        assert_harmless(&world.itd(words).run().await.ok().stdout);
    }
}

#[tokio::test]
async fn a_checkpoint_goes_on_in_the_middle_of_an_event_and_own_messages_are_left_out() {
    for options in ["", "--poll 1s"] {
        let (world, demo, alice) = pair().await;
        let watch = async |count: usize| {
            let words =
                format!("watch --chats --json --checkpoint place.json -n {count} {options}");
            world.itd(&words).run().await.ok().lines()
        };
        assert_eq!(watch(0).await.len(), 0);
        alice.send_messages(&demo, &["1", "2", "3"]).unwrap();
        demo.send_message(&alice, "mine").unwrap();
        alice.send_message(&demo, "4").unwrap();

        let lines = [watch(2).await, watch(2).await].concat();
        let texts: Vec<_> = lines.iter().map(|line| &line["message"]["text"]).collect();
        assert_eq!(texts, ["1", "2", "3", "4"]);
        assert_eq!(lines[0]["chat_id"], demo.chat_with(&alice).unwrap());
        world.itd("watch --checkpoint place.json").run().await.fails(1, "of another kind");
    }
}

#[tokio::test]
async fn a_file_of_a_chat_is_saved_with_the_cookie_that_it_needs() {
    let world = World::new().await;
    std::fs::write(world.home.path().join("sent.txt"), "hello").unwrap();
    let sent = world.itd("send @alice look --attach sent.txt --json").run().await.json();
    let file = sent["attachments"][0]["fileId"].as_str().unwrap();
    world.itd(&format!("call chats.download fileId={file} --output saved.txt")).run().await.ok();
    assert_eq!(std::fs::read(world.home.path().join("saved.txt")).unwrap(), b"hello");
}
