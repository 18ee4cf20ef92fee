//! Replies whose body is a file.

use std::{fs, io};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use itd_runtime::*;

use crate::support::*;

/// Ten pieces of four bytes, one every 20 s, and then `end`.
fn slow(end: impl futures_util::Stream<Item = io::Result<Bytes>> + Send + 'static) -> Answer {
    let pieces = stream::iter(0..10).then(|_| async {
        tokio::time::sleep(secs(20)).await;
        Ok(Bytes::from("data"))
    });
    status(200).body(Body::from_stream(pieces.chain(end)))
}

#[tokio::test(start_paused = true)]
async fn a_slow_body_outlasts_the_timeout_and_holds_no_slot() {
    let server = Server::first(|| slow(stream::empty()).header("content-type", "image/png; q=1"));
    let client = server.client(defaults());
    let download = client.download("/files/1?sig=a%2Fb").operation(&UPLOAD).timeout(secs(30));
    let download = download.await.unwrap();
    assert_eq!((download.media_type(), download.length()), (Some("image/png"), None));
    assert_eq!(load(&client, "upload"), (0, 0));
    let mut body = Vec::new();
    assert_eq!(download.write_to(&mut body).await.unwrap(), 40);
    assert_eq!((body, server.now()), (b"data".repeat(10), 200.0));
    let sent = &server.seen()[0];
    assert_eq!((sent.method.as_str(), sent.uri.query()), ("GET", Some("sig=a%2Fb")));
}

#[tokio::test(start_paused = true)]
async fn a_stalled_body_times_out() {
    let server = Server::first(|| slow(stream::pending()));
    let download = server.client(defaults()).download("/file").await.unwrap();
    assert_eq!(download.bytes(100).await.unwrap_err().kind(), ErrorKind::Timeout);
    assert_eq!(server.now(), 230.0);
}

#[tokio::test(start_paused = true)]
async fn a_body_over_the_limit_is_refused_as_soon_as_that_is_known() {
    for (length, after) in [("40", 0.0), ("", 60.0)] {
        let server = Server::first(move || slow(stream::empty()).header("content-length", length));
        let download = server.client(defaults()).download("/file").await.unwrap();
        assert_eq!(download.bytes(8).await.unwrap_err().kind(), ErrorKind::TooLarge);
        assert_eq!(server.now(), after);
    }
}

#[tokio::test]
async fn a_file_is_replaced_only_by_a_whole_one() {
    let server = Server::new(|seen| {
        let broken = [Ok(Bytes::from("half")), Err(io::Error::other("reset"))];
        let broken = Body::from_stream(stream::iter(broken));
        status(200).body(if seen.index == 0 { broken } else { "<html>whole".into() })
    });
    let (client, folder) = (server.client(defaults()), tempfile::tempdir().unwrap());
    let path = folder.path().join("page.html");
    fs::write(&path, "old").unwrap();
    let permissions = path.metadata().unwrap().permissions();
    for (outcome, content) in [(Err(ErrorKind::Network), "old"), (Ok(11), "<html>whole")] {
        let saved = client.download("/file").await.unwrap().save(&path).await;
        assert_eq!(saved.map_err(|error| error.kind()), outcome);
        assert_eq!(fs::read_to_string(&path).unwrap(), content);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        assert_eq!(path.metadata().unwrap().permissions(), permissions);
    }
    let onto_folder = client.download("/file").await.unwrap().save(&folder).await;
    assert_eq!(onto_folder.unwrap_err().kind(), ErrorKind::Storage);
}

#[tokio::test]
async fn a_download_becomes_an_upload_whose_file_goes_with_it() {
    let server = Server::first(|| status(200).header("content-type", "image/gif").body("GIF89a"));
    let client = server.client(defaults());
    let upload = client.download("/cat").await.unwrap().into_upload("cat", 6).await.unwrap();
    let spool = upload.as_path().unwrap().to_owned();
    client.request(Method::Post, "/upload").file("file", upload).await.unwrap();
    let sent = String::from_utf8(server.seen()[1].body.clone()).unwrap();
    assert!(sent.contains("filename=\"cat\"\r\nContent-Type: image/gif\r\n\r\nGIF89a"), "{sent}");
    assert!(!spool.exists());
}

#[tokio::test(start_paused = true)]
async fn only_the_apis_origin_gets_credentials_and_pacing() {
    for (url, is_home) in [
        ("files/1", true),
        ("http://127.0.0.1:9/files/1#top", true),
        ("http://127.0.0.1:10/files/1", false),
        ("https://127.0.0.1:9/files/1", false),
        ("//cdn.invalid/files/1", false),
        (r"/\cdn.invalid/files/1", false),
    ] {
        let server = Server::new(|_| ok());
        let client = server.builder().header("x-tenant", "ours").build().unwrap();
        drop(client.download(url).signed().header("cookie", "a=b").await.unwrap());
        let sent = &server.seen()[0];
        assert_eq!(sent.path(), "/files/1");
        for name in ["authorization", "cookie", "x-tenant"] {
            assert_eq!(sent.headers.contains_key(name), is_home, "{name} to {url}");
        }
        assert_eq!(client.rate_limit_state().len(), usize::from(is_home), "{url}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_url_is_refused_without_being_shown() {
    let server = Server::new(|_| ok());
    for url in
        [" ", "ftp://cdn.invalid/hunter2", "http://a:hunter2@cdn.invalid/", "http://[hunter2"]
    {
        let error = server.client(defaults()).download(url).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{url}");
        assert!(!format!("{error:?}").contains("hunter2"));
    }
    assert!(server.seen().is_empty());
}
