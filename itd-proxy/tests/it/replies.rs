//! What a caller gets of a host's reply.

use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::{HeaderMap, Method};
use itd_proxy::Config;
use tokio::net::TcpListener;

use crate::support::*;

#[tokio::test]
async fn no_request_takes_a_connection_that_the_host_may_be_closing() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let app = Router::new().fallback(async |peer: ConnectInfo<SocketAddr>| peer.to_string());
    let app = app.into_make_service_with_connect_info::<SocketAddr>();
    tokio::spawn(axum::serve(listener, app).into_future());
    let proxy = Running::start(Config::for_upstream(&url));

    for method in [Method::GET, Method::POST] {
        let connection = text(proxy.request(method.clone(), "/a")).await;
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(2)).await;
        tokio::time::resume();
        assert_ne!(text(proxy.request(method, "/a")).await, connection);
    }
}

#[tokio::test]
async fn a_reply_that_breaks_off_keeps_its_status_and_does_not_look_whole() {
    let url = blunt_host("HTTP/1.1 409 Conflict\r\ncontent-length: 99\r\n\r\n{").await;
    let proxy = Running::start(Config::for_upstream(&url));
    let reply = send(proxy.get("/a")).await;
    assert_eq!(reply.status(), 409);
    assert_eq!(problem(reply).await["code"], "PROXY_BROKEN_REPLY");

    let url =
        blunt_host("HTTP/1.1 201 Created\r\ntransfer-encoding: chunked\r\n\r\n1\r\n{\r\n").await;
    let proxy = Running::start(Config::for_upstream(&url));
    let reply = send(proxy.get("/a")).await;
    assert!(reply.status() == 201 && reply.bytes().await.is_err());
}

#[tokio::test]
async fn an_error_whose_body_breaks_off_keeps_its_headers() {
    let url =
        blunt_host("HTTP/1.1 401 No\r\nwww-authenticate: Bearer\r\ncontent-length: 9\r\n\r\n{")
            .await;
    let proxy = Running::start(Config::for_upstream(&url));
    let reply = send(proxy.get("/a")).await;
    assert_eq!(reply.headers()["www-authenticate"], "Bearer");
    assert_eq!(problem(reply).await["code"], "PROXY_BROKEN_REPLY");
}

#[tokio::test]
async fn a_body_that_breaks_off_does_not_end_cleanly_over_http_1_0() {
    let url = blunt_host("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\n{\r\n").await;
    let proxy = Running::start(Config::for_upstream(&url));
    let mut socket = proxy.write("GET /a HTTP/1.0\r\n\r\n").await;
    assert!(soon(tokio::io::copy(&mut socket, &mut tokio::io::sink())).await.is_err());
}

#[tokio::test]
async fn the_proxys_own_paths_reach_no_host_however_they_are_spelled() {
    let proxy = Running::in_front_of(echo("api")).await;
    for path in ["//_itd/health", "/a/../_itd/health"] {
        let mut socket = proxy.write(&format!("GET {path} HTTP/1.0\r\n\r\n")).await;
        let mut reply = Vec::new();
        soon(tokio::io::copy(&mut socket, &mut reply)).await.unwrap();
        assert!(!String::from_utf8(reply).unwrap().contains("x-host"), "{path}");
    }
}

#[tokio::test]
async fn only_a_coding_that_the_proxy_can_read_is_asked_for() {
    let proxy = Running::in_front_of(echo("api")).await;
    for (accepted, asked) in [
        ("br, GZIP;q=0.5, zstd", "gzip"),
        ("*", "gzip"),
        ("br", "identity"),
        ("gzip;q=0", "identity"),
    ] {
        let seen = text(proxy.get("/a").header("accept-encoding", accepted)).await;
        assert!(seen.contains(&format!(r#""accept-encoding": "{asked}""#)), "{accepted}: {seen}");
    }
}

#[tokio::test]
async fn a_link_changes_only_in_its_start() {
    const LINKS: &str =
        r#"<BASE/a{?page}>; rel=next; title="<HOST/v1/b>, \"<x>", <c?d='|'>, <BASE?e=%7e>"#;

    let app = Router::new().fallback(async |headers: HeaderMap| {
        let own = format!("http://{}", headers["host"].to_str().unwrap());
        [("link", LINKS.replace("BASE", "HOST/v1").replace("HOST", &own) + ", </other>")]
    });
    let url = host(app).await;
    let proxy = Running::start(Config::for_upstream(&format!("{url}/v1")));
    let expected =
        LINKS.replace("BASE?", "BASE/?").replace("BASE", &proxy.url).replace("HOST", &url);
    assert_eq!(send(proxy.get("/a")).await.headers()["link"], format!("{expected}, <{url}/other>"));
}

#[tokio::test]
async fn an_operations_own_timeout_holds() {
    let url = host(Router::new().fallback(std::future::pending::<()>)).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let operations = "operations: { a: { method: GET, path: /a, timeout: 50ms } }";
    std::fs::write(&file, format!("name: a\nhosts: {{ api: '{url}' }}\n{operations}")).unwrap();
    let mut config = Config::for_spec(&itd_codegen::Spec::load(&file).unwrap());
    config.timeout = Duration::from_secs(3600);
    let proxy = Running::start(config);
    assert_eq!(send(proxy.get("/a")).await.status(), 504);
}
