//! Replies with a good status that are not the whole answer.

use std::sync::LazyLock;

use futures_util::TryStreamExt;
use itd_runtime::table::{Api, Endpoint, ErrorShape};
use itd_runtime::*;
use serde_json::json;

use crate::support::*;

static CANDID: LazyLock<Api> = LazyLock::new(|| {
    let errors = ErrorShape::default().failed_if_set(&["error"]).failed_if_false(&["success"]);
    API.clone().errors(errors)
});

fn answering(answer: impl Fn() -> Answer + Send + Sync + 'static) -> Client {
    Client::builder(&CANDID).transport(Server::new(move |_| answer())).build().unwrap()
}

async fn events(body: impl Into<String>) -> Result<Vec<String>, Error> {
    let body = body.into();
    let client = answering(move || status(200).body(body.clone()));
    let events = client.open(Draft::new(&FEED), CallOptions::default()).await?;
    events.map_ok(|event| event.data).try_collect().await
}

async fn download(answer: impl Fn() -> Answer + Send + Sync + 'static) -> Result<Vec<u8>, Error> {
    Ok(answering(answer).download("/file").await?.bytes(100).await?.into())
}

#[tokio::test(start_paused = true)]
async fn a_200_that_says_it_failed_is_an_error_with_a_known_outcome() {
    for (body, code, message) in [
        (r#"{"success":false,"message":"not allowed"}"#, None, "not allowed"),
        (r#"{"error":{"code":"POLL_CLOSED"}}"#, Some("POLL_CLOSED"), "the request failed"),
        ("\u{feff}{ \"success\" : true, \"error\" : \"no\" }", None, "no"),
    ] {
        let error = call(&answering(move || status(200).body(body)), &CREATE).await.unwrap_err();
        assert_eq!((error.kind(), error.code()), (ErrorKind::Rejected, code), "{body}");
        assert_eq!((error.message(), error.outcome_unknown()), (message, false), "{body}");
    }
    for body in [r#"{"success":true,"error":null}"#, r#"{"error":""}"#, r#"{"job":{"error":"x"}}"#]
    {
        call(&answering(move || status(200).body(body)), &CREATE).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn another_kind_of_body_is_no_empty_stream() {
    for body in [r#"{"text":"all"}"#, "{\n  \"text\": 1\n}\n", "[]\n", "<p>Hi</p>", "OK"] {
        assert_eq!(events(body).await.unwrap_err().kind(), ErrorKind::Decode, "{body}");
    }
    for body in ["", ": open\n\n", "retry: 5\n\n", "x-pad: 1\n\n"] {
        assert_eq!(events(body).await.unwrap(), [""; 0], "{body}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_stops_inside_an_event_does_not_end_cleanly() {
    for body in ["data: 1\n\ndata: 2", "data: 1\n\ndata: 2\n"] {
        assert_eq!(events(body).await.unwrap_err().kind(), ErrorKind::Network, "{body}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_may_be_as_large_as_a_reply() {
    let data = "x".repeat(3 << 20);
    assert_eq!(events(format!("data: {data}\n\n")).await.unwrap(), [data]);
}

#[tokio::test(start_paused = true)]
async fn a_part_of_a_file_is_a_success_only_if_it_was_asked_for() {
    let part = |range: &'static str| move || status(206).body("ab").header("content-range", range);
    assert_eq!(download(part("bytes 0-1/9")).await.unwrap_err().kind(), ErrorKind::Decode);
    assert_eq!(download(part("bytes 0-1/2")).await.unwrap(), b"ab");
    let asked = answering(part("bytes 0-1/9")).download("/file").header("range", "bytes=0-1");
    assert_eq!(asked.await.unwrap().status(), 206);
}

#[tokio::test(start_paused = true)]
async fn a_body_in_a_coding_that_cannot_be_read_is_an_error() {
    let packed = |coding: &'static str| move || ok().header("content-encoding", coding);
    for coding in ["br", "ZSTD", "gzip, br", "gzip, gzip"] {
        assert_eq!(download(packed(coding)).await.unwrap_err().kind(), ErrorKind::Decode);
        let error = call(&answering(packed(coding)), &FEED).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Decode);
    }
    assert_eq!(download(packed("identity")).await.unwrap(), b"{}");
}

#[tokio::test(start_paused = true)]
async fn a_split_write_that_fails_later_says_what_was_done() {
    static MARK: Endpoint = Endpoint::new("mark", Method::Post, "/mark").split("ids", 2);
    let server = Server::new(|seen| if seen.index < 2 { ok() } else { status(403) });
    let mut draft = Draft::new(&MARK);
    draft.json(&json!({ "ids": [1, 2, 3, 4, 5, 6, 7] }));
    let error = server.client(defaults()).execute(draft, CallOptions::default()).await.unwrap_err();
    assert_eq!((error.items_done(), error.outcome_unknown()), (4, true));
    assert!(error.to_string().contains("the first 4 items"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_file_servers_refusal_is_waited_out_and_pauses_nothing_of_the_api() {
    let server = Server::first(|| status(429).header("retry-after", 7));
    let client = server.client(defaults());
    let file = tokio::spawn(client.download("http://127.0.0.9:9/file").into_future());
    tokio::time::sleep(secs(1)).await;
    run(&client, &GET, 1).await;
    drop(file.await.unwrap().unwrap());
    assert_eq!((server.times("/file"), server.times("/get")), (vec![0., 7.], vec![1.]));
}

#[tokio::test(start_paused = true)]
async fn a_url_is_downloaded_without_credentials_unless_they_are_asked_for() {
    let server = Server::new(|_| ok());
    let client = server.builder().header("x-tenant", "a").build().unwrap();
    drop(client.download("/private").await.unwrap());
    drop(client.download("/private").signed().await.unwrap());
    let carried =
        |name| server.seen().iter().map(|it| it.headers.contains_key(name)).collect::<Vec<_>>();
    assert_eq!([carried("authorization"), carried("x-tenant")], [[false, true]; 2]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_saved_file_is_as_private_as_the_one_that_it_replaces() {
    use std::os::unix::fs::PermissionsExt;

    let old = tempfile::NamedTempFile::new().unwrap();
    answering(ok).download("/file").await.unwrap().save(old.path()).await.unwrap();
    assert_eq!(std::fs::read(old.path()).unwrap(), b"{}");
    assert_eq!(old.path().metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test(start_paused = true)]
async fn a_bare_builder_keeps_to_the_ceilings() {
    let server = Server::new(|_| ok());
    let client = Client::builder(&API).transport(server.clone()).build().unwrap();
    run(&client, &FEED, 21).await;
    assert!(server.times("/feed")[20] >= 60.);
}

#[tokio::test]
async fn a_url_reaches_no_private_address_unless_that_is_allowed() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    // Only a plain local API is taken for a mock.
    let client = Client::builder(&API).base_url("https://127.0.0.1:9").build().unwrap();
    assert_eq!(client.download(&url).await.unwrap_err().kind(), ErrorKind::InvalidInput);

    // The server stands in for a proxy too, so that the environment's own is not used.
    let client = Client::builder(&API).base_url("https://127.0.0.1:9").proxy(&url).build().unwrap();
    let serve = async {
        let (mut socket, _) = listener.accept().await.unwrap();
        assert!(socket.read(&mut [0; 1024]).await.unwrap() > 0);
        socket.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
    };
    let (download, ()) = tokio::join!(client.download(&url).allow_private_network(), serve);
    assert_eq!(download.unwrap().status(), 204);
}
