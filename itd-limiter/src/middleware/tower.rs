//! A tower layer.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use http::{Request, Response};
use tower_layer::Layer;
use tower_service::Service;

use crate::{Charge, Limiter};

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Paces a tower service that sends HTTP requests.
///
/// A request is charged by its route, unless it has a [`Charge`] among its extensions. No body is read.
/// If it gets no permit, the error is a boxed [`Error`](crate::Error).
///
/// A body may not be there to send twice, so a refused request is not repeated. The limiter pauses,
/// and the response has the [`Refusal`](crate::Refusal) among its extensions. Put layers that retry
/// or follow redirects outside this one, so that each request is paced.
#[derive(Debug, Clone)]
pub struct LimiterLayer(Limiter);

/// The service that a [`LimiterLayer`] makes.
#[derive(Debug, Clone)]
pub struct LimiterService<S> {
    limiter: Limiter,
    inner: S,
}

impl LimiterLayer {
    /// A layer whose services all share `limiter`.
    pub fn new(limiter: Limiter) -> Self {
        Self(limiter)
    }
}

impl<S> Layer<S> for LimiterLayer {
    type Service = LimiterService<S>;

    fn layer(&self, inner: S) -> Self::Service {
        LimiterService { limiter: self.0.clone(), inner }
    }
}

impl<S, Sent, Received> Service<Request<Sent>> for LimiterService<S>
where
    S: Service<Request<Sent>, Response = Response<Received>> + Clone + Send + 'static,
    S::Future: Send,
    S::Error: Into<BoxError>,
    Sent: Send + 'static,
{
    type Response = Response<Received>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    /// Always ready. The inner service is asked once there is a permit, so that a request that waits
    /// for quota takes up no room there.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Sent>) -> Self::Future {
        let charge = request.extensions().get::<Charge>().cloned().unwrap_or_else(|| {
            self.limiter.charge_for_request(request.method(), request.uri(), request.headers(), &[])
        });
        let permit = self.limiter.acquire(charge);
        let mut inner = self.inner.clone();
        Box::pin(async move {
            let mut permit = permit.await?;
            permit.note_sent(false);
            poll_fn(|context| inner.poll_ready(context)).await.map_err(Into::into)?;
            permit.note_sent(true);
            let mut response = inner.call(request).await.map_err(Into::into)?;
            if let Some(refusal) = permit.settle(response.status(), response.headers()) {
                response.extensions_mut().insert(refusal);
            }
            Ok(response)
        })
    }
}
