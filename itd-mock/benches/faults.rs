//! 100,000 typed calls against a mock that fails in every way it can, and the memory they take.
//!
//! It panics if a call hangs, a slot leaks, a post is made twice, a result misreports a write or an
//! error shows a secret.
#![allow(clippy::unwrap_used)]

#[path = "../tests/it/fault_run.rs"]
mod fault_run;

use std::time::Instant;

use itd_api::Pacing;

const ROUNDS: usize = 10;
const CALLS: usize = 10_000;

#[tokio::main(flavor = "multi_thread", worker_threads = 4)]
async fn main() {
    let (mut run, start) = (fault_run::Run::start(Pacing::Adaptive, 1).await, Instant::now());
    println!("{:>8} {:>8} {:>16}", "calls", "seconds", "resident memory");
    for round in 1..=ROUNDS {
        run.round(CALLS).await;
        let (seconds, memory) = (start.elapsed().as_secs_f64(), resident_memory());
        println!(
            "{:>8} {seconds:>8.1} {:>16}",
            round * CALLS,
            memory.as_deref().unwrap_or("unknown")
        );
    }
    run.fill_every_slot().await;

    println!("\n{:>8}  ending", "calls");
    for (ending, calls) in &run.endings {
        println!("{calls:>8}  {ending}");
    }
    println!(
        "\n429s: {}. No call hung, no slot leaked, no post was made twice.",
        run.mock.refusals()
    );
}

/// Of the client and the mock together. Only Linux tells.
fn resident_memory() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.trim().to_owned())
}
