//! The client of replies.yaml, against a server that gives its replies in turn.

use std::sync::{Arc, Mutex};

use forge_api::runtime::{Body, BoxFuture, TransportError};
use forge_api::{ErrorKind, ForgeClient, Transport, models};
use futures_util::{StreamExt, TryStreamExt};

/// A status, a header and a body.
type Canned = (u16, &'static str, &'static str);

#[derive(Clone)]
struct Server(&'static [Canned], Arc<Mutex<Vec<String>>>);

impl Transport for Server {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let (head, sent) = request.into_parts();
            let sent = sent.try_collect::<Vec<_>>().await.unwrap().concat();
            let mut seen = self.1.lock().unwrap();
            let (status, header, body) = self.0[seen.len()];
            seen.push(format!("{}{}", head.uri, String::from_utf8(sent).unwrap()));
            let mut reply = http::Response::builder().status(status);
            for (name, value) in header.lines().filter_map(|line| line.split_once(": ")) {
                reply = reply.header(name, value);
            }
            Ok(reply.body(body.into()).unwrap())
        })
    }
}

fn client(replies: &'static [Canned]) -> (ForgeClient, impl Fn() -> Vec<String>) {
    let server = Server(replies, Arc::default());
    let client = ForgeClient::builder().token("the-token").transport(server.clone());
    (client.build().unwrap(), move || server.1.lock().unwrap().clone())
}

#[tokio::test(start_paused = true)]
async fn text_and_bytes_may_be_a_web_page() {
    const PAGE: Canned = (200, "content-type: text/html", "\u{feff}<html>");
    let (forge, _) = client(&[PAGE, (302, "location: /zip", ""), PAGE, PAGE]);
    assert_eq!(forge.render().await.unwrap(), "<html>");
    assert_eq!(forge.download_().await.unwrap().bytes(9).await.unwrap(), PAGE.2);
    assert_eq!(forge.download_().reply().await.unwrap().0.bytes(9).await.unwrap(), PAGE.2);
}

