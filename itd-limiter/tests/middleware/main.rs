//! The limiter inside other libraries' clients.
#![cfg(any(feature = "reqwest-middleware", feature = "tower"))]
#![allow(clippy::unwrap_used)]

#[cfg(feature = "reqwest-middleware")]
mod reqwest;
#[cfg(feature = "tower")]
mod tower;

use itd_limiter::{Bucket, Charge, Limiter, Limits, Route};

fn limiter() -> Limiter {
    let limits = Limits::new("acme")
        .bucket(Bucket::new("default", 100))
        .bucket(Bucket::new("search", 2))
        .route(Route::new("GET", "/search/{page}").bucket("search"));
    Limiter::new(limits).unwrap()
}

/// The units that are spent of `default` and of `search`.
async fn spent(limiter: &Limiter) -> Vec<u32> {
    let quota = limiter.quota(&Charge::default()).await;
    quota.iter().map(|quota| quota.limit - quota.available).collect()
}
