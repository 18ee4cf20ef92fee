//! An API with several hosts, each with secrets of its own.

use axum::Router;
use reqwest::Method;

use crate::support::*;

async fn two_hosts(second_key: &str, second: Router) -> Running {
    Running::with_spec(&format!(
        "name: two
hosts: {{ one: '{}', two: '{}' }}
credentials: {{ first: bearer, second: {second_key} }}
operations:
  one.shared: {{ method: GET, path: /shared, auth: first }}
  one.own: {{ method: GET, path: /one, auth: first }}
  two.shared: {{ method: GET, path: /shared, host: two, auth: second }}
  two.own: {{ method: GET, path: /two, host: two, auth: second }}",
        host(echo("one")).await,
        host(second).await
    ))
}

#[tokio::test]
async fn a_key_reaches_only_the_host_that_takes_it() {
    for kind in ["{ header: X-Key }", "{ cookie: key }", "{ query: key }"] {
        let proxy = two_hosts(kind, echo("two")).await;
        let with_key = |path: &str| match kind {
            "{ header: X-Key }" => proxy.get(path).header("x-key", "of-two"),
            "{ cookie: key }" => proxy.get(path).header("cookie", "a=1; key=of-two"),
            _ => proxy.get(&format!("{path}?a=%31&key=of-two")),
        };
        for path in ["/shared", "/two", "/unlisted"] {
            let seen = text(with_key(path)).await;
            assert!(seen.starts_with("two") && seen.contains("of-two"), "{kind}: {seen}");
        }
        for (path, own, foreign) in [("/one", "of-one", "of-two"), ("/two", "of-two", "of-one")] {
            let seen = text(with_key(path).bearer_auth("of-one")).await;
            assert!(seen.contains(own) && !seen.contains(foreign), "{kind}: {seen}");
        }
    }
}

#[tokio::test]
async fn a_key_that_either_host_may_own_goes_to_neither() {
    let proxy = two_hosts("bearer", echo("two")).await;
    for (path, status) in [("/shared", 400), ("/unlisted", 400), ("/one", 200), ("/two", 200)] {
        assert_eq!(send(proxy.get(path).bearer_auth("key")).await.status(), status, "{path}");
    }
}

#[tokio::test]
async fn a_cookie_goes_back_only_to_the_host_that_set_it() {
    let sets =
        Router::new().route("/shared", axum::routing::get(async || [("set-cookie", "id=2")]));
    let proxy = two_hosts("{ header: X-Key }", sets.merge(echo("two"))).await;
    let reply = send(proxy.get("/shared").header("x-key", "k")).await;
    let jar = format!("id=1; {}", reply.headers()["set-cookie"].to_str().unwrap());
    for (path, cookie) in [("/one", r#""cookie": "id=1""#), ("/two", r#""cookie": "id=2""#)] {
        let seen = text(proxy.get(path).header("cookie", &jar)).await;
        assert!(seen.contains(cookie), "{seen}");
    }
}

#[tokio::test]
async fn head_goes_where_get_does() {
    let proxy = two_hosts("{ header: X-Key }", echo("two")).await;
    assert_eq!(send(proxy.request(Method::HEAD, "/two")).await.headers()["x-host"], "two");
}

#[tokio::test]
async fn another_hosts_secret_is_dropped_in_any_form() {
    let proxy = two_hosts("{ query: key }", echo("two")).await;
    for authorization in ["Basic of-one", "of-one"] {
        let seen = text(proxy.get("/two").header("authorization", authorization)).await;
        assert!(seen.starts_with("two") && !seen.contains("of-one"), "{seen}");
    }
    let referer = format!("{}/two?page=2&key=of-two", proxy.url);
    let seen = text(proxy.get("/one").header("referer", referer)).await;
    assert!(seen.contains("/two?page=2\""), "{seen}");
}

#[tokio::test]
async fn a_marked_cookie_is_still_its_hosts_credential() {
    let proxy = two_hosts("{ cookie: key }", echo("two")).await;
    let seen = text(proxy.get("/unlisted").header("cookie", "key~two=of-two")).await;
    assert!(seen.starts_with("two") && seen.contains("key=of-two"), "{seen}");
}
