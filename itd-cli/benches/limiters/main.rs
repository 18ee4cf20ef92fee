//! Backlogs through `itd proxy` to real rate limiters. It fails if a call is lost, or if one is
//! refused although the limit was told.

mod cells;
mod servers;
#[path = "../support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Method;

use self::cells::{CELLS, Cell};
use self::servers::Rate;
use self::support::{Program, client};

/// A call that takes longer is lost.
const PATIENCE: Duration = Duration::from_secs(150);
/// Cells mostly wait, so several can run side by side.
const CELLS_AT_ONCE: usize = 4;

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    itd: Program,

    /// Fewer cells and shorter backlogs
    #[arg(long)]
    short: bool,

    /// Only the cells whose name has this text
    #[arg(long, value_name = "TEXT", default_value = "")]
    cells: String,
}

struct Score {
    calls: u32,
    refused: usize,
    lost: usize,
    /// The least mean wait that the server allows, divided by the mean wait.
    efficiency: f64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    let is_chosen =
        |cell: &&Cell| cell.name.contains(&args.cells) && (cell.is_in_short_form || !args.short);
    let cells: Vec<_> = CELLS.iter().filter(is_chosen).collect();
    ensure!(!cells.is_empty(), "no cell has that name");
    let runs = stream::iter(&cells).map(|cell| run(&args, cell)).buffered(CELLS_AT_ONCE);
    let scores: Vec<_> = runs.try_collect().await?;

    println!("| Server | Limit | Told | Calls | Refused | Lost | Efficiency |");
    println!("|---|---|---|---|---|---|---|");
    let mut failed = Vec::new();
    for (cell, Score { calls, refused, lost, efficiency }) in cells.iter().zip(&scores) {
        let (Cell { name, rate: Rate(limit, window), .. }, told) =
            (cell, if cell.is_told { "yes" } else { "no" });
        println!(
            "| {name} | {limit} in {window} s | {told} | {calls} | {refused} | {lost} | {efficiency:.2} |"
        );
        if *lost > 0 || cell.is_told && *refused > 0 {
            failed.push(name);
        }
    }
    let mean = scores.iter().map(|score| score.efficiency.ln()).sum::<f64>() / scores.len() as f64;
    println!("\nEfficiency overall (geometric mean): {:.2}", mean.exp());
    ensure!(failed.is_empty(), "calls were lost, or refused under a told limit: {failed:?}");
    Ok(())
}

async fn run(args: &Args, cell: &Cell) -> Result<Score> {
    let Cell { limiter, rate, declared: Rate(limit, window), bucket, rate_limit, .. } = *cell;
    let server = limiter.start(rate).await?;
    let limits = format!(
        "buckets: {{ default: {{ limit: {limit}, window: {window}s, {bucket} }} }}\nrate_limit: {{ {rate_limit} }}"
    );
    let (proxy, client) = (args.itd.proxy(&server, &limits).await?, client()?);

    let windows = if args.short { 3 } else { 5 };
    let (calls, began) = (rate.0 * windows, Instant::now());
    let call = async |id| {
        let method = if cell.is_write { Method::POST } else { Method::GET };
        let request =
            client.request(method, format!("{}/items/{id}", proxy.url())).timeout(PATIENCE);
        request.send().await.is_ok_and(|reply| reply.status() == 200).then(|| began.elapsed())
    };
    let waits = join_all((0..calls).map(call)).await;

    // The server's own log is the judge. It writes a line after the reply.
    tokio::time::sleep(Duration::from_millis(500)).await;
    let log = server.log()?;
    let logged =
        |status| log.lines().filter(|line| line.strip_prefix("status ") == Some(status)).count();
    let done = waits.iter().flatten().count();
    ensure!(logged("200") >= done, "{}: more calls succeeded than the server admitted", cell.name);
    let least: f64 = (0..calls).map(|index| limiter.earliest(rate, index)).sum();
    let waited: Duration = waits.iter().map(|wait| wait.unwrap_or(PATIENCE)).sum();
    let (refused, lost) = (logged("429") + logged("503"), waits.len() - done);
    Ok(Score { calls, refused, lost, efficiency: least / waited.as_secs_f64() })
}
