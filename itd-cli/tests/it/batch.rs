use std::time::Duration;

use itd_mock::Fault;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::time::{sleep, timeout};

use crate::support::{World, call, until};

const UNLIMITED: &str = "batch --pacing off --no-ceilings --quota-store memory";

fn lift_limits(world: &World) {
    world.mock.enforce_limits(false);
    world.mock.enforce_ceilings(false);
}

#[tokio::test]
async fn each_result_comes_while_the_input_is_still_open() {
    let world = World::new().await;
    let mut batch = world.itd("batch").start();
    batch.send(&call("posts.create", json!({ "content": "привет" }))).await;
    let id = batch.json().await["result"]["id"].take();

    batch.send(&call("posts.get", json!({ "postId": id }))).await;
    let read = batch.json().await;
    assert_eq!((&read["line"], &read["ok"]), (&json!(2), &json!(true)));
    assert_eq!(read["result"]["content"], "привет");
    batch.end_input();
    batch.end().await.ok();
}

#[tokio::test]
async fn a_normal_line_is_answered_at_once_behind_a_backlog_of_low_ones() {
    // More than the lines of other priorities that are read ahead.
    const LOW: usize = 21_000;
    let world = World::new().await;
    let mut batch = world.itd("batch --quota-store memory").start();
    batch.send(&"{\"op\":\"users.me\",\"priority\":\"low\"}\n".repeat(LOW)).await;
    batch.send(&call("users.me", json!({}))).await;
    let answered = async { while batch.json().await["line"] != LOW + 1 {} };
    timeout(Duration::from_secs(30), answered).await.expect("it need not wait for the next window");
    assert_eq!(world.mock.refusals(), 0);
}

