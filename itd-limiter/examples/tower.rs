//! Paces hyper's client with the tower layer.
//!
//! `cargo run -p itd-limiter --features tower --example tower`

mod server;

use std::time::{Duration, Instant};

use axum::body::Body;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use itd_limiter::http::Request;
use itd_limiter::{Bucket, Limiter, LimiterLayer, Limits, Route};
use tower::{ServiceBuilder, ServiceExt};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let url = server::start().await?;
    let limits = Limits::new("acme")
        .bucket(Bucket::new("search", 5).window(Duration::from_secs(1)))
        .route(Route::new("GET", "/search/{page}").bucket("search"));
    let client = ServiceBuilder::new()
        .layer(LimiterLayer::new(Limiter::new(limits)?))
        .service(Client::builder(TokioExecutor::new()).build_http());

    let began = Instant::now();
    for page in 1..=12 {
        let request = Request::get(format!("{url}/search/{page}")).body(Body::empty())?;
        let status = client.clone().oneshot(request).await?.status();
        println!("{:.1} s  page {page}: {status}", began.elapsed().as_secs_f64());
        assert!(status.is_success());
    }
    Ok(())
}
