//! A backend whose users each bring an access token, against a mock that it starts.
//!
//! Run it with `cargo run -p itd-api --example backend`.

use std::error::Error;
use std::time::Duration;

use futures_util::future::join_all;
use itd_api::{ErrorKind, ItdClient, RateLimitOptions};
use itd_mock::ItdMock;

/// What a web framework would call for `POST /comments`. It gives a status and a body.
async fn comment(itd: &ItdClient, token: &str, post: &str, text: &str) -> (u16, String) {
    match itd.with_access_token(token).posts().comment(post, text).await {
        Ok(comment) => (201, comment.id.to_string()),
        Err(error) => match (error.kind(), error.wait()) {
            (ErrorKind::Unauthorized, _) => (401, "sign in again".to_owned()),
            (ErrorKind::RateLimited, Some(wait)) => {
                (429, format!("try in {} s", wait.as_secs() + 1))
            }
            _ => (502, error.to_string()),
        },
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mock = ItdMock::new();
    let server = mock.serve().await?;
    let post = mock.demo().post("What are you building?")?;

    // One client for the whole program. It has no token of its own.
    let itd = ItdClient::builder()
        .base_url(server.url())
        .rate_limit(RateLimitOptions::recommended())
        .max_wait(Duration::from_secs(10))
        .build()?;

    // A user may comment five times in a minute. Alice has a new token each time, and it is still
    // her sixth comment that is turned away, before it is sent.
    let alice = mock.user("alice")?;
    for expected in [201, 201, 201, 201, 201, 429] {
        let (status, body) = comment(&itd, &alice.login().access_token, &post, "A bot").await;
        println!("alice: {status} {body}");
        assert_eq!(status, expected);
    }

    // That holds nobody else up.
    let tokens = [mock.user("bob")?.login().access_token, "expired".to_owned()];
    let answers = join_all(tokens.iter().map(|token| comment(&itd, token, &post, "A site"))).await;
    for (name, (status, body)) in ["bob", "a stranger"].iter().zip(&answers) {
        println!("{name}: {status} {body}");
    }
    assert_eq!([answers[0].0, answers[1].0], [201, 401]);

    println!("The server refused {} calls for their rate.", mock.refusals());
    itd.close().await;
    Ok(())
}
