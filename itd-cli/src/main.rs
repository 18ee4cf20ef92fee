//! The itd command: call итд.com from a terminal or a script.

mod args;
mod commands;
mod failure;
#[rustfmt::skip]
mod generated;
mod interrupt;
mod operation;
mod settings;
mod terminal;
mod write_log;

use std::process::ExitCode;

use itd_api::runtime::watch_writes;
use tokio::runtime::Builder;

use self::args::Cli;
use self::commands::Command;
use self::terminal::stderr;

fn main() -> std::io::Result<ExitCode> {
    let Cli { command, settings } = Cli::read();
    stderr::init(settings.quiet, settings.verbose);
    let signing_in = matches!(command, Command::Login(_));

    // The bound keeps a batch of uploads from starting a thread for each file.
    let runtime = Builder::new_current_thread().max_blocking_threads(16).enable_all().build()?;
    let work = commands::run(command, &settings);
    let result = runtime.block_on(watch_writes(write_log::of_environment(), work));
    // A thread may still be blocked on standard input, and would keep the program from ending.
    runtime.shutdown_background();

    let code = result.map_or_else(|failure| failure.report(&settings, signing_in), |()| 0);
    stderr::flush();
    Ok(code.into())
}
