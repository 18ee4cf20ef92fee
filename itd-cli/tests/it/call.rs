use std::collections::BTreeSet;

use itd_mock::Fault;
use serde_json::{Value, json};

use crate::support::{World, call, until};

#[tokio::test]
async fn arguments_take_their_types_from_the_spec() {
    let world = World::new().await;
    let spans = r#"spans={"type":"bold","offset":0,"length":1}"#;
    for (words, body) in [
        ("posts.create content=123", json!({ "content": "123" })),
        ("posts.create content=a=b", json!({ "content": "a=b" })),
        (r#"posts.create {"content":"@me"}"#, json!({ "content": "@me" })),
        ("users.updatePrivacy isPrivate=true", json!({ "isPrivate": true })),
        ("users.updateMe bio=null bannerId:=null", json!({ "bio": "null", "bannerId": null })),
        ("posts.stats ids=1 ids=2", json!({ "ids": ["1", "2"] })),
        (r#"posts.stats ids=["1"]"#, json!({ "ids": ["1"] })),
        (
            &format!("posts.create content=a {spans}"),
            json!({ "content": "a", "spans": [{ "type": "bold", "offset": 0, "length": 1 }] }),
        ),
    ] {
        world.itd(&format!("call {words}")).run().await.ok();
        assert_eq!(world.last_body(), body, "{words}");
    }
}

#[tokio::test]
async fn wrong_arguments_are_explained_and_nothing_is_sent() {
    let world = World::new().await;
    for (words, message) in [
        ("call posts.creat", r#"did you mean "posts.create"?"#),
        ("call Posts.List", r#"did you mean "posts.list"?"#),
        ("call posts.get postid=1", r#"did you mean "postId"?"#),
        ("call posts.get", "postId"),
        ("call posts.list limit=many", "must be of the type integer"),
        ("call posts.list limit=1 limit=2", "given twice"),
        ("call posts.list --limit 2", "NAME=VALUE"),
        ("call posts.stats ids=[1", "argument 1 is not JSON"),
        ("call users.me --all", "has no pages"),
        ("call posts.list --raw", "--all"),
        ("call users.me --output me.json", "gives no file"),
        ("call posts.list --all --bookmark .", "not a regular file"),
        ("call files.upload file=a.png", "@path"),
        ("cal", "similar subcommand"),
        ("call users.me --max-wait 3", "with its unit"),
        ("call users.me --window 0s", "above zero"),
    ] {
        world.itd(words).run().await.fails(2, message);
    }
    assert_eq!(world.mock.requests().len(), 0);
}

#[tokio::test]
async fn all_prints_each_item_of_every_page_once() {
    let world = World::new().await;
    let posts = world.itd("call posts.list limit=30 --all").run().await.ok().lines();
    let ids: BTreeSet<_> = posts.iter().map(|post| post["id"].as_str().unwrap()).collect();
    assert_eq!((posts.len(), ids.len()), (100, 100));
    assert_eq!(world.mock.calls("posts.list"), 4);
}

#[tokio::test]
async fn all_goes_on_from_its_bookmark_after_a_failure() {
    const WORDS: &str = "call posts.list limit=30 --all --bookmark place.json";
    let (world, mut requests) = (World::new().await, 0);
    let third = move |_: &_| {
        requests += 1;
        requests == 3
    };
    world.mock.inject(Fault::status(404).on("posts.list").when(third)).unwrap();
    let first = world.itd(WORDS).run().await;
    assert_eq!((first.code, first.stdout.lines().count()), (1, 60));

    let path = world.home.path().join("place.json");
    let saved = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, format!("\u{feff}{}\r\n\r\n", saved.trim())).unwrap();
    let second = world.itd(WORDS).run().await.ok();
    let lines: BTreeSet<_> = first.stdout.lines().chain(second.stdout.lines()).collect();
    assert_eq!((second.stdout.lines().count(), lines.len()), (40, 100));

    assert_eq!(world.itd(WORDS).run().await.ok().stdout, "");
    assert_eq!(world.mock.calls("posts.list"), 5);
    let other = "call notifications.list --all --bookmark place.json";
    world.itd(other).run().await.fails(2, "another list");
}

#[tokio::test]
async fn raw_prints_each_item_as_it_came_on_one_line() {
    let world = World::new().await;
    let post = "{\r\n\"id\":\"1\",\"new\":1.50,\n\"author\":{\"displayName\":\"\u{9b}\"},\
                \"createdAt\":\"2026-05-14T09:21:07Z\"}";
    world.mock.inject(Fault::reply(200, format!("{{\"posts\":[{post}]}}"))).unwrap();
    let printed = world.itd("call posts.list --all --raw").run().await.ok().stdout;
    assert_eq!(printed, post.replace(['\r', '\n'], "").replace('\u{9b}', r"\u009b") + "\n");
}

#[tokio::test]
async fn a_file_is_saved_or_else_put_into_the_result() {
    let world = World::new().await;
    world.mock.inject(Fault::reply(200, "<html>").always()).unwrap();
    world.itd("call chats.download fileId=f --output page").run().await.ok();
    assert_eq!(std::fs::read(world.home.path().join("page")).unwrap(), b"<html>");

    let line = call("chats.download", json!({ "fileId": "f" }));
    let result = &world.itd("batch").feed(&line).await.ok().lines()[0]["result"];
    assert_eq!(
        *result,
        json!({ "mediaType": "application/json", "length": 6, "base64": "PGh0bWw+" })
    );
}

#[tokio::test]
async fn a_browser_check_or_an_empty_reply_is_not_saved_as_a_chat_s_file() {
    let world = World::new().await;
    for (fault, said) in [(Fault::html(), "a web page"), (Fault::reply(200, "{}"), "JSON came")] {
        world.mock.inject(fault.on("chats.download")).unwrap();
        let ended = world.itd("call chats.download fileId=f --output a.png").run().await;
        assert!(ended.shows(said) && !world.home.path().join("a.png").exists(), "{ended:?}");
    }
    world.mock.inject(Fault::html().on("chats.download")).unwrap();
    world.itd("call chats.download fileId=f --output a.html").run().await.ok();
    world.mock.inject(Fault::reply(200, "").on("chats.download")).unwrap();
    world.itd("call chats.download fileId=f --output a").run().await.fails(1, "an empty reply");
}

#[tokio::test]
async fn a_stream_is_printed_an_event_a_line() {
    let world = World::new().await;
    let mut stream = world.itd("call notifications.stream").start();
    assert_eq!(stream.json().await["name"], "connected");
    until(|| world.mock.open_streams() == 1).await;
    world.mock.user("alice").unwrap().post("hi @demo").unwrap();
    assert_eq!(stream.json().await["name"], "notification");
}

#[tokio::test]
async fn the_exit_code_tells_the_kind_of_failure() {
    let world = World::new().await;
    world.itd("call posts.get postId=none").run().await.fails(1, "posts.get");
    world.guest("call users.me").run().await.fails(3, "itd login");

    world.mock.inject(Fault::reply(429, r#"{"error":{"retryAfter":600}}"#)).unwrap();
    world.itd("call hashtags.trending").run().await.fails(4, "429");
    world.mock.inject(Fault::status(503).always()).unwrap();
    world.itd("call users.me --max-wait 0s").run().await.fails(5, "503");
    world.itd("call posts.create content=a").run().await.fails(6, "outcome is unknown");
}

#[tokio::test]
async fn with_json_an_error_is_json_on_standard_error() {
    let world = World::new().await;
    let ended = world.guest("--json call users.me").run().await;
    let report: Value = serde_json::from_str(&ended.stderr).unwrap();
    assert_eq!((&report["error"]["kind"], &*ended.stdout), (&json!("unauthorized"), ""));
}

#[tokio::test]
async fn a_closed_pipe_ends_a_command_quietly() {
    let world = World::new().await;
    for words in ["call posts.list limit=1 --all", "feed", "ops", "quota", "completions bash"] {
        let mut process = world.itd(words).start();
        process.stdout = None;
        let ended = process.end().await;
        assert_eq!((ended.code, &*ended.stderr), (0, ""), "{words}");
    }
    assert!(world.mock.calls("posts.list") < 100);
}

#[tokio::test]
async fn no_secret_shows_in_help_errors_or_logs() {
    const SECRET: &str = "9876543210";
    let world = World::new().await;
    let echo = json!({ "error": { "message": format!("wrong: {SECRET}") } }).to_string();
    world.mock.inject(Fault::reply(400, echo).always()).unwrap();
    let sign_in = call("auth.signIn", json!({ "email": "a@b", "password": 9_876_543_210_u64 }));
    for words in [
        "--help",
        "call users.me",
        "call auth.signIn email=a@b password=SECRET",
        "call auth.signIn email=a@b password:=SECRET",
        "call auth.signIn email=a@b password=two SECRET",
        "call auth.signIn --password=SECRET",
        "login --refresh-token SECRET",
        "login --refresh-token=SECRET",
        "quota --quota-store redis:SECRET@host",
        "quota --quota-store https://:SECRET@host",
        "batch",
    ] {
        let itd = world.itd(&words.replace("SECRET", SECRET)).arg("--verbose");
        let ended = itd.env("ITD_ACCESS_TOKEN", SECRET).feed(&sign_in).await;
        assert!(!ended.shows(SECRET) && ended.shows(" "), "{words}: {ended:#?}");
    }
}

#[tokio::test]
async fn an_unreadable_item_is_reported_and_the_others_are_printed() {
    let world = World::new().await;
    let all = world.itd("call posts.list --all").run().await.stdout.lines().count();
    let spoil = || world.mock.inject(Fault::unreadable_item(1).on("posts.list")).unwrap();

    for (words, lines) in [("call posts.list --all", all - 1), ("feed -n 3", 4)] {
        spoil();
        let ended = world.itd(words).run().await;
        assert_eq!((ended.code, ended.stdout.lines().count()), (1, lines), "{words}");
        assert!(ended.stderr.contains("posts[1]."), "{}", ended.stderr);
        assert!(ended.stderr.contains(r#""createdAt":["#), "{}", ended.stderr);
    }

    spoil();
    let raw = world.itd("call posts.list --all --raw").run().await;
    assert_eq!((raw.code, raw.stdout.lines().count()), (0, all));

    let line = r#"{"op":"posts.list"}"#;
    for (words, pointer) in [
        ("call posts.list", "/unreadable/0"),
        ("batch", "/result/unreadable/0"),
        ("call posts.list --all --json --quiet", "/unreadable"),
    ] {
        spoil();
        let ended = world.itd(words).feed(line).await;
        let text = if words.contains("--all") { ended.stderr } else { ended.stdout };
        let printed: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
        let report = printed.pointer(pointer).unwrap();
        assert!(report["jsonPath"].as_str().unwrap().contains("posts[1]."), "{report}");
        assert!(report["json"]["createdAt"].is_array(), "{report}");
    }
}
