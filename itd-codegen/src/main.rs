//! The `itd-codegen` program: each command is a call into the library.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use itd_codegen::{Diagnostics, Import, Runtime, Spec};

/// Generates a typed, rate-limited Rust client from a YAML spec
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 done, 1 bad spec or file, 2 bad usage, 3 breaking change"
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
        /// The folder of the crate; files in it that were not generated are left alone
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Where the crate gets itd-runtime
        #[arg(long, value_name = "PATH_OR_GIT_URL")]
        runtime: Runtime,
    },
    /// Write a spec for an OpenAPI 3.0 or 3.1 document
    Import {
        /// The document, in JSON or YAML
        document: PathBuf,
        /// The folder of the spec; an api.yaml that is there is kept
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Take only the operations with these tags, ids or paths; `*` stands for any text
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
        // If standard error is closed too, the exit code is all that is left to say.
        let _ = io::stderr().write_all(format!("{label}{error:#}\n").as_bytes());
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Check { spec } => print(load_and_warn(spec).map(|_| "the spec has no errors")?)?,
        Command::Generate { spec, out, runtime } => {
            let changes = load_and_warn(spec)?.generate(&out, &runtime)?;
            print(format_args!("{changes}the crate in {} is up to date", out.display()))?;
        }
        Command::Import { document, out, only } => {
            print(Import::run(&document, &out, &only)?)?;
            // The user's own file may name what the document no longer has.
            load_and_warn(Import::spec(&out))?;
        }
        Command::Openapi { spec } => print(Spec::load(spec)?.openapi().trim_end())?,
        Command::Diff { old, new } => {
            let diff = Spec::load(old)?.diff(&Spec::load(new)?);
            print(&diff)?;
            if diff.is_breaking() {
                return Ok(ExitCode::from(3));
            }
        }
        Command::Schema => print(Spec::json_schema().trim_end())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn load_and_warn(path: PathBuf) -> Result<Spec, Diagnostics> {
    let spec = Spec::load(path)?;
    for warning in spec.warnings() {
        // A closed standard error is no reason to refuse a good spec.
        let _ = io::stderr().write_all(format!("{warning}\n\n").as_bytes());
    }
    Ok(spec)
}

/// A reader that has stopped reading, as `head` does, is not an error.
fn print(text: impl Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
