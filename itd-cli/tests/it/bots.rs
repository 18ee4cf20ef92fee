//! `itd watch` with a shell behind it, through kills and restarts.

use itd_mock::Fault;

use crate::support::{World, until};

#[tokio::test]
#[ignore = "needs jq"]
async fn the_example_bot_answers_every_mention_once_across_a_kill() {
    let world = World::new().await;
    let (demo, alice) = (world.mock.demo(), world.mock.user("alice").unwrap());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/mention-bot.sh");
    let start = || world.sh(r#"sh "$0""#).arg(script).start();
    let mut bot = start();
    bot.says("Watching").await;
    let answered = alice.post("@demo one").unwrap();
    bot.line().await;

    world.mock.inject(Fault::stall().on("posts.comment")).unwrap();
    let cut_off = alice.post("@demo two").unwrap();
    until(|| world.mock.calls("posts.comment") == 2).await;
    bot.kill_all().await;
    alice.follow(&demo).unwrap();
    let post = alice.post("nothing").unwrap();
    let missed = alice.comment(&post, "@demo three").unwrap();

    let mut bot = start();
    bot.line().await;
    bot.line().await;
    bot.kill_all().await;
    let mut places: Vec<_> =
        demo.comments().into_iter().map(|it| it.parent_id.unwrap_or(it.post_id)).collect();
    let mut expected = [answered, cut_off, missed];
    places.sort();
    expected.sort();
    assert_eq!(places, expected);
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
