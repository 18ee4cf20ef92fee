//! A program written against the first release. It runs on frozen-api, which that release generated
//! from frozen.yaml, and on the crate that today's generator makes of it. Lines may only be added.
#![allow(deprecated, reason = "what is deprecated must go on working")]

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use frozen_api::models::{BoardId, Bot, Owner, Priority, State};
use frozen_api::runtime::{Body, BoxFuture, Change, Snapshot, TransportError, UnknownName};
use frozen_api::serde_json::json;
use frozen_api::*;
use futures_util::{StreamExt, TryStreamExt};
use tokio::time::Instant;

/// Gives its replies in turn, and keeps each request as one line.
#[derive(Clone, Default)]
struct Server(Arc<Mutex<(Vec<&'static str>, Vec<String>)>>);

impl Transport for Server {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let body = String::from_utf8(body.try_collect::<Vec<_>>().await.unwrap().concat());
            let mut line = format!("{} {}", head.method, head.uri);
            for name in ["authorization", "x-connect", "x-priority", "x-kind", "x-trace"] {
                line.extend(head.headers.get(name).map(|v| format!(" [{}]", v.to_str().unwrap())));
            }
            assert_eq!(head.headers["x-version"], "1");
            let (replies, seen) = &mut *self.0.lock().unwrap();
            seen.push(format!("{line} {}", body.unwrap()).trim_end().replace(URL, ""));
            let (status, body) = replies[seen.len() - 1].split_once(' ').unwrap();
            let kind = if head.uri.path() == "/events" { "text/event-stream" } else { "text/json" };
            let reply = http::Response::builder().status(status).header("content-type", kind);
            Ok(reply.body(body.to_owned().into()).unwrap())
        })
    }
}

const URL: &str = "http://127.0.0.1:9";
const TASK: &str = r#"200 {"id":"a"}"#;

