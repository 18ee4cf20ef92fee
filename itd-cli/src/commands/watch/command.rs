//! Runs the user's command for a line.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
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

/// One run of the command.
pub(super) struct Run {
    pub outcome: Outcome,
    /// It may have made a write, such as a post, that another run would repeat.
    pub has_written: bool,
}

pub(super) enum Outcome {
    /// With what it printed, if that is taken.
    Done(Vec<u8>),
    /// With the exit code of an `itd` that met an outage, and no write made.
    Outage(ExitStatus),
    Failed(Error),
}

impl UserCommand {
    pub(super) fn new(words: &[OsString], takes_output: bool) -> Option<Self> {
        let (program, arguments) = words.split_first()?;
        Some(Self { program: program.clone(), arguments: arguments.to_vec(), takes_output })
    }

    pub(super) async fn run(&self, line: &[u8]) -> Run {
        let failed = |error| Run { outcome: Outcome::Failed(error), has_written: false };
        let log = match NamedTempFile::new() {
            Ok(file) => file.into_temp_path(),
            Err(cause) => return failed(cannot("make a temporary file", cause)),
        };
        let command = self.clone();
        let line = line.to_vec();
        let log_path = log.to_path_buf();
        let ran = tokio::task::spawn_blocking(move || command.run_blocking(&line, &log_path)).await;
        match ran.unwrap_or_else(|lost| Err(lost.into())) {
            Ok(output) => self.judge(output, write_log::has_write(&log)),
            Err(cause) => failed(self.failure(cause)),
        }
    }

    fn judge(&self, output: Output, has_written: bool) -> Run {
        let outage_codes = [RATE_LIMITED, UNAVAILABLE].map(i32::from);
        let outcome = match output.status.code() {
            Some(0) => Outcome::Done(output.stdout),
            Some(code) if outage_codes.contains(&code) && !has_written => {
                Outcome::Outage(output.status)
            }
            _ => Outcome::Failed(self.ended_with(output.status)),
        };
        Run { outcome, has_written }
    }

    fn run_blocking(&self, line: &[u8], log: &Path) -> io::Result<Output> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env(write_log::VARIABLE, log).stdin(Stdio::piped());
        if self.takes_output {
            command.stdout(Stdio::piped());
        }
        let mut child = command.spawn()?;
        let input = child.stdin.take();
        // It need not read its input, and may fill its output before it does.
        thread::scope(|scope| {
            scope.spawn(|| input.map(|mut input| input.write_all(line)));
            child.wait_with_output()
        })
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
