//! Ctrl-C and SIGTERM. The first lets requests in flight finish; the second abandons them.

use std::io;
use std::pin::pin;
use std::time::Duration;

use itd_api::ItdClient;
#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

use crate::failure::{Failure, INTERRUPTED};
use crate::terminal::stderr;

/// How long an interrupted command with nothing in flight has to print what it knows.
pub(crate) const GRACE: Duration = Duration::from_millis(300);

pub(crate) const WAITING: &str =
    "Waiting for the requests in flight. Interrupt again to abandon them.";

#[cfg(unix)]
pub(crate) struct Interrupts(Signal, Signal);
#[cfg(windows)]
pub(crate) struct Interrupts(CtrlC, CtrlBreak);

impl Interrupts {
    /// From here on an interrupt no longer ends the process by itself.
    pub(crate) fn listen() -> io::Result<Self> {
        #[cfg(unix)]
        return Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?));
        #[cfg(windows)]
        return Ok(Self(ctrl_c()?, ctrl_break()?));
    }

    pub(crate) async fn next(&mut self) {
        tokio::select! {
            biased;
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }

    /// Runs a command of `itd` to its end, or as far as interrupts allow.
    pub(crate) async fn supervise(
        &mut self,
        itd: &ItdClient,
        command: impl Future<Output = Result<(), Failure>>,
    ) -> Result<(), Failure> {
        let mut command = pin!(command);
        tokio::select! {
            result = &mut command => return result,
            () = self.next() => {}
        }
        let in_flight = in_flight(itd);
        wind_down(itd);
        if in_flight {
            stderr::note(WAITING);
        }
        tokio::select! {
            result = command => result,
            () = self.next(), if in_flight => Err(Failure::Abandoned),
            () = tokio::time::sleep(GRACE), if !in_flight => Err(Failure::Exit(INTERRUPTED)),
        }
    }
}

/// Whether a request may have left and have no reply yet.
pub(crate) fn in_flight(itd: &ItdClient) -> bool {
    itd.rate_limit_state().iter().any(|bucket| bucket.active > 0)
}

/// Fails the waiting calls and all later ones. After a mere `close`, a call that had not been
/// polled yet would still go.
pub(crate) fn wind_down(itd: &ItdClient) {
    let itd = itd.clone();
    tokio::spawn(async move { itd.dispose().await });
}
