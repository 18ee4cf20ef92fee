//! The phases of a stop.

use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Serving,
    /// No new requests are taken. Those that have arrived whole go on.
    Draining,
    /// Requests that still wait are turned away, and streams are broken off.
    Closing,
}

/// Tells of the proxy's phase. A stop lasts as long as one of these does.
#[derive(Clone)]
pub(crate) struct Shutdown(pub watch::Receiver<Phase>);

impl Shutdown {
    pub(crate) async fn reached(&self, phase: Phase) {
        // A proxy that is gone has passed every phase.
        let _ = self.0.clone().wait_for(|now| *now >= phase).await;
    }
}
