//! Whether a failed attempt is repeated, and when.

use std::time::Duration;

use http::StatusCode;

use super::exchange::Effect;
use crate::table::RetryClass;
use crate::{Error, ErrorKind};

/// How far a pause is moved at random, either way, so that clients do not return in step.
const JITTER: f64 = 0.3;

/// Repeats after a network failure, a timeout, a 408, a 425 or a 5xx. A refusal has its own delays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct RetryOptions {
    attempts: u32,
    base_delay: Duration,
    max_delay: Duration,
}

impl Default for RetryOptions {
    /// 3 attempts, with pauses that double from 500 ms up to 30 s.
    fn default() -> Self {
        Self {
            attempts: 3,
            base_delay: Duration::from_millis(500),
            max_delay: Duration::from_secs(30),
        }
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
        Self { base_delay, ..self }
    }

    /// The longest pause. If the server asks for a longer one, the call fails at once.
    pub fn max_delay(self, max_delay: Duration) -> Self {
        Self { max_delay, ..self }
    }

    /// The pause before the next attempt, when `failures` have ended so, the last with `error`.
    pub(super) fn pause(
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
        if let Some(named) = error.wait() {
            return (named <= self.max_delay).then_some(named);
        }
        let doubled = self.base_delay.saturating_mul(2_u32.saturating_pow(failures - 1));
        let factor = 1.0 + JITTER * (2.0 * fastrand::f64() - 1.0);
        Duration::try_from_secs_f64(doubled.min(self.max_delay).as_secs_f64() * factor).ok()
    }
}

/// Whether the same request may well succeed a moment later.
fn is_transient(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Server | ErrorKind::Network | ErrorKind::Timeout)
        || matches!(error.status(), Some(StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_EARLY))
}
