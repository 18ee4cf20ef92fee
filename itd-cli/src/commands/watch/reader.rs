//! Who takes the lines, and when one counts as done.

use std::ffi::OsString;
use std::pin::pin;

use itd_api::ItdClient;
use tokio::time::sleep;

use super::command::{Outages, Outcome, UserCommand};
use crate::failure::{Failure, INTERRUPTED};
use crate::interrupt::{GRACE, Interrupts};
use crate::terminal::{stderr, stdout};

pub(super) enum Reader {
    /// Done when it is written.
    Output,
    /// Done when it is out of the pipe, where a kill would lose it with hundreds of others.
    Pipe,
    /// Done when this command has succeeded.
    Command(UserCommand),
}

/// How the work on a line has ended.
pub(super) struct Handled {
    pub is_given_up: bool,
    /// An interrupt came meanwhile.
    pub is_interrupted: bool,
}

impl Reader {
    pub(super) fn new(command: &[OsString], keeps_place: bool) -> Self {
        match UserCommand::new(command, false) {
            Some(command) => Self::Command(command),
            None if keeps_place => Self::Pipe,
            None => Self::Output,
        }
    }

    /// Returns when the line is never to come again.
    pub(super) async fn hand(
        &self,
        line: Vec<u8>,
        itd: &ItdClient,
        interrupts: &mut Interrupts,
    ) -> Result<Handled, Failure> {
        let mut outages = Outages::default();
        loop {
            let mut offer = pin!(self.offer(&line));
            let outcome = tokio::select! {
                biased;
                () = interrupts.next() => {
                    self.wait_after_interrupt(offer, interrupts).await?;
                    return Ok(Handled { is_given_up: false, is_interrupted: true });
                }
                outcome = &mut offer => outcome?,
            };
            let is_given_up = matches!(outcome, Outcome::GivenUp);
            let (Self::Command(command), Outcome::Outage(status)) = (self, outcome) else {
                return Ok(Handled { is_given_up, is_interrupted: false });
            };
            tokio::select! {
                () = interrupts.next() => return Err(Failure::Exit(INTERRUPTED)),
                waited = outages.wait_out(itd, command, status) => waited?,
            }
        }
    }

    async fn wait_after_interrupt(
        &self,
        offer: impl Future<Output = Result<Outcome, Failure>>,
        interrupts: &mut Interrupts,
    ) -> Result<(), Failure> {
        // A command that was left running would work on the same line as the next start.
        let is_command = matches!(self, Self::Command(_));
        if is_command {
            stderr::note("Waiting for the command. Interrupt again to leave it running.");
        }
        let is_done = tokio::select! {
            outcome = offer => matches!(outcome, Ok(Outcome::Done(_) | Outcome::GivenUp)),
            () = interrupts.next() => false,
            () = sleep(GRACE), if !is_command => false,
        };
        if is_done { Ok(()) } else { Err(Failure::Exit(INTERRUPTED)) }
    }

    async fn offer(&self, line: &[u8]) -> Result<Outcome, Failure> {
        match self {
            Self::Output => drop(stdout::write(line.to_vec()).await?),
            Self::Pipe => {
                stdout::write(line.to_vec()).await?;
                stdout::taken().await?;
            }
            Self::Command(command) => return Ok(command.run(line).await?),
        }
        Ok(Outcome::Done(Vec::new()))
    }
}
