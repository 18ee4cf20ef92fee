//! Sending one request, for a client or for the proxy.

use std::time::Duration;

use http::{Request, Response};
use itd_limiter::Permit;

use crate::describe::Effect;
use crate::transport::{PrivateAddress, Withdrawal, causes};
use crate::{Body, Error, ErrorKind, Transport};

/// Why a request got no reply, and what it may have done.
#[derive(Debug)]
pub struct NoReply {
    /// What went wrong.
    pub error: Error,
    /// `Unsent` or `Unknown`.
    pub effect: Effect,
}

/// Sends `request`, and returns when the head of its reply has come.
///
/// The permit is told how far the request has come, so that dropping it at any point settles the
/// right amount.
///
/// # Errors
///
/// If the connection fails, or no reply begins within `timeout`.
pub async fn exchange(
    transport: &dyn Transport,
    mut request: Request<Body>,
    permit: &mut Permit,
    timeout: Duration,
) -> Result<Response<Body>, NoReply> {
    let withdrawal = Withdrawal::default();
    request.extensions_mut().insert(withdrawal.clone());
    permit.note_sent(true);
    // A statement of its own, so that a request that has timed out is dropped at its end.
    let answer = tokio::time::timeout(timeout, transport.send(request)).await;
    let (error, is_unsent) = match answer {
        Ok(Ok(response)) => {
            tracing::debug!(status = response.status().as_u16(), "reply");
            permit.note_reply(response.status(), response.headers());
            return Ok(response);
        }
        Ok(Err(failure)) if causes(&*failure.cause).any(|cause| cause.is::<PrivateAddress>()) => {
            (Error::invalid(PrivateAddress.to_string()), true)
        }
        Ok(Err(failure)) => {
            let is_unsent = failure.is_unsent();
            let error = Error::new(ErrorKind::Network, "the connection failed");
            (error.with_source(failure.cause), is_unsent)
        }
        Err(_) => (timed_out(timeout), withdrawal.is_certain()),
    };
    permit.note_sent(!is_unsent);
    Err(NoReply { error, effect: if is_unsent { Effect::Unsent } else { Effect::Unknown } })
}

pub(crate) fn timed_out(timeout: Duration) -> Error {
    Error::new(ErrorKind::Timeout, format!("no whole reply came within {timeout:?}"))
}
