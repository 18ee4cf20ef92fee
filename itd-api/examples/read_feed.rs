//! Reads the feed across pages, from a mock server that it starts.

use futures_util::{StreamExt, TryStreamExt};
use itd_api::{ItdClient, RateLimitOptions};
use itd_mock::ItdMock;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let server = ItdMock::new().serve().await?;
    let itd = ItdClient::builder()
        .base_url(server.url())
        .access_token("demo")
        .rate_limit(RateLimitOptions::recommended())
        .build()?;

    // A page is fetched only when it is reached, so this makes three requests.
    let mut posts = itd.posts().list().limit(10).items().take(25);
    while let Some(post) = posts.try_next().await? {
        // Debug formatting keeps other people's control codes away from the terminal.
        println!("{:?}: {:?}", post.author.display_name, post.text().to_markdown());
    }
    Ok(())
}