#[tokio::test]
async fn a_bad_line_gets_an_error_and_the_rest_go_on() {
    let long = format!(r#"{{"op":"posts.create","args":{{"content":"{}"}}}}"#, "a".repeat(3 << 20));
    let deep = format!(r#"{{"op":"posts.list","args":{{"limit":{}}}}}"#, "[".repeat(100_000));
    let bad: [(&[u8], &str); 16] = [
        (b"{\"op\":", "not JSON"),
        (b"{\"op\":\"posts.\xff\"}", "not UTF-8"),
        (b"{\0\"\0o\0p\0", "not UTF-8"),
        (b"{\"op\":\"users.me\"}\r{}", "not CR alone"),
        (long.as_bytes(), "over 1048576 bytes"),
        (deep.as_bytes(), "not JSON"),
        (br#"["users.me",{}]"#, "not of the form"),
        (br#"{"op":"users.me","arguments":{}}"#, "`op`, `args`, `priority`"),
        (br#"{"op":"users.me","priority":"urgent"}"#, "`low`, `normal`, `high`"),
        (br#"{"op":"posts.list","args":[]}"#, "must be an object"),
        (br#"{"op":"post.lsit"}"#, r#"did you mean "posts.list""#),
        (br#"{"op":"posts.get","args":{"post_id":"x"}}"#, r#"did you mean "postId""#),
        (br#"{"op":"posts.get"}"#, "postId"),
        (br#"{"op":"posts.list","args":{"limit":"2"}}"#, "of the type integer"),
        (br#"{"op":"posts.get","args":{"postId":".."}}"#, "postId"),
        (br#"{"op":"notifications.stream"}"#, "is a stream"),
    ];
    let mut input = bad.map(|(line, _)| line).join(&b'\n');
    input.extend(b"\n{\"op\":\"users.me\"}\n");

    let world = World::new().await;
    let results = world.itd("batch").feed(input).await.fails(1, "1 succeeded, 16 failed").lines();
    for ((line, (_, message)), result) in (1..).zip(bad).zip(&results) {
        let error = &result["error"];
        assert_eq!((&result["line"], &error["kind"]), (&json!(line), &json!("invalid_input")));
        assert!(error["message"].as_str().unwrap().contains(message), "{result}");
    }
    assert_eq!(results[bad.len()]["result"]["username"], "demo");
    assert_eq!(world.mock.requests().len(), 1);
}

#[tokio::test]
async fn a_line_that_is_too_long_is_refused_before_it_ends() {
    let world = World::new().await;
    let mut batch = world.itd("batch").start();
    batch.send(&"a".repeat(2 << 20)).await;
    assert_eq!(batch.json().await["error"]["kind"], "invalid_input");
    batch.send(&format!("the rest of it\n{}", call("users.me", json!({})))).await;
    let next = batch.json().await;
    assert_eq!((&next["line"], &next["ok"]), (&json!(2), &json!(true)));
}

#[tokio::test]
async fn a_bom_crlf_blank_lines_and_no_last_newline_change_nothing() {
    let world = World::new().await;
    let saved = "\u{feff}{\"op\":\"users.me\"}\r\n\r\n \t\n{\"op\":\"users.me\",\"args\":null}";
    std::fs::write(world.home.path().join("calls.jsonl"), saved).unwrap();
    let results = world.itd("batch calls.jsonl").run().await.ok().lines();
    assert_eq!(results.iter().map(|result| &result["line"]).collect::<Vec<_>>(), [1, 4]);
    assert_eq!(results[0]["result"], results[1]["result"]);
}

#[tokio::test]
async fn an_error_carries_all_that_is_known_of_it() {
    let world = World::new().await;
    let invalid =
        r#"{"error":{"code":"VALIDATION_ERROR","message":"no","errors":{"bio":["long"]}}}"#;
    world.mock.inject(Fault::reply(422, invalid).on("users.updateMe")).unwrap();
    world.mock.inject(Fault::status(502).after_write().on("posts.create")).unwrap();
    let slow_down = r#"{"error":{"code":"SLOW","message":"later","retryAfter":600}}"#;
    world.mock.inject(Fault::reply(429, slow_down).on("posts.list")).unwrap();
    let input = call("users.updateMe", json!({ "bio": "…" }))
        + &call("posts.create", json!({ "content": "once" }))
        + &call("posts.list", json!({}));

    let results = world.itd("batch").feed(input).await.fails(1, "taken effect: line 2").lines();
    assert_eq!(
        results[0]["error"],
        json!({
            "kind": "validation", "status": 422, "code": "VALIDATION_ERROR", "message": "no",
            "fieldErrors": [{ "field": "bio", "message": "long" }], "outcomeUnknown": false,
        })
    );
    assert_eq!(results[1]["error"]["outcomeUnknown"], true);
    assert_eq!(results[2]["error"]["wait"], 600.0);
    assert_eq!(world.mock.demo().posts().len(), 1);
}

#[tokio::test]
async fn an_operation_that_waits_says_why_and_holds_up_no_other() {
    let world = World::new().await;
    let mut batch = world.itd("batch --no-ceilings").start();
    batch.send(&call("posts.create", json!({ "content": "…" })).repeat(3000)).await;
    batch.send(&call("users.me", json!({}))).await;
    while batch.json().await["line"] != 3001 {}

    let progress = batch.says("to go").await;
    assert!(progress.contains("posts.create waits") && progress.contains("quota"), "{progress}");
    assert_eq!(world.mock.refusals(), 0);
}

#[tokio::test]
async fn max_wait_fails_every_line_that_would_wait_longer() {
    let world = World::new().await;
    let input = call("posts.create", json!({ "content": "…" })).repeat(600);
    let results = world.itd("batch --max-wait 5s").feed(input).await.lines();
    let (done, late): (Vec<_>, Vec<_>) = results.iter().partition(|result| result["ok"] == true);
    assert_eq!((done.len() as u64, results.len()), (world.mock.calls("posts.create"), 600));
    assert!(
        !done.is_empty() && late.iter().all(|result| result["error"]["kind"] == "rate_limited")
    );
    assert_eq!(world.mock.refusals(), 0);
}

#[tokio::test]
async fn the_input_is_read_only_so_far_ahead_in_lines_and_in_bytes() {
    for (text, lines) in [(1, 30_000), (100_000, 200)] {
        let world = World::new().await;
        let mut batch = world.itd("batch").start();
        let line = call("posts.create", json!({ "content": "a".repeat(text) }));
        world.mock.inject(Fault::stall().always()).unwrap();
        let stdin = batch.child.stdin.as_mut().unwrap();
        stdin.write_all(line.as_bytes()).await.unwrap();
        until(|| world.mock.calls("posts.create") > 0).await;

        let mut taken = 0;
        while timeout(Duration::from_secs(1), stdin.write_all(line.as_bytes())).await.is_ok() {
            taken += 1;
            assert!(taken < lines, "{taken} lines of {text} bytes were read");
        }
    }
}

#[tokio::test]
async fn a_slow_reader_stops_new_calls_and_loses_none() {
    let world = World::new().await;
    lift_limits(&world);
    let mut batch = world.itd(UNLIMITED).start();
    batch.send(&call("posts.list", json!({ "limit": 10 })).repeat(800)).await;
    batch.end_input();

    let calls = || world.mock.calls("posts.list");
    until(|| calls() > 0).await;
    let mut seen = 0;
    while std::mem::replace(&mut seen, calls()) != seen {
        sleep(Duration::from_millis(300)).await;
    }
    assert!(seen < 500, "{seen} calls were made with nobody reading");
    assert_eq!(batch.end().await.ok().stdout.lines().count(), 800);
    assert_eq!(calls(), 800);
}

#[tokio::test]
async fn a_closed_pipe_ends_the_batch_quietly_with_the_rest_unsent() {
    let world = World::new().await;
    lift_limits(&world);
    let mut batch = world.itd(UNLIMITED).arg("--quiet").start();
    batch.send(&call("posts.list", json!({})).repeat(1000)).await;
    batch.line().await;
    batch.stdout = None;

    let ended = batch.end().await;
    assert_eq!((ended.code, &*ended.stderr), (141, ""));
    assert!(world.mock.calls("posts.list") < 500);
}

#[tokio::test]
async fn a_batch_whose_reader_has_gone_names_the_writes_that_it_made() {
    for ends_input in [true, false] {
        let world = World::new().await;
        let mut batch = world.itd("batch --quiet").start();
        batch.send(&call("users.me", json!({}))).await;
        batch.line().await;
        batch.stdout = None;
        batch.send(&call("posts.create", json!({ "content": "once" }))).await;
        if ends_input {
            batch.end_input();
        }
        batch.end().await.fails(141, "2 succeeded, 0 failed\nWrites done: line 2\n");
    }
}

#[tokio::test]
async fn a_json_array_is_named_and_none_of_its_calls_is_made() {
    let world = World::new().await;
    let me = r#"{"op":"users.me"}"#;
    for input in [
        format!("[{me},{me}]"),
        format!("\u{feff}\r\n[\r\n  {me},\r\n  {me}\r\n]\r\n"),
        format!("[{me},\n{me}\n]"),
        format!("[{}{me}]", format!("{me},").repeat(100_000)),
    ] {
        let results = world.itd("batch").feed(input).await.fails(1, "1 failed").lines();
        assert_eq!(results.len(), 1);
        assert!(results[0]["error"]["message"].as_str().unwrap().contains("a JSON array"));
    }
    assert!(world.mock.requests().is_empty());
}

#[tokio::test]
async fn a_whole_number_is_an_integer_however_it_is_written() {
    let world = World::new().await;
    let line = |limit| format!("{{\"op\":\"posts.list\",\"args\":{{\"limit\":{limit}}}}}\n");
    let results = world.itd("batch").feed(["2.0", "2e0", "2.5"].map(line).concat()).await.lines();
    let count = |line: usize| results[line]["result"]["items"].as_array().map(Vec::len);
    assert_eq!([0, 1, 2].map(count), [Some(2), Some(2), None]);
    let page = world.itd("call posts.list limit=2.0").run().await.json();
    assert_eq!(page["items"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn quiet_leaves_out_the_pause_after_a_refusal() {
    for (words, is_told) in [("batch", true), ("batch --quiet", false)] {
        let world = World::new().await;
        world.mock.inject(Fault::status(429).on("users.me")).unwrap();
        let said = world.itd(words).feed(call("users.me", json!({}))).await.ok().stderr;
        assert_eq!((said.contains("pausing"), !said.is_empty()), (is_told, is_told), "{said}");
    }
}

#[tokio::test]
async fn a_result_repeats_the_id_of_its_line_even_if_that_is_wrong() {
    let input = [
        r#"{"op":"users.me","id":"a\u009b"}"#,
        r#"{"op":"users.me","id":18446744073709551617}"#,
        r#"{"op":"users.mee","id":3}"#,
        r#"{"typo":true,"id":"d"}"#,
        r#"{"op":"users.me","id":{}}"#,
        r#"{"op":"users.me"}"#,
    ];
    let world = World::new().await;
    let ended = world.itd("batch").feed(input.join("\n")).await;
    for start in [
        r#"{"line":1,"id":"a\u009b","ok":true,"#,
        r#"{"line":2,"id":18446744073709551617,"ok":true,"#,
        r#"{"line":3,"id":3,"ok":false,"#,
        r#"{"line":4,"id":"d","ok":false,"#,
        r#"{"line":5,"ok":false,"#,
        r#"{"line":6,"ok":true,"#,
    ] {
        assert!(ended.shows(start), "{start} is not in {ended:#?}");
    }
}

#[tokio::test]
async fn a_line_is_made_by_the_account_that_it_names() {
    let world = World::new().await;
    for name in ["alice", "bob"] {
        let token = world.mock.user(name).unwrap().login().refresh_token;
        world.guest("login --refresh-token --account").arg(name).feed(token).await.ok();
    }
    world.mock.expire_tokens();
    let accounts = [json!("alice"), json!("bob"), json!(null), json!("nobody"), json!("default")];
    let input = accounts.map(|name| json!({ "op": "users.me", "account": name }).to_string());
    let results = world.itd("batch").feed(input.join("\n")).await.lines();

    let names: Vec<_> = results[..3].iter().map(|it| &it["result"]["username"]).collect();
    assert_eq!(names, ["alice", "bob", "demo"]);
    assert_eq!(results[3]["error"]["kind"], "unauthorized");
    assert_eq!(results[4]["error"]["kind"], "invalid_input");
    world.mock.expire_tokens();
    assert!(world.itd("whoami --account bob").run().await.ok().shows("@bob"));
    assert_eq!(world.mock.refused_refreshes(), 0);
}

#[tokio::test]
async fn accounts_share_the_quota_of_the_address() {
    let world = World::new().await;
    let token = world.mock.user("alice").unwrap().login().refresh_token;
    world.guest("login --refresh-token --account alice").feed(token).await.ok();
    let line = |name| json!({ "op": "posts.create", "args": { "content": "…" }, "account": name });
    let input = format!("{}\n{}\n", line(None), line(Some("alice"))).repeat(5);
    let results = world.itd("batch --quota-store memory --max-wait 3s").feed(input).await.lines();
    assert_eq!(results.iter().filter(|result| result["ok"] == true).count(), 5);
    assert_eq!(world.mock.refusals(), 0);
}
