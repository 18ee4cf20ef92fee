//! How a bot watches a follower, and asks it to catch up.

use std::pin::pin;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

use crate::{Error, ErrorKind};

/// No attempt takes this long, so a read that does is waiting for the rate limit.
const OVERDUE: Duration = Duration::from_secs(120);

/// How the last read from the server went.
#[derive(Clone, Debug, Default)]
pub(crate) enum Health {
    #[default]
    Starting,
    Connected,
    Failing(Error),
}

/// Clones share everything, and it outlives the follower.
#[derive(Clone, Debug, Default)]
pub(crate) struct Probe {
    pub(crate) health: watch::Sender<Health>,
    /// How many times the follower was asked to read the server now. It answers with
    /// [`Found::CaughtUp`](super::Found::CaughtUp) and that count.
    pub(crate) requests: watch::Sender<u64>,
}

impl Probe {
    /// Awaits a read, and notes how it goes.
    pub(crate) async fn observe<T>(
        &self,
        read: impl IntoFuture<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let mut read = pin!(read.into_future());
        let outcome = match timeout(OVERDUE, &mut read).await {
            Ok(outcome) => outcome,
            Err(_) => {
                let message = "a read of new events has waited for minutes for the rate limit";
                self.note_failure(&Error::new(ErrorKind::RateLimited, message));
                read.await
            }
        };
        match &outcome {
            Ok(_) => self.note_success(),
            Err(error) => self.note_failure(error),
        }
        outcome
    }

    /// A receiver for which any earlier request counts as a change.
    pub(crate) fn subscribe_to_requests(&self) -> watch::Receiver<u64> {
        let mut requests = self.requests.subscribe();
        if *requests.borrow() > 0 {
            requests.mark_changed();
        }
        requests
    }

    pub(crate) fn note_failure(&self, error: &Error) {
        self.health.send_replace(Health::Failing(error.clone()));
    }

    fn note_success(&self) {
        self.health.send_if_modified(|health| {
            let before = std::mem::replace(health, Health::Connected);
            !matches!(before, Health::Connected)
        });
    }
}
