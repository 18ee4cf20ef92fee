//! A spec that is not итд.com's.

use std::time::Duration;

use itd_mock::{Fault, Mock};
use serde_json::{Value, json};

use crate::wire::Wire;

fn shelf() -> Wire {
    Wire::to(&Mock::from_spec("tests/it/shelf.yaml").unwrap()).header("x-api-key", "one")
}

#[tokio::test(start_paused = true)]
async fn each_operation_answers_with_a_sample_of_its_type() {
    let wire = shelf();
    let book = wire.call("GET /shelves/a/books/1").await.body;
    assert!(book["title"].is_string() && book["pages"].is_i64(), "{book}");
    assert!(wire.call("GET /shelves/b/books/count").await.body.is_i64());
    assert_eq!(wire.events("GET /shelves/c/events", Value::Null).await.next().await, Some(book));
}

#[tokio::test(start_paused = true)]
async fn a_required_credential_must_be_there() {
    assert_eq!(shelf().header("x-api-key", "").call("GET /shelves/a/books/1").await.status, 401);
}

#[tokio::test(start_paused = true)]
async fn each_key_has_its_own_counter_under_the_declared_rule_and_headers() {
    let wire = shelf();
    wire.call("GET /shelves/a/books/1").await;
    tokio::time::advance(Duration::from_millis(6500)).await;
    wire.call("GET /shelves/a/books/2").await;

    let refused = wire.call("GET /shelves/%61/books/3").await;
    assert_eq!(refused.status, 429);
    assert_eq!(refused.header("ratelimit-limit"), Some("2"));
    assert_eq!(refused.header("ratelimit-reset"), Some("4"));
    assert_eq!(refused.header("x-ratelimit-remaining"), None);
    assert_eq!(wire.call("GET /shelves/b/books/1").await.status, 200);
    assert_eq!(wire.header("x-api-key", "two").call("GET /shelves/a/books/1").await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn an_operation_whose_smallest_reply_is_huge_says_so() {
    let model = |n| format!("  M{n}: {{ fields: {{ a: M{0}, b: M{0} }} }}\n", n + 1);
    let spec = format!(
        "name: deep\nhosts: {{ api: https://deep.invalid }}\nbuckets: {{ default: {{ limit: 1 }} }}\n\
         operations: {{ get: {{ method: GET, path: /get, response: M0 }} }}\n\
         models:\n{}  M30: {{ id: string }}",
        (0..30).map(model).collect::<String>()
    );
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("deep.yaml");
    std::fs::write(&path, spec).unwrap();
    assert_eq!(Wire::to(&Mock::from_spec(path).unwrap()).call("GET /get").await.status, 501);
}

fn bodies() -> Wire {
    Wire::to(&Mock::from_spec("../itd-codegen/tests/specs/bodies.yaml").unwrap())
}

#[tokio::test(start_paused = true)]
async fn a_value_has_one_counter_wherever_it_travels() {
    let part = "--x\r\nContent-Disposition: form-data; name=\"channel\"\r\n\r\nVALUE\r\n--x--\r\n";
    for (line, kind, body) in [
        ("POST /post", "application/json", r#"{"channel":"VALUE"}"#),
        ("POST /pay", "application/json", r#"{"number":"VALUE"}"#),
        ("POST /ring", "application/x-www-form-urlencoded", "channel=VALUE"),
        ("POST /show", "multipart/form-data; boundary=x", part),
        ("POST /users/VALUE", "", ""),
    ] {
        let wire = bodies();
        wire.call("POST /wave?channel=%61").await;
        for (value, status) in [("a", 429), ("b", 200)] {
            let [line, body] = [line, body].map(|text| text.replace("VALUE", value));
            let seen = wire.header("content-type", kind).try_send(&line, body.into()).await;
            assert_eq!(seen.unwrap().status, status, "{line}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_joined_list_costs_a_unit_for_each_item() {
    let wire = bodies();
    assert_eq!(wire.call("GET /lookup?ids=1,2,3").await.status, 200);
    assert_eq!(wire.call("GET /lookup?ids=4").await.status, 429);
}

#[tokio::test(start_paused = true)]
async fn raw_bytes_may_be_larger_than_any_other_body() {
    let large = || vec![0; 5 << 20].into();
    assert_eq!(bodies().try_send("PUT /parts/0", large()).await.unwrap().status, 200);
    assert_eq!(bodies().try_send("POST /render", large()).await.unwrap().status, 413);
}

fn forge() -> (Mock, Wire) {
    let mock = Mock::from_spec("../itd-codegen/tests/specs/replies.yaml").unwrap();
    let wire = Wire::to(&mock).token("one");
    (mock, wire)
}

#[tokio::test(start_paused = true)]
async fn text_bytes_and_an_end_marker_are_served_as_they_are() {
    let (_, wire) = forge();
    for (line, media_type, body) in [
        ("GET /archive", "application/octet-stream", "sample"),
        ("POST /render", "text/plain; charset=utf-8", "sample"),
        ("POST /chat", "text/event-stream", "data: {\"id\":1}\n\ndata: [DONE]\n\n"),
    ] {
        let seen = wire.call(line).await;
        assert_eq!((seen.header("content-type"), &seen.body), (Some(media_type), &json!(body)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_by_link_has_two_different_pages() {
    let (_, wire) = forge();
    let first = wire.call("GET /issues?state=open").await;
    assert_eq!((first.header("x-total-count"), &first.body), (Some("2"), &json!([{ "id": 1 }])));
    let link = first.header("link").unwrap().split(['<', '>']).nth(1).unwrap();
    assert!(link.starts_with("/issues?state=open&"), "{link}");
    let second = wire.call(&format!("GET {link}")).await;
    assert_eq!((second.header("link"), &second.body), (None, &json!([{ "id": 2 }])));
}

#[tokio::test(start_paused = true)]
async fn a_known_version_is_not_modified() {
    let (_, wire) = forge();
    let first = wire.call("GET /issue").await;
    for (version, status) in [(first.header("etag").unwrap(), 304), ("other", 200)] {
        assert_eq!(wire.header("if-none-match", version).call("GET /issue").await.status, status);
    }
}

#[tokio::test(start_paused = true)]
async fn redirects_and_typed_errors_can_be_scripted() {
    let (mock, wire) = forge();
    mock.inject(Fault::redirect(302, "/logo")).unwrap();
    mock.inject(Fault::error(422)).unwrap();
    let (moved, failed) = (wire.call("GET /archive").await, wire.call("GET /issue").await);
    assert_eq!((moved.status, moved.header("location")), (302, Some("/logo")));
    assert_eq!((failed.status, failed.body), (422, json!({ "message": "sample" })));
}