#[tokio::test(start_paused = true)]
async fn a_304_is_none_only_where_the_spec_allows_it() {
    const SAME: Canned = (304, "", "");
    let (forge, _) = client(&[(200, "etag: v1", r#"{"id":7}"#), SAME, SAME, SAME, SAME, SAME]);
    let (issue, reply) = forge.issues().get().reply().await.unwrap();
    assert_eq!((issue.unwrap().id, reply.headers()["etag"].as_bytes()), (7, &b"v1"[..]));
    assert!(forge.issues().get().await.unwrap().is_none());
    assert!(forge.logo().await.unwrap().is_none());
    assert_eq!((forge.readme().await.unwrap(), forge.ping().await.unwrap()), (None, None));
    assert_eq!(forge.download_().await.unwrap_err().kind(), ErrorKind::Rejected);
}

#[tokio::test(start_paused = true)]
async fn an_error_has_its_operations_model_and_no_secret() {
    let (forge, _) = client(&[(400, "", r#"{"message":"bad the-token"}"#), (400, "", "<html>")]);
    let error = forge.readme().await.unwrap_err();
    assert_eq!(error.body_as::<models::Problem>().unwrap().message, "bad [secret]");
    assert!(error.body_as::<models::Download>().is_none());
    assert!(forge.readme().await.unwrap_err().body_as::<models::Problem>().is_none());
}

#[tokio::test(start_paused = true)]
async fn a_stream_is_whole_only_with_its_end_marker() {
    let (forge, _) = client(&[
        (200, "", "data: {\"id\":1}\n\ndata: [DONE]\r\n\r\ndata: {\"id\":2}\n\n"),
        (200, "", "data: {\"id\":1}\n\n"),
    ]);
    for expected in [&[Ok(1)][..], &[Ok(1), Err(ErrorKind::Network)]] {
        let ids = forge.chat().await.unwrap().map_ok(|event| event.data.id).map_err(|e| e.kind());
        assert_eq!(ids.collect::<Vec<_>>().await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn links_are_followed_as_they_are_written() {
    let (forge, seen) = client(&[
        (200, "link: <https://forge.invalid/r/1?p=2>; rel=next\nx-total-count: 3", r#"[{"id":1}]"#),
        (200, "link: <?p=1>; rel=prev, <?p=3>; rel=\"next\"", r#"[{"id":1},{"id":2}]"#),
        (200, "link: <?p=2>; rel=prev", r#"[{"id":3}]"#),
    ]);
    let pages: Vec<_> = forge.issues().list().state("open").pages().try_collect().await.unwrap();
    assert_eq!(pages[0].total, Some(3));
    assert_eq!(pages.into_iter().flatten().map(|issue| issue.id).collect::<Vec<_>>(), [1, 2, 3]);
    let paths = ["/api/issues?state=open", "/r/1?p=2", "/r/1?p=3"];
    assert_eq!(seen(), paths.map(|path| format!("https://forge.invalid{path}")));
}

#[tokio::test(start_paused = true)]
async fn paging_never_leaves_the_origin() {
    let (forge, seen) =
        client(&[(200, "link: <http://forge.invalid/2>; rel=next", r#"[{"id":1}]"#)]);
    let mut issues = forge.issues().list().items();
    assert_eq!(issues.try_next().await.unwrap().unwrap().id, 1);
    let error = issues.try_next().await.unwrap_err();
    assert!(error.message().contains("never leaves https://forge.invalid"), "{error}");
    assert_eq!(seen().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_stranger_does_not_name_the_next_page() {
    let (forge, seen) = client(&[
        (302, "location: https://other.invalid/", ""),
        (200, "link: <https://forge.invalid/api/keys>; rel=next", r#"[{"id":1}]"#),
    ]);
    let error = forge.issues().list().items().try_collect::<Vec<_>>().await.unwrap_err();
    assert_eq!((error.kind(), seen().len()), (ErrorKind::Rejected, 2));
}

#[tokio::test(start_paused = true)]
async fn a_key_that_the_server_copies_into_a_link_is_not_kept() {
    let (forge, seen) =
        client(&[(200, "link: <?key=old-key&p=2>; rel=next", r#"[{"id":1}]"#), (200, "", "[]")]);
    let mut pages = forge.with_key("old-key").issues().list().pages();
    let page = pages.try_next().await.unwrap();
    assert!(!format!("{page:?} {:?}", pages.bookmark()).contains("old-key"));
    let rest = forge.with_key("new-key").issues().list().pages().resume(pages.bookmark().clone());
    rest.try_collect::<Vec<_>>().await.unwrap();
    assert_eq!(seen()[1], "https://forge.invalid/api/issues?p=2&key=new-key");
}

#[tokio::test(start_paused = true)]
async fn a_link_counts_for_more_than_a_total() {
    let (forge, _) = client(&[
        (200, "link: <?p=2>; rel=next\nx-total-count: 1", r#"[{"id":1}]"#),
        (200, "x-total-count: 1", r#"[{"id":2}]"#),
    ]);
    assert_eq!(forge.issues().list().items().count().await, 2);
}

#[tokio::test(start_paused = true)]
async fn an_offset_inside_the_body_goes_there_and_starts_where_the_body_says() {
    const FIRST: Canned = (200, "", r#"{"rows":[{"id":1}],"total":2}"#);
    const SECOND: Canned = (200, "", r#"{"rows":[{"id":2}],"total":2}"#);
    let (forge, seen) = client(&[FIRST, SECOND, SECOND, (200, "", r#"{"rows":[]}"#)]);
    let all: Vec<_> = forge.issues().find(None).items().try_collect().await.unwrap();
    let query = models::Query::new().text("a").range(models::Range::new().skip(1).take(1));
    let rest: Vec<_> = forge.issues().find(query).items().try_collect().await.unwrap();
    assert_eq!((all.len(), rest.len()), (2, 1));
    // As with an offset in the query, the first request is just what the caller gave.
    let bodies = [
        "",
        r#"{"range":{"skip":1}}"#,
        r#"{"text":"a","range":{"skip":1,"take":1}}"#,
        r#"{"range":{"skip":2,"take":1},"text":"a"}"#,
    ];
    assert_eq!(seen(), bodies.map(|body| format!("https://forge.invalid/api/issues/find{body}")));
}
