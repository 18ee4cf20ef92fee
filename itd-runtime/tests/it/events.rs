use std::io;

use bytes::Bytes;
use futures_util::stream::{self, Stream, StreamExt};
use itd_runtime::*;
use tokio::time::sleep;

use crate::support::*;

async fn open<S>(chunks: impl Fn() -> S + Send + Sync + 'static) -> (Client, Events)
where
    S: Stream<Item = Bytes> + Send + 'static,
{
    let server = Server::new(move |seen| match seen.index {
        0 => status(429),
        1 => ok().body(Body::from_stream(chunks().map(io::Result::Ok))),
        _ => ok(),
    });
    let client = server.client(defaults().concurrency(1));
    let events = client.open(Draft::new(&FEED), CallOptions::default()).await.unwrap();
    assert_eq!(server.seen()[1].headers["accept"], "text/event-stream");
    (client, events)
}

#[tokio::test(start_paused = true)]
async fn events_are_read_wherever_the_chunks_are_cut() {
    let text =
        "\u{feff}event: a\r\ndata: привет\r\ndata: 🦀\r\n\r\n: ping\n\nid: 7\ndata: 1\n\n: bye";
    for size in 1..8 {
        let (_client, events) =
            open(move || stream::iter(text.as_bytes().chunks(size).map(Bytes::from))).await;
        let events: Vec<_> =
            events.map(Result::unwrap).map(|e| (e.name, e.data, e.id)).collect().await;
        let expected =
            [(Some("a".into()), "привет\n🦀".into(), None), (None, "1".into(), Some("7".into()))];
        assert_eq!(events, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn comments_keep_a_stream_alive_and_silence_ends_it() {
    let ping = |_| async {
        sleep(secs(20)).await;
        Bytes::from(format!(":{}\n", "x".repeat(300_000)))
    };
    let (_client, mut events) =
        open(move || stream::iter(0..5).then(ping).chain(stream::pending())).await;
    let opened = tokio::time::Instant::now();
    assert_eq!(events.next().await.unwrap().unwrap_err().kind(), ErrorKind::Timeout);
    assert_eq!(opened.elapsed(), secs(130));
    assert!(events.next().await.is_none() && events.next().await.is_none());
}

#[tokio::test(start_paused = true)]
async fn an_endless_event_is_refused() {
    for piece in ["data: x".repeat(999), "data: x\n".repeat(999), ": x".repeat(999)] {
        let (_client, mut events) = open(move || stream::repeat(piece.clone().into())).await;
        assert_eq!(events.next().await.unwrap().unwrap_err().kind(), ErrorKind::TooLarge);
    }
}

#[tokio::test(start_paused = true)]
async fn an_open_stream_holds_no_slot_and_ends_on_close() {
    let (client, mut events) = open(stream::pending).await;
    within(&client, &FEED, secs(0)).await.unwrap();
    client.close().await;
    assert_eq!(events.next().await.unwrap().unwrap_err().kind(), ErrorKind::Closed);
}

#[tokio::test(start_paused = true)]
async fn events_follow_the_standard() {
    let text: &[u8] = b"id: 1\revent:\rdata: a\xffb\r\r\
        event: unused\nretry: soon\nother\n\ndata\n\n\
        id: 2\n\nid: a\0b\nevent: x\nevent: y\ndata:  c\ndata:\n\n\
        id\ndata:d\n\n";
    for size in [1, 2, text.len()] {
        let (_client, events) =
            open(move || stream::iter(text.chunks(size).map(Bytes::from))).await;
        let events: Vec<_> = events.map(Result::unwrap).collect().await;
        let fields: Vec<_> =
            events.iter().map(|e| (e.name.as_deref(), &*e.data, e.id.as_deref())).collect();
        let expected = [
            (None, "a\u{fffd}b", Some("1")),
            (None, "", Some("1")),
            (Some("y"), " c\n", Some("2")),
            (None, "d", None),
        ];
        assert_eq!(fields, expected);
    }
}
