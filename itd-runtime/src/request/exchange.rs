//! One request and its reply.

use std::time::Duration;

use bytes::Bytes;
use http::header::ACCEPT_ENCODING;
use http::{HeaderMap, StatusCode};
use tokio::time::{Instant, timeout_at};

use super::events::Handshake;
use super::gate::Pass;
use super::incoming::{self, Incoming, Success};
use super::outgoing::Outgoing;
use super::plan::{Delivery, Plan};
use crate::transport::{self, Withdrawal};
use crate::{Body, Error, ErrorKind, time};

/// Sends a request within its timeout, and keeps its [`Pass`] informed.
pub(super) struct Exchange<'a> {
    pub plan: &'a Plan,
    pub pass: &'a mut Pass,
    /// What is left of the call's `max_wait`.
    pub patience: Option<Duration>,
}

pub(super) enum Ended {
    Success(Success),
    Refused(Error),
    Unauthorized { error: Error, sent: HeaderMap },
    Failed { error: Error, effect: Effect },
}

/// What a failed request has done on the server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    /// It was certainly not processed.
    Unsent,
    /// The server answered that it would not carry it out.
    Declined,
    /// It may have been carried out.
    Unknown,
}

impl Exchange<'_> {
    pub(super) async fn run(
        mut self,
        Outgoing { mut request, secrets, renewable, .. }: Outgoing,
    ) -> Ended {
        let (plan, sent) = (self.plan, request.headers().clone());
        let socket = plan.endpoint.socket.filter(|_| plan.delivery == Delivery::Events);
        let mut handshake = match socket
            .map(|it| Handshake::begin(it, request.headers_mut(), renewable))
            .transpose()
        {
            Ok(handshake) => handshake,
            Err(error) => return Ended::Failed { error, effect: Effect::Unsent },
        };
        let deadline = time::after(Instant::now(), plan.timeout);
        let (mut head, mut rest) = match self.send(request, deadline).await {
            Ok(response) => response.into_parts(),
            Err((error, effect)) => return Ended::Failed { error: secrets.conceal(error), effect },
        };

        let status = head.status;
        self.pass.answered(&head);
        let mut is_success = plan.accepts(status) && !self.pass.is_refused();
        if let Some(handshake) = &mut handshake {
            handshake.upgraded = head.extensions.remove();
            is_success |= status == StatusCode::SWITCHING_PROTOCOLS;
        }
        if let Some(authenticator) = plan.client.authenticator() {
            authenticator.observe(plan.as_attempt(self.patience), status, &head.headers);
        }
        if plan.raw_header(ACCEPT_ENCODING.as_str()).is_none() {
            rest = transport::decompress(&mut head.headers, rest);
        }
        let body = if plan.delivery != Delivery::Whole && is_success {
            Ok(Bytes::new())
        } else {
            let read = incoming::read(&mut rest, plan.client.config().max_reply_size);
            timeout_at(deadline, read).await.unwrap_or_else(|_| Err(self.timed_out()))
        };

        let incoming = Incoming { plan, status, headers: head.headers, secrets };
        if is_success {
            let unreadable = |error| Ended::Failed { error, effect: Effect::Unknown };
            let success = |success| Ended::Success(Success { handshake, ..success });
            return incoming.accept(body, rest).map_or_else(unreadable, success);
        }
        // The status says enough if the body does not arrive.
        let error = self.pass.rejected(incoming.reject(&body.unwrap_or_default()));
        if self.pass.is_refused() {
            Ended::Refused(error)
        } else if status == StatusCode::UNAUTHORIZED {
            Ended::Unauthorized { error, sent }
        } else {
            // A 302 or 303 is how many servers show the result of a write.
            let may_be_done = matches!(status.as_u16(), 302 | 303 | 500..600);
            let effect = if may_be_done { Effect::Unknown } else { Effect::Declined };
            Ended::Failed { error, effect }
        }
    }

    async fn send(
        &mut self,
        mut request: http::Request<Body>,
        deadline: Instant,
    ) -> Result<http::Response<Body>, (Error, Effect)> {
        let withdrawal = Withdrawal::default();
        request.extensions_mut().insert(withdrawal.clone());
        self.pass.leaving();
        // A statement of its own, so that a request that has timed out is dropped at its end.
        let answer = timeout_at(deadline, self.plan.client.transport().send(request)).await;
        let (error, is_unsent) = match answer {
            Ok(Ok(response)) => return Ok(response),
            Ok(Err(failure)) => {
                let error = Error::new(ErrorKind::Network, "the connection failed");
                let is_unsent = failure.is_unsent();
                (error.with_source(failure.cause), is_unsent)
            }
            Err(_) => (self.timed_out(), withdrawal.is_certain()),
        };
        if is_unsent {
            self.pass.never_left();
        }
        Err((error, if is_unsent { Effect::Unsent } else { Effect::Unknown }))
    }

    fn timed_out(&self) -> Error {
        let message = format!("no whole reply came within {:?}", self.plan.timeout);
        Error::new(ErrorKind::Timeout, message)
    }
}
