//! Development tasks of this workspace.
//!
//! It depends on the generator alone, so it builds while generated code is broken or missing.

mod codegen;
mod samples;

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Development tasks of this workspace")]
enum Task {
    /// Regenerate code and reference pages from the specs
    Codegen {
        /// Write nothing, and fail if a file is stale, missing or left over
        #[arg(long)]
        check: bool,
    },
    /// Regenerate, then show the client pacing itself against the mock
    Demo,
    /// Generate a crate from each sample spec, then lint, document and test it
    Samples,
    /// Run the benchmarks
    Bench {
        /// Run only the one with this name
        name: Option<String>,
        /// Arguments for it
        #[arg(last = true)]
        arguments: Vec<String>,
    },
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    // Read when it runs, not when it was built: two checkouts may share a build folder.
    let xtask = std::env::var_os("CARGO_MANIFEST_DIR").context("run this as `cargo xtask`")?;
    let root = Path::new(&xtask).parent().context("xtask is outside its workspace")?;
    std::env::set_current_dir(root)?;
    match task {
        Task::Codegen { check: true } => codegen::check(root),
        Task::Codegen { check: false } => codegen::write(root),
        Task::Demo => {
            codegen::write(root)?;
            finish(cargo().args(["run", "--package", "itd-cli", "--", "demo"]))
        }
        Task::Samples => samples::check(root),
        Task::Bench { name, arguments } => {
            let mut bench = cargo();
            match name {
                Some(name) => {
                    bench.args(["bench", "--package", &owner(root, &name)?, "--bench", &name])
                }
                None => bench.args(["bench", "--workspace", "--bench", "*"]),
            };
            finish(bench.arg("--").args(arguments))
        }
    }
}

/// The package with this benchmark. With the whole workspace, cargo would build every crate's
/// features into it.
fn owner(root: &Path, benchmark: &str) -> Result<String> {
    let packages = root.read_dir()?.flatten();
    let mut owners = packages.filter(|package| {
        let path = package.path().join("benches").join(benchmark);
        path.with_extension("rs").is_file() || path.join("main.rs").is_file()
    });
    let owner = owners.next().with_context(|| format!("there is no benchmark {benchmark:?}"))?;
    Ok(owner.file_name().to_string_lossy().into_owned())
}

fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

fn finish(command: &mut Command) -> Result<()> {
    let status = command.status().context("cannot start cargo")?;
    ensure!(status.success(), "cargo failed with {status}");
    Ok(())
}
