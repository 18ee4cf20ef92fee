//! Long queues.

use std::time::Instant;

use futures_util::FutureExt;
use itd_api::runtime::{Body, BoxFuture, TransportError};
use itd_api::{ItdClient, Pending, RateLimitOptions, Transport};

use crate::{Result, median};

/// Answers when it is polled a second time, so that the first calls fill the slots.
struct Instantly;

impl Transport for Instantly {
    fn send(
        &self,
        _: http::Request<Body>,
    ) -> BoxFuture<'_, std::result::Result<http::Response<Body>, TransportError>> {
        Box::pin(async {
            tokio::task::yield_now().await;
            Ok(http::Response::new(Body::default()))
        })
    }
}

fn client() -> Result<ItdClient> {
    let builder = ItdClient::builder().transport(Instantly).access_token("token");
    Ok(builder.rate_limit(RateLimitOptions::default().ceilings(false)).build()?)
}

fn queue(itd: &ItdClient, calls: usize) -> Vec<Pending<()>> {
    let start = |_| {
        let mut call = itd.posts().remove("0b6f1c52-7d0e-4a38-9c11-5e2a8d3f4b67").into_future();
        assert!(tokio::task::unconstrained(&mut call).now_or_never().is_none());
        call
    };
    let waiting = (0..calls).map(start).collect();
    let state = &itd.rate_limit_state()[0];
    assert_eq!(state.active + state.pending, calls);
    waiting
}

pub(crate) async fn memory() -> Result {
    const CALLS: usize = 200_000;
    let itd = client()?;
    let before = resident()?;
    let _waiting = queue(&itd, CALLS);
    println!("a waiting call: {} bytes of resident memory", (resident()? - before) / CALLS);
    Ok(())
}

pub(crate) async fn scaling() -> Result {
    let (mut few, mut many) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        few.push(cycle(100_000).await?);
        many.push(cycle(1_000_000).await?);
    }
    let (few, many) = (median(few), median(many));
    let ratio = many / few;
    println!(
        "queue, cancel half, drain: 100,000 in {few:.2} s, 1,000,000 in {many:.2} s: {ratio:.1}x"
    );
    Ok(())
}

async fn cycle(calls: usize) -> Result<f64> {
    let (itd, start) = (client()?, Instant::now());
    let kept: Vec<_> = queue(&itd, calls).into_iter().step_by(2).collect();
    for call in kept {
        call.await?;
    }
    Ok(start.elapsed().as_secs_f64())
}

/// Linux only.
fn resident() -> Result<usize> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse::<usize>()? * 1024)
}
