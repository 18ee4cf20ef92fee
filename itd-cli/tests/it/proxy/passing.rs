//! What passes through, and what is repeated.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse};
use axum::routing::get;
use futures_util::{StreamExt, stream};
use hyper_util::rt::TokioIo;
use itd_mock::Fault;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{Proxy, ROOMY, error, head, host, json, send};
use crate::support::{World, soon};

fn quick_repeats() -> String {
    format!("{ROOMY}\nrate_limit: {{ retry_delays: [50ms, 50ms], refused_with: [503] }}")
}

#[tokio::test]
async fn a_refused_body_of_any_size_is_sent_again_unchanged() {
    let bodies = Arc::new(Mutex::new(Vec::new()));
    let seen = bodies.clone();
    let app = Router::new().fallback(async move |request: Request| {
        let body = to_bytes(request.into_body(), usize::MAX).await.unwrap();
        let mut seen = seen.lock().unwrap();
        seen.push(body.clone());
        if seen.len() % 2 == 1 {
            StatusCode::SERVICE_UNAVAILABLE.into_response()
        } else {
            body.into_response()
        }
    });
    let (world, url) = (World::new().await, host(app).await);
    for size in [0, 100, 3_000_001] {
        let proxy = Proxy::with_spec(&world, &url, &quick_repeats(), "--pacing off").await;
        let body: Bytes = (0..size).map(|index| (index % 251) as u8).collect();
        let chunked = reqwest::Body::wrap_stream(stream::iter([std::io::Result::Ok(body.clone())]));
        let reply = send(proxy.post("/upload").body(chunked)).await;
        assert!(reply.status() == 200 && reply.bytes().await.unwrap() == body, "{size}");
        assert!(std::mem::take(&mut *bodies.lock().unwrap()) == [body.clone(), body], "{size}");
        proxy.until_metric(r#"itd_proxy_refusals_total{host="api",bucket="default"} 1"#).await;
    }
}

#[tokio::test]
async fn an_oversized_body_is_refused_before_it_is_sent() {
    let world = World::new().await;
    let proxy = Proxy::start(world.itd("proxy")).await;
    let mut socket = proxy.write("POST /a HTTP/1.1\r\ncontent-length: 3000000000\r\n\r\n").await;
    assert!(head(&mut socket).await.starts_with("HTTP/1.1 413"));
}

#[tokio::test]
async fn nothing_but_a_refusal_is_repeated() {
    let world = World::new().await;
    let proxy = Proxy::start(world.itd("proxy --timeout 1s")).await;
    let faults = [(Fault::status(500), 500), (Fault::disconnect(), 502), (Fault::stall(), 504)];
    for (calls, (fault, status)) in (1..).zip(faults) {
        world.mock.inject(fault).unwrap();
        assert_eq!(send(proxy.get("/api/users/me").bearer_auth("demo")).await.status(), status);
        assert_eq!(world.mock.calls("users.me"), calls);
    }
}

#[tokio::test]
async fn the_last_refusal_is_passed_back_whole() {
    let page = "x".repeat(300_000);
    let refusal = (StatusCode::TOO_MANY_REQUESTS, page.clone());
    let url = host(Router::new().fallback(async move || refusal)).await;
    let proxy = Proxy::with_spec(&World::new().await, &url, &quick_repeats(), "--pacing off").await;
    let reply = send(proxy.get("/a")).await;
    assert!(reply.status() == 429 && reply.text().await.unwrap() == page);
    proxy
        .until_metric(r#"itd_proxy_replies_total{host="api",bucket="default",status="429"} 3"#)
        .await;
}

#[tokio::test]
async fn a_wait_is_read_from_the_place_in_the_body_that_the_spec_names() {
    let mut packed = Vec::new();
    let body = &br#"{"slow":{"down":40}}"#[..];
    async_compression::tokio::bufread::GzipEncoder::new(body)
        .read_to_end(&mut packed)
        .await
        .unwrap();
    for (coding, body) in [("identity", body.to_vec()), ("gzip", packed)] {
        let refusal = (StatusCode::TOO_MANY_REQUESTS, [("content-encoding", coding)], body);
        let url = host(Router::new().fallback(async move || refusal)).await;
        let spec = format!("{ROOMY}\nerrors: {{ wait: [slow.down] }}");
        let reply =
            send(Proxy::with_spec(&World::new().await, &url, &spec, "").await.get("/a")).await;
        let wait: u32 = reply.headers()["retry-after"].to_str().unwrap().parse().unwrap();
        assert!((35..=45).contains(&wait), "{coding}: {wait}");
    }
}

#[tokio::test]
async fn a_refusal_with_a_final_code_is_not_repeated() {
    let refusal = (StatusCode::TOO_MANY_REQUESTS, r#"{"error":{"code":"NO_CREDIT"}}"#);
    let url = host(Router::new().fallback(async move || refusal)).await;
    let spec = format!("{ROOMY}\nrate_limit: {{ final_codes: [NO_CREDIT] }}");
    let proxy = Proxy::with_spec(&World::new().await, &url, &spec, "").await;
    assert_eq!(error(send(proxy.get("/a")).await).await, (429, "NO_CREDIT".into()));
    proxy.until_metric(r#"itd_proxy_refusals_total{host="api",bucket="default"} 1"#).await;
}

#[tokio::test]
async fn the_proxy_adds_no_credential_and_logs_none() {
    let world = World::new().await;
    let mut proxy = Proxy::start(world.itd("proxy --verbose")).await;
    assert_eq!(send(proxy.get("/api/users/me")).await.status(), 401);

    world.mock.inject(Fault::disconnect()).unwrap();
    let request =
        proxy.get("/api/hunter2?key=hunter2").bearer_auth("hunter2").header("cookie", "a=hunter2");
    let request =
        request.header("x-itd-priority", "High").header("connection", "x-hop").header("x-hop", "1");
    assert!(!send(request).await.text().await.unwrap().contains("hunter2"));
    let seen = world.mock.requests().pop().unwrap();
    let mut names: Vec<_> = seen.headers.keys().map(|name| name.as_str()).collect();
    names.sort_unstable();
    assert_eq!(names, ["accept", "authorization", "cookie", "host"]);
    assert_eq!(seen.uri, "/api/hunter2?key=hunter2");

    assert!(!send(proxy.get("/_itd/metrics")).await.text().await.unwrap().contains("hunter2"));
    proxy.process.says("users.me: 401").await;
    assert!(!proxy.process.says("no reply came").await.contains("hunter2"));
    proxy.process.child.start_kill().unwrap();
    assert!(!proxy.process.end().await.shows("hunter2"));
}

#[tokio::test]
async fn links_and_cookies_are_made_to_fit_the_proxy() {
    let app = Router::new().fallback(async |headers: HeaderMap| {
        let own = format!("http://{}", headers["host"].to_str().unwrap());
        assert_eq!(headers["origin"], own);
        let headers = [
            ("location", format!("{own}/v1/b?c=d")),
            ("link", format!("<{own}/v1/a?page=2>; rel=next, <{own}/v10>; rel=help")),
            (
                "set-cookie",
                "a=Secure; Domain=.acme.test; Path=/v1/auth; secure; SameSite=None; HttpOnly"
                    .into(),
            ),
            ("set-cookie", "__Host-b=1; Secure; Path=/".into()),
        ];
        (StatusCode::FOUND, AppendHeaders(headers))
    });
    let url = host(app).await;
    let proxy = Proxy::with_spec(&World::new().await, &format!("{url}/v1"), ROOMY, "").await;
    let reply = send(proxy.get("/a").header("origin", &proxy.url)).await;
    let (headers, own) = (reply.headers(), &proxy.url);
    assert_eq!(headers["location"], format!("{own}/b?c=d"));
    assert_eq!(headers["link"], format!("<{own}/a?page=2>; rel=next, <{url}/v10>; rel=help"));
    let cookies: Vec<_> = headers.get_all("set-cookie").iter().collect();
    assert_eq!(cookies, ["a=Secure; Path=/auth; HttpOnly", "__Host-b=1; Secure; Path=/"]);
}

#[tokio::test]
async fn a_refresh_cookie_login_works_through_it() {
    let world = World::new().await;
    let proxy = Proxy::start(world.itd("proxy --quota-store memory")).await;
    let itd = |words| world.guest(words).env("ITD_BASE_URL", &proxy.url);
    itd("login --refresh-token").feed("demo").await.ok();
    world.mock.expire_tokens();
    assert_eq!(itd("call users.me").run().await.json()["username"], "demo");
    assert_eq!((world.mock.refreshes(), world.mock.refused_refreshes()), (2, 0));
    assert_eq!(
        json(send(proxy.get("/api/users/me").bearer_auth("demo")).await).await["username"],
        "demo"
    );
}

/// A host with an endless event stream at `/events`, and a WebSocket that echoes at `/ws`.
pub(super) fn streams() -> Router {
    let events = async || {
        let events = stream::iter([std::io::Result::Ok("data: 1\n\n")]).chain(stream::pending());
        ([("content-type", "text/event-stream")], Body::from_stream(events))
    };
    let echo = async |request: Request| {
        if !request.headers().contains_key("upgrade") {
            return StatusCode::UPGRADE_REQUIRED.into_response();
        }
        let key = request.headers()["sec-websocket-key"].clone();
        tokio::spawn(async {
            let socket = TokioIo::new(hyper::upgrade::on(request).await.unwrap());
            let (mut reader, mut writer) = tokio::io::split(socket);
            tokio::io::copy(&mut reader, &mut writer).await
        });
        let headers = [("connection", "upgrade"), ("upgrade", "websocket")];
        (StatusCode::SWITCHING_PROTOCOLS, headers, [("sec-websocket-accept", key)]).into_response()
    };
    Router::new().route("/events", get(events)).route("/ws", get(echo))
}

pub(super) fn upgrade_to(protocol: &str) -> String {
    format!(
        "GET /ws HTTP/1.1\r\nconnection: upgrade\r\nupgrade: {protocol}\r\nsec-websocket-key: k\r\n\r\n"
    )
}

#[tokio::test]
async fn streams_and_websockets_pass_as_they_come_and_hold_no_slot() {
    let proxy = Proxy::with_spec(&World::new().await, &host(streams()).await, ROOMY, "").await;
    let mut open = Vec::new();
    for _ in 0..10 {
        let mut events = send(proxy.get("/events")).await;
        assert_eq!(soon(events.chunk()).await.unwrap().unwrap(), "data: 1\n\n");

        let mut socket = proxy.write(upgrade_to("websocket")).await;
        let head = head(&mut socket).await;
        assert!(
            head.starts_with("HTTP/1.1 101") && head.contains("sec-websocket-accept: k"),
            "{head}"
        );
        socket.write_u64(0x8100_ff00_0d0a_0102).await.unwrap();
        assert_eq!(soon(socket.read_u64()).await.unwrap(), 0x8100_ff00_0d0a_0102);
        open.push((events, socket));
    }
    assert!(head(&mut proxy.write(upgrade_to("h2c")).await).await.starts_with("HTTP/1.1 426"));
}
