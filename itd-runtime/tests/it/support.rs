//! A small API, and a server whose answers each test scripts.

use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use futures_util::TryStreamExt;
use http::{HeaderMap, Response};
use itd_runtime::limiter::{Bucket, Ceiling, CountSources, Host, KeyPart, Limits, Signals};
use itd_runtime::table::{Api, Credential, Endpoint};
use itd_runtime::*;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

pub(crate) const MINUTE: Duration = Duration::from_secs(60);
const TOKEN: Credential = Credential::bearer("token");

pub(crate) static API: LazyLock<Api> = LazyLock::new(|| {
    let per_room = [KeyPart::Credential("token".into()), KeyPart::Param("room".into())];
    let replies = [Rate::new(2, MINUTE), Rate::new(3, secs(3600))];
    let counts = CountSources::default().limit_header("x-limit").remaining_header("x-remaining");
    let limits = Limits::new("test")
        .concurrency(6)
        .host(Host::new("api", "http://127.0.0.1:9"))
        .host(Host::new("status", "http://127.0.0.2:9").limit_headers(false))
        .pacing(Pacing::React)
        .signals(Signals::default().counts(counts))
        .bucket(Bucket::new("default", 150))
        .bucket(Bucket::new("feed", 90))
        .bucket(Bucket::new("create", 5))
        .bucket(Bucket::new("upload", 15).concurrency(1))
        .bucket(Bucket::new("room", 2).per(per_room))
        .ceiling(Ceiling::new("address", Scope::Address, [Rate::new(20, MINUTE)]).host("api"))
        .ceiling(Ceiling::new("replies", Scope::Account, replies));
    Api::new(limits).credentials(&[TOKEN])
});

pub(crate) static GET: Endpoint = Endpoint::new("get", Method::Get, "/get").auth(&[TOKEN]);
pub(crate) static FEED: Endpoint = Endpoint::new("feed", Method::Get, "/feed").bucket("feed");
pub(crate) static CREATE: Endpoint =
    Endpoint::new("create", Method::Post, "/create").bucket("create");
pub(crate) static REPLY: Endpoint =
    Endpoint::new("reply", Method::Post, "/reply").charged(|route| route.ceiling("replies"));
pub(crate) static STATUS: Endpoint = Endpoint::new("status", Method::Get, "/status").host("status");
pub(crate) static ROOM: Endpoint =
    Endpoint::new("room", Method::Get, "/rooms/{room}").bucket("room");
pub(crate) static SAY: Endpoint =
    Endpoint::new("say", Method::Post, "/rooms/{room}").bucket("room");
pub(crate) static UPLOAD: Endpoint =
    Endpoint::new("upload", Method::Post, "/upload").bucket("upload").timeout(secs(300));
pub(crate) static ORDER: Endpoint = Endpoint::new("order", Method::Post, "/order")
    .retry(RetryClass::Idempotent)
    .idempotency_key("Idempotency-Key");

pub(crate) const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub(crate) const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A request as the server saw it.
#[derive(Debug, Clone)]
pub(crate) struct Seen {
    pub index: usize,
    pub at: Duration,
    pub method: http::Method,
    pub uri: http::Uri,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Seen {
    pub(crate) fn path(&self) -> &str {
        self.uri.path()
    }
}

pub(crate) struct Answer {
    delay: Duration,
    result: Result<Response<Body>, TransportError>,
}

pub(crate) fn ok() -> Answer {
    status(200).body("{}")
}

pub(crate) fn status(status: u16) -> Answer {
    let response = Response::builder().status(status).body(Body::default()).unwrap();
    Answer { delay: Duration::ZERO, result: Ok(response) }
}

pub(crate) fn fail(error: TransportError) -> Answer {
    Answer { delay: Duration::ZERO, result: Err(error) }
}

impl Answer {
    pub(crate) fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub(crate) fn body(mut self, body: impl Into<Body>) -> Self {
        *self.result.as_mut().unwrap().body_mut() = body.into();
        self
    }

    pub(crate) fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.result
            .as_mut()
            .unwrap()
            .headers_mut()
            .append(name, value.to_string().parse().unwrap());
        self
    }

    pub(crate) fn quota(self, limit: u32, remaining: u32) -> Self {
        self.header("x-limit", limit).header("x-remaining", remaining)
    }
}

