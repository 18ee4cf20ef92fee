//! An adapter for `reqwest-middleware`.

use http::Extensions;
use reqwest_middleware::reqwest::{self, Request, Response};
use reqwest_middleware::{ClientBuilder, Error, Middleware, Next, Result};

use super::body;
use crate::{Charge, Limiter};

/// Paces a `reqwest-middleware` client.
///
/// A request is charged by its route, unless it was given a [`Charge`] as an extension. Bodies are
/// read for what the limits name, and a response's is passed on as it comes.
/// If it gets no permit, the error is `Error::Middleware` with an [`Error`](crate::Error) inside.
///
/// A refused request is sent again after the pause, unless its body is a stream. A response that is
/// still a refusal has the [`Refusal`](crate::Refusal) among its extensions. Nothing else is
/// repeated, and a request that could not connect costs no quota.
#[derive(Debug, Clone)]
pub struct LimiterMiddleware {
    limiter: Limiter,
    /// If it does, a refusal may answer a request that came after ours was carried out.
    client_may_redirect: bool,
}

impl LimiterMiddleware {
    /// Builds the client of `builder`, paced by `limiter`. It follows no redirects and makes no
    /// retries by itself, since the limiter would not see those.
    ///
    /// # Errors
    ///
    /// Those of `builder`.
    pub fn client(
        limiter: Limiter,
        builder: reqwest::ClientBuilder,
    ) -> reqwest::Result<ClientBuilder> {
        let builder = builder.redirect(reqwest::redirect::Policy::none());
        let client = builder.retry(reqwest::retry::never()).build()?;
        Ok(ClientBuilder::new(client).with(Self { limiter, client_may_redirect: false }))
    }

    /// Paces a client that is built elsewhere. That one may follow redirects, so a refused POST or
    /// PATCH is not sent again: it may have been carried out before the redirect.
    pub fn new(limiter: Limiter) -> Self {
        Self { limiter, client_may_redirect: true }
    }

    /// A copy of `request` to send if it is refused, where that is certain to do no harm.
    fn spare_copy(&self, request: &Request) -> Option<Request> {
        let is_harmless = !self.client_may_redirect || request.method().is_idempotent();
        is_harmless.then(|| request.try_clone())?
    }

    fn charge_for(&self, request: &Request) -> Charge {
        // reqwest refuses a URL that is no URI, and the charge is then refunded.
        let uri = request.url().as_str().parse().unwrap_or_default();
        let body = request.body().and_then(|body| body.as_bytes()).unwrap_or_default();
        let charge =
            self.limiter.charge_for_request(request.method(), &uri, request.headers(), body);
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
            let mut permit =
                self.limiter.acquire(charge.clone()).await.map_err(Error::middleware)?;
            let copy = self.spare_copy(&request);
            let result = next.clone().run(request, extensions).await;
            let response = result.inspect_err(|error| {
                permit.note_sent(!error.is_connect() && !error.is_builder())
            })?;
            let (mut response, refusal) = body::watch(permit, response).await;
            let Some(refusal) = refusal else {
                return Ok(response);
            };
            let Some((turn, copy)) = refusal.next_turn.zip(copy) else {
                response.extensions_mut().insert(refusal);
                return Ok(response);
            };
            charge = charge.turn(turn);
            request = copy;
        }
    }
}
