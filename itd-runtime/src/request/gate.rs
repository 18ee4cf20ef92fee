//! All that a call has to do with the limiter.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use http::response::Parts;
use tokio::time::Instant;

use super::draft::Origin;
use super::{Plan, headers};
use crate::pacer::{Headers, Outcome};
use crate::rate_limit::{Limiter, Permit, RateLimitEvent, Refusal, Target, Turn};
use crate::{Draft, Error};

/// A call's standing with the limiter, which lasts over all its attempts.
pub(super) struct Gate {
    limiter: Arc<Limiter>,
    turn: Turn,
    /// The bucket, if the caller or a custom rule has named one.
    bucket: Option<Box<str>>,
}

impl Gate {
    pub(super) fn new(limiter: Arc<Limiter>, draft: &Draft, bucket: Option<String>) -> Self {
        let operation = (draft.origin == Origin::Spec).then_some(draft.endpoint.id);
        let bucket = bucket.or_else(|| limiter.custom_bucket(operation, draft.method, &draft.path));
        Self { turn: limiter.next_turn(), bucket: bucket.map(String::into_boxed_str), limiter }
    }

    /// Waits in the queue until one request may leave.
    pub(super) async fn pass(&self, plan: &Plan, deadline: Option<Instant>) -> Result<Pass, Error> {
        let route = self.limiter.route(&Target {
            client: &plan.client,
            endpoint: plan.endpoint,
            host: plan.host,
            bucket: self.bucket.as_deref(),
            params: &plan.params,
        })?;
        let mut permit =
            self.limiter.join(route, self.turn, plan.endpoint.id, plan.timeout, deadline);
        permit.admitted(deadline).await?;
        Ok(Pass { permit, limits: Headers::default() })
    }

    pub(super) fn announce_retry(&self, plan: &Plan, attempt: u32, delay: Duration, error: Error) {
        let operation = plan.endpoint.id;
        let error = error.in_operation(operation);
        self.limiter.emit(&RateLimitEvent::Retry { operation, attempt, delay, error });
    }
}

/// The right to send one request. It is told how far the request has come, so that dropping it at
/// any point settles the right amount.
#[must_use]
pub(super) struct Pass {
    permit: Permit,
    limits: Headers,
}

impl Pass {
    /// From here on the quota is spent, reply or not.
    pub(super) fn leaving(&mut self) {
        self.permit.record(Outcome::Lost);
    }

    pub(super) fn never_left(&mut self) {
        self.permit.record(Outcome::Unsent);
    }

    /// Takes note of a reply's head, and tells whether it is a refusal.
    pub(super) fn answered(&mut self, plan: &Plan, head: &Parts) -> bool {
        let api = plan.client.api();
        if api.hosts[plan.host].limit_headers {
            self.limits = headers::limits(api, &head.headers, || plan.client.now());
        }
        tracing::debug!(status = head.status.as_u16(), remaining = self.limits.remaining, "reply");
        let is_refusal = head.status == StatusCode::TOO_MANY_REQUESTS;
        let outcome = if is_refusal { Outcome::Refused } else { Outcome::Admitted };
        self.permit.record(outcome(self.limits));
        is_refusal
    }

    /// Pauses the queue for a call that has had `earlier` refusals before this one, and tells
    /// whether the call is then sent again.
    pub(super) fn refused(&mut self, error: &Error, wait_is_in_body: bool, earlier: u32) -> bool {
        let (delays, named_wait) = (self.permit.retry_delays(), error.wait());
        let next = delays.get(earlier as usize);
        // A call that gives up still slows down those behind it.
        let pause = named_wait.or(next.or(delays.first()).copied()).unwrap_or_default();
        let repeat = next.is_some() && delays.iter().any(|&longest| pause <= longest);
        self.permit.refuse(Refusal {
            limits: self.limits,
            pause,
            named_wait,
            named_in_body: wait_is_in_body,
            code: error.code().map(str::to_owned),
        });
        repeat
    }

    /// Frees the slot, and waits until the store has heard.
    pub(super) async fn release(self) {
        self.permit.release().await;
    }
}
