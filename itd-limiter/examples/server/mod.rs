//! The server that the examples call: it admits five searches in each second.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;

const LIMIT: u32 = 5;

/// Starts it on a free port, and returns its URL.
pub(crate) async fn start() -> std::io::Result<String> {
    let window = Arc::new(Mutex::new((Instant::now(), 0)));
    let search = async move || {
        let (began, used) = &mut *window.lock().expect("no handler panics");
        if began.elapsed() >= Duration::from_secs(1) {
            (*began, *used) = (Instant::now(), 0);
        }
        *used += 1;
        let status = if *used <= LIMIT { StatusCode::OK } else { StatusCode::TOO_MANY_REQUESTS };
        let remaining = LIMIT.saturating_sub(*used);
        (status, [("x-ratelimit-limit", LIMIT), ("x-ratelimit-remaining", remaining)])
    };
    let app = axum::Router::new().route("/search/{page}", axum::routing::get(search));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, app).into_future());
    Ok(url)
}
