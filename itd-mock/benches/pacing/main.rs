//! Every pacing mode against every counting rule, in virtual time. Also draws `docs/pacing.svg`.
//! The arguments `modes`, `rules`, `hardships`, `neighbours`, `servers`, `vendors` and `chart` each
//! choose one part.

mod chart;
mod simulation;

use std::path::Path;
use std::time::Instant;

use itd_limiter::{Counting, Pacing};
use simulation::{Batch, Knowledge, RealServer, Run, Scenario, Workload, geometric_mean};

/// Each cell is run from this many phases of the server's window, each with its own seed.
const PHASES: u64 = 10;

type Client = (Pacing, Knowledge);

const REACT: Client = (Pacing::React, Knowledge::Unknown);
const ADAPTIVE: Client = (Pacing::Adaptive, Knowledge::Unknown);
const REMEMBERED: Client = (Pacing::Adaptive, Knowledge::Remembered);

fn main() -> std::io::Result<()> {
    let started = Instant::now();
    let chosen: Vec<_> = std::env::args().skip(1).filter(|name| !name.starts_with('-')).collect();
    let is_chosen = |name| chosen.is_empty() || chosen.iter().any(|other| other == name);
    let tables = [
        ("modes", modes as fn()),
        ("rules", rules),
        ("hardships", hardships),
        ("neighbours", neighbours),
        ("servers", servers),
        ("vendors", vendors),
    ];
    tables.iter().filter(|(name, _)| is_chosen(*name)).for_each(|(_, table)| table());
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    if is_chosen("chart") && docs.is_dir() {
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
        ("`Adaptive`, rule and window start declared", (Pacing::Adaptive, Knowledge::Known)),
        ("`Adaptive`, rule remembered", REMEMBERED),
    ] {
        let Score { refused, wait, finish, .. } =
            score(client, &Workload::ordinary(), Counting::ALL);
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
    for workload in
        [Workload::awkward(), Workload::crowded(), Workload::unforeseeable()].concat().chunks(1)
    {
        let cells = [REACT, ADAPTIVE, REMEMBERED].map(|client| {
            let Score { refused, wait, .. } = score(client, workload, Counting::ALL);
            format!("{refused:.1} / {wait:.2}")
        });
        println!("| {} | {} |", workload[0].name, cells.join(" | "));
    }
    println!();
}

fn neighbours() {
    let names: Vec<_> = Counting::ALL.iter().map(|rule| rule.as_str()).collect();
    println!("| Refused per 100 calls / wait | {} |", names.join(" | "));
    println!("|---|{}", "---|".repeat(names.len()));
    let workloads = Workload::short_and_crowded();
    for (name, client) in [
        ("`React`", REACT),
        ("`Adaptive`, unknown", ADAPTIVE),
        ("`Adaptive`, remembered", REMEMBERED),
    ] {
        let cells = Counting::ALL.chunks(1).map(|rule| {
            let Score { refused, wait, .. } = score(client, &workloads, rule);
            format!("{refused:.1} / {wait:.2}")
        });
        println!("| {name} | {} |", cells.collect::<Vec<_>>().join(" | "));
    }
    println!();
}

fn servers() {
    println!(
        "| Server | Described by the spec and headers | Refused per 100 calls | Calls failed | Wait |"
    );
    println!("|---|---|---|---|---|");
    for RealServer { name, is_told, counting, knowledge, workloads } in RealServer::all() {
        let Score { refused, failures, wait, .. } =
            score((Pacing::Adaptive, knowledge), &workloads, &[counting]);
        let told = if is_told { "yes" } else { "no" };
        println!("| {name} | {told} | {refused:.1} | {failures} | {wait:.2} |");
    }
    println!();
}

fn vendors() {
    println!("| Preset, told no figure | Refused per 100 calls | Calls failed | Wait |");
    println!("|---|---|---|---|");
    for batch in Batch::all() {
        let runs: Vec<_> = (0..PHASES).map(|seed| batch.run(seed, seed % 2 == 1)).collect();
        let refused: usize = runs.iter().map(|run| run.refused).sum();
        let refused = 100.0 * refused as f64 / (runs.len() * batch.calls) as f64;
        let failed: usize = runs.iter().map(|run| run.failed).sum();
        let wait = geometric_mean(runs.iter().map(|run| run.wait));
        println!("| {} | {refused:.1} | {failed} | {wait:.2} |", batch.name);
    }
    println!();
}

struct Score {
    /// Per 100 calls.
    refused: f64,
    failures: usize,
    wait: f64,
    finish: f64,
}

fn score((pacing, knowledge): Client, workloads: &[Workload], rules: &[Counting]) -> Score {
    let phase = |seed| -> Vec<(Run, Run)> {
        let cells =
            workloads.iter().flat_map(|workload| rules.iter().map(move |rule| (workload, *rule)));
        let runs = cells.map(|(workload, counting)| {
            let thousandths = 38 + seed * 1000 / PHASES;
            let phase = workload.declared_window.mul_f64(thousandths as f64 / 1000.0);
            let scenario = Scenario { workload, pacing, knowledge, counting, phase, seed };
            (scenario.run(), scenario.ideal())
        });
        runs.collect()
    };
    let runs: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..PHASES).map(|seed| scope.spawn(move || phase(seed))).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("no run stalls")).collect()
    });
    let calls: usize = runs.iter().map(|(_, ideal)| ideal.arrivals.len()).sum();
    let refused: usize = runs.iter().map(|(run, _)| run.refused()).sum();
    Score {
        refused: 100.0 * refused as f64 / calls as f64,
        failures: runs.iter().map(|(run, _)| run.failures).sum(),
        wait: geometric_mean(runs.iter().map(|(run, ideal)| run.wait_efficiency(ideal))),
        finish: geometric_mean(runs.iter().map(|(run, ideal)| run.finish_efficiency(ideal))),
    }
}
