//! Bare requests, with no limiter or retries in the way.

use std::io;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use http::HeaderMap;
use itd_mock::{ItdMock, Mock, Server};
use itd_runtime::{Body, BoxFuture, Transport, TransportError};
use serde_json::Value;

/// A mock of итд.com with no limits, and the demo user's connection to it.
pub(crate) fn unlimited() -> (ItdMock, Wire) {
    let mock = ItdMock::new();
    mock.enforce_limits(false);
    mock.enforce_ceilings(false);
    let wire = Wire::to(&mock).token("demo");
    (mock, wire)
}

#[derive(Clone)]
pub(crate) struct Wire {
    transport: Arc<dyn Transport>,
    headers: HeaderMap,
}

#[derive(Debug)]
pub(crate) struct Seen {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    /// A string, if it is not JSON.
    pub(crate) body: Value,
}

impl Wire {
    pub(crate) fn to<S: Clone + Send + Sync + 'static>(mock: &Mock<S>) -> Self {
        Self { transport: Arc::new(mock.clone()), headers: HeaderMap::new() }
    }

    pub(crate) fn over(server: &Server) -> Self {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let transport = Arc::new(Socket { client, url: server.url().to_owned() });
        Self { transport, headers: HeaderMap::new() }
    }

    pub(crate) fn header(&self, name: &'static str, value: &str) -> Self {
        let mut wire = self.clone();
        wire.headers.insert(name, value.parse().unwrap());
        wire
    }

    pub(crate) fn token(&self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    /// Sends `line`, a method and a path, and returns once the reply's head has come.
    pub(crate) async fn open(&self, line: &str, body: Body) -> io::Result<http::Response<Body>> {
        let (method, path) = line.split_once(' ').unwrap();
        let mut request = http::Request::builder().method(method).uri(path).body(body).unwrap();
        *request.headers_mut() = self.headers.clone();
        self.transport.send(request).await.map_err(io::Error::other)
    }

    pub(crate) async fn try_send(&self, line: &str, body: Body) -> io::Result<Seen> {
        let (head, body) = self.open(line, body).await?.into_parts();
        let bytes = body.map_ok(Vec::from).try_concat().await?;
        let body = serde_json::from_slice(&bytes);
        let body = body.unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        Ok(Seen { status: head.status.as_u16(), headers: head.headers, body })
    }

    pub(crate) async fn send(&self, line: &str, body: Value) -> Seen {
        self.try_send(line, body.to_string().into()).await.unwrap()
    }

    pub(crate) async fn call(&self, line: &str) -> Seen {
        self.try_send(line, Body::default()).await.unwrap()
    }

    pub(crate) async fn events(&self, line: &str, body: Value) -> Events {
        Events(self.open(line, body.to_string().into()).await.unwrap().into_body())
    }
}

impl Seen {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// The string at a JSON pointer.
    pub(crate) fn text(&self, pointer: &str) -> &str {
        self.body.pointer(pointer).and_then(Value::as_str).unwrap_or_else(|| panic!("{self:?}"))
    }

    pub(crate) fn code(&self) -> &str {
        self.text("/error/code")
    }
}

/// An event stream whose chunks are whole frames, as they are in process.
pub(crate) struct Events(Body);

impl Events {
    /// The data of the next event.
    pub(crate) async fn next(&mut self) -> Option<Value> {
        loop {
            let frame = self.0.next().await?.unwrap();
            if let Some((_, data)) = str::from_utf8(&frame).unwrap().split_once("data: ") {
                return Some(serde_json::from_str(data).unwrap());
            }
        }
    }
}

struct Socket {
    client: reqwest::Client,
    url: String,
}

impl Transport for Socket {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let request = self.client.request(head.method, format!("{}{}", self.url, head.uri));
            let request = request.headers(head.headers).body(reqwest::Body::wrap_stream(body));
            let reply = request.send().await.map_err(TransportError::lost)?;
            let (status, headers) = (reply.status(), reply.headers().clone());
            let body = Body::from_stream(reply.bytes_stream().map_err(io::Error::other));
            let mut reply = http::Response::new(body);
            (*reply.status_mut(), *reply.headers_mut()) = (status, headers);
            Ok(reply)
        })
    }
}
