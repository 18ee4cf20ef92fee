//! Operations that follow redirects.

use itd_runtime::table::{Credential, Endpoint};
use itd_runtime::*;

use crate::support::*;

const AUTH: &[Credential] = &[Credential::bearer("token")];
static READ: Endpoint =
    Endpoint::new("read", Method::Get, "/old").bucket("create").auth(AUTH).follows_redirects(true);
static WRITE: Endpoint =
    Endpoint::new("write", Method::Post, "/old").auth(AUTH).follows_redirects(true);
static DELETE: Endpoint = Endpoint::new("delete", Method::Delete, "/old")
    .retry(RetryClass::Idempotent)
    .follows_redirects(true);
static SEARCH: Endpoint =
    Endpoint::new("search", Method::Post, "/old").retry(RetryClass::Safe).follows_redirects(true);
static KEYED: Endpoint = Endpoint::new("keyed", Method::Get, "/old")
    .auth(&[Credential::in_query("token", "key")])
    .follows_redirects(true);

fn redirect(code: u16, to: &str) -> Answer {
    status(code).header("location", to)
}

fn write(client: &Client, secret: Option<&str>) -> BoxFuture<'static, Outcome> {
    let mut draft = Draft::new(&WRITE);
    draft.json(&1);
    secret.into_iter().for_each(|secret| draft.conceal(&secret.into()));
    client.execute(draft, CallOptions::default())
}

#[tokio::test(start_paused = true)]
async fn a_redirect_is_an_error_unless_the_operation_follows_them() {
    let server = Server::first(|| redirect(302, "/new"));
    let error = call(&server.client(defaults()), &GET).await.unwrap_err();
    assert_eq!((error.kind(), server.seen().len()), (ErrorKind::Rejected, 1));
}

#[tokio::test(start_paused = true)]
async fn the_status_decides_whether_a_post_stays_one() {
    for (code, method, body) in
        [(302, "GET", ""), (303, "GET", ""), (307, "POST", "1"), (308, "POST", "1")]
    {
        let server = Server::first(move || redirect(code, "new?a=1"));
        write(&server.client(defaults()), None).await.unwrap();
        let sent = &server.seen()[1];
        assert_eq!(sent.uri, "http://127.0.0.1:9/new?a=1");
        assert_eq!((sent.method.as_str(), &*sent.body), (method, body.as_bytes()), "{code}");
        assert_eq!(sent.headers["authorization"], "Bearer first-token");
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_whose_result_cannot_be_fetched_may_have_been_made() {
    for (code, is_unknown) in [(303, true), (307, false)] {
        let server =
            Server::new(
                move |seen| if seen.index == 0 { redirect(code, "/new") } else { status(404) },
            );
        let error = write(&server.client(defaults()), None).await.unwrap_err();
        assert_eq!((error.outcome_unknown(), server.seen().len()), (is_unknown, 2));
    }
}

#[tokio::test(start_paused = true)]
async fn a_loop_ends_and_each_hop_spends_quota() {
    let server = Server::new(|_| redirect(302, "/old"));
    let error = call(&server.client(RateLimitOptions::recommended()), &READ).await.unwrap_err();
    assert!(error.message().contains("too many"), "{error}");
    assert_eq!(server.seen().len(), 11);
    assert!(server.now() >= 60.0, "{}", server.now());
}

#[tokio::test(start_paused = true)]
async fn nothing_of_the_callers_leaves_the_origin_or_comes_back_to_it() {
    let hops = ["http://cdn.invalid/a", "http://127.0.0.2:9/b", "http://127.0.0.1:9/c"];
    let server =
        Server::new(move |seen| hops.get(seen.index).map_or_else(ok, |to| redirect(302, to)));
    let client = server.builder().header("x-tenant", "ours").user_agent("bot").build().unwrap();
    let options = CallOptions::default().header("cookie", "a=b");
    client.execute(Draft::new(&READ), options).await.unwrap();
    assert_eq!(server.seen().len(), 4);
    for sent in &server.seen()[1..] {
        let mut names: Vec<_> = sent.headers.keys().map(|name| name.as_str()).collect();
        names.sort_unstable();
        assert_eq!(names, ["accept", "accept-encoding", "user-agent"], "{}", sent.uri);
    }
    assert_eq!(client.rate_limit_state().len(), 2, "one queue for each of the API's hosts");
}

#[tokio::test(start_paused = true)]
async fn a_redirect_that_would_expose_something_is_not_followed() {
    for (location, why) in [
        (Some("http://api.invalid/new"), "https to http"),
        (Some("https://other.invalid/new"), "a secret in the body"),
        (Some("ftp://api.invalid/new"), "neither http nor https"),
        (None, "no location"),
    ] {
        let server = Server::first(move || location.map_or(status(307), |to| redirect(307, to)));
        let client = server.builder().base_url("https://api.invalid").build().unwrap();
        let error = write(&client, Some("password")).await.unwrap_err();
        assert!(error.message().contains(why), "{error}");
        assert_eq!((error.kind(), server.seen().len()), (ErrorKind::Rejected, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_is_neither_repeated_nor_passed_off_as_made_on_an_unclear_redirect() {
    for (endpoint, code, is_unknown) in [
        (&WRITE, 301, false),
        (&DELETE, 301, false),
        (&DELETE, 302, true),
        (&CREATE, 302, true),
        (&CREATE, 303, true),
    ] {
        let server = Server::first(move || redirect(code, "/new"));
        let error = call(&server.client(defaults()), endpoint).await.unwrap_err();
        let outcome = (error.kind(), error.outcome_unknown(), server.seen().len());
        assert_eq!(outcome, (ErrorKind::Rejected, is_unknown, 1), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_by_post_that_has_moved_keeps_its_body_and_type() {
    let server = Server::first(|| redirect(301, "http://cdn.invalid/new"));
    let mut draft = Draft::new(&SEARCH);
    draft.json(&1);
    draft.header("content-type", "application/query+json");
    server.client(defaults()).execute(draft, CallOptions::default()).await.unwrap();
    let sent = &server.seen()[1];
    assert_eq!((sent.method.as_str(), &*sent.body), ("POST", &b"1"[..]));
    assert_eq!(sent.headers["content-type"], "application/query+json");
}

#[tokio::test(start_paused = true)]
async fn a_key_that_the_server_copies_into_a_location_stays_at_home() {
    for (location, asked) in [
        ("/new?key=first-token&a=%7e", Some("http://127.0.0.1:9/new?a=%7e&key=first-token")),
        ("//cdn.invalid/?a=1&key=first%2Dtoken", Some("http://cdn.invalid/?a=1")),
        ("//cdn.invalid/?key=first-token", Some("http://cdn.invalid/")),
        ("//cdn.invalid/?key=its-own", Some("http://cdn.invalid/?key=its-own")),
        ("//login.invalid/?back=%2Fold%3Fkey%3Dfirst-token", None),
    ] {
        let server = Server::first(move || redirect(302, location));
        let outcome = call(&server.client(defaults()), &KEYED).await;
        assert_eq!(server.seen().get(1).map(|seen| seen.uri.to_string()).as_deref(), asked);
        assert_eq!(outcome.is_ok(), asked.is_some());
    }
}
