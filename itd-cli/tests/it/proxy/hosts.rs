//! Which servers a request can reach.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use axum::Router;
use axum::extract::Request;
use tokio::net::TcpSocket;

use super::{Proxy, ROOMY, error, head, host, send};
use crate::support::World;

/// A host that answers with its name and the target of the request.
async fn named(name: &'static str) -> String {
    host(Router::new().fallback(async move |request: Request| format!("{name} {}", request.uri())))
        .await
}

#[tokio::test]
async fn no_target_or_host_header_leads_to_another_server() {
    let visits = Arc::new(AtomicU32::new(0));
    let counter = visits.clone();
    let other =
        host(Router::new().fallback(async move || counter.fetch_add(1, SeqCst).to_string())).await;
    let other = &other["http://".len()..];
    let url = named("api").await + "/v1";
    let proxy = Proxy::with_spec(&World::new().await, &url, ROOMY, "").await;
    for (line, status) in [
        (format!("GET http://{other}/a"), 400),
        (format!("CONNECT {other}"), 400),
        (format!("GET @{other}/a"), 400),
        ("OPTIONS *".to_owned(), 400),
        ("GET /../admin".to_owned(), 400),
        ("GET /%2e%2e/v10".to_owned(), 400),
        (format!("GET //{other}/a"), 200),
        (format!("GET /\\{other}/a"), 200),
        ("GET /a".to_owned(), 200),
    ] {
        let mut socket = proxy.write(format!("{line} HTTP/1.1\r\nhost: {other}\r\n\r\n")).await;
        assert!(head(&mut socket).await.starts_with(&format!("HTTP/1.1 {status}")), "{line}");
    }
    assert_eq!(visits.load(SeqCst), 0);
    assert!(proxy.url.starts_with("http://127.0.0.1:"));
}

#[tokio::test]
async fn a_request_goes_to_the_host_that_has_its_route_or_else_to_the_first() {
    let world = World::new().await;
    let itd = world.itd("proxy").env("ITD_BASE_URL", &named("api").await);
    let proxy = Proxy::start(itd.env("ITD_STATUS_URL", &named("status").await)).await;
    for (path, name) in
        [("/api/status", "status"), ("/api/users/me", "api"), ("/new?a=%20b", "api")]
    {
        assert_eq!(send(proxy.get(path)).await.text().await.unwrap(), format!("{name} {path}"));
    }
}

#[tokio::test]
async fn a_host_beyond_loopback_is_reached_by_the_proxy_variables() {
    let (world, outbound) = (World::new().await, named("outbound").await);
    let through = |url: &str| {
        let itd = world.itd("proxy").env("ITD_BASE_URL", url);
        let itd = itd.env("http_proxy", &outbound).env("HTTP_PROXY", &outbound);
        Proxy::start(itd.env("no_proxy", "").env("NO_PROXY", ""))
    };
    let near = named("api").await;
    // The same server, by an address that is not taken for loopback.
    let far = near.replace("127.0.0.1", "[::ffff:7f00:1]");
    let reply = send(through(&far).await.get("/a")).await;
    assert_eq!(reply.text().await.unwrap(), format!("outbound {far}/a"));
    let reply = send(through(&near).await.get("/a")).await;
    assert_eq!(reply.text().await.unwrap(), "api /a");
}

#[tokio::test]
async fn a_host_that_is_down_costs_no_quota() {
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", closed.local_addr().unwrap());
    let proxy = Proxy::with_spec(&World::new().await, &url, &ROOMY.replace("1000", "1"), "").await;
    for _ in 0..3 {
        assert_eq!(error(send(proxy.get("/a")).await).await, (502, "PROXY_UNREACHABLE".into()));
    }
}

#[tokio::test]
async fn a_wrong_set_up_is_explained() {
    let world = World::new().await;
    let port = world.server.url().rsplit(':').next().unwrap();
    world.itd("proxy --port").arg(port).run().await.fails(2, "cannot listen on 127.0.0.1:");
    world.itd("proxy --spec none.yaml").run().await.fails(2, "none.yaml");
    let with_password = world.server.url().replace("//", "//me:hunter2@");
    let ended = world.itd("proxy").env("ITD_BASE_URL", &with_password).run().await;
    assert!(!ended.fails(2, "have no password").shows("hunter2"));
}
