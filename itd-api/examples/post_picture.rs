//! Posts formatted text with a picture, to a mock server that it starts.
//! Pass a file's path to send that in place of the built-in dot.

use itd_api::{ItdClient, RateLimitOptions, Text, Upload};
use itd_mock::ItdMock;

const DOT: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\xff\x66\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let server = ItdMock::new().serve().await?;
    let itd = ItdClient::builder()
        .base_url(server.url())
        .access_token("demo")
        .rate_limit(RateLimitOptions::recommended())
        .build()?;

    let picture = match std::env::args_os().nth(1) {
        Some(path) => Upload::path(path),
        None => Upload::bytes("dot.gif", DOT),
    };
    let post = itd
        .posts()
        .publish(Text::from_markdown("🦀 **Привет** from ||Rust||"))
        .attach(picture)
        .on_progress(|progress| println!("sent {} of {} bytes", progress.sent, progress.total))
        .await?;

    println!("posted {}: {}", post.id, post.text().to_html());
    for attachment in post.attachments.iter().flatten() {
        println!("with {}", attachment.url);
    }
    Ok(())
}
