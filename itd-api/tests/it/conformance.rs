//! The client against requests recorded from other clients, and replies in the shapes they read.
//!
//! Each line of a fixture is one case. All its values are invented.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::scripted::{Answer, Server, TOKEN, call, with_files};

const REQUESTS: &str = concat!(
    include_str!("../fixtures/requests.jsonl"),
    include_str!("../fixtures/messenger-requests.jsonl")
);
const REPLIES: &str = concat!(
    include_str!("../fixtures/replies.jsonl"),
    include_str!("../fixtures/messenger-replies.jsonl")
);

fn cases(lines: &str) -> impl Iterator<Item = (String, Value)> {
    let cases = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    cases.map(|case| (case["op"].as_str().unwrap().to_owned(), case))
}

fn replies() -> impl Iterator<Item = (String, Value, Server)> {
    cases(REPLIES).map(|(id, case)| {
        let status = case["status"].as_u64().unwrap().try_into().unwrap();
        let text = case["text"].as_str().map_or_else(|| case["body"].to_string(), str::to_owned);
        (id, case, Server::always(Answer::Text(status, text)))
    })
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn segments(path: &str) -> Vec<String> {
    path.split('/').map(|part| percent_decode_str(part).decode_utf8().unwrap().into()).collect()
}

fn holds(document: &Value, wanted: &Value) -> bool {
    match document {
        Value::Array(items) => items.iter().any(|item| holds(item, wanted)),
        Value::Object(map) => map.iter().any(|(key, value)| key == wanted || holds(value, wanted)),
        leaf => leaf == wanted,
    }
}

#[tokio::test(start_paused = true)]
async fn requests_are_those_that_other_clients_send() {
    for (id, case) in cases(REQUESTS) {
        let server = Server::always(Answer::Text(404, String::new()));
        let _ = server.call(&id, &with_files(case["args"].clone())).await;
        let sent = server.seen().into_iter().next().unwrap_or_else(|| panic!("{id} sent nothing"));

        let expected = &case["request"];
        assert_eq!(sent.method.as_str(), expected["method"], "{id}");
        assert_eq!(segments(sent.uri.path()), segments(expected["path"].as_str().unwrap()), "{id}");
        assert_eq!(sent.query(), expected["query"], "{id}");
        let token = sent.headers.get("authorization").map(|value| value.to_str().unwrap());
        let bearer = (expected["authorization"] == true).then(|| format!("Bearer {TOKEN}"));
        assert_eq!(token, bearer.as_deref(), "{id}");
        for name in list(&case["header_names"]) {
            assert!(sent.headers.contains_key(name.as_str().unwrap()), "{id} lacks {name}");
        }

        let body = String::from_utf8_lossy(&sent.body);
        for part in list(&case["multipart"]) {
            assert!(body.contains(&format!("name={part}; filename=")), "{id} lacks {part}");
        }
        if case["multipart"].is_null() {
            let body = if body.is_empty() { json!(null) } else { body.parse().unwrap() };
            assert_eq!(body, expected["body"], "{id}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn replies_decode_and_keep_their_values() {
    for (id, case, server) in replies().filter(|(_, case, _)| case.get("error_code").is_none()) {
        let result = server.call(&id, &with_files(case["args"].clone())).await.unwrap();
        for value in list(&case["must_keep"]) {
            assert!(holds(&result, value), "{id} lost {value}: {result}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn errors_keep_their_status_and_code() {
    for (id, case, server) in replies().filter(|(_, case, _)| case.get("error_code").is_some()) {
        let error = server.call(&id, &with_files(case["args"].clone())).await.unwrap_err();
        assert_eq!(json!(error.status().map(u16::from)), case["status"], "{id}");
        if let Some(code) = case["error_code"].as_str() {
            assert_eq!(error.code(), Some(code), "{id}");
        }
        if let Some(password) = case["args"]["password"].as_str() {
            assert!(!format!("{error} {error:?}").contains(password), "{id}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_keeps_its_status_when_the_wait_is_capped() {
    let can_wait =
        |case: &Value| case["status"] == 429 && case["error_code"] != "UPLOAD_QUOTA_EXCEEDED";
    for (id, case, server) in replies().filter(|(_, case, _)| can_wait(case)) {
        let itd = server.builder().access_token(TOKEN).max_wait(Duration::from_secs(3));
        let error = call(&itd.build().unwrap(), &id, &case["args"]).await.err().unwrap();
        assert_eq!(error.status().map(u16::from), Some(429), "{id}");
        assert!(error.wait().is_some(), "{id}");
    }
}
