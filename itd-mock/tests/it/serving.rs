//! Routing, recording, uploads and the life of a server.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use itd_mock::{Error, Fault};
use itd_runtime::{Body, Transport};
use serde_json::{Value, json};

use crate::wire::{Wire, unlimited};

#[tokio::test(start_paused = true)]
async fn requests_are_recorded_under_the_operation_that_fits_best() {
    let (mock, wire) = unlimited();
    let lines = [
        ("GET /api/users/me", Some("users.me"), 200),
        ("GET /api/users/alice", Some("users.get"), 200),
        ("GET /api/posts/user/comments", Some("posts.byUser"), 404),
        ("GET /api/notifications/?limit=1", Some("notifications.list"), 200),
        ("GET /api/notifications", None, 404),
        ("PATCH /api/users/me", None, 404),
    ];
    for (line, operation, status) in lines {
        wire.call(line).await;
        let request = mock.requests().pop().unwrap();
        assert_eq!((request.operation.as_deref(), request.status), (operation, Some(status)));
    }
    mock.record_requests(false);
    wire.call("GET /api/notifications/").await;
    assert_eq!((mock.requests().len(), mock.calls("realtime.poll.updates")), (lines.len(), 2));
}

#[tokio::test(start_paused = true)]
async fn debug_shows_no_secret() {
    let (mock, wire) = unlimited();
    let wire = wire.token("hunter2").header("cookie", "refresh_token=hunter2");
    wire.send("POST /api/v1/auth/sign-in?key=hunter2", json!({"password": "hunter2"})).await;
    let login = mock.demo().login();
    let shown = format!("{:?} {mock:?} {:?} {login:?}", mock.requests(), mock.demo());
    assert!(shown.contains("auth.signIn"));
    for secret in ["hunter2", &login.access_token, &login.refresh_token, &mock.demo().password()] {
        assert!(!shown.contains(secret), "{shown}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_time_of_day_follows_the_paused_clock() {
    let (mock, _) = unlimited();
    let (start, day) = (mock.now(), Duration::from_secs(86_400));
    tokio::time::advance(day).await;
    assert_eq!(Transport::now(&mock), start + day);
}

#[tokio::test]
async fn an_upload_is_counted_as_it_streams_in_and_other_bodies_are_bounded() {
    /// Counts the chunks that the mock has let go of.
    struct Chunk(Arc<AtomicU64>);

    impl AsRef<[u8]> for Chunk {
        fn as_ref(&self) -> &[u8] {
            &[0; 1 << 16]
        }
    }

    impl Drop for Chunk {
        fn drop(&mut self) {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
    }

    let (mock, wire) = unlimited();
    let freed = Arc::new(AtomicU64::new(0));
    let content = (0..64).map(move |made| {
        assert!(made - freed.load(Ordering::Relaxed) < 4, "chunks pile up");
        Bytes::from_owner(Chunk(Arc::clone(&freed)))
    });
    let head = "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"кот.png\"\r\n\
                Content-Type: image/png\r\n\r\n";
    let chunks = [head.into()].into_iter().chain(content).chain(["\r\n--b--\r\n".into()]);
    let form = wire.header("content-type", "multipart/form-data; boundary=b");
    let body = Body::from_stream(stream::iter(chunks).map(Ok));
    let seen = form.try_send("POST /api/files/upload", body).await.unwrap();
    assert_eq!((seen.status, seen.text("/filename")), (201, "кот.png"));
    assert_eq!(mock.demo().files()[0].size, 64 << 16);
    assert!(mock.requests()[0].body.is_empty());

    let broken = form.try_send("POST /api/files/upload", head.into()).await.unwrap();
    let huge = wire.try_send("POST /api/posts", vec![b' '; 3 << 20].into()).await.unwrap();
    assert_eq!((broken.status, huge.status, mock.demo().files().len()), (400, 413, 1));
}

#[tokio::test]
async fn dropping_the_server_ends_streams_stalls_and_idle_connections() {
    let (mock, _) = unlimited();
    let server = mock.serve().await.unwrap();
    let port = server.url().rsplit_once(':').unwrap().1.parse().unwrap();
    assert!(matches!(mock.serve_on(port).await, Err(Error::Listen { .. })));

    let wire = Wire::over(&server).token("demo");
    let mut events = wire.events("GET /api/notifications/stream", Value::Null).await;
    assert!(events.next().await.is_some());
    mock.inject(Fault::stall()).unwrap();
    let stop = async {
        while mock.calls("users.me") == 0 {
            tokio::task::yield_now().await;
        }
        assert_eq!(wire.call("GET /api/users/me").await.status, 200);
        drop(server);
    };
    let (stalled, ()) = tokio::join!(wire.try_send("GET /api/users/me", Body::default()), stop);
    assert!(stalled.is_err());
    assert_eq!(events.next().await, None);
    assert!(wire.try_send("GET /api/users/me", Body::default()).await.is_err());
}
