//! A server whose answers each test scripts, and calls by operation id.

use std::sync::{Arc, Mutex};

use futures_util::{FutureExt, StreamExt, TryStreamExt};
use itd_api::runtime::{Body, BoxFuture, TransportError};
use itd_api::{
    Error, ItdClient, ItdClientBuilder, Operation, Paged, Request, Subscribe, Transport,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::generated::{Visitor, dispatch};

pub(crate) const TOKEN: &str = "the-access-token";

/// A request as the server saw it.
#[derive(Debug, Clone)]
pub(crate) struct Seen {
    /// How many came before it.
    pub index: usize,
    pub method: http::Method,
    pub uri: http::Uri,
    pub headers: http::HeaderMap,
    pub body: Vec<u8>,
}

impl Seen {
    pub(crate) fn query(&self) -> Value {
        let pairs = url::form_urlencoded::parse(self.uri.query().unwrap_or("").as_bytes());
        pairs.map(|(key, value)| (key.into_owned(), json!(value))).collect()
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Answer {
    Text(u16, String),
    Silence,
    Reset,
}

pub(crate) fn ok(body: &Value) -> Answer {
    Answer::Text(200, body.to_string())
}

#[derive(Clone)]
pub(crate) struct Server {
    script: Arc<dyn Fn(&Seen) -> Answer + Send + Sync>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub(crate) fn new(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        Self { script: Arc::new(script), seen: Arc::default() }
    }

    pub(crate) fn always(answer: Answer) -> Self {
        Self::new(move |_| answer.clone())
    }

    /// A client with no credentials.
    pub(crate) fn builder(&self) -> ItdClientBuilder {
        let builder = ItdClient::builder().base_url("http://127.0.0.1:9").transport(self.clone());
        builder.rate_limit(itd_api::RateLimitOptions::default().ceilings(false))
    }

    pub(crate) fn client(&self) -> ItdClient {
        self.builder().access_token(TOKEN).build().unwrap()
    }

    /// A client that has what `id` needs. Only the operations that spend the refresh token get one,
    /// so that no other is followed by a refresh.
    pub(crate) fn client_for(&self, id: &str) -> ItdClient {
        match id {
            "auth.refresh" | "auth.logout" => self
                .builder()
                .access_token(TOKEN)
                .refresh_token("the-refresh-token")
                .build()
                .unwrap(),
            _ => self.client(),
        }
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    /// Calls `id` through its generated types. A stream gives the data of its first event.
    pub(crate) async fn call(&self, id: &str, args: &Value) -> Result<Value, Error> {
        call(&self.client_for(id), id, args).await.map(|outcome| outcome.json)
    }
}

impl Transport for Server {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let (http::request::Parts { method, uri, headers, .. }, body) = request.into_parts();
            let body = body.try_collect::<Vec<_>>().await.map_err(TransportError::lost)?.concat();
            let seen = Seen { index: self.seen.lock().unwrap().len(), method, uri, headers, body };
            let answer = (self.script)(&seen);
            self.seen.lock().unwrap().push(seen);
            let (status, text) = match answer {
                Answer::Text(status, text) => (status, text),
                Answer::Silence => std::future::pending().await,
                Answer::Reset => return Err(TransportError::lost("the connection was reset")),
            };
            let media_type = match text.as_bytes() {
                [b'<', ..] => "text/html",
                [b'{' | b'[', ..] => "application/json",
                _ if text.starts_with("data:") => "text/event-stream",
                _ => "text/plain",
            };
            let reply = http::Response::builder().status(status).header("content-type", media_type);
            Ok(reply.body(text.into()).unwrap())
        })
    }
}

pub(crate) struct Outcome {
    /// The typed result, serialised again.
    pub json: Value,
    /// What `Debug` shows of the call and of its result.
    pub debug: String,
}

pub(crate) async fn call(itd: &ItdClient, id: &str, args: &Value) -> Result<Outcome, Error> {
    visit(id, Caller { itd, args, all_items: false }).await
}

/// Every item of a paged operation, and the kind of the error that followed them.
pub(crate) async fn items(itd: &ItdClient, id: &str, args: &Value) -> (Vec<Value>, Option<String>) {
    let outcome = visit(id, Caller { itd, args, all_items: true }).await.unwrap();
    serde_json::from_value(outcome.json).unwrap()
}

fn visit(id: &str, caller: Caller<'_>) -> BoxFuture<'static, Result<Outcome, Error>> {
    let operation = Operation::from_id(id).unwrap_or_else(|| panic!("no operation {id}"));
    dispatch(operation, caller).unwrap()
}

struct Caller<'a> {
    itd: &'a ItdClient,
    args: &'a Value,
    all_items: bool,
}

impl Caller<'_> {
    fn typed<R: DeserializeOwned>(&self) -> itd_api::Call<R> {
        let request = itd_api::Upload::with_paths(|| R::deserialize(self.args));
        self.itd.call(request.unwrap_or_else(|e| panic!("{e} in {}", self.args)))
    }
}

fn outcome(call: &str, result: impl serde::Serialize + std::fmt::Debug) -> Outcome {
    Outcome { json: json!(result), debug: format!("{call} {result:?}") }
}

impl Visitor for Caller<'_> {
    type Output = BoxFuture<'static, Result<Outcome, Error>>;

    fn call<R: Request + DeserializeOwned>(self) -> Self::Output {
        let call = self.typed::<R>();
        let (debug, result) = (format!("{call:?}"), call.into_future());
        async move { Ok(outcome(&debug, result.await?)) }.boxed()
    }

    fn paged<R: Paged + DeserializeOwned>(self) -> Self::Output {
        if !self.all_items {
            return self.call::<R>();
        }
        let list = self.typed::<R>().items();
        async move {
            let mut items = Vec::new();
            let ended = list.map_ok(|item| items.push(item)).try_collect::<()>().await;
            Ok(outcome("", (items, ended.err().map(|error| error.kind().as_str()))))
        }
        .boxed()
    }

    fn stream<R: Subscribe + DeserializeOwned>(self) -> Self::Output {
        let call = self.typed::<R>();
        let (debug, events) = (format!("{call:?}"), call.open());
        async move {
            let first = events.await?.next().await.transpose()?;
            Ok(outcome(&debug, first.map(|event| event.data)))
        }
        .boxed()
    }
}

/// `args` with each `"@name"` pointing at a picture that exists.
pub(crate) fn with_files(args: impl Into<Value>) -> Value {
    let mut args = args.into();
    for value in args.as_object_mut().unwrap().values_mut() {
        if value.as_str().is_some_and(|text| text.starts_with("@sample")) {
            *value = json!(concat!("@", env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/sample.png"));
        }
    }
    args
}
