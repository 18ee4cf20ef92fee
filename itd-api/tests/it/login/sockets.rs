//! How many connections many users hold.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::future::try_join_all;
use itd_api::{ItdAccounts, RateLimitOptions};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::*;

/// Answers each request with a 204, and counts the connections that it has ever had.
async fn serve() -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, count) = (format!("http://{}", listener.local_addr().unwrap()), Arc::default());
    let connections: Arc<AtomicUsize> = Arc::clone(&count);
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            connections.fetch_add(1, Relaxed);
            tokio::spawn(async move {
                let mut lines = BufReader::new(socket).lines();
                while let Ok(Some(line)) = lines.next_line().await {
                    if line.is_empty() {
                        _ = lines.get_mut().write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await;
                    }
                }
            });
        }
    });
    (url, count)
}

#[tokio::test]
async fn two_thousand_tokens_open_fewer_than_25_connections() {
    for by_accounts in [false, true] {
        let (url, connections) = serve().await;
        let template = ItdClient::builder()
            .base_url(url)
            .rate_limit(RateLimitOptions::default().ceilings(false));
        let (itd, accounts) = (template.clone().build().unwrap(), ItdAccounts::new(template));
        let users =
            (0..2000).map(|number| format!("user-{number}")).map(|token| match by_accounts {
                true => accounts.add(&token, |user| user.access_token(&token)).unwrap(),
                false => itd.with_access_token(token),
            });
        try_join_all(users.map(|user| user.posts().remove("1").into_future())).await.unwrap();
        println!("by accounts: {by_accounts}, connections: {connections:?}");
        assert!(connections.load(Relaxed) < 25, "{connections:?}");
    }
}
