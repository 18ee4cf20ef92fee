//! Ctrl-C and SIGTERM.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

/// The signals that ask the process to stop.
#[cfg(unix)]
#[derive(Debug)]
pub struct Interrupts(Signal, Signal);
/// The signals that ask the process to stop.
#[cfg(windows)]
#[derive(Debug)]
pub struct Interrupts(CtrlC, CtrlBreak);

impl Interrupts {
    /// What to tell the user after the first.
    pub const WAITING: &str =
        "Waiting for the requests in flight. Interrupt again to abandon them.";

    /// From here on an interrupt no longer ends the process by itself.
    ///
    /// # Errors
    ///
    /// If the system refuses.
    pub fn listen() -> io::Result<Self> {
        #[cfg(unix)]
        return Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?));
        #[cfg(windows)]
        return Ok(Self(ctrl_c()?, ctrl_break()?));
    }

    /// Waits for the next one.
    pub async fn next(&mut self) {
        tokio::select! {
            biased;
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
