use std::convert::Infallible;
use std::future::{Ready, ready};
use std::task::{Context, Poll};
use std::time::Duration;

use itd_limiter::http::{Request, Response};
use itd_limiter::{Charge, Error, Limiter, LimiterLayer, Refusal};
use tokio::time::Instant;
use tower::{BoxError, Layer, Service, ServiceExt, service_fn};

use crate::{limiter, spent};

/// Sends the request to a server that refuses `/busy` for 20 s.
async fn send(
    limiter: &Limiter,
    request: http::request::Builder,
) -> Result<Response<()>, BoxError> {
    let server = service_fn(|request: Request<()>| {
        let response = match request.uri().path() {
            "/busy" => Response::builder().status(429).header("retry-after", 20),
            _ => Response::builder(),
        };
        ready(response.body(()))
    });
    LimiterLayer::new(limiter.clone()).layer(server).oneshot(request.body(()).unwrap()).await
}

#[tokio::test(start_paused = true)]
async fn a_request_waits_for_the_bucket_of_its_route() {
    let (limiter, began, mut times) = (limiter(), Instant::now(), Vec::new());
    for path in ["/search/1", "/search/2?q=x", "/other", "/search/3"] {
        send(&limiter, Request::get(path)).await.unwrap();
        times.push(began.elapsed().as_secs());
    }
    assert_eq!(times, [0, 0, 0, 60]);
}

#[tokio::test(start_paused = true)]
async fn a_charge_on_the_request_replaces_its_route() {
    let limiter = limiter();
    let search = |cost| Request::get("/search/1").extension(Charge::default().cost(cost));
    send(&limiter, search(7)).await.unwrap();
    let error = send(&limiter, search(101)).await.unwrap_err();
    assert!(matches!(error.downcast_ref(), Some(Error::TooCostly { .. })));
    assert_eq!(spent(&limiter).await, [7, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_handed_on_and_pauses_the_next_request() {
    let (limiter, began) = (limiter(), Instant::now());
    let response = send(&limiter, Request::get("/busy")).await.unwrap();
    assert_eq!(response.extensions().get::<Refusal>().unwrap().wait, Some(Duration::from_secs(20)));
    send(&limiter, Request::get("/other")).await.unwrap();
    assert!(began.elapsed() >= Duration::from_secs(20));
}

#[tokio::test(start_paused = true)]
async fn a_request_costs_quota_only_once_the_inner_service_has_taken_it() {
    #[derive(Clone)]
    struct NeverReady;
    impl Service<Request<()>> for NeverReady {
        type Response = Response<()>;
        type Error = Infallible;
        type Future = Ready<Result<Response<()>, Infallible>>;
        fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
            Poll::Pending
        }
        fn call(&mut self, _: Request<()>) -> Self::Future {
            panic!("it was not ready")
        }
    }
    let limiter = limiter();
    let layer = LimiterLayer::new(limiter.clone());
    let stuck = layer.layer(NeverReady).oneshot(Request::new(()));
    tokio::time::timeout(Duration::from_secs(1), stuck).await.unwrap_err();
    assert_eq!(spent(&limiter).await, [0, 0]);

    let failing = service_fn(|_: Request<()>| ready(Err::<Response<()>, _>("reset")));
    layer.layer(failing).oneshot(Request::new(())).await.unwrap_err();
    assert_eq!(spent(&limiter).await, [1, 0]);
}
