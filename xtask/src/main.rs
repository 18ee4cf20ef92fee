//! Development tasks of this workspace.
//!
//! It depends on the generator alone, so it builds while generated code is broken or missing.

mod changelog;
mod codegen;
mod fastapi;
mod released;
mod round_trip;
mod sample_crate;
mod samples;

use std::path::{Path, PathBuf};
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
    /// Send and read seeded instances of a document's schemas with its imported client
    RoundTrip {
        /// OpenAPI 3 documents, each in one file; by default the samples
        documents: Vec<PathBuf>,
        /// How many instances of each schema
        #[arg(long, default_value_t = 8)]
        instances: u32,
    },
    /// Import and call a real FastAPI application, change it, and do so again
    Fastapi,
    /// Run the last release's samples and examples on today's crates, and compare the specs
    Released,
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
        Task::RoundTrip { mut documents, instances } => {
            if documents.is_empty() {
                documents = samples::documents(root)?;
            }
            documents.iter().try_for_each(|document| round_trip::check(root, document, instances))
        }
        Task::Fastapi => fastapi::check(root),
        Task::Released => released::check(root),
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

/// The build folder that this program was built in.
fn target_folder() -> Result<PathBuf> {
    let program = std::env::current_exe()?;
    Ok(program.ancestors().nth(2).context("xtask is outside a build folder")?.to_owned())
}

fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

fn finish(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} failed with {status}");
    Ok(())
}
