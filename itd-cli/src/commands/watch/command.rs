//! Runs the user's command for a line.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::thread;
use std::time::Duration;

use itd_api::runtime::Backoff;
use itd_api::{Error, ErrorKind, ItdClient, RetryOptions};
use tempfile::NamedTempFile;
use tokio::time::sleep;

use crate::failure::{RATE_LIMITED, UNAVAILABLE, cannot};
use crate::terminal::{stderr, time};
use crate::write_log;

const BACKOFF: Backoff =
    Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(64) };
/// How often a command runs again while the server answers us. Only some of its routes may be down,
/// but other programs have the same exit codes: jq ends with 5 at any error in its filter.
const UNCONFIRMED_RERUNS: u32 = 4;

/// A program and its arguments.
#[derive(Clone)]
pub(super) struct UserCommand {
    program: OsString,
    arguments: Vec<OsString>,
    /// Whether its standard output is taken, and not left to be ours.
    takes_output: bool,
}

/// How a run has ended, if it has not failed for good.
pub(super) enum Outcome {
    /// With what it printed, if that is taken.
    Done(Vec<u8>),
    /// With the exit code of an `itd` that met an outage, and no write made.
    Outage(ExitStatus),
    /// The same, after a write that another run would repeat. The user has been told.
    GivenUp,
}

struct Run {
    output: Output,
    has_written: bool,
}

impl UserCommand {
    pub(super) fn new(words: &[OsString], takes_output: bool) -> Option<Self> {
        let (program, arguments) = words.split_first()?;
        Some(Self { program: program.clone(), arguments: arguments.to_vec(), takes_output })
    }

    pub(super) async fn run(&self, line: &[u8]) -> Result<Outcome, Error> {
        let command = self.clone();
        let line = line.to_vec();
        let ran = tokio::task::spawn_blocking(move || command.run_blocking(&line)).await;
        let Run { output, has_written } =
            ran.unwrap_or_else(|lost| Err(lost.into())).map_err(|it| self.failure(it))?;
        let outage_codes = [RATE_LIMITED, UNAVAILABLE].map(i32::from);
        match output.status.code() {
            Some(0) => Ok(Outcome::Done(output.stdout)),
            Some(code) if outage_codes.contains(&code) && has_written => {
                let failure = self.ended_with(output.status);
                stderr::say(&format!("warning: {failure}; it has posted, so it is not run again"));
                Ok(Outcome::GivenUp)
            }
            Some(code) if outage_codes.contains(&code) => Ok(Outcome::Outage(output.status)),
            _ => Err(self.ended_with(output.status)),
        }
    }

    fn run_blocking(&self, line: &[u8]) -> io::Result<Run> {
        let log = NamedTempFile::new()?.into_temp_path();
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env(write_log::VARIABLE, &log).stdin(Stdio::piped());
        if self.takes_output {
            command.stdout(Stdio::piped());
        }
        let mut child = command.spawn()?;
        let input = child.stdin.take();
        // It need not read its input, and may fill its output before it does.
        let output = thread::scope(|scope| {
            scope.spawn(|| input.map(|mut input| input.write_all(line)));
            child.wait_with_output()
        })?;
        Ok(Run { output, has_written: write_log::has_write(&log)? })
    }

    fn ended_with(&self, status: ExitStatus) -> Error {
        self.failure(io::Error::other(format!("it ended with {status}")))
    }

    fn failure(&self, cause: io::Error) -> Error {
        cannot(&format!("hand a line to {}", self.program.display()), cause)
    }
}

/// The runs for one line that have told of an outage.
#[derive(Default)]
pub(super) struct Outages {
    count: u32,
    /// After so many of them, the server answered us.
    unconfirmed: u32,
}

impl Outages {
    /// Sits out the pause after one more, and says so. It fails if the fault must be the command's.
    pub(super) async fn wait_out(
        &mut self,
        itd: &ItdClient,
        command: &UserCommand,
        status: ExitStatus,
    ) -> Result<(), Error> {
        self.count += 1;
        self.unconfirmed += u32::from(!is_server_out(itd).await);
        if self.unconfirmed > UNCONFIRMED_RERUNS {
            return Err(command.ended_with(status));
        }
        let pause = BACKOFF.jittered_pause(self.count);
        let when = time(pause);
        stderr::say(&format!(
            "warning: the command may have met an outage; it runs again in {when}"
        ));
        sleep(pause).await;
        Ok(())
    }
}

async fn is_server_out(itd: &ItdClient) -> bool {
    use ErrorKind::{Network, RateLimited, Server, Timeout, WebPage};
    let answer = itd.auth().check().fresh().retry(RetryOptions::none()).await;
    answer.is_err_and(|it| matches!(it.kind(), Network | RateLimited | Server | Timeout | WebPage))
}