fn builder(replies: &[&'static str]) -> (FrozenClientBuilder, impl Fn() -> Vec<String> + use<>) {
    let server = Server(Arc::new(Mutex::new((replies.into(), vec![]))));
    let builder = FrozenClient::builder().base_url(URL).token("t").connect_timeout("c");
    (builder.priority("p").transport(server.clone()), move || server.0.lock().unwrap().1.clone())
}

fn client(replies: &[&'static str]) -> (FrozenClient, impl Fn() -> Vec<String> + use<>) {
    let (builder, seen) = builder(replies);
    (builder.build().unwrap(), seen)
}

#[tokio::test(start_paused = true)]
async fn names_from_the_spec_keep_their_meaning() {
    let (api, seen) = client(&["200 7", r#"200 {"token":"s"}"#, TASK, r#"200 {"open":1.5}"#]);
    assert_eq!(api.with_priority().await.unwrap(), 7);
    assert!(api.with_access_token().get().await.unwrap().is_some());
    let call = api.tasks().create("tea").priority(Priority::High).cost(2.0).connect_timeout(3);
    call.tag(["x", "y"]).x_trace("z").timeout(Duration::from_secs(1)).await.unwrap();
    assert_eq!(api.board(5, "q").get().await.unwrap()[&State::Open], 1.5);
    let create = r#"POST /tasks?connect_timeout=3&tag=x&tag=y [Bearer t] [task] [z] {"title":"tea","priority":2,"cost":2}"#;
    assert_eq!(seen(), ["GET /priority [Key c]", "GET /token", create, "GET /boards/5 [q]"]);
}

#[tokio::test(start_paused = true)]
async fn models_are_read_and_sent() {
    let reply = r#"200 {"data":{"id":"a","caption":"tea","cost":null,"new":1,"parent":{"id":"b"},
        "details":{"priority":9},"due":"2026-01-01T00:00:00Z","owner":{"kind":"bot","cost":1}}}"#;
    let (api, seen) = client(&[reply, "204 "]);
    let (task, reply) = api.tasks().add("tea").clear_cost().reply().await.unwrap();
    assert_eq!((&*task.name, task.priority, task.cost), ("tea", Priority::Unknown(9), Patch::Null));
    assert_eq!((&task.unknown["new"], reply.status()), (&json!(1), StatusCode::OK));
    assert_eq!(task.parent.unwrap().name, "untitled");
    assert_eq!(task.owner, Some(Owner::Bot(Bot::new(1.0))));
    api.tasks().replace(BoardId::from(4), task.owner.unwrap()).await.unwrap();
    let sent = seen()[1].strip_prefix("PUT /tasks/4 [Bearer t] ").unwrap().to_owned();
    assert_eq!(sent.parse::<serde_json::Value>().unwrap(), json!({ "kind": "bot", "cost": 1 }));
}

#[tokio::test(start_paused = true)]
async fn pages_are_followed_to_their_end() {
    let (api, seen) = client(&[
        r#"200 {"tasks":[{"id":"a"},{"id":"b"}],"next":7,"more":true}"#,
        r#"200 {"tasks":[{"id":"c"}],"more":false}"#,
        r#"200 {"ids":["a"],"count":2}"#,
        r#"200 {"ids":["b"],"count":2}"#,
        r#"200 {"lines":["x"],"count":1}"#,
    ]);
    let tasks: Vec<_> = api.tasks().list().cost(1).items().try_collect().await.unwrap();
    let ids: Vec<_> = tasks.iter().map(|task| task.id.as_str()).collect();
    assert_eq!(ids, ["a", "b", "c"]);
    assert_eq!(api.tasks().archive().pages().try_collect::<Vec<_>>().await.unwrap().len(), 2);
    assert_eq!(api.tasks().log().await.unwrap().items, ["x"]);
    assert_eq!(seen()[1], "GET /tasks?cost=1&after=7 [Bearer t]");
    assert_eq!(seen()[3], "GET /archive?page=1 [Bearer t]");
}

#[tokio::test(start_paused = true)]
async fn long_lists_files_events_and_errors_go_through() {
    let (api, seen) = client(&[
        r#"200 {"closed":2}"#,
        r#"200 {"closed":1}"#,
        "200 {}",
        "200 data: {\"id\":\"e\"}\n\n",
        r#"404 {"error":{"code":"GONE","message":"no such task"}}"#,
    ]);
    assert_eq!(api.tasks().close(["a", "b", "c"]).await.unwrap(), 3);
    api.files().upload(Upload::bytes("a.txt", "leaves")).cost(1).await.unwrap();
    assert!(seen()[2].contains("leaves"));
    let event = api.tasks().watch().await.unwrap().next().await.unwrap().unwrap();
    assert_eq!(event.data.id.as_str(), "e");
    let error = api.request(Method::Get, "/raw").await.unwrap_err();
    assert_eq!((error.kind(), error.code()), (ErrorKind::NotFound, Some("GONE")));
}

/// A user's own store.
struct Store(MemoryStore);

impl QuotaStore for Store {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> BoxFuture<'a, Result<Snapshot, Error>> {
        Box::pin(async move {
            let Snapshot { now, values, .. } = self.0.load(keys).await?;
            Ok(Snapshot::new(now, values))
        })
    }

    fn swap<'a>(&'a self, changes: &'a [Change]) -> BoxFuture<'a, Result<bool, Error>> {
        self.0.swap(changes)
    }
}

#[tokio::test(start_paused = true)]
async fn calls_keep_to_the_limits_of_the_spec() {
    let waits = Arc::new(Mutex::new(Vec::<(&'static str, String, WaitReason)>::new()));
    let heard = waits.clone();
    let options = RateLimitOptions::recommended().store(Store(MemoryStore::default()));
    let options = options.on_event(move |event| {
        if let RateLimitEvent::Wait { operation, bucket, reason, .. } = event {
            heard.lock().unwrap().push((*operation, bucket.clone(), *reason));
        }
    });
    let api = builder(&[TASK; 4]).0.rate_limit(options).build().unwrap();
    let start = Instant::now();
    for earliest in [0, 0, 20, 60] {
        api.tasks().create("tea").await.unwrap();
        assert!((earliest..earliest + 15).contains(&start.elapsed().as_secs()), "{earliest}");
    }
    let wait = ("tasks.create", "writes".to_owned(), WaitReason::Ceiling("hourly"));
    assert!(waits.lock().unwrap().contains(&wait));
    assert!(api.quota().await.iter().any(|quota| quota.ceiling == Some(Scope::Account)));
    assert_eq!((operation_bucket("tasks.add"), BUCKET_LIMITS[Bucket::Writes]), (Bucket::Writes, 2));
}

/// cargo-semver-checks compares names, and not the types of fields and arguments.
#[test]
#[allow(clippy::type_complexity, reason = "the types are the test")]
fn the_types_of_the_limiter_are_as_released() {
    type Counts = (Option<u32>, Option<u32>, usize, usize);
    let _: fn(BucketState) -> (String, &'static str, String, Option<String>, Counts) =
        |s| (s.destination, s.host, s.bucket, s.key, (s.limit, s.remaining, s.active, s.pending));
    let _: fn(Quota) -> (&'static str, Option<Scope>, [u32; 2], [Duration; 2]) =
        |q| (q.name, q.ceiling, [q.limit, q.available], [q.window, q.wait]);
    let _: fn(SystemTime, Vec<Option<Vec<u8>>>) -> Snapshot = Snapshot::new;
    let _: fn(Snapshot) -> SystemTime = |snapshot| snapshot.now;
    let Change { key, old, new, lifetime, .. } = Change::new("k", None, vec![1], Duration::ZERO);
    let _: (String, Option<Vec<u8>>, Vec<u8>, Duration) = (key, old, new, lifetime);
    let rate: Rate = Rate::new(5_u32, Duration::from_secs(1));
    let _: (u32, Duration) = (rate.limit, rate.window);

    assert_eq!("smooth".parse::<Pacing>(), Ok::<_, UnknownName>(Pacing::Smooth));
    assert_eq!(json!([Counting::Token, Pacing::default()]), json!(["token", "react"]));
}
