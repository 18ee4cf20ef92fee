//! Why a call gets no permit.

use std::time::Duration;

use crate::{InvalidLimits, Wait};

/// Why a call gets no permit. Nothing was charged.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The charge names a host or a ceiling that the limits lack, or one bucket too many.
    #[error(transparent)]
    Invalid(#[from] InvalidLimits),
    /// The call would have to wait longer than its `max_wait`.
    #[error("waiting for {} would take longer than max_wait", .0.reason)]
    WaitTooLong(Wait),
    /// The call has waited this long, for a slot or a reply, and its `max_wait` is over.
    #[error("the call's turn did not come within max_wait")]
    TimedOut(Duration),
    /// The call costs more than its bucket ever holds.
    #[error("the call costs {cost} units, and its bucket holds at most {capacity}")]
    #[non_exhaustive]
    TooCostly {
        /// The call's units.
        cost: u32,
        /// The bucket's burst, or else its limit.
        capacity: u32,
    },
}
