use itd_limiter::*;

use crate::support::*;

fn limits() -> Limits {
    let route = |path| Route::new("get", path).bucket("posts");
    limit(10)
        .host(Host::new("api", "https://example.com/v1/"))
        .host(Host::new("files", "https://files.example.com"))
        .bucket(Bucket::new("posts", 10).per([KeyPart::Param("id".to_owned())]))
        .route(route("/posts/{id}"))
        .route(route("/posts/{id}.{format}"))
        .route(route("/posts/new"))
        .route(route("/{kind}/new"))
        .route(route("/{id}").host("files"))
}

#[test]
fn literal_text_beats_a_parameter() {
    let router = Router::new(&limits());
    let found = |method, path| router.find("api", method, path).map(|route| &*route.path);
    assert_eq!(found("GET", "/posts/7/"), Some("/posts/{id}"));
    assert_eq!(found("GET", "/posts/7.json"), Some("/posts/{id}.{format}"));
    assert_eq!(found("GET", "/posts/new"), Some("/posts/new"));
    assert_eq!(found("GET", "/%70osts/ne%77"), Some("/posts/new"));
    assert_eq!(found("GET", "/users/new"), Some("/{kind}/new"));
    for (method, path) in [("POST", "/posts/7"), ("GET", "/posts"), ("GET", "/posts/7/8")] {
        assert_eq!(found(method, path), None, "{method} {path}");
    }
}

#[test]
fn a_star_takes_any_segments_and_yields_to_what_is_more_exact() {
    let paths = ["/*", "/search/*", "/search/code", "/*/channels/{id}/*", "/*/completions"];
    let limits = paths.iter().fold(limit(1), |limits, path| limits.route(Route::new("GET", *path)));
    let router = Router::new(&limits);
    let endless = "/channels".repeat(30_000) + "/x/completions/y";
    for (path, expected, id) in [
        ("/", "/*", None),
        ("/search", "/search/*", None),
        ("/search/issues/1", "/search/*", None),
        ("/search/code", "/search/code", None),
        ("/api/v10/channels/7/messages/8", "/*/channels/{id}/*", Some("7")),
        ("/channels/7", "/*/channels/{id}/*", Some("7")),
        ("/v1/chat/completions", "/*/completions", None),
        ("/v1/chat/completions/1", "/*", None),
        (&endless, "/*/channels/{id}/*", Some("channels")),
    ] {
        let route = router.find("api", "GET", path).unwrap();
        let found = route.parameters(path).pop().map(|(_, value)| value);
        assert_eq!((&*route.path, found.as_deref()), (expected, id));
    }
    let error = Limiter::new(limit(1).route(Route::new("GET", "/*/a/*/b"))).unwrap_err();
    assert_eq!(error.to_string(), r#""/*/a/*/b" has more than one * before its end"#);
}

#[tokio::test(start_paused = true)]
async fn a_request_is_charged_by_its_host_method_and_path() {
    for (uri, expected) in [
        ("https://example.com/v1/posts/a%20b?x=1", ("api", "posts", Some("a b"))),
        ("/posts/7.json", ("api", "posts", Some("7"))),
        ("https://files.example.com/9", ("files", "posts", Some("9"))),
        ("https://files.example.com/a/b", ("files", "default", None)),
    ] {
        let limiter = Limiter::new(limits()).unwrap();
        let charge = limiter.charge_for(&http::Method::GET, &uri.parse().unwrap());
        limiter.acquire(charge).await.unwrap().refund();
        let queue = &limiter.queues()[0];
        assert_eq!((&*queue.host, &*queue.bucket, queue.key.as_deref()), expected);
    }
}

#[tokio::test]
async fn mistakes_are_named() {
    let error = |limits| Limiter::new(limits).unwrap_err().to_string();
    assert_eq!(error(Limits::new("test")), "the number of buckets must be above zero");
    assert_eq!(error(limit(0)), "a limit must be above zero");
    assert_eq!(error(limit(1).bucket(Bucket::new("a", 1).burst(0))), "a burst must be above zero");
    assert_eq!(
        error(limit(1).route(Route::new("GET", "/").ceiling("x"))),
        r#"the API has no ceiling "x""#
    );
    assert_eq!(
        error(limit(1).route(Route::new("GET", "/").bucket("x"))),
        r#"the API has no bucket "x""#
    );
    assert_eq!(
        error(limit(1).bucket(Bucket::new("default", 2))),
        r#"the bucket "default" is declared twice"#
    );
    let refused = Limiter::new(limit(1)).unwrap().acquire(Charge::default().host("x")).await;
    assert_eq!(refused.unwrap_err().to_string(), r#"the API has no host "x""#);
}
