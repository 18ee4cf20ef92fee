//! Every pacing mode against every counting rule, in virtual time. Also draws `docs/pacing.svg`.

mod chart;
mod simulation;

use std::path::Path;
use std::time::{Duration, Instant};

use itd_runtime::{Counting, Pacing};
use simulation::{Knowledge, Scenario, Workload, geometric_mean};

/// Each cell is run from this many phases of the server's window, each with its own seed.
const PHASES: u64 = 10;

type Client = (Pacing, Knowledge);

const REACT: Client = (Pacing::React, Knowledge::Unknown);
const ADAPTIVE: Client = (Pacing::Adaptive, Knowledge::Unknown);
const REMEMBERED: Client = (Pacing::Adaptive, Knowledge::Remembered);

fn main() -> std::io::Result<()> {
    let started = Instant::now();
    modes();
    rules();
    hardships();
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    if docs.is_dir() {
        std::fs::write(docs.join("pacing.svg"), chart::draw())?;
    }
    println!("Simulated in {:.1?}.", started.elapsed());
    Ok(())
}

fn modes() {
    println!("| Mode | Refused per 100 calls | Wait | Finish |\n|---|---|---|---|");
    for (name, client) in [
        ("`Off`", (Pacing::Off, Knowledge::Unknown)),
        ("`React`", REACT),
        ("`Smooth`", (Pacing::Smooth, Knowledge::Unknown)),
        ("`Adaptive`, rule unknown", ADAPTIVE),
        ("`Adaptive`, rule declared", (Pacing::Adaptive, Knowledge::Declared)),
        ("`Adaptive`, rule remembered", REMEMBERED),
    ] {
        let Score { refused, wait, finish } = score(client, &Workload::ordinary(), Counting::ALL);
        println!("| {name} | {refused:.1} | {wait:.3} | {finish:.3} |");
    }
    println!();
}

fn rules() {
    let names: Vec<_> = Counting::ALL.iter().map(|rule| rule.as_str()).collect();
    println!("| Wait: unknown / remembered | {} |", names.join(" | "));
    println!("|---|{}", "---|".repeat(names.len()));
    for workload in Workload::ordinary().chunks(1) {
        let cells = Counting::ALL.chunks(1).map(|rule| {
            let [unknown, remembered] =
                [ADAPTIVE, REMEMBERED].map(|c| score(c, workload, rule).wait);
            format!("{unknown:.2} / {remembered:.2}")
        });
        println!("| {} | {} |", workload[0].name, cells.collect::<Vec<_>>().join(" | "));
    }
    println!();
}

fn hardships() {
    println!(
        "| Refused per 100 calls / wait | `React` | `Adaptive`, unknown | `Adaptive`, remembered |"
    );
    println!("|---|---|---|---|");
    for workload in [Workload::awkward(), Workload::unforeseeable()].concat().chunks(1) {
        let cells = [REACT, ADAPTIVE, REMEMBERED].map(|client| {
            let Score { refused, wait, .. } = score(client, workload, Counting::ALL);
            format!("{refused:.1} / {wait:.2}")
        });
        println!("| {} | {} |", workload[0].name, cells.join(" | "));
    }
    println!();
}

struct Score {
    /// Per 100 calls.
    refused: f64,
    wait: f64,
    finish: f64,
}

fn score((pacing, knowledge): Client, workloads: &[Workload], rules: &[Counting]) -> Score {
    let (mut calls, mut refused, mut waits, mut finishes) = (0, 0, Vec::new(), Vec::new());
    for workload in workloads {
        for &counting in rules {
            for seed in 0..PHASES {
                let phase = Duration::from_millis(2300 + seed * 60_000 / PHASES);
                let scenario = Scenario { workload, pacing, knowledge, counting, phase, seed };
                let (run, ideal) = (scenario.run(), scenario.ideal());
                calls += ideal.arrivals.len();
                refused += run.refused();
                waits.push(run.wait_efficiency(&ideal));
                finishes.push(run.finish_efficiency(&ideal));
            }
        }
    }
    let refused = 100.0 * refused as f64 / calls as f64;
    Score { refused, wait: geometric_mean(waits), finish: geometric_mean(finishes) }
}
