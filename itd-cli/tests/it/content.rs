use itd_mock::Fault;
use serde_json::json;

use crate::support::{World, call};

/// Clears the screen, sets the title, does both again in C1, and turns the text around.
pub(crate) const HOSTILE: &str =
    "a\x1b[2J\x1b]0;x\x07\u{9b}2J\u{9d}0;x\u{9c}\u{202e}\u{2066}\x7f\x08\rz";

#[track_caller]
pub(crate) fn assert_harmless(text: &str) {
    let hostile = |c: char| HOSTILE.contains(c) && !c.is_ascii_graphic();
    assert!(text.contains("[2J") && !text.contains(hostile), "{text:?}");
}

#[tokio::test]
async fn other_peoples_text_sends_no_control_codes() {
    let world = World::new().await;
    let mut watch = world.itd("watch").start();
    watch.says("Watching").await;
    let text = format!("@demo {HOSTILE}");
    world.mock.user("alice").unwrap().post(&text).unwrap();

    assert_harmless(&watch.line().await);
    let list = call("posts.list", json!({ "limit": 1 }));
    for words in ["feed", "feed --json", "call posts.list", "call posts.list --all", "batch"] {
        assert_harmless(&world.itd(words).feed(&list).await.ok().stdout);
    }
    assert_eq!(world.itd("feed -n 1 --json").run().await.json()[0]["content"], text);
}

#[tokio::test]
async fn a_servers_error_sends_no_control_codes() {
    let world = World::new().await;
    let error = json!({ "error": { "code": HOSTILE, "message": HOSTILE } }).to_string();
    world.mock.inject(Fault::reply(403, error).always()).unwrap();
    for words in ["whoami", "whoami --json", "whoami --verbose", "batch"] {
        let ended = world.itd(words).feed(call("users.me", json!({}))).await;
        assert_harmless(&(ended.stdout + &ended.stderr));
    }
    assert_harmless(&world.itd("").arg(HOSTILE.replace('\x1b', "").as_str()).run().await.stderr);
}

#[tokio::test]
async fn the_feed_takes_as_many_pages_as_it_needs() {
    let world = World::new().await;
    let table = world.itd("feed -n 70").run().await.ok().stdout;
    assert_eq!((table.lines().count(), world.mock.calls("posts.list")), (71, 2));
    assert!(table.lines().nth(1).unwrap().starts_with(&world.mock.posts()[99].id), "{table}");
}

#[tokio::test]
async fn a_feed_is_named_in_any_letter_case() {
    let world = World::new().await;
    world.itd("feed --tab Following").run().await.ok();
    assert!(world.mock.requests()[0].uri.to_string().contains("tab=following"));
}

#[tokio::test]
async fn a_post_is_markdown_with_its_attachments() {
    let world = World::new().await;
    std::fs::write(world.home.path().join("a.png"), b"\x89PNG\r\n\x1a\n").unwrap();
    let ended = world.itd("post --attach a.png").feed("\u{feff}🦀 **да**\r\nнет\r\n").await.ok();

    let [post] = &world.mock.demo().posts()[..] else { panic!("not one post") };
    assert_eq!((ended.stdout.trim(), &*post.content), (&*post.id, "🦀 да\nнет"));
    assert_eq!(post.attachments, [&*world.mock.demo().files()[0].id]);
    assert_eq!(world.last_body()["spans"], json!([{ "type": "bold", "offset": 3, "length": 2 }]));
    assert_eq!(world.itd("post **a** --plain --json").run().await.json()["content"], "**a**");
}

#[tokio::test]
async fn a_post_that_cannot_be_right_is_not_sent() {
    let world = World::new().await;
    std::fs::write(world.home.path().join("text.png"), "no picture").unwrap();
    world.itd("post").feed(" \n").await.fails(2, "needs a text");
    world.itd("post").feed(b"\xff").await.fails(2, "not UTF-8");
    world.itd("post").feed("a".repeat(2 << 20)).await.fails(2, "is over");
    world.itd("post hi --attach text.png").run().await.fails(2, "text.png");
    assert!(world.itd("post hi --attach missing.png").run().await.shows("missing.png"));
    assert_eq!(world.mock.requests().len(), 0);
}

#[tokio::test]
async fn a_comment_goes_under_a_post_or_a_comment_as_it_is_written() {
    let world = World::new().await;
    world.save_picture("a.png");
    let (alice, post) = (world.mock.user("alice").unwrap(), world.mock.posts().remove(0).id);
    let id = world.itd(&format!("comment {post} **a** -a a.png")).run().await.ok().stdout;
    let asked = alice.comment(&post, "why?").unwrap();
    let reply = format!("comment --reply {asked} --to {}", alice.id());
    world.itd(&reply).feed("because\r\n").await.ok();
    assert_eq!(world.last_body()["replyToUserId"], alice.id());

    let mut comments = world.mock.demo().comments();
    comments.sort_by_key(|comment| comment.parent_id.is_some());
    let [first, second] = &comments[..] else { panic!("{comments:?}") };
    assert_eq!((&*first.id, &*first.content, first.attachments.len()), (id.trim(), "**a**", 1));
    assert_eq!((&second.parent_id, &*second.content), (&Some(asked), "because"));
    world.itd("comment").arg(&post).run().await.fails(2, "needs a text");
    world.itd("comment --reply 1 --to @alice hi").run().await.fails(2, "no id starts with @");
}

#[tokio::test]
async fn watch_prints_new_notifications_by_stream_or_by_polling() {
    for words in ["watch -n 2 --json", "watch -n 2 --json --poll 200ms --window 2s"] {
        let world = World::new().await;
        let alice = world.mock.user("alice").unwrap();
        alice.post("before, @demo").unwrap();
        let mut watch = world.itd(words).start();
        watch.says("Watching").await;
        alice.post("after, @demo").unwrap();
        alice.follow(&world.mock.demo()).unwrap();

        let seen = watch.end().await.ok().lines();
        assert_eq!(
            seen.iter().map(|seen| &seen["type"]).collect::<Vec<_>>(),
            ["mention", "follow"]
        );
    }
}
