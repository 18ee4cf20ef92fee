//! Paces a reqwest client with the middleware.
//!
//! `cargo run -p itd-limiter --features reqwest-middleware --example reqwest-middleware`

mod server;

use std::time::{Duration, Instant};

use itd_limiter::{Bucket, Limiter, LimiterMiddleware, Limits, Route};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = server::start().await?;
    let limits = Limits::new("acme")
        .bucket(Bucket::new("search", 5).window(Duration::from_secs(1)))
        .route(Route::new("GET", "/search/{page}").bucket("search"));
    let client = reqwest::Client::builder().no_proxy();
    let client = LimiterMiddleware::client(Limiter::new(limits)?, client)?.build();

    let began = Instant::now();
    for page in 1..=12 {
        let reply = client.get(format!("{url}/search/{page}")).send().await?.error_for_status()?;
        println!("{:.1} s  page {page}: {}", began.elapsed().as_secs_f64(), reply.status());
    }
    Ok(())
}
