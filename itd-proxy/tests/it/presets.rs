//! What the presets make of their vendors' replies.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use axum::Router;
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::*;

/// A host that gives `answer` the number of each request, and how many it has had.
fn counting(
    answer: impl Fn(usize) -> Response + Clone + Send + Sync + 'static,
) -> (Router, impl Fn() -> usize) {
    let count = Arc::new(AtomicUsize::new(0));
    let seen = count.clone();
    let app = Router::new().fallback(async move || answer(count.fetch_add(1, SeqCst)));
    (app, move || seen.load(SeqCst))
}

fn post(proxy: &Running, path: &str, body: Value) -> RequestBuilder {
    let request = proxy.request(Method::POST, path).header("content-type", "application/json");
    request.body(body.to_string())
}

fn completion(proxy: &Running, model: &str, max_tokens: u32) -> RequestBuilder {
    post(proxy, "/v1/chat/completions", json!({ "model": model, "max_tokens": max_tokens }))
}

fn seconds_to_wait(reply: &reqwest::Response) -> u64 {
    assert_eq!(reply.status(), 429);
    reply.headers()["retry-after"].to_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn tokens_are_kept_for_each_model_and_project() {
    let (app, seen) = counting(|_| {
        let limit = ("x-ratelimit-limit-tokens", "600");
        let left = ("x-ratelimit-remaining-tokens", "10");
        [limit, left, ("x-ratelimit-reset-tokens", "10h0m0s")].into_response()
    });
    let proxy = Running::with_preset("openai", app).await;
    assert_eq!(send(completion(&proxy, "large", 590)).await.status(), 200);
    assert!(seconds_to_wait(&send(completion(&proxy, "large", 300)).await) > 5 * 60);

    assert_eq!(send(completion(&proxy, "small", 300)).await.status(), 200);
    let elsewhere = completion(&proxy, "large", 300).header("openai-project", "other");
    assert_eq!(send(elsewhere).await.status(), 200);
    assert_eq!(seen(), 3);
}

#[tokio::test]
async fn a_refusal_that_no_wait_cures_reaches_its_caller_and_holds_nobody() {
    let (app, seen) = counting(|number| match number {
        0 => {
            let error = json!({ "error": { "code": "insufficient_quota", "message": "Pay up" } });
            (StatusCode::TOO_MANY_REQUESTS, json_reply(&error)).into_response()
        }
        _ => ().into_response(),
    });
    let proxy = Running::with_preset("openai", app).await;
    assert!(text(completion(&proxy, "large", 1)).await.contains("Pay up"));
    assert_eq!(send(completion(&proxy, "large", 1)).await.status(), 200);
    assert_eq!(seen(), 2);
}

#[tokio::test]
async fn a_stream_that_is_read_for_its_cost_is_not_held_back() {
    const FIRST: &str = "event: ping\ndata: {}\n\n";
    let (app, _) = counting(|_| {
        let events = stream::iter([std::io::Result::Ok(FIRST)]).chain(stream::pending());
        ([("content-type", "text/event-stream")], Body::from_stream(events)).into_response()
    });
    let proxy = Running::with_preset("anthropic", app).await;
    let mut reply = send(post(&proxy, "/v1/messages", json!({ "max_tokens": 9 }))).await;
    assert_eq!(soon(reply.chunk()).await.unwrap().unwrap(), FIRST);
}

#[tokio::test]
async fn a_refusal_under_a_200_is_sent_again_once_its_points_are_back() {
    let (app, seen) = counting(|number| {
        let status =
            json!({ "maximumAvailable": 1000, "currentlyAvailable": 0, "restoreRate": 100 });
        let cost = json!({ "cost": { "requestedQueryCost": 5, "throttleStatus": status } });
        let throttled = json!([{ "extensions": { "code": "THROTTLED" } }]);
        match number {
            0 => json_reply(&json!({ "errors": throttled, "extensions": cost })),
            _ => json_reply(&json!({ "data": "shop" })),
        }
    });
    let proxy = Running::with_preset("shopify", app).await;
    let query = post(&proxy, "/admin/api/2026-01/graphql.json", json!({ "query": "{ shop }" }));
    assert_eq!(text(query).await, r#"{"data":"shop"}"#);
    assert_eq!(seen(), 2);
}

#[tokio::test]
async fn a_secondary_limit_holds_every_bucket_and_another_403_holds_none() {
    let (app, seen) = counting(|number| {
        let message = ["Not yours", "You have exceeded a secondary rate limit"][number];
        let body = json_reply(&json!({ "message": message }));
        let wait = (number == 1).then_some([("retry-after", "1800")]);
        (StatusCode::FORBIDDEN, wait, body).into_response()
    });
    let proxy = Running::with_preset("github", app).await;
    assert!(text(proxy.get("/repos/a/b")).await.contains("Not yours"));
    assert!(text(proxy.get("/repos/a/b")).await.contains("secondary rate limit"));
    assert!(seconds_to_wait(&send(proxy.get("/search/code")).await) > 1700);
    assert_eq!(seen(), 2);
}

#[tokio::test]
async fn each_channel_has_a_counter_of_its_own() {
    let (app, seen) = counting(|_| {
        let counts = [("x-ratelimit-limit", "1"), ("x-ratelimit-remaining", "0")];
        let rest = [("x-ratelimit-reset-after", "600"), ("x-ratelimit-bucket", "abc")];
        (counts, rest).into_response()
    });
    let proxy = Running::with_preset("discord", app).await;
    let say = |channel| post(&proxy, &format!("/api/v10/channels/{channel}/messages"), json!({}));
    assert_eq!(send(say(1)).await.status(), 200);
    assert!(seconds_to_wait(&send(say(1)).await) > 500);
    assert_eq!(send(say(2)).await.status(), 200);
    assert_eq!(seen(), 2);
}

#[tokio::test]
async fn github_can_be_asked_for_its_limits_when_they_are_spent() {
    let (app, seen) = counting(|_| {
        let counts = [("x-ratelimit-limit", "5000"), ("x-ratelimit-remaining", "0")];
        (counts, [("x-ratelimit-reset", "3000")]).into_response()
    });
    let proxy = Running::with_preset("github", app).await;
    for (path, status) in
        [("/user", 200), ("/user", 429), ("/rate_limit", 200), ("/rate_limit", 200)]
    {
        assert_eq!(send(proxy.get(path)).await.status(), status, "{path}");
    }
    assert_eq!(seen(), 3);
}
