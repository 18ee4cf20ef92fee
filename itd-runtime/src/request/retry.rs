//! Whether a failed attempt is repeated, and when.

use std::time::Duration;

use crate::Error;
use crate::table::RetryClass;

/// How far a pause is moved at random, either way, so that clients do not return in step.
const JITTER: f64 = 0.3;

/// Repeats after a network failure, a timeout or a 5xx. A 429 has its own ladder.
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
    pub(crate) fn pause(
        &self,
        class: RetryClass,
        error: &Error,
        failures: u32,
    ) -> Option<Duration> {
        if class == RetryClass::Unsafe || !error.kind().is_transient() || failures >= self.attempts
        {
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

/// What follows a call's 429.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rung {
    /// How long the queue pauses.
    pub pause: Duration,
    /// Whether the call is then sent again.
    pub repeat: bool,
}

impl Rung {
    /// The rung for a call that was refused `climbed` times before.
    pub(crate) fn of(ladder: &[Duration], climbed: usize, named: Option<Duration>) -> Self {
        let rung = ladder.get(climbed);
        // A call that gives up still slows down those behind it.
        let pause = named.or(rung.or(ladder.first()).copied()).unwrap_or_default();
        Self { pause, repeat: rung.is_some() && ladder.iter().any(|&top| pause <= top) }
    }
}
