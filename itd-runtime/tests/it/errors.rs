use std::collections::BTreeMap;

use itd_runtime::*;

use crate::support::*;

async fn error_of(code: u16, body: &'static str) -> Error {
    let client = Server::new(move |_| status(code).body(body)).client(defaults());
    call(&client, &CREATE).await.unwrap_err()
}

#[tokio::test(start_paused = true)]
async fn every_shape_of_error_body_gives_its_status_code_and_message() {
    use ErrorKind::*;
    for (status, body, kind, code, message) in [
        (404, r#"{"error":{"code":"GONE","message":"no"}}"#, NotFound, Some("GONE"), "no"),
        (409, r#"{"code":"TAKEN","message":"no"}"#, Conflict, Some("TAKEN"), "no"),
        (403, r#"{"code":7,"detail":"no"}"#, Forbidden, Some("7"), "no"),
        (400, r#"{"title":"no","error":{"message":[]}}"#, Validation, None, "no"),
        (401, r#"{"error":"Invalid token"}"#, Unauthorized, None, "Invalid token"),
        (409, r#"{"error":"not_locked","message":"no"}"#, Conflict, Some("not_locked"), "no"),
        (401, r#"{"message":"token expired"}"#, Unauthorized, None, "token expired"),
        (403, r#"{"detail":{"message":"no"}}"#, Forbidden, None, "no"),
        (403, r#"{"errors":[{"message":"no"}]}"#, Forbidden, None, "no"),
        (403, r#"{"errors":[{"status":"403","detail":"no"}]}"#, Forbidden, None, "no"),
        (
            403,
            r#"{"error":"bad_scope","error_description":"no"}"#,
            Forbidden,
            Some("bad_scope"),
            "no",
        ),
        (404, r#"{"type":"validation","found":false}"#, NotFound, None, "Not Found"),
        (404, "NOT_FOUND\n", NotFound, Some("NOT_FOUND"), "Not Found"),
        (500, "Уже удалён", Server, None, "Уже удалён"),
        (413, "<html>413</html>", Rejected, None, "Payload Too Large"),
        (409, r#"{"code":"CUT","message":"a\ud83d"}"#, Conflict, Some("CUT"), "a\u{fffd}"),
        (401, "<html>Checking</html>", WebPage, None, "a web page came in place of the reply"),
        (
            403,
            "\u{feff}\n<html>Blocked</html>",
            WebPage,
            None,
            "a web page came in place of the reply",
        ),
        (502, "", Server, None, "Bad Gateway"),
        (302, "[1,", Rejected, None, "Found"),
        (
            200,
            " <!doctype html><script>check()</script>",
            WebPage,
            None,
            "a web page came in place of the reply",
        ),
    ] {
        let error = error_of(status, body).await;
        assert_eq!((error.kind(), error.code(), error.message()), (kind, code, message), "{body}");
        assert_eq!(
            (error.status().unwrap().as_u16(), error.body()),
            (status, Some(body.as_bytes()))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_html_label_makes_a_page_only_of_a_401_with_no_body() {
    for (body, kind) in [("", ErrorKind::WebPage), ("Bad key", ErrorKind::Unauthorized)] {
        let server =
            Server::new(move |_| status(401).header("content-type", "text/html").body(body));
        assert_eq!(call(&server.client(defaults()), &GET).await.unwrap_err().kind(), kind);
    }
}

#[tokio::test(start_paused = true)]
async fn every_shape_of_field_errors_is_read() {
    for body in [
        r#"{"errors":{"name":["short"]}}"#,
        r#"{"error":{"errors":{"name":"short"}}}"#,
        r#"{"violations":[{"field":"name","message":"short"},7]}"#,
        r#"{"error":{"violations":[{"property":"name","message":"short"}]}}"#,
    ] {
        let error = error_of(422, body).await;
        let fields: Vec<_> =
            error.field_errors().iter().map(|e| (&*e.field, &*e.message)).collect();
        assert_eq!(fields, [("name", "short")]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_frameworks_validation_error_keeps_every_reason() {
    let fast_api = r#"{"detail":[{"loc":["body","pets",0,"age"],"msg":"low","type":"greater_than"},
        {"loc":["body"],"msg":"missing","input":null}]}"#;
    let nest =
        r#"{"message":["name is short","age is low"],"error":"Bad Request","statusCode":400}"#;
    let django = r#"{"message":["blank","short"],"non_field_errors":["taken"],
        "pets":[{},{"age":["low"]}]}"#;
    for (body, message, fields) in [
        (fast_api, "pets.0.age: low; body: missing", &["pets.0.age", "body"][..]),
        (nest, "name is short; age is low", &[]),
        (r#"{"message":["short"],"error":"Not saved"}"#, "Not saved; short", &[]),
        (
            django,
            "message: blank; message: short; taken; pets.1.age: low",
            &["message", "message", "pets.1.age"],
        ),
        (r#"["closed"]"#, "closed", &[]),
        (r#"{"trace":["a"],"id":7}"#, "Bad Request", &[]),
    ] {
        let error = error_of(400, body).await;
        assert_eq!(error.to_string(), format!("create: {message} (400)"));
        assert_eq!(error.message(), message);
        assert_eq!(Vec::from_iter(error.field_errors().iter().map(|it| &it.field)), fields);
    }
}

#[tokio::test(start_paused = true)]
async fn secrets_that_the_server_repeats_show_nowhere() {
    for body in [
        r#"{"detail":[{"loc":["body","a"],"msg":"pass\"word-1 is weak","input":"pass\"word-1"}]}"#,
        r#"{"message":"pass\"word-1 is weak, and first-token is old"}"#,
        "Failed query: pass\"word-1 first-token",
    ] {
        let client = Server::new(move |_| status(422).body(body)).client(defaults());
        let mut draft = Draft::new(&GET);
        draft.conceal(&"pass\"word-1".into());
        let error = client.execute(draft, CallOptions::default()).await.unwrap_err();
        let shown = format!(
            "{error} {error:?} {client:?} {}",
            String::from_utf8_lossy(error.body().unwrap())
        );
        assert!(["word-1", "first-token"].iter().all(|s| !shown.contains(s)), "{shown}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_servers_text_cannot_control_the_terminal() {
    let error =
        error_of(400, r#"{"code":"\u001b[2J","message":"a\n\u009bb","errors":{"\u0007":"\r"}}"#)
            .await;
    assert!(!format!("{error} {error:?}").contains(char::is_control));
}

#[tokio::test(start_paused = true)]
async fn a_decode_failure_names_the_path_and_keeps_the_body() {
    let body = r#"{"posts":[{"id":1},{"id":"two"}]}"#;
    let client = Server::new(move |_| ok().body(body)).client(defaults());
    let reply = call(&client, &FEED).await.unwrap();
    let error = reply.json::<BTreeMap<String, Vec<BTreeMap<String, u32>>>>().unwrap_err();
    assert_eq!((error.kind(), error.json_path()), (ErrorKind::Decode, Some("posts[1].id")));
    assert_eq!((error.operation(), error.body()), (Some("feed"), Some(body.as_bytes())));
}

#[tokio::test(start_paused = true)]
async fn trailing_garbage_and_deep_nesting_are_decode_errors() {
    for body in ["{} x".to_owned(), "[".repeat(100_000)] {
        let client = Server::new(move |_| ok().body(body.clone())).client(defaults());
        let reply = call(&client, &FEED).await.unwrap();
        assert_eq!(reply.json::<serde_json::Value>().unwrap_err().kind(), ErrorKind::Decode);
    }
}

#[tokio::test(start_paused = true)]
async fn an_endless_reply_is_refused_at_the_size_limit() {
    let endless =
        || Body::from_stream(futures_util::stream::repeat_with(|| Ok(vec![b' '; 4096].into())));
    for (code, kind) in [(200, ErrorKind::TooLarge), (404, ErrorKind::NotFound)] {
        let server = Server::new(move |_| status(code).body(endless()));
        let client = server.builder().max_reply_size(100_000).build().unwrap();
        assert_eq!(call(&client, &FEED).await.unwrap_err().kind(), kind);
    }
}

#[tokio::test(start_paused = true)]
async fn a_byte_order_mark_changes_neither_a_reply_nor_an_error() {
    let client = Server::new(|_| ok().body("\u{feff}[1]")).client(defaults());
    assert_eq!(call(&client, &FEED).await.unwrap().json::<[u8; 1]>().unwrap(), [1]);
    for body in ["\u{feff}{\"code\":\"GONE\"}", "\u{feff}GONE"] {
        assert_eq!(error_of(404, body).await.code(), Some("GONE"));
    }
}

#[tokio::test(start_paused = true)]
async fn of_all_markup_only_html_that_was_not_asked_for_is_a_web_page() {
    for (body, is_page) in [
        ("<ok/>", false),
        ("<3", false),
        ("<?xml version=\"1.0\"?><post><body>a</body></post>", false),
        ("<svg></svg>", false),
        ("<!-- wait --><SCRIPT>check()</SCRIPT>", true),
        ("<?xml version=\"1.0\"?>\n<html lang=\"en\">", true),
        ("\u{feff}\n<!DOCTYPE HTML PUBLIC>", true),
    ] {
        let client = Server::new(move |_| ok().body(body)).client(defaults());
        let kind = call(&client, &CREATE).await.err().map(|error| error.kind());
        assert_eq!(kind, is_page.then_some(ErrorKind::WebPage), "{body}");
        let options = CallOptions::default().header("accept", "text/html");
        assert_eq!(client.execute(Draft::new(&CREATE), options).await.unwrap().body(), body);
    }
}

#[tokio::test(start_paused = true)]
async fn an_api_can_state_where_its_errors_hold_their_parts() {
    use std::sync::LazyLock;

    use limiter::{ErrorCase, ErrorPlaces};
    use table::{Api, ErrorShape};
    static OWN: LazyLock<Api> = LazyLock::new(|| {
        let gone = ErrorCase::new("kind", "gone").code("GONE").message("{meta.what} is gone");
        let mut api = API.clone();
        api.limits.signals.errors = ErrorPlaces::default()
            .code(["faults.0.id"])
            .message(["faults.0.text"])
            .wait(["meta.back/in"])
            .cases([gone]);
        api.errors(ErrorShape::default().fields(&["meta.bad"]).echo(&["meta.input"]))
    });
    let error_of = async |body: &'static str| {
        let server = Server::new(move |_| status(400).body(body));
        call(&Client::builder(&OWN).transport(server).build().unwrap(), &CREATE).await.unwrap_err()
    };
    let error = error_of(
        r#"{"code":"OTHER","faults":[{"id":7,"text":"no"}],
            "meta":{"back/in":3,"bad":{"name":"short"},"input":"hunter2"}}"#,
    )
    .await;
    assert_eq!(error.to_string(), "create: no (400 7); name: short; the wait is 3.0 s");
    assert!(!String::from_utf8_lossy(error.body().unwrap()).contains("hunter2"));
    let error = error_of(r#"{"kind":"gone","message":"other","meta":{"what":"it"}}"#).await;
    assert_eq!(error.to_string(), "create: it is gone (400 GONE)");
}
