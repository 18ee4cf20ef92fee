//! The default transport, against loopback listeners.

use itd_runtime::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::support::*;

/// Gives `reply` to every request, and passes on the head of each.
async fn listen(reply: String) -> (String, mpsc::UnboundedReceiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (heads, received) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let mut head = Vec::new();
            while !head.ends_with(b"\r\n\r\n") {
                head.push(socket.read_u8().await.unwrap());
            }
            let _ = heads.send(String::from_utf8(head).unwrap());
            socket.write_all(reply.as_bytes()).await.unwrap();
        }
    });
    (url, received)
}

fn builder(url: &str) -> ClientBuilder {
    Client::builder(&API).base_url(url).credential("token", "first-token")
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (elsewhere, mut reached) = listen("HTTP/1.1 204 No Content\r\n\r\n".into()).await;
    let (url, _) =
        listen(format!("HTTP/1.1 307 x\r\nlocation: {elsewhere}\r\ncontent-length: 0\r\n\r\n"))
            .await;
    let error = call(&builder(&url).build().unwrap(), &GET).await.unwrap_err();
    assert_eq!((error.kind(), error.status().unwrap().as_u16()), (ErrorKind::Rejected, 307));
    assert!(reached.try_recv().is_err());
}

#[tokio::test]
async fn requests_go_through_the_proxy() {
    let (proxy, mut heads) = listen("HTTP/1.1 204 No Content\r\n\r\n".into()).await;
    let (url, _) = listen(String::new()).await;
    call(&builder(&format!("{url}/base/")).proxy(proxy).build().unwrap(), &GET).await.unwrap();
    assert!(heads.recv().await.unwrap().starts_with(&format!("GET {url}/base/get HTTP/1.1")));
}

#[tokio::test]
async fn a_dropped_connection_leaves_the_outcome_unknown_and_the_query_unshown() {
    let (url, mut heads) = listen(String::new()).await;
    let client = builder(&url).build().unwrap();
    let error = client.request(Method::Post, "/x").query("key", "hunter2").await.unwrap_err();
    assert_eq!((error.kind(), error.outcome_unknown()), (ErrorKind::Network, true));
    assert!(!format!("{error:?}").contains("hunter2"));
    assert!(heads.try_recv().is_ok() && heads.try_recv().is_err());
}

#[tokio::test]
async fn a_refused_connection_is_known_to_have_done_nothing() {
    let reserved = tokio::net::TcpSocket::new_v4().unwrap();
    reserved.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let client = builder(&format!("http://{}", reserved.local_addr().unwrap())).build().unwrap();
    let error = call(&client, &CREATE).await.unwrap_err();
    assert_eq!((error.kind(), error.outcome_unknown()), (ErrorKind::Network, false));
}

/// Accepts connections and says nothing. It passes them on, to be counted and kept open.
async fn listen_in_silence() -> (String, mpsc::UnboundedReceiver<tokio::net::TcpStream>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (sockets, received) = mpsc::unbounded_channel();
    tokio::spawn(async move { while sockets.send(listener.accept().await.unwrap().0).is_ok() {} });
    (address, received)
}

#[tokio::test]
async fn a_write_whose_handshake_hangs_is_repeated_whichever_timeout_ends_it() {
    for (connect, attempt, kind) in
        [(ms(200), MINUTE, ErrorKind::Network), (MINUTE, ms(200), ErrorKind::Timeout)]
    {
        let (address, sockets) = listen_in_silence().await;
        let builder = builder(&format!("https://{address}")).proxy(format!("http://{address}"));
        let retry = RetryOptions::default().attempts(2).base_delay(ms(1));
        let client = builder.connect_timeout(connect).timeout(attempt).retry(retry).build();
        let error = call(&client.unwrap(), &CREATE).await.unwrap_err();
        assert_eq!((error.kind(), error.outcome_unknown(), sockets.len()), (kind, false, 2));
    }
}

#[tokio::test]
async fn a_write_that_times_out_on_a_connection_is_not_repeated() {
    let (address, sockets) = listen_in_silence().await;
    let client = builder(&format!("http://{address}")).timeout(ms(500)).build().unwrap();
    let bare = client.request(Method::Post, "/x");
    for request in [bare, client.request(Method::Post, "/x").json(&[1])] {
        let error = request.await.unwrap_err();
        assert_eq!((error.kind(), error.outcome_unknown()), (ErrorKind::Timeout, true));
    }
    assert_eq!(sockets.len(), 2);
}

#[tokio::test]
async fn a_write_with_no_body_states_its_length_and_a_read_does_not() {
    let (url, mut heads) = listen("HTTP/1.1 204 x\r\nconnection: close\r\n\r\n".into()).await;
    let client = builder(&url).build().unwrap();
    for method in [Method::Post, Method::Put, Method::Patch, Method::Delete, Method::Get] {
        client.request(method, "/x").await.unwrap();
        let head = heads.recv().await.unwrap();
        assert_eq!(head.contains("content-length: 0\r\n"), method != Method::Get, "{head}");
        assert!(!head.contains("transfer-encoding"), "{head}");
    }
}
