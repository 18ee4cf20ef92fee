//! Who takes the lines, and when one counts as done.

use std::ffi::OsString;
use std::pin::pin;

use itd_api::ItdClient;
use tokio::time::sleep;

use super::command::{Outages, Outcome, Run, UserCommand};
use crate::failure::{Failure, INTERRUPTED};
use crate::interrupt::{GRACE, Interrupts};
use crate::terminal::{printable, stderr, stdout};

pub(super) enum Reader {
    /// Done when it is written.
    Output,
    /// Done when it is out of the pipe, where a kill would lose it with hundreds of others.
    Pipe,
    /// Done when this command has succeeded.
    Command(UserCommand),
}

impl Reader {
    pub(super) fn new(command: &[OsString], keeps_place: bool) -> Self {
        match UserCommand::new(command, false) {
            Some(command) => Self::Command(command),
            None if keeps_place => Self::Pipe,
            None => Self::Output,
        }
    }

    /// Returns when the line is never to come again, with the reason to stop once that is stored.
    pub(super) async fn hand(
        &self,
        line: Vec<u8>,
        itd: &ItdClient,
        interrupts: &mut Interrupts,
    ) -> Result<Option<Failure>, Failure> {
        let mut outages = Outages::default();
        loop {
            let mut offer = pin!(self.offer(&line));
            let run = tokio::select! {
                biased;
                () = interrupts.next() => {
                    self.wait_after_interrupt(offer, interrupts).await?;
                    return Ok(Some(Failure::Exit(INTERRUPTED)));
                }
                run = &mut offer => run?,
            };
            let (command, status) = match (self, run.outcome) {
                (Self::Command(command), Outcome::Outage(status)) => (command, status),
                (_, Outcome::Failed(error)) if run.has_written => {
                    let line = String::from_utf8_lossy(&line);
                    let line = printable(line.trim_end());
                    stderr::say(&format!(
                        "warning: it may have posted, so this line will not come again: {line}"
                    ));
                    return Ok(Some(error.into()));
                }
                (_, Outcome::Failed(error)) => return Err(error.into()),
                _ => return Ok(None),
            };
            tokio::select! {
                () = interrupts.next() => return Err(Failure::Exit(INTERRUPTED)),
                waited = outages.wait_out(itd, command, status) => waited?,
            }
        }
    }

    async fn wait_after_interrupt(
        &self,
        offer: impl Future<Output = Result<Run, Failure>>,
        interrupts: &mut Interrupts,
    ) -> Result<(), Failure> {
        // A command that was left running would work on the same line as the next start.
        let is_command = matches!(self, Self::Command(_));
        if is_command {
            stderr::note("Waiting for the command. Interrupt again to leave it running.");
        }
        let is_over = |run: Run| run.has_written || matches!(run.outcome, Outcome::Done(_));
        let is_done = tokio::select! {
            run = offer => run.is_ok_and(is_over),
            () = interrupts.next() => false,
            () = sleep(GRACE), if !is_command => false,
        };
        if is_done { Ok(()) } else { Err(Failure::Exit(INTERRUPTED)) }
    }

    async fn offer(&self, line: &[u8]) -> Result<Run, Failure> {
        match self {
            Self::Output => drop(stdout::write(line.to_vec()).await?),
            Self::Pipe => {
                stdout::write(line.to_vec()).await?;
                stdout::taken().await?;
            }
            Self::Command(command) => return Ok(command.run(line).await),
        }
        Ok(Run { outcome: Outcome::Done(Vec::new()), has_written: false })
    }
}
