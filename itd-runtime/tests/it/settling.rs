//! What a reply's body tells the limiter.

use std::io;
use std::sync::LazyLock;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use itd_runtime::limiter::{Bucket, Cost, Host, KeyPart, Limits, RefusalRule, Signals};
use itd_runtime::table::{Api, Endpoint};
use itd_runtime::*;
use serde_json::json;

use crate::support::*;

static MODELS: LazyLock<Api> = LazyLock::new(|| {
    let limits = Limits::new("models")
        .host(Host::new("api", "http://127.0.0.1:9"))
        .signals(Signals::default().refused_with(RefusalRule::status(200).code("THROTTLED")))
        .bucket(Bucket::new("default", 10))
        .bucket(Bucket::new("tokens", 1000).cost_at(["usage.tokens"]))
        .bucket(Bucket::new("teams", 1).per([KeyPart::Header("x-team".into())]));
    Api::new(limits)
});
static COMPLETE: Endpoint = Endpoint::new("complete", Method::Post, "/complete")
    .charged(|route| route.also("tokens", Cost::default().number(["max_tokens"])));
static TEAM: Endpoint = Endpoint::new("team", Method::Get, "/team").bucket("teams");

fn client(server: &Server) -> Client {
    Client::builder(&MODELS).transport(server.clone()).build().unwrap()
}

fn completion() -> Draft {
    let mut draft = Draft::new(&COMPLETE);
    draft.json(&json!({ "max_tokens": 600 }));
    draft
}

async fn available(client: &Client, bucket: &str) -> u32 {
    client.quota().await.iter().find(|quota| quota.name == bucket).unwrap().available
}

#[tokio::test(start_paused = true)]
async fn a_call_takes_from_each_bucket_and_its_body_tells_the_true_cost() {
    for (body, left) in [(r#"{"usage":{"tokens":40}}"#, 960), ("{}", 400)] {
        let client = client(&Server::new(move |_| ok().body(body)));
        client.execute(completion(), CallOptions::default()).await.unwrap();
        assert_eq!(available(&client, "default").await, 9);
        assert_eq!(available(&client, "tokens").await, left, "{body}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_keeps_its_reservation_until_its_last_event_tells_the_cost() {
    let server = Server::new(|_| {
        let pieces = ["data: {}\n\n", "data: {\"usage\":{\"tok", "ens\":40}}\n\n"];
        let body = stream::iter(pieces).map(|piece| io::Result::Ok(Bytes::from(piece)));
        ok().header("content-type", "text/event-stream").body(Body::from_stream(body))
    });
    let client = client(&server);
    let mut events = client.open(completion(), CallOptions::default()).await.unwrap();
    events.next().await.unwrap().unwrap();
    assert_eq!(available(&client, "tokens").await, 400);
    assert_eq!(events.count().await, 1);
    assert_eq!(available(&client, "tokens").await, 960);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_under_a_200_is_repeated_and_never_taken_for_success() {
    let throttled = || ok().body(r#"{"code":"THROTTLED","retry_after_ms":2500}"#);
    let server = Server::first(throttled);
    client(&server).execute(completion(), CallOptions::default()).await.unwrap();
    assert_eq!(server.times("/complete"), [0., 2.5]);

    let client = client(&Server::new(move |_| throttled()));
    let error = client.execute(completion(), CallOptions::default()).await.unwrap_err();
    assert_eq!((error.kind(), error.code()), (ErrorKind::RateLimited, Some("THROTTLED")));
}

#[tokio::test(start_paused = true)]
async fn a_header_of_the_request_picks_its_counter() {
    let server = Server::new(|_| ok());
    let client = client(&server);
    for team in ["red", "blue", "red"] {
        let mut draft = Draft::new(&TEAM);
        draft.header("X-Team", team);
        client.execute(draft, CallOptions::default()).await.unwrap();
    }
    let seconds: Vec<_> = server.times("/team").into_iter().map(f64::round).collect();
    assert_eq!(seconds, [0., 0., 60.]);
}
