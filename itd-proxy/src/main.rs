//! The itd-proxy command: keeps a program in any language inside an API's rate limits.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use itd_proxy::command::{Interrupts, PacingArgs, Program, ProxyArgs};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const WRONG_INPUT: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Holds each request back until the API will admit it. Give its URL to your program as the base URL.
#[derive(Parser)]
#[command(name = "itd-proxy", version, about, long_about = None)]
struct Cli {
    #[command(flatten)]
    proxy: ProxyArgs,

    #[command(flatten)]
    pacing: PacingArgs,

    /// Show only errors
    #[arg(long, short)]
    quiet: bool,

    /// Log every reply and wait
    #[arg(long, short, conflicts_with = "quiet")]
    verbose: bool,
}

struct Terminal;

impl Program for Terminal {
    fn tell(&self, notice: &str) {
        // Nobody may be reading, and that is no reason to stop.
        let _ = writeln!(io::stderr(), "{notice}");
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    log_to_stderr(&cli);
    run(cli).await.unwrap_or_else(|error| {
        Terminal.tell(&format!("error: {error}"));
        WRONG_INPUT.into()
    })
}

async fn run(cli: Cli) -> Result<ExitCode, Box<dyn Error>> {
    if let Some(text) = cli.proxy.text_to_print() {
        writeln!(io::stdout(), "{text}")?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut interrupts = Interrupts::listen()?;
    let proxy = cli.proxy.bind(&cli.pacing, &Terminal)?;
    writeln!(io::stdout(), "{}", proxy.url())?;

    let drain = proxy.serve(interrupts.next()).await;
    tracing::info!("{}", Interrupts::WAITING);
    tokio::select! {
        () = drain.finish() => Ok(ExitCode::SUCCESS),
        () = interrupts.next() => Ok(INTERRUPTED.into()),
    }
}

/// Only our own crates' lines, as those of the HTTP libraries may show a header or a URL.
fn log_to_stderr(cli: &Cli) {
    let level = match (cli.quiet, cli.verbose) {
        (true, _) => Level::ERROR,
        (_, true) => Level::DEBUG,
        _ => Level::INFO,
    };
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target("itd_", level))
        .init();
}
