//! The `itd-codegen` program: each command is a call into the library.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use itd_codegen::{Diagnostic, Diagnostics, Import, Runtime, Spec};

const NEEDS_ATTENTION: u8 = 3;

const UNPINNED: &str = "\
warning: this itd-codegen was not built from a commit, so it cannot tie the crate to its runtime, \
and `cargo update` may break it
  hint: name the commit, as in `--runtime URL#COMMIT`, or install with `cargo install --git`";

/// Generates a typed, rate-limited Rust client from a YAML spec
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 done, 1 bad spec or file, 2 bad usage, 3 a change needs attention"
)]
enum Command {
    /// List every error or warning in a spec
    Check {
        /// The spec's main file
        spec: PathBuf,
    },
    /// Write a crate with a client for a spec
    Generate {
        /// The spec's main file
        spec: PathBuf,
        /// The folder of the crate; what you added to it is left alone
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Where the crate gets itd-runtime; a URL is pinned to this program's commit
        #[arg(long, value_name = "PATH_OR_GIT_URL")]
        runtime: Runtime,
        /// Write nothing, and fail if the crate is not up to date
        #[arg(long)]
        check: bool,
    },
    /// Write a spec for an OpenAPI 3 or Swagger 2.0 document, and say what has changed
    Import {
        /// The document, in JSON or YAML
        document: PathBuf,
        /// The folder of the spec; its api.yaml is kept, and its overlay.yaml is applied
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Take only the operations with these tags, ids or paths; `*` stands for any text.
        /// Later imports remember it
        #[arg(long, value_name = "PATTERN", value_delimiter = ',', num_args = 1..)]
        only: Vec<String>,
    },
    /// Print a spec as OpenAPI 3.1, in JSON
    Openapi {
        /// The spec's main file
        spec: PathBuf,
    },
    /// List what changed, and fail if code written for the old spec would break
    Diff {
        /// The spec as it was
        old: PathBuf,
        /// The spec as it is
        new: PathBuf,
    },
    /// Print the JSON Schema of a spec, for editors
    Schema,
}

fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|error| {
        let label = if error.is::<Diagnostics>() { "" } else { "error: " };
        print_error(format_args!("{label}{error:#}"));
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Check { spec } => print(load_and_warn(spec).map(|_| "the spec has no errors")?)?,
        Command::Generate { spec, out, runtime, check } => {
            let spec = load_and_warn(spec)?;
            if runtime.is_unpinned() {
                print_error(UNPINNED);
            }
            let changes = match check {
                true => spec.compare_crate(&out, &runtime)?,
                false => spec.generate(&out, &runtime)?,
            };
            if check && !changes.is_empty() {
                print_error(format_args!("{changes}error: the crate is stale; generate it again"));
                return Ok(ExitCode::FAILURE);
            }
            print(format_args!("{changes}the crate in {} is up to date", out.display()))?;
        }
        Command::Import { document, out, only } => {
            let import = Import::run(&document, &out, &only)?;
            warn(import.warnings());
            print(&import)?;
            if import.needs_attention() {
                return Ok(ExitCode::from(NEEDS_ATTENTION));
            }
        }
        Command::Openapi { spec } => print(Spec::load(spec)?.openapi().trim_end())?,
        Command::Diff { old, new } => {
            let diff = Spec::load(old)?.diff(&Spec::load(new)?);
            print(&diff)?;
            if diff.is_breaking() {
                return Ok(ExitCode::from(NEEDS_ATTENTION));
            }
        }
        Command::Schema => print(Spec::json_schema().trim_end())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn load_and_warn(path: PathBuf) -> Result<Spec, Diagnostics> {
    let spec = Spec::load(path)?;
    warn(spec.warnings());
    Ok(spec)
}

fn warn(warnings: &[Diagnostic]) {
    for warning in warnings {
        print_error(format_args!("{warning}\n"));
    }
}

/// A reader that has stopped reading, as `head` does, is not an error.
fn print(text: impl Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// If standard error is closed, the exit code is all that is left to say.
fn print_error(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}
