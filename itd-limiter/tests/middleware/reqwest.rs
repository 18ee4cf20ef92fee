use std::sync::{Arc, Mutex};
use std::time::Duration;

use itd_limiter::http::{Extensions, Response};
use itd_limiter::{Bucket, Cost, Limits, RefusalRule, Route, Signals};
use itd_limiter::{Charge, Error, Limiter, LimiterMiddleware, Refusal};
use reqwest::{Body, Client, Request};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware, Middleware, Next};
use tokio::time::Instant;

use crate::{limiter, spent};

const URL: &str = "http://127.0.0.1";

/// Answers in place of the network with these statuses, and with the last from then on.
struct Server {
    statuses: &'static [u16],
    began: Instant,
    /// The second at which each request came, and its body.
    seen: Mutex<Vec<(u64, Option<Vec<u8>>)>>,
}

#[async_trait::async_trait]
impl Middleware for Server {
    async fn handle(
        &self,
        request: Request,
        _: &mut Extensions,
        _: Next<'_>,
    ) -> reqwest_middleware::Result<reqwest::Response> {
        let mut seen = self.seen.lock().unwrap();
        let status = self.statuses[seen.len().min(self.statuses.len() - 1)];
        let body = request.body().and_then(Body::as_bytes).map(Vec::from);
        seen.push((self.began.elapsed().as_secs(), body));
        Ok(Response::builder().status(status).body("").unwrap().into())
    }
}

fn paced(limiter: &Limiter) -> ClientBuilder {
    LimiterMiddleware::client(limiter.clone(), Client::builder().no_proxy()).unwrap()
}

fn serve(limiter: &Limiter, statuses: &'static [u16]) -> (ClientWithMiddleware, Arc<Server>) {
    let server = Arc::new(Server { statuses, began: Instant::now(), seen: Mutex::default() });
    (paced(limiter).with_arc(server.clone()).build(), server)
}

#[tokio::test(start_paused = true)]
async fn a_request_waits_for_the_bucket_of_its_route() {
    let (client, server) = serve(&limiter(), &[200]);
    for path in ["/search/1", "/search/2?q=x", "/other", "/search/3"] {
        client.get(format!("{URL}{path}")).send().await.unwrap();
    }
    assert_eq!(*server.seen.lock().unwrap(), [0, 0, 0, 60].map(|second| (second, None)));
}

#[tokio::test(start_paused = true)]
async fn a_charge_on_the_request_replaces_its_route() {
    let limiter = limiter();
    let (client, _) = serve(&limiter, &[200]);
    let charge = Charge::bucket("search").cost(2).max_wait(Duration::from_secs(1));
    client.get(URL).with_extension(charge.clone()).send().await.unwrap();
    let error = client.get(URL).with_extension(charge).send().await.unwrap_err();
    let reqwest_middleware::Error::Middleware(error) = error else { panic!("{error}") };
    assert!(matches!(error.downcast_ref(), Some(Error::WaitTooLong(_))));
    assert_eq!(spent(&limiter).await, [0, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_request_is_sent_again_with_its_body_after_a_pause() {
    let (client, server) = serve(&limiter(), &[429, 200]);
    assert_eq!(client.post(URL).body("text").send().await.unwrap().status(), 200);
    let [first, second] = &server.seen.lock().unwrap()[..] else { panic!("not two requests") };
    assert!(second.0 > first.0 && second.1 == Some("text".into()));
}

#[tokio::test(start_paused = true)]
async fn refusals_are_repeated_only_as_often_as_there_are_retry_delays() {
    let limiter = limiter();
    let (client, server) = serve(&limiter, &[429]);
    let response = client.get(URL).send().await.unwrap();
    assert_eq!(response.extensions().get::<Refusal>().unwrap().next_turn, None);
    assert_eq!(server.seen.lock().unwrap().len(), limiter.limits().retry_delays.len() + 1);
}

#[tokio::test(start_paused = true)]
async fn neither_a_refused_stream_nor_a_failure_is_sent_again() {
    let (client, server) = serve(&limiter(), &[429, 500, 200]);
    let stream = Body::wrap_stream(futures_util::stream::iter([Ok::<_, std::io::Error>("text")]));
    assert_eq!(client.post(URL).body(stream).send().await.unwrap().status(), 429);
    assert_eq!(client.post(URL).body("text").send().await.unwrap().status(), 500);
    assert_eq!(server.seen.lock().unwrap().len(), 2);
}

#[tokio::test]
async fn a_request_costs_quota_only_if_it_could_connect() {
    let (limiter, socket) = (limiter(), tokio::net::TcpSocket::new_v4().unwrap());
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let (client, url) =
        (paced(&limiter).build(), format!("http://{}", socket.local_addr().unwrap()));
    assert!(client.get(&url).send().await.unwrap_err().is_connect());
    assert_eq!(spent(&limiter).await, [0, 0]);

    let listener = socket.listen(1).unwrap();
    let (result, ()) =
        tokio::join!(client.get(&url).send(), async { drop(listener.accept().await) });
    assert!(!result.unwrap_err().is_connect());
    assert_eq!(spent(&limiter).await, [1, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_may_follow_redirects_repeats_reads_but_no_post() {
    for (method, requests) in [(reqwest::Method::GET, 2), (reqwest::Method::POST, 1)] {
        let server =
            Server { statuses: &[429, 200], began: Instant::now(), seen: Mutex::default() };
        let server = Arc::new(server);
        let client = ClientBuilder::new(Client::builder().no_proxy().build().unwrap());
        let client = client.with(LimiterMiddleware::new(limiter())).with_arc(server.clone());
        client.build().request(method, URL).send().await.unwrap();
        assert_eq!(server.seen.lock().unwrap().len(), requests);
    }
}

/// Answers in place of the network with these JSON bodies in turn, each under a 200.
struct Bodies(Mutex<Vec<&'static str>>);

#[async_trait::async_trait]
impl Middleware for Bodies {
    async fn handle(
        &self,
        _: Request,
        _: &mut Extensions,
        _: Next<'_>,
    ) -> reqwest_middleware::Result<reqwest::Response> {
        let reply = Response::builder().header("content-type", "application/json");
        Ok(reply.body(self.0.lock().unwrap().remove(0)).unwrap().into())
    }
}

#[tokio::test(start_paused = true)]
async fn bodies_tell_the_cost_and_a_refusal_and_still_reach_the_caller() {
    const ANSWER: &str = r#"{"usage":40}"#;
    let limits = Limits::new("models")
        .bucket(Bucket::new("default", 1000).cost_at(["usage"]))
        .route(Route::new("POST", "/*").cost(Cost::default().number(["max_tokens"])))
        .signals(Signals::default().refused_with(RefusalRule::status(200).code("BUSY")));
    let limiter = Limiter::new(limits).unwrap();
    let bodies = Bodies(Mutex::new(vec![r#"{"code":"BUSY","retry_after":90}"#, ANSWER]));
    let client = paced(&limiter).with(bodies).build();

    let request = client.post(format!("{URL}/complete")).header("content-type", "application/json");
    let reply = request.body(r#"{"max_tokens":600}"#).send().await.unwrap();
    assert_eq!(reply.text().await.unwrap(), ANSWER);
    assert_eq!(spent(&limiter).await, [40]);
}
