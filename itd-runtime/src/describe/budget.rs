//! What is left of a `max_wait`.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use crate::lock;

/// The time that may still be spent waiting. Clones spend the same time, so that one `max_wait`
/// can cover a job of several calls. A request's time in flight is no wait.
#[derive(Debug, Clone, Default)]
pub struct WaitBudget(Option<Arc<Mutex<Duration>>>);

impl WaitBudget {
    /// With `None` it never runs out.
    pub fn new(max_wait: Option<Duration>) -> Self {
        Self(max_wait.map(|max_wait| Arc::new(Mutex::new(max_wait))))
    }

    /// The time that is left, if there is a limit.
    pub fn left(&self) -> Option<Duration> {
        self.0.as_deref().map(|left| *lock(left))
    }

    /// Whether there is time for `wait`.
    pub fn allows(&self, wait: Duration) -> bool {
        self.left().is_none_or(|left| wait <= left)
    }

    /// Takes off the time that has passed since `start`.
    pub fn spend_since(&self, start: Instant) {
        if let Some(left) = &self.0 {
            let mut left = lock(left);
            *left = left.saturating_sub(start.elapsed());
        }
    }
}
