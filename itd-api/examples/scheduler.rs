//! Publishes 40 posts with pictures for two accounts, as fast as the limits allow.
//!
//! It runs against the in-process mock on a paused clock, so its ten minutes take a moment. For the
//! real server, leave out `transport` and `start_paused`.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use itd_api::{ItdAccounts, ItdClient, Operation, RateLimitOptions, Upload};
use itd_mock::{Fault, ItdMock};
use tokio::time::Instant;

const DOT: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\xff\x66\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
const NAMES: [&str; 2] = ["alice", "bob"];
const POSTS: usize = 40;
const PICTURES: usize = 4;

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> anyhow::Result<()> {
    let mock = ItdMock::new();
    let accounts = ItdAccounts::new(
        ItdClient::builder().transport(mock.clone()).rate_limit(RateLimitOptions::recommended()),
    );
    for name in NAMES {
        let refresh_token = mock.user(name)?.login().refresh_token;
        accounts.get(name)?.login().with_refresh_token(refresh_token).await?;
    }
    // One upload meets a bad gateway, and is sent again.
    mock.inject(Fault::status(502).on("files.upload"))?;

    // The accounts leave from one address, so they share the quota for uploads.
    let plan = [(Operation::PostsCreate, POSTS / 2), (Operation::FilesUpload, POSTS * PICTURES)];
    println!("this should take {:.0?}", accounts.get("alice")?.estimate_plan(plan).await?);

    // Start every post at once. The client sends each account's in this order, one at a time.
    let (began, mut posts) = (Instant::now(), FuturesUnordered::new());
    for (number, name) in (1..=POSTS).zip(NAMES.into_iter().cycle()) {
        let pictures = (1..=PICTURES).map(|n| Upload::bytes(format!("{number}-{n}.gif"), DOT));
        let post = accounts.get(name)?.posts().publish(format!("Post {number}")).attach(pictures);
        posts.push(async move { (number, name, post.await) });
    }
    while let Some((number, name, result)) = posts.next().await {
        let at = began.elapsed().as_secs();
        match result {
            Ok(post) => println!("{at:>4} s  {name} published post {number} as {}", post.id),
            Err(error) if error.outcome_unknown() => {
                println!("{at:>4} s  look for post {number} on {name}'s wall: {error}");
            }
            Err(error) => println!("{at:>4} s  post {number} was not published: {error}"),
        }
    }
    accounts.close().await;

    for name in NAMES {
        let wall = mock.user(name)?.posts();
        let published = wall.iter().filter(|post| post.content.starts_with("Post "));
        assert_eq!(published.count(), POSTS / 2, "each post was published once");
    }
    assert_eq!(mock.refusals(), 0, "no request was refused");
    Ok(())
}
