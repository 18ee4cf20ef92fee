//! The two ways in: a socket on loopback, and a transport within the process.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::SystemTime;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::response::Response;
use axum::serve::ListenerExt;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use hyper_util::rt::TokioIo;
use itd_runtime::{Transport, TransportError, Upgraded};
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::engine::Engine;
use crate::script::Dropped;
use crate::socket::Conversation;
use crate::{Error, Mock};

/// How many bytes a WebSocket within the process holds on their way.
const IN_TRANSIT: usize = 64 << 10;

/// The URL of the server that a request came to. It travels in the request's extensions.
#[derive(Clone)]
pub(crate) struct Address(pub(crate) Arc<str>);

/// A mock that listens on loopback. Dropping it closes the port and every connection.
#[derive(Debug)]
#[must_use = "the server stops when this is dropped"]
pub struct Server {
    url: String,
    _stop: DropGuard,
}

impl Server {
    /// `http://127.0.0.1:PORT`. It stands for all the hosts of the spec.
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl<S> Mock<S> {
    /// Serves the mock on a free port of 127.0.0.1, in a task of the current runtime.
    pub async fn serve(&self) -> Result<Server, Error> {
        self.serve_on(0).await
    }

    /// Serves the mock on this port of 127.0.0.1, or on a free one if it is 0.
    pub async fn serve_on(&self, port: u16) -> Result<Server, Error> {
        let failed = |source| Error::Listen { port, source };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
        let url = format!("http://{}", listener.local_addr().map_err(failed)?);
        // Without this, small replies and events wait for the client's acknowledgement.
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));

        let engine = Arc::clone(&self.engine);
        let stop = CancellationToken::new();
        let stopped = stop.clone();
        let address = Address(url.as_str().into());
        let app = Router::new().fallback(|request| respond(engine, stopped, address, request));
        let server =
            axum::serve(listener, app).with_graceful_shutdown(stop.clone().cancelled_owned());
        tokio::spawn(server.into_future());
        Ok(Server { url, _stop: stop.drop_guard() })
    }
}

/// A graceful shutdown waits for replies, so stalls, streams and sockets have to end by themselves.
async fn respond(
    engine: Arc<Engine>,
    stop: CancellationToken,
    address: Address,
    mut request: Request,
) -> Response {
    request.extensions_mut().insert(address);
    let upgrade = hyper::upgrade::on(&mut request);
    let mut outcome = stop.run_until_cancelled(engine.handle(request)).await;
    if let Some(Ok(reply)) = &mut outcome
        && let Some(conversation) = Conversation::take(reply)
    {
        tokio::spawn(stop.clone().run_until_cancelled_owned(async {
            conversation.run(TokioIo::new(upgrade.await.ok()?)).await.ok()
        }));
    }
    match outcome {
        Some(Ok(reply)) if reply.body().size_hint().exact().is_some() => reply,
        Some(Ok(reply)) => reply.map(|body| {
            Body::from_stream(body.into_data_stream().take_until(stop.cancelled_owned()))
        }),
        // A body that fails at once closes the connection before the head is flushed.
        Some(Err(_)) | None => {
            Response::new(Body::from_stream(stream::iter([Err::<Bytes, _>(Dropped::InDoubt)])))
        }
    }
}

/// Answers within the process, whatever host the request names.
impl<S: Send + Sync + 'static> Transport for Mock<S> {
    fn send(
        &self,
        request: http::Request<itd_runtime::Body>,
    ) -> BoxFuture<'_, Result<http::Response<itd_runtime::Body>, TransportError>> {
        Box::pin(async move {
            let reply = self.engine.handle(request.map(Body::from_stream)).await;
            let mut reply = reply.map_err(|dropped| match dropped {
                Dropped::InDoubt => TransportError::lost(dropped),
                Dropped::Unprocessed => TransportError::unsent(dropped),
            })?;
            if let Some(conversation) = Conversation::take(&mut reply) {
                let (client, server) = tokio::io::duplex(IN_TRANSIT);
                reply.extensions_mut().insert(Upgraded::new(client));
                tokio::spawn(conversation.run(server));
            }
            Ok(reply.map(|body| {
                itd_runtime::Body::from_stream(body.into_data_stream().map_err(io::Error::other))
            }))
        })
    }

    fn now(&self) -> SystemTime {
        Mock::now(self)
    }

    fn is_mock(&self) -> bool {
        true
    }
}