#[derive(Clone)]
pub(crate) struct Server {
    start: Instant,
    script: Arc<dyn Fn(&Seen) -> Answer + Send + Sync>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub(crate) fn new(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        Self { start: Instant::now(), script: Arc::new(script), seen: Arc::default() }
    }

    /// Gives `first` to the first request, and success to the rest.
    pub(crate) fn first(first: impl Fn() -> Answer + Send + Sync + 'static) -> Self {
        Self::new(move |seen| if seen.index == 0 { first() } else { ok() })
    }

    pub(crate) fn builder(&self) -> ClientBuilder {
        Client::builder(&API)
            .credential("token", "first-token")
            .transport(self.clone())
            .rate_limit(defaults())
    }

    pub(crate) fn client(&self, options: RateLimitOptions) -> Client {
        self.builder().rate_limit(options).build().unwrap()
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    /// When the requests to `path` arrived, to a tenth of a second.
    pub(crate) fn times(&self, path: &str) -> Vec<f64> {
        self.seen().iter().filter(|seen| seen.path() == path).map(|seen| tenths(seen.at)).collect()
    }

    pub(crate) fn now(&self) -> f64 {
        tenths(self.start.elapsed())
    }
}

pub(crate) fn tenths(duration: Duration) -> f64 {
    (duration.as_secs_f64() * 10.0).round() / 10.0
}

impl Transport for Server {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<Response<Body>, TransportError>> {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let body = body.try_collect::<Vec<_>>().await.map_err(TransportError::lost)?.concat();
            let answer = {
                let mut seen = self.seen.lock().unwrap();
                let (index, at) = (seen.len(), self.start.elapsed());
                (self.script)(seen.push_mut(Seen {
                    index,
                    at,
                    method: head.method,
                    uri: head.uri,
                    headers: head.headers,
                    body,
                }))
            };
            if !answer.delay.is_zero() {
                sleep(answer.delay).await;
            }
            answer.result
        })
    }
}

pub(crate) type Outcome = Result<Reply, Error>;

/// The default options without the ceilings, which few tests are about.
pub(crate) fn defaults() -> RateLimitOptions {
    RateLimitOptions::default().ceilings(false)
}

pub(crate) fn call(client: &Client, endpoint: &'static Endpoint) -> BoxFuture<'static, Outcome> {
    client.execute(Draft::new(endpoint), CallOptions::default())
}

pub(crate) fn within(
    client: &Client,
    endpoint: &'static Endpoint,
    max_wait: Duration,
) -> BoxFuture<'static, Outcome> {
    client.execute(Draft::new(endpoint), CallOptions::default().max_wait(max_wait))
}

pub(crate) fn in_room(
    client: &Client,
    endpoint: &'static Endpoint,
    room: &str,
) -> BoxFuture<'static, Outcome> {
    let mut draft = Draft::new(endpoint);
    draft.path_param("room", room);
    client.execute(draft, CallOptions::default())
}

/// Starts calls in the background, and lets them get as far as they can without time passing.
pub(crate) async fn start(
    client: &Client,
    endpoint: &'static Endpoint,
    count: usize,
) -> Vec<JoinHandle<Outcome>> {
    let calls = (0..count).map(|_| tokio::spawn(call(client, endpoint))).collect();
    sleep(ms(1)).await;
    calls
}

pub(crate) async fn finish(calls: Vec<JoinHandle<Outcome>>) {
    for call in calls {
        call.await.unwrap().unwrap();
    }
}

pub(crate) async fn run(client: &Client, endpoint: &'static Endpoint, count: usize) {
    finish(start(client, endpoint, count).await).await;
}

/// The `active` and `pending` calls of a bucket.
pub(crate) fn load(client: &Client, bucket: &str) -> (usize, usize) {
    let state = client.rate_limit_state().into_iter().find(|state| state.bucket == bucket).unwrap();
    (state.active, state.pending)
}

pub(crate) fn record_events(
    options: RateLimitOptions,
) -> (RateLimitOptions, Arc<Mutex<Vec<String>>>) {
    let events = Arc::new(Mutex::new(Vec::new()));
    let log = events.clone();
    (options.on_event(move |event| log.lock().unwrap().push(event.to_string())), events)
}
