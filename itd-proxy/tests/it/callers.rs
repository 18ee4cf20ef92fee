//! Who may use the proxy, and what it answers itself.

use itd_limiter::Rate;
use itd_proxy::Config;

use crate::support::*;

#[tokio::test]
async fn a_web_page_cannot_use_it() {
    let api = host(echo("api")).await;
    let mut config = Config::for_upstream(&api);
    config.allowed_hosts.push("Proxy.Example".into());
    let proxy = Running::start(config);
    for (name, value, status) in [
        ("host", "page.example", 403),
        ("host", "127.0.0.1.page.example:80", 403),
        ("host", "localhost.page.example", 403),
        ("origin", "http://page.example", 403),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "null", 403),
        ("sec-fetch-site", "cross-site", 403),
        ("host", "localhost:1", 200),
        ("host", "[::1]:1", 200),
        ("host", "proxy:8081", 200),
        ("host", "host.docker.internal", 200),
        ("host", "proxy.example:1", 200),
        ("origin", &proxy.url, 200),
        ("origin", &api, 200),
    ] {
        assert_eq!(send(proxy.get("/a").header(name, value)).await.status(), status, "{value}");
    }
}

#[tokio::test]
async fn its_own_paths_are_never_passed_on() {
    let proxy = Running::in_front_of(echo("api")).await;
    for (path, status) in [
        ("/_itd/health", 200),
        ("/_itd/metrics?format=text", 200),
        ("/_itd/x", 404),
        ("/_itd", 404),
    ] {
        let reply = send(proxy.get(path)).await;
        assert!(reply.status() == status && !reply.headers().contains_key("x-host"), "{path}");
    }
    assert!(send(proxy.get("/_itdx")).await.headers().contains_key("x-host"));
}

#[tokio::test]
async fn a_limit_that_is_given_holds_with_no_spec() {
    let mut config = Config::for_upstream(&host(echo("api")).await);
    config.limit(&[Rate::new(2, std::time::Duration::from_secs(3600))]);
    let proxy = Running::start(config);
    for (key, status) in [("a", 200), ("b", 200), ("c", 429)] {
        assert_eq!(send(proxy.get("/a").bearer_auth(key)).await.status(), status);
    }
}

#[test]
fn with_no_spec_a_request_may_wait_out_a_minutes_limit() {
    assert!(Config::for_upstream("http://127.0.0.1").max_wait.as_secs() > 65);
}

#[tokio::test]
async fn with_no_spec_each_key_has_a_counter_and_signed_requests_share_one() {
    let spent =
        [("x-ratelimit-limit", "1"), ("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "3000")];
    let proxy = Running::in_front_of(axum::Router::new().fallback(async move || spent)).await;
    for (header, value, status) in [
        ("authorization", "Bearer a", 200),
        ("authorization", "Bearer a", 429),
        ("authorization", "Bearer b", 200),
        ("x-api-key", "c", 200),
        ("x-api-key", "c", 429),
        ("authorization", "OAuth nonce=1", 200),
        ("authorization", "OAuth nonce=2", 429),
    ] {
        assert_eq!(send(proxy.get("/a").header(header, value)).await.status(), status, "{value}");
    }
}

#[tokio::test]
async fn its_own_429_has_the_code_that_the_apis_clients_know() {
    let proxy = Running::with_spec(&format!(
        "name: a\nhosts: {{ api: '{}' }}\nerrors: {{ refusal_code: SLOW }}
buckets: {{ default: {{ limit: 1, window: 1h }} }}\noperations: {{ a: {{ method: GET, path: /a }} }}",
        host(echo("api")).await
    ));
    send(proxy.get("/a")).await;
    let error = problem(send(proxy.get("/a")).await).await;
    assert!(error["code"] == "SLOW" && error["reason"] == "PROXY_WAIT_TOO_LONG", "{error}");
    assert!(error["retryAfter"].as_u64() > Some(60), "{error}");
}
