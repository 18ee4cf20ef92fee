//! A proxy in this process, and hosts for it.

use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::response::IntoResponse;
use itd_codegen::Spec;
use itd_proxy::{Config, Preset, Proxy};
use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

/// It stops when it is dropped.
pub(crate) struct Running {
    pub url: String,
    stop: oneshot::Sender<()>,
    ended: JoinHandle<()>,
}

impl Running {
    pub(crate) fn start(config: Config) -> Self {
        let proxy = Proxy::bind(config).unwrap();
        let url = proxy.url();
        let (stop, stopped) = oneshot::channel();
        let ended =
            tokio::spawn(async { proxy.serve(async { _ = stopped.await }).await.finish().await });
        Self { url, stop, ended }
    }

    pub(crate) fn with_spec(text: &str) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Self::start(Config::for_spec(&Spec::load(&file).unwrap()))
    }

    pub(crate) async fn with_preset(name: &str, app: Router) -> Self {
        let preset = Preset::ALL.iter().find(|preset| preset.name == name).unwrap();
        let mut config = Config::for_spec(&preset.spec());
        config.hosts_mut()[0].url = host(app).await;
        Self::start(config)
    }

    pub(crate) async fn in_front_of(app: Router) -> Self {
        Self::start(Config::for_upstream(&host(app).await))
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        client().request(method, format!("{}{path}", self.url))
    }

    pub(crate) fn get(&self, path: &str) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    /// Opens a connection and writes `text` as it is.
    pub(crate) async fn write(&self, text: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.url["http://".len()..]).await.unwrap();
        socket.write_all(text.as_bytes()).await.unwrap();
        socket
    }

    /// Begins a stop. The task ends with it.
    pub(crate) fn stop(self) -> JoinHandle<()> {
        drop(self.stop);
        self.ended
    }
}

pub(crate) fn client() -> Client {
    let client = Client::builder().no_proxy().tls_certs_only([]);
    client.redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

/// Serves `app` until the test ends, and returns its URL.
pub(crate) async fn host(app: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    url
}

/// A host that answers every request with these bytes, and hangs up.
pub(crate) async fn blunt_host(reply: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            assert!(socket.read(&mut [0; 4096]).await.unwrap() > 0);
            socket.write_all(reply.as_bytes()).await.unwrap();
        }
    });
    url
}

/// Answers with its name, and the request's target and headers.
pub(crate) fn echo(name: &'static str) -> Router {
    Router::new().fallback(async move |request: Request| {
        ([("x-host", name)], format!("{name} {} {:?}", request.uri(), request.headers()))
    })
}

pub(crate) fn json_reply(body: &Value) -> axum::response::Response {
    ([("content-type", "application/json")], body.to_string()).into_response()
}

pub(crate) async fn send(request: RequestBuilder) -> Response {
    soon(request.send()).await.unwrap()
}

pub(crate) async fn text(request: RequestBuilder) -> String {
    send(request).await.text().await.unwrap()
}

/// The details of one of the proxy's own errors.
pub(crate) async fn problem(reply: Response) -> Value {
    serde_json::from_slice::<Value>(&reply.bytes().await.unwrap()).unwrap()["error"].take()
}

/// Turns a hang into a failure.
pub(crate) async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work).await.expect("this should not take so long")
}
