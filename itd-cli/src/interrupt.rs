//! Ctrl-C and SIGTERM. The first lets requests in flight finish; the second abandons them.

use std::pin::pin;
use std::time::Duration;

use itd_api::ItdClient;
pub(crate) use itd_proxy::command::Interrupts;

use crate::failure::{Failure, INTERRUPTED};
use crate::terminal::stderr;

/// How long an interrupted command with nothing in flight has to print what it knows.
pub(crate) const GRACE: Duration = Duration::from_millis(300);

/// Runs a command of `itd` to its end, or as far as interrupts allow.
pub(crate) async fn supervise(
    interrupts: &mut Interrupts,
    itd: &ItdClient,
    command: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    let mut command = pin!(command);
    tokio::select! {
        result = &mut command => return result,
        () = interrupts.next() => {}
    }
    let in_flight = in_flight(itd);
    wind_down(itd);
    if in_flight {
        stderr::note(Interrupts::WAITING);
    }
    tokio::select! {
        result = command => result,
        () = interrupts.next(), if in_flight => Err(Failure::Abandoned),
        () = tokio::time::sleep(GRACE), if !in_flight => Err(Failure::Exit(INTERRUPTED)),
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
