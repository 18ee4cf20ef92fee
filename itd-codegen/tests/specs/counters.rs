//! The client of counters.yaml, against a server that has tokens for one completion a minute.

use std::time::Duration;

use tokio::time::Instant;
use tutor_api::runtime::{Body, BoxFuture, TransportError};
use tutor_api::{Transport, TutorClient};

struct Server;

impl Transport for Server {
    fn send(
        &self,
        _: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        let reply = http::Response::builder()
            .header("x-ratelimit-limit-tokens", 600)
            .header("x-ratelimit-remaining-tokens", 0)
            .header("x-ratelimit-reset-tokens", "1m0s");
        Box::pin(async move { Ok(reply.body("{}".into()).unwrap()) })
    }
}

#[tokio::test(start_paused = true)]
async fn an_operation_keeps_to_the_tokens_of_its_preset_for_each_model() {
    let tutor = TutorClient::builder().api_key("key").transport(Server).build().unwrap();
    let start = Instant::now();
    tutor.complete("large", "Hi").max_tokens(600).await.unwrap();
    tutor.complete("small", "Hi").max_tokens(600).await.unwrap();
    assert_eq!(start.elapsed(), Duration::ZERO);

    tutor.complete("large", "Hi").max_tokens(300).await.unwrap();
    assert!((30..35).contains(&start.elapsed().as_secs()), "{:?}", start.elapsed());
}
