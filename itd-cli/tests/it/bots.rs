//! `itd watch` with a shell behind it, through kills and restarts.

use itd_mock::Fault;

use crate::support::{World, until};

#[tokio::test]
#[ignore = "needs jq"]
async fn the_example_bot_answers_every_mention_once_across_a_kill_and_an_outage() {
    let world = World::new().await;
    let demo = world.mock.demo();
    let alice = world.mock.user("alice").unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/mention-bot.sh");
    let start = || world.sh(r#"sh "$0""#).arg(script).start();
    let mut bot = start();
    bot.says("Watching").await;
    let answered = alice.post("@demo one").unwrap();
    bot.line().await;

    world.mock.inject(Fault::stall().after_write().on("posts.comment")).unwrap();
    let cut_off = alice.post("@demo two").unwrap();
    until(|| demo.comments().len() == 2).await;
    bot.kill_all().await;
    alice.follow(&demo).unwrap();
    let post = alice.post("nothing").unwrap();
    let missed = alice.comment(&post, "@demo three").unwrap();

    world.mock.inject(Fault::status(503).on("comments.reply")).unwrap();
    let mut bot = start();
    bot.says("waiting for the server").await;
    bot.says("Watching").await;
    bot.kill_all().await;
    let places: Vec<_> =
        demo.comments().into_iter().map(|it| it.parent_id.unwrap_or(it.post_id)).collect();
    assert_eq!(places, [answered, cut_off, missed]);
    assert_eq!(demo.comments()[0].content, "Hello, alice!");
}

#[tokio::test]
async fn a_command_s_output_is_the_reply_and_a_failure_keeps_the_message_for_the_next_start() {
    let (world, demo, alice) = crate::chats::pair().await;
    let bot = |script| world.itd("watch --chats --reply --checkpoint bot -- sh -c").arg(script);
    let mut failing = bot("exit 9").start();
    failing.says("Watching").await;
    alice.send_messages(&demo, &["**one**", "quiet", "--two"]).unwrap();
    failing.end().await.fails(1, "exit status: 9");

    let mut echo =
        bot(r#"read -r _ _ _ _ text; [ "$text" = quiet ] || printf '%s\n' "$text""#).start();
    echo.says("Watching").await;
    echo.signal("TERM").await;
    echo.end().await.fails(130, "");
    let answers = alice.messages_with(&demo).into_iter().filter(|it| it.sender == "demo");
    assert_eq!(answers.map(|it| it.text).collect::<Vec<_>>(), ["**one**", "--two"]);
}

#[tokio::test]
async fn a_command_that_met_an_outage_runs_again() {
    let world = World::new().await;
    world.itd("watch --checkpoint place.json -n 0").run().await.ok();
    world.mock.user("alice").unwrap().post("@demo one").unwrap();
    let script = "[ -e tried ] || { touch tried; exit 5; }; cat";
    let watch = world.itd("watch --checkpoint place.json -n 1 -- sh -c").arg(script);
    let ended = watch.run().await.ok();
    assert!(ended.shows("met an outage") && ended.shows("@demo one"), "{ended:?}");
}

#[tokio::test]
async fn a_command_that_has_posted_does_not_run_again() {
    let world = World::new().await;
    world.itd("watch --checkpoint place.json -n 0").run().await.ok();
    world.mock.user("alice").unwrap().post("@demo one").unwrap();
    world.mock.user("alice").unwrap().post("@demo two").unwrap();
    for code in [5, 1] {
        let script = format!("'{}' post thanks; exit {code}", env!("CARGO_BIN_EXE_itd"));
        let watch = world.itd("watch --checkpoint place.json -- sh -c").arg(&script);
        watch.run().await.fails(1, "will not come again");
    }
    world.mock.user("alice").unwrap().post("@demo three").unwrap();
    let next = world.itd("watch --checkpoint place.json -n 1").run().await.ok();
    assert!(next.shows("@demo three"), "{next:?}");
    assert_eq!(world.mock.demo().posts().iter().filter(|it| it.content == "thanks").count(), 2);
}

#[tokio::test]
async fn nor_does_one_whose_output_is_the_reply() {
    let (world, demo, alice) = crate::chats::pair().await;
    let script = format!("'{}' post thanks; exit 1", env!("CARGO_BIN_EXE_itd"));
    let bot = || world.itd("watch --chats --reply --checkpoint bot -- sh -c").arg(&script).start();
    let mut first = bot();
    first.says("Watching").await;
    alice.send_messages(&demo, &["one"]).unwrap();
    first.end().await.fails(1, "exit status: 1");

    let mut second = bot();
    second.says("cut off after a write").await;
    second.signal("TERM").await;
    second.end().await.fails(130, "");
    assert_eq!(demo.posts().iter().filter(|it| it.content == "thanks").count(), 1);
}

#[tokio::test]
async fn an_unreadable_notification_is_shown_passed_and_no_success() {
    let world = World::new().await;
    let alice = world.mock.user("alice").unwrap();
    world.itd("watch --checkpoint place.json -n 0").run().await.ok();
    alice.post("@demo odd").unwrap();
    alice.post("@demo fine").unwrap();
    world.mock.inject(Fault::unreadable_item(1).on("notifications.list").always()).unwrap();
    let ended = world.itd("watch --checkpoint place.json -n 1").run().await;
    assert!(ended.fails(1, "an item is left out").stdout.contains("@demo fine"));
}

#[test]
fn the_guide_shows_the_example_as_it_is() {
    let guide = include_str!("../../../docs/guides/shell-bot.md");
    assert!(guide.contains(include_str!("../../examples/mention-bot.sh")));
}

#[tokio::test]
async fn a_line_whose_command_failed_comes_again_with_the_ids_to_answer_it() {
    let world = World::new().await;
    let alice = world.mock.user("alice").unwrap();
    let watch = |count: usize, script| {
        world.itd(&format!("watch --json --checkpoint place.json -n {count} -- sh -c")).arg(script)
    };
    watch(0, "").run().await.ok();
    let post = alice.post("@demo one").unwrap();
    let comment = alice.comment(&post, "@demo two").unwrap();

    let first = watch(2, "grep one").run().await.fails(1, "exit status: 1").lines();
    let second = watch(1, "cat").run().await.ok().lines();
    let ids = |line: &serde_json::Value| serde_json::json!([line["postId"], line["commentId"]]);
    assert_eq!(ids(&first[0]), serde_json::json!([post, null]));
    assert_eq!(ids(&second[0]), serde_json::json!([post, comment]));
}

#[tokio::test]
async fn an_interrupt_lets_the_command_finish_and_repeats_nothing() {
    let world = World::new().await;
    let alice = world.mock.user("alice").unwrap();
    let held = "cat; until [ -e go ]; do sleep 0.05; done";
    let mut watch = world.itd("watch --checkpoint place.json -- sh -c").arg(held).start();
    watch.says("Watching").await;
    alice.post("@demo one").unwrap();
    alice.post("@demo two").unwrap();
    watch.line().await;
    watch.signal("TERM").await;
    watch.says("Waiting for the command").await;
    std::fs::write(world.home.path().join("go"), "").unwrap();

    assert_eq!(watch.end().await.fails(130, "").stdout, "");
    assert!(world.itd("watch --checkpoint place.json -n 1").run().await.ok().shows("@demo two"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn lines_that_a_pipe_s_reader_never_took_come_again() {
    let (world, demo, alice) = crate::chats::pair().await;
    let echo = |then: &str| {
        world.sh(&format!(
            r#"itd watch --chats --checkpoint place.json | while read -r _ chat _ _ text; do
                printf '%s' "$text" | itd send --plain "$chat"; {then}
            done"#
        ))
    };
    world.itd("watch --chats --checkpoint place.json -n 0").run().await.ok();
    let ids = alice.send_messages(&demo, &["1", "-", "3", "4"]).unwrap();
    let is_stored = |id: &String| {
        std::fs::read_to_string(world.home.path().join("place.json")).unwrap().contains(id)
    };

    let mut stuck = echo("sleep 60").start();
    stuck.line().await;
    until(|| is_stored(&ids[0])).await;
    stuck.kill_all().await;
    echo("exit").run().await.ok();
    let mut bot = echo("").start();
    bot.line().await;
    bot.line().await;
    bot.kill_all().await;

    let answers = alice.messages_with(&demo).into_iter().filter(|it| it.sender == "demo");
    assert_eq!(answers.map(|it| it.text).collect::<Vec<_>>(), ["1", "-", "3", "4"]);
}

#[tokio::test]
async fn a_command_that_keeps_telling_of_an_outage_holds_up_no_other_chat_and_no_stop() {
    let (world, demo, alice) = crate::chats::pair().await;
    let bob = world.mock.user("bob").unwrap();
    let bot = |script| world.itd("watch --chats --reply --checkpoint bot -- sh -c").arg(script);
    let picky = "grep -o fine || exit 5";
    let mut first = bot(picky).start();
    first.says("Watching").await;
    alice.send_message(&demo, "odd").unwrap();
    first.says("met an outage").await;
    bob.send_message(&demo, "fine").unwrap();
    first.line().await;
    first.signal("TERM").await;
    assert!(!first.end().await.fails(130, "").stderr.contains("gave up"));

    // The server answers, so the fault is the command's. The message has outlasted both ends.
    bot(picky).run().await.fails(1, "exit status: 5");
    let mut last = bot("echo answered").start();
    last.says("Watching").await;
    last.signal("TERM").await;
    last.end().await.fails(130, "");
    assert_eq!(alice.messages_with(&demo).pop().unwrap().text, "answered");
}
