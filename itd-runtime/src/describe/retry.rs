//! Whether a failed attempt is repeated, and when.

use std::time::Duration;

use http::StatusCode;

use crate::table::RetryClass;
use crate::time::Backoff;
use crate::{Error, ErrorKind};

/// What a failed request has done on the server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It was certainly not processed.
    Unsent,
    /// The server answered that it would not carry it out.
    Declined,
    /// It may have been carried out.
    Unknown,
}

/// Repeats after a network failure, a timeout, a 408, a 425 or a 5xx. A refusal has its own delays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct RetryOptions {
    attempts: u32,
    backoff: Backoff,
}

impl Default for RetryOptions {
    /// 3 attempts, with pauses that double from 500 ms up to 30 s.
    fn default() -> Self {
        let backoff =
            Backoff { first: Duration::from_millis(500), longest: Duration::from_secs(30) };
        Self { attempts: 3, backoff }
    }
}

impl RetryOptions {
    /// One attempt only.
    pub fn none() -> Self {
        Self::default().attempts(1)
    }

    /// The attempts in all, the first included.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { attempts, ..self }
    }

    /// The first pause.
    pub fn base_delay(self, base_delay: Duration) -> Self {
        Self { backoff: Backoff { first: base_delay, ..self.backoff }, ..self }
    }

    /// The longest pause. If the server asks for a longer one, the call fails at once.
    pub fn max_delay(self, max_delay: Duration) -> Self {
        Self { backoff: Backoff { longest: max_delay, ..self.backoff }, ..self }
    }

    /// The pause before the next attempt, when `failures` have ended so, the last with `error`.
    pub(crate) fn pause(
        &self,
        class: RetryClass,
        effect: Effect,
        error: &Error,
        failures: u32,
    ) -> Option<Duration> {
        let is_harmless = class != RetryClass::Unsafe || effect == Effect::Unsent;
        if !is_harmless || !is_transient(error) || failures >= self.attempts {
            return None;
        }
        match error.wait() {
            Some(named) => (named <= self.backoff.longest).then_some(named),
            None => Some(self.backoff.jittered_pause(failures)),
        }
    }
}

/// Whether the same request may well succeed a moment later.
fn is_transient(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Server | ErrorKind::Network | ErrorKind::Timeout)
        || matches!(error.status(), Some(StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_EARLY))
}
