//! What a stop does to requests that are under way.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use futures_util::{StreamExt, stream};
use itd_proxy::Config;
use reqwest::Method;
use tokio::io::AsyncReadExt;
use tokio::sync::Notify;

use crate::support::*;

#[tokio::test]
async fn a_stream_may_finish() {
    let go_on = Arc::new(Notify::new());
    let told = Arc::clone(&go_on);
    let events = async move || {
        let last = async move {
            told.notified().await;
            "data: 2\n\n"
        };
        let events = stream::iter(["data: 1\n\n"]).chain(stream::once(last)).map(io::Result::Ok);
        ([("content-type", "text/event-stream")], Body::from_stream(events))
    };
    let proxy = Running::in_front_of(Router::new().fallback(events)).await;
    let reply = send(proxy.get("/events")).await;
    let mut idle = proxy.write("").await;
    let stopped = proxy.stop();
    // An idle connection is closed once the stop has begun.
    assert_eq!(soon(idle.read(&mut [0])).await.unwrap_or(0), 0);
    go_on.notify_one();
    assert_eq!(reply.text().await.unwrap(), "data: 1\n\ndata: 2\n\n");
    soon(stopped).await.unwrap();
}

#[tokio::test]
async fn half_a_request_does_not_hold_it_up() {
    let mut config = Config::for_upstream(&host(echo("api")).await);
    config.timeout = Duration::from_secs(3600);
    let proxy = Running::start(config);
    let _half_a_head = proxy.write("GET /a HTTP/1.1\r\nx-").await;
    let mut half_a_body = proxy.write("POST /a HTTP/1.1\r\ncontent-length: 9\r\n\r\nx").await;
    while !text(proxy.get("/_itd/metrics")).await.contains("open_requests 1") {}
    soon(proxy.stop()).await.unwrap();
    let mut status = [0; 12];
    half_a_body.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 429");
}

#[tokio::test]
async fn a_request_that_has_left_keeps_its_own_timeout() {
    let arrived = Arc::new(Notify::new());
    let go_on = Arc::new(Notify::new());
    let slow = {
        let arrived = Arc::clone(&arrived);
        let go_on = Arc::clone(&go_on);
        async move || {
            arrived.notify_one();
            go_on.notified().await;
            "made"
        }
    };
    let proxy = Running::with_spec(&format!(
        "name: slow
hosts: {{ api: '{}' }}
operations:
  make: {{ method: POST, path: /make, timeout: 1h }}",
        host(Router::new().fallback(slow)).await
    ));
    let reply = tokio::spawn(proxy.request(Method::POST, "/make").send());
    soon(arrived.notified()).await;
    let stopped = proxy.stop();
    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(600)).await;
    tokio::time::resume();
    assert!(!stopped.is_finished());
    go_on.notify_one();
    assert_eq!(soon(reply).await.unwrap().unwrap().text().await.unwrap(), "made");
    soon(stopped).await.unwrap();
}
