use std::sync::{Arc, Mutex};

use itd_runtime::*;

use crate::support::*;

fn send(server: &Server, file: Upload) -> BoxFuture<'static, Outcome> {
    let mut draft = Draft::new(&UPLOAD);
    draft.text_part("note", "hello");
    draft.file("file", file);
    server.client(defaults().retry_delays([ms(0)])).execute(draft, CallOptions::default())
}

fn form(seen: &Seen) -> String {
    assert_eq!(seen.headers["content-length"], seen.body.len().to_string());
    let (_, boundary) =
        seen.headers["content-type"].to_str().unwrap().split_once("boundary=").unwrap();
    String::from_utf8_lossy(&seen.body).replace(boundary, "B")
}

#[tokio::test]
async fn a_file_is_sent_whole_again_after_a_429_with_progress() {
    let folder = tempfile::tempdir().unwrap();
    let (path, content) = (folder.path().join("кот.PNG"), "x".repeat(100_000));
    std::fs::write(&path, &content).unwrap();
    let progress = Arc::new(Mutex::new(Vec::new()));
    let log = progress.clone();
    let server = Server::first(|| status(429));
    let file = Upload::path(path).on_progress(move |p| log.lock().unwrap().push((p.sent, p.total)));
    send(&server, file).await.unwrap();

    let expected = format!(
        "--B\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\nhello\r\n\
         --B\r\nContent-Disposition: form-data; name=\"file\"; filename=\"кот.PNG\"\r\n\
         Content-Type: image/png\r\n\r\n{content}\r\n--B--\r\n"
    );
    assert_eq!(server.seen().iter().map(form).collect::<Vec<_>>(), [expected.clone(), expected]);
    assert_eq!(*progress.lock().unwrap(), [(65_536, 100_000), (100_000, 100_000)].repeat(2));
}

#[tokio::test]
async fn a_file_that_is_missing_or_has_changed_fails_before_it_is_sent() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.txt");
    let changed = path.clone();
    let server = Server::first(move || {
        std::fs::write(&changed, "longer").unwrap();
        status(429)
    });
    for wrong in [&path, folder.path()] {
        assert_eq!(
            send(&server, Upload::path(wrong)).await.unwrap_err().kind(),
            ErrorKind::Storage
        );
    }
    std::fs::write(&path, "short").unwrap();
    let error = send(&server, Upload::path(path)).await.unwrap_err();
    assert!(error.message().contains("has changed") && !error.outcome_unknown());
    assert_eq!(server.seen().len(), 1);
}

#[tokio::test]
async fn a_name_or_type_cannot_add_a_header() {
    let server = Server::new(|_| ok());
    send(&server, Upload::bytes("a\"\r\nX: y", "z").content_type("a/b\r\nX: y")).await.unwrap();
    assert!(
        form(&server.seen()[0]).contains("\"a%22%0D%0AX: y\"\r\nContent-Type: a/b%0D%0AX: y\r\n")
    );
}

#[tokio::test]
async fn uploads_leave_in_the_order_of_their_calls() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let server = Server::new(|_| ok());
    let client = server.client(defaults());
    let uploads = [Upload::path(file.path()).file_name("first"), Upload::bytes("second", "")];
    let calls = uploads.map(|upload| {
        let mut draft = Draft::new(&UPLOAD);
        draft.file("file", upload);
        client.execute(draft, CallOptions::default())
    });
    futures_util::future::try_join_all(calls).await.unwrap();
    assert!(form(&server.seen()[0]).contains("first"));
}

#[test]
fn json_from_others_can_hold_a_files_content_but_not_its_path() {
    let read = |text: &str| serde_json::from_value::<Vec<Upload>>(serde_json::json!([text]));
    let error = read("@logins.json").unwrap_err();
    assert!(error.to_string().contains("with_paths"), "{error}");
    assert!(Upload::with_paths(|| read("@logins.json")).unwrap()[0].as_path().is_some());
    assert!(read("@logins.json").is_err());

    let files = read("data:image/png;name=a%20b.png;base64,aGk=").unwrap();
    let file = (files[0].name(), files[0].media_type(), files[0].as_bytes());
    assert_eq!(file, ("a b.png", "image/png", Some(&b"hi"[..])));
    assert!(read("data:image/png;base64,?").is_err());
}

#[tokio::test]
async fn a_range_sends_its_bytes_of_the_file_as_it_was() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "0123456789").unwrap();
    let progress = Arc::new(Mutex::new(Vec::new()));
    let log = progress.clone();
    let whole =
        Upload::path(file.path()).on_progress(move |p| log.lock().unwrap().push((p.sent, p.total)));
    let part = whole.range(2..8).unwrap().range(1..4).unwrap();
    assert_eq!((whole.size().unwrap(), part.size().unwrap()), (10, 3));
    assert_eq!(part.range(0..4).unwrap_err().kind(), ErrorKind::InvalidInput);

    let server = Server::new(|_| ok());
    send(&server, part.clone()).await.unwrap();
    assert!(form(&server.seen()[0]).ends_with("\r\n\r\n345\r\n--B--\r\n"));
    assert_eq!(*progress.lock().unwrap(), [(6, 10)]);

    std::fs::write(&file, "01234567890").unwrap();
    assert_eq!(send(&server, part).await.unwrap_err().kind(), ErrorKind::Storage);
}
