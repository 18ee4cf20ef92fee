//! How long to wait for a login's lock, which a suspended process may hold for ever.

use std::future::ready;
use std::time::Duration;

use futures_util::FutureExt;
use itd_runtime::{BoxFuture, CallOptions, Client, Error, ErrorKind, WaitBudget};
use tokio::time::sleep;

/// A healthy holder needs about this long. Such a wait is neither reported nor given up.
pub(super) const BRIEF: Duration = Duration::from_secs(1);
/// A holder may be sitting out 429s; one that takes longer than this has hung.
const LONGEST: Duration = Duration::from_secs(300);

/// What ends a wait for the lock. Nothing has been sent by then, so giving up loses nothing.
pub(super) struct LockWait {
    closed: BoxFuture<'static, ()>,
    pub(super) budget: WaitBudget,
}

impl LockWait {
    pub(super) fn new(client: &Client, budget: WaitBudget) -> Self {
        Self { closed: client.closed().boxed(), budget }
    }

    /// For work that several calls share, each of which minds its own `max_wait`.
    pub(super) fn until_closed(client: &Client) -> Self {
        Self::new(client, WaitBudget::default())
    }

    /// With the `max_wait` of the client's builder.
    pub(super) fn of_client(client: &Client) -> Self {
        Self::new(client, client.wait_budget(&CallOptions::default()))
    }

    /// For a client that is closing.
    pub(super) fn brief() -> Self {
        Self { closed: ready(()).boxed(), budget: WaitBudget::default() }
    }

    /// Completes when a wait that has already lasted [`BRIEF`] must end.
    pub(super) async fn runs_out(self) -> Error {
        let (limit, error) = match self.budget.left() {
            Some(left) if left < LONGEST => (left, locked_past_max_wait()),
            _ => {
                let message = "cannot lock the login: another client does not let go of it";
                (LONGEST, Error::new(ErrorKind::Storage, message))
            }
        };
        tokio::select! {
            biased;
            () = self.closed => Error::new(ErrorKind::Closed, "the client was closed"),
            () = sleep(limit.saturating_sub(BRIEF)) => error,
        }
    }
}

pub(super) fn locked_past_max_wait() -> Error {
    Error::new(ErrorKind::RateLimited, "the login stays locked for longer than max_wait")
}
