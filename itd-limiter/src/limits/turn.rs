//! What a call carries from one attempt to the next.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use http::StatusCode;
use tokio::time::Instant;

/// A call's place in its queue, and the refusals that it has met. One turn serves all of a call's attempts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Turn {
    pub(crate) order: u64,
    pub(crate) last_refusal: Option<PastRefusal>,
}

impl Turn {
    /// A place behind every call so far.
    pub fn last() -> Self {
        static TURNS: AtomicU64 = AtomicU64::new(0);
        Self { order: TURNS.fetch_add(1, Relaxed), last_refusal: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct PastRefusal {
    /// The call's refusals in a row, this one included.
    pub count: u32,
    pub status: StatusCode,
    /// Until then the call stays out of its queue, and others go first.
    pub waits_alone_until: Instant,
    /// Where to begin counting how the other calls of its queue fare.
    pub replies: Replies,
}

/// How many calls of a queue the server has admitted and refused. The counts wrap around.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Replies {
    pub admitted: u32,
    pub refused: u32,
}

impl Replies {
    pub(crate) fn since(self, earlier: Self) -> Self {
        Self {
            admitted: self.admitted.wrapping_sub(earlier.admitted),
            refused: self.refused.wrapping_sub(earlier.refused),
        }
    }
}
