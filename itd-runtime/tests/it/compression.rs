use async_compression::tokio::bufread::GzipEncoder;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use itd_runtime::*;
use tokio::io::AsyncReadExt;

use crate::support::*;

async fn gzip(text: &str) -> Bytes {
    let mut packed = Vec::new();
    GzipEncoder::new(text.as_bytes()).read_to_end(&mut packed).await.unwrap();
    packed.into()
}

fn serving(code: u16, body: Bytes) -> Server {
    Server::new(move |_| status(code).header("content-encoding", "gzip").body(body.clone()))
}

#[tokio::test(start_paused = true)]
async fn gzip_is_asked_for_and_read_in_replies_and_errors() {
    let server = serving(200, [gzip("[1,").await, gzip("2]").await].concat().into());
    let reply = call(&server.client(defaults()), &FEED).await.unwrap();
    assert_eq!(reply.json::<[u8; 2]>().unwrap(), [1, 2]);
    assert!(!reply.headers().contains_key("content-encoding"));
    assert_eq!(server.seen()[0].headers["accept-encoding"], "gzip");

    let client = serving(404, gzip(r#"{"code":"GONE"}"#).await).client(defaults());
    assert_eq!(call(&client, &FEED).await.unwrap_err().code(), Some("GONE"));
}

#[tokio::test(start_paused = true)]
async fn the_size_limit_holds_for_the_unpacked_reply() {
    let server = serving(200, gzip(&" ".repeat(200_000)).await);
    let client = server.builder().max_reply_size(100_000).build().unwrap();
    assert_eq!(call(&client, &FEED).await.unwrap_err().kind(), ErrorKind::TooLarge);
}

#[tokio::test(start_paused = true)]
async fn an_empty_body_is_fine_and_a_cut_one_is_not() {
    call(&serving(204, Bytes::new()).client(defaults()), &CREATE).await.unwrap();
    let packed = gzip("[1]").await;
    let client = serving(200, packed.slice(..packed.len() - 1)).client(defaults());
    let error = call(&client, &CREATE).await.unwrap_err();
    assert_eq!((error.kind(), error.outcome_unknown()), (ErrorKind::Network, true));
}

#[tokio::test(start_paused = true)]
async fn a_raw_request_that_names_its_own_encoding_gets_the_bytes_as_they_are() {
    let packed = gzip("[1]").await;
    let client = serving(200, packed.clone()).client(defaults());
    let reply = client.request(Method::Get, "/x").header("accept-encoding", "gzip").await.unwrap();
    assert_eq!(reply.body(), &packed);
}

#[tokio::test(start_paused = true)]
async fn a_stream_does_not_ask_for_compression_but_reads_it_as_it_comes() {
    let packed = gzip("data: 1\n\n").await;
    let server = Server::new(move |_| {
        let chunks = stream::iter([Ok(packed.clone())]).chain(stream::pending());
        ok().header("content-encoding", "gzip").body(Body::from_stream(chunks))
    });
    let client = server.client(defaults());
    let mut events = client.request(Method::Get, "/x").events().await.unwrap();
    assert_eq!(events.next().await.unwrap().unwrap().data, "1");
    assert!(!server.seen()[0].headers.contains_key("accept-encoding"));
}
