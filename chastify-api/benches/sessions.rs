//! What 100,000 short-lived sessions leave behind, in virtual time.

use std::time::Duration;

use chastify_api::runtime::{Body, BoxFuture, TransportError};
use chastify_api::{ChastifyClient, Error, MemoryStore, RateLimitOptions, Transport};
use peak_alloc::PeakAlloc;
use tokio::time::sleep;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

struct Agreeable;

impl Transport for Agreeable {
    fn send(
        &self,
        _: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async { Ok(http::Response::new("{}".into())) })
    }
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> Result<(), Error> {
    let shared = RateLimitOptions::default().store(MemoryStore::new());
    for (name, options) in [("no store", RateLimitOptions::default()), ("a store", shared)] {
        let builder = ChastifyClient::builder().transport(Agreeable).api_key("key");
        let chastify = builder.rate_limit(options).build()?;
        HEAP.reset_peak_usage();
        let before = HEAP.current_usage_as_kb();
        for session in 0..100_000 {
            chastify.session(session.to_string(), "token").state().get().await?;
            sleep(Duration::from_millis(10)).await;
        }
        sleep(Duration::from_secs(300)).await;
        // A store forgets when it is next used.
        chastify.session("last", "token").state().get().await?;

        let (peak, left) = (HEAP.peak_usage_as_kb() - before, HEAP.current_usage_as_kb() - before);
        println!(
            "100,000 sessions, 100 a second, {name}: {peak:.0} KiB at the peak, {left:.0} KiB left"
        );
    }
    Ok(())
}
