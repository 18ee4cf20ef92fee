//! The limiter's errors as ours.

use itd_limiter::{InvalidLimits, WaitReason};

use super::{Error, ErrorKind};

impl From<InvalidLimits> for Error {
    fn from(cause: InvalidLimits) -> Self {
        Self::config(cause.to_string())
    }
}

impl From<itd_limiter::Error> for Error {
    fn from(cause: itd_limiter::Error) -> Self {
        use itd_limiter::Error::{Invalid, TimedOut, TooCostly, WaitTooLong};

        let error = Self::new(ErrorKind::RateLimited, cause.to_string());
        match cause {
            Invalid(cause) => cause.into(),
            TooCostly { .. } => error.with_kind(ErrorKind::InvalidInput),
            TimedOut(waited) => error.with(|error| error.wait = Some(waited)),
            WaitTooLong(wait) => error.with(|error| {
                error.wait = Some(wait.delay);
                if let WaitReason::Refusal { status, code, .. } = wait.reason {
                    error.status = Some(status);
                    error.code = code;
                }
            }),
            _ => error,
        }
    }
}
