//! `itd proxy`, in front of the mock or of a host that a test writes.

mod clients;
mod hosts;
mod passing;
mod queue;
mod sharing;

use axum::Router;
use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::support::{Itd, Process, World, soon};

struct Proxy {
    process: Process,
    url: String,
    client: Client,
}

impl Proxy {
    async fn start(itd: Itd) -> Self {
        let mut process = itd.start();
        let client = Client::builder().no_proxy().tls_certs_only([]);
        let client = client.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        Self { url: process.line().await, process, client }
    }

    /// A proxy for an API at `url`. `rest` is its spec from the buckets on.
    async fn with_spec(world: &World, url: &str, rest: &str, flags: &str) -> Self {
        let spec = format!("name: acme\nhosts: {{ api: '{url}' }}\n{rest}");
        std::fs::write(world.home.path().join("acme.yaml"), spec).unwrap();
        let words = format!("proxy --spec acme.yaml --quota-store memory {flags}");
        Self::start(world.itd(&words).env("ITD_BASE_URL", " ")).await
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.client.request(Method::GET, format!("{}{path}", self.url))
    }

    fn post(&self, path: &str) -> RequestBuilder {
        self.client.request(Method::POST, format!("{}{path}", self.url))
    }

    /// Opens a connection and writes `text` as it is.
    async fn write(&self, text: impl AsRef<[u8]>) -> TcpStream {
        let mut socket = TcpStream::connect(&self.url["http://".len()..]).await.unwrap();
        socket.write_all(text.as_ref()).await.unwrap();
        socket
    }

    async fn until_metric(&self, line: &str) {
        let page = async || send(self.get("/_itd/metrics")).await.text().await.unwrap();
        soon(async {
            while !page().await.lines().any(|other| other == line) {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
        })
        .await;
    }
}

/// A spec with room for every request of a test.
const ROOMY: &str =
    "buckets: { default: { limit: 1000 } }\noperations: { a.get: { method: GET, path: /a } }";

/// Serves `app` until the test ends, and returns its URL.
async fn host(app: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    url
}

async fn send(request: RequestBuilder) -> Response {
    soon(request.send()).await.unwrap()
}

async fn json(reply: Response) -> Value {
    serde_json::from_slice(&reply.bytes().await.unwrap()).unwrap()
}

/// The status of a reply, and the proxy's reason or else the host's code.
async fn error(reply: Response) -> (u16, String) {
    let status = reply.status().as_u16();
    let error = json(reply).await["error"].take();
    (status, error["reason"].as_str().or(error["code"].as_str()).unwrap().to_owned())
}

/// Reads a reply up to the end of its headers.
async fn head(socket: &mut TcpStream) -> String {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(soon(socket.read_u8()).await.unwrap());
    }
    String::from_utf8(head).unwrap()
}
