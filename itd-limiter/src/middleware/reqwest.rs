//! An adapter for `reqwest-middleware`.

use http::Extensions;
use reqwest_middleware::reqwest::{Request, Response};
use reqwest_middleware::{Error, Middleware, Next, Result};

use crate::{Charge, Limiter};

/// Paces a `reqwest-middleware` client.
///
/// A request is charged by [`Limiter::charge_for`], unless it was given a [`Charge`] as an extension.
/// If it gets no permit, the error is `Error::Middleware` with an [`Error`](crate::Error) inside.
///
/// A refused request is sent again after the pause, unless its body is a stream. A response that is
/// still a refusal has the [`Refusal`](crate::Refusal) among its extensions. Nothing else is
/// repeated, and a request that could not connect costs no quota.
///
/// The limiter cannot see what reqwest sends by itself, so turn off its redirects and retries, and
/// add middleware that retries before this one.
#[derive(Debug, Clone)]
pub struct LimiterMiddleware(Limiter);

impl LimiterMiddleware {
    /// Paces by `limiter`.
    pub fn new(limiter: Limiter) -> Self {
        Self(limiter)
    }

    fn charge_for(&self, request: &Request) -> Charge {
        // reqwest refuses a URL that is no URI, and the charge is then refunded.
        let uri = request.url().as_str().parse().unwrap_or_default();
        let charge = self.0.charge_for(request.method(), &uri);
        match request.timeout() {
            Some(&timeout) => charge.timeout(timeout),
            None => charge,
        }
    }
}

#[async_trait::async_trait]
impl Middleware for LimiterMiddleware {
    async fn handle(
        &self,
        mut request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response> {
        let mut charge = extensions.get().cloned().unwrap_or_else(|| self.charge_for(&request));
        loop {
            let mut permit = self.0.acquire(charge.clone()).await.map_err(Error::middleware)?;
            let copy = request.try_clone();
            let result = next.clone().run(request, extensions).await;
            let mut response = result.inspect_err(|error| {
                permit.note_sent(!error.is_connect() && !error.is_builder())
            })?;
            let Some(refusal) = permit.settle(response.status(), response.headers()) else {
                return Ok(response);
            };
            let Some((turn, copy)) = refusal.next_turn.zip(copy) else {
                response.extensions_mut().insert(refusal);
                return Ok(response);
            };
            (charge, request) = (charge.turn(turn), copy);
        }
    }
}
