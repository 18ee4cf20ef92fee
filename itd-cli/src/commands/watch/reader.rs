//! Who takes the lines, and when one counts as done.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::pin::pin;
use std::process::{Command, Stdio};

use tokio::time::sleep;

use crate::failure::{Failure, INTERRUPTED, cannot};
use crate::interrupt::{GRACE, Interrupts};
use crate::terminal::{stderr, stdout};

pub(super) enum Reader<'a> {
    /// Done when it is written.
    Output,
    /// Done when it is out of the pipe, where a kill would lose it with hundreds of others.
    Pipe,
    /// Done when this command has succeeded.
    Handler(&'a OsStr, &'a [OsString]),
}

impl<'a> Reader<'a> {
    pub(super) fn new(handler: &'a [OsString], keeps_place: bool) -> Self {
        match handler {
            [program, args @ ..] => Self::Handler(program, args),
            [] if keeps_place => Self::Pipe,
            [] => Self::Output,
        }
    }

    /// Returns when the line is done, and tells whether an interrupt came meanwhile.
    pub(super) async fn hand(
        &self,
        line: Vec<u8>,
        interrupts: &mut Interrupts,
    ) -> Result<bool, Failure> {
        let mut taking = pin!(self.take(line));
        tokio::select! {
            biased;
            () = interrupts.next() => {}
            taken = &mut taking => return taken.map(|()| false),
        }
        // A handler that was left running would work on the same line as the next start.
        let is_handler = matches!(self, Self::Handler(..));
        if is_handler {
            stderr::note("Waiting for the command. Interrupt again to leave it running.");
        }
        let is_done = tokio::select! {
            taken = taking => taken.is_ok(),
            () = interrupts.next() => false,
            () = sleep(GRACE), if !is_handler => false,
        };
        if is_done { Ok(true) } else { Err(Failure::Exit(INTERRUPTED)) }
    }

    async fn take(&self, line: Vec<u8>) -> Result<(), Failure> {
        match *self {
            Self::Output => stdout::write(line).await.map(drop),
            Self::Pipe => {
                stdout::write(line).await?;
                stdout::taken().await
            }
            Self::Handler(program, args) => {
                let mut command = Command::new(program);
                command.args(args);
                let ran = tokio::task::spawn_blocking(move || run(command, &line)).await;
                let what = format!("hand a line to {}", program.display());
                let ran = ran.unwrap_or_else(|lost| Err(lost.into()));
                Ok(ran.map_err(|cause| cannot(&what, cause))?)
            }
        }
    }
}

fn run(mut command: Command, line: &[u8]) -> io::Result<()> {
    let mut child = command.stdin(Stdio::piped()).spawn()?;
    // It need not read its input.
    let _ = child.stdin.take().map(|mut input| input.write_all(line));
    match child.wait()? {
        status if status.success() => Ok(()),
        status => Err(io::Error::other(format!("it ended with {status}"))),
    }
}
