//! The default transport.

use std::error::Error as StdError;
use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use futures_util::TryStreamExt;
use http::StatusCode;
use http::header::UPGRADE;
use url::{Host, Url};

use super::body::Content;
use super::{Body, Transport, TransportError, Upgraded, Withdrawal};
use crate::{BoxFuture, Error, Secret};

/// After this much silence an HTTP/2 connection is pinged. With the wait for the answer it is under
/// the default timeout, so a dead connection is gone before a call's second attempt.
const PING_AFTER: Duration = Duration::from_secs(10);
/// How long the answer may take. On a slow line a ping queues behind an upload's bytes.
const PING_WAIT: Duration = Duration::from_secs(15);
/// A shorter timeout shortens both, but not below this: a live connection must have time to answer.
const PING_FLOOR: Duration = Duration::from_secs(1);

/// Sends requests with reqwest, and hands replies over as they come.
pub(crate) struct Network {
    /// A client for each [`Kind`] of request. Most programs need one, so each is made on first use.
    clients: [[OnceLock<reqwest::Client>; 2]; 2],
    /// Whether all the API's hosts are on this machine. A link may still lead elsewhere.
    is_local: bool,
    settings: Box<dyn Fn(Kind) -> reqwest::ClientBuilder + Send + Sync>,
}

/// What reqwest can set only for a whole client.
#[derive(Clone, Copy)]
struct Kind {
    is_local: bool,
    /// Only HTTP/1 can upgrade, and a server may choose HTTP/2 unless the client forbids it.
    upgrades: bool,
}

/// All that its connections depend on.
#[derive(PartialEq)]
pub(crate) struct NetworkSettings {
    pub hosts: Vec<Url>,
    pub proxy: Option<Secret>,
    pub timeouts: Timeouts,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Timeouts {
    pub connect: Duration,
    /// The client's usual time for an attempt, which says how soon silence is suspect.
    pub attempt: Duration,
}

impl Network {
    pub(crate) fn new(
        NetworkSettings { hosts, proxy, timeouts }: &NetworkSettings,
    ) -> Result<Self, Error> {
        let (proxy, timeouts) = (proxy.as_ref().map(parse_proxy).transpose()?, *timeouts);
        let is_local = hosts.iter().all(is_plain_loopback);
        let network = Self::with(is_local, move |kind| match &proxy {
            Some(proxy) => settings(timeouts).proxy(proxy.clone()),
            // A local server is out of a proxy's reach, and needs no root certificates loaded.
            None if kind.is_local => settings(timeouts).no_proxy().tls_certs_only([]),
            None => settings(timeouts),
        });
        network.map_err(|cause| Error::config("cannot set up HTTP").with_source(cause))
    }

    fn with(
        is_local: bool,
        settings: impl Fn(Kind) -> reqwest::ClientBuilder + Send + Sync + 'static,
    ) -> reqwest::Result<Self> {
        let network = Self { clients: Default::default(), is_local, settings: Box::new(settings) };
        network.client(Kind { is_local, upgrades: false })?;
        Ok(network)
    }

    fn client_for(&self, request: &reqwest::Request) -> reqwest::Result<&reqwest::Client> {
        let is_local = self.is_local && is_plain_loopback(request.url());
        self.client(Kind { is_local, upgrades: request.headers().contains_key(UPGRADE) })
    }

    fn client(&self, kind: Kind) -> reqwest::Result<&reqwest::Client> {
        let slot = &self.clients[usize::from(kind.is_local)][usize::from(kind.upgrades)];
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let settings = (self.settings)(kind);
        let client = if kind.upgrades { settings.http1_only() } else { settings }.build()?;
        Ok(slot.get_or_init(|| client))
    }
}

fn settings(timeouts: Timeouts) -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        // A redirect could carry a credential elsewhere, and a retry would bypass the limiter.
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(timeouts.connect)
        // Nothing else takes a silent connection out of the pool. An idle one is pinged too, so
        // that no write is the first to find it dead.
        .http2_keep_alive_interval((timeouts.attempt / 2).clamp(PING_FLOOR, PING_AFTER))
        .http2_keep_alive_timeout(timeouts.attempt.clamp(PING_FLOOR, PING_WAIT))
        .http2_keep_alive_while_idle(true)
        // Another crate in the program may have turned these features of reqwest on.
        .no_gzip()
        .no_deflate()
        .no_brotli()
        .no_zstd()
}

fn parse_proxy(url: &Secret) -> Result<reqwest::Proxy, Error> {
    // The parser's own error would show the password.
    Url::parse(url.expose())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h"))
        .and_then(|url| reqwest::Proxy::all(url).ok())
        .ok_or_else(|| Error::config("the proxy must be an http, https, socks5 or socks5h URL"))
}

fn is_plain_loopback(url: &Url) -> bool {
    url.scheme() == "http"
        && match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
}

impl Transport for Network {
    fn send(
        &self,
        mut request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let withdrawal: Withdrawal = request.extensions_mut().remove().unwrap_or_default();
            let request = request.map(|body| {
                withdrawal.watch(match body.0 {
                    Content::Whole(bytes) => reqwest::Body::from(bytes),
                    Content::Streamed(chunks) => reqwest::Body::wrap_stream(chunks),
                })
            });
            let classify = |error| classify(error, &withdrawal);
            let request = reqwest::Request::try_from(request).map_err(classify)?;
            let client = self.client_for(&request).map_err(classify)?;
            let mut response = client.execute(request).await.map_err(classify)?;

            let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
            let mut reply = http::Response::new(Body::default());
            if status == StatusCode::SWITCHING_PROTOCOLS {
                let connection = response.upgrade().await.map_err(classify)?;
                reply.extensions_mut().insert(Upgraded::new(connection));
            } else {
                let chunks = response.bytes_stream().map_err(|e| io::Error::other(e.without_url()));
                *reply.body_mut() = Body::from_stream(chunks);
            }
            (*reply.status_mut(), *reply.headers_mut()) = (status, headers);
            Ok(reply)
        })
    }
}

fn classify(error: reqwest::Error, withdrawal: &Withdrawal) -> TransportError {
    // The URL's query may hold a secret.
    let error = error.without_url();
    if error.is_connect()
        || error.is_builder()
        || withdrawal.is_certain()
        || was_turned_away(&error)
    {
        TransportError::unsent(error)
    } else {
        TransportError::lost(error)
    }
}

/// Whether an HTTP/2 server has promised that it did not process the request (RFC 9113, 8.7). Only
/// streams above the last one that a GOAWAY names fail with its reason.
fn was_turned_away(error: &(dyn StdError + 'static)) -> bool {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.filter_map(|cause| cause.downcast_ref::<h2::Error>()).any(|error| {
        error.is_remote()
            && match error.reason() {
                Some(h2::Reason::REFUSED_STREAM) => error.is_reset(),
                Some(h2::Reason::NO_ERROR) => error.is_go_away(),
                _ => false,
            }
    })
}

/// The client speaks HTTP/2 only over TLS, so these set the transport up to do without.
#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    const SETTINGS: &[u8] = &[0, 0, 0, 4, 0, 0, 0, 0, 0];
    const HEADERS: u8 = 1;

    /// Makes a POST, to which the server answers `frame`. It then hangs up, or else falls silent.
    async fn failure(frame: Vec<u8>, hangs_up: bool) -> TransportError {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        tokio::spawn(async move {
            let (mut socket, _) = listener.accept().await.unwrap();
            socket.write_all(SETTINGS).await.unwrap();
            socket.read_exact(&mut [0; 24]).await.unwrap();
            let mut head = [0; 9];
            while head[3] != HEADERS {
                socket.read_exact(&mut head).await.unwrap();
                socket.read_exact(&mut vec![0; head[2].into()]).await.unwrap();
            }
            socket.write_all(&frame).await.unwrap();
            if hangs_up {
                socket.shutdown().await.unwrap();
            }
            let _ = socket.read_to_end(&mut Vec::new()).await;
        });
        let timeouts = Timeouts { connect: PING_WAIT, attempt: PING_FLOOR };
        let client =
            move |_| settings(timeouts).no_proxy().tls_certs_only([]).http2_prior_knowledge();
        let network = Network::with(true, client).unwrap();
        let sent = network.send(http::Request::post(url).body(Body::default()).unwrap());
        tokio::time::timeout(PING_WAIT, sent).await.unwrap().unwrap_err()
    }

    #[tokio::test]
    async fn only_a_stream_that_the_server_disowns_counts_as_unsent() {
        let reset = |reason| vec![0, 0, 4, 3, 0, 0, 0, 0, 1, 0, 0, 0, reason];
        let go_away = |last| vec![0, 0, 8, 7, 0, 0, 0, 0, 0, 0, 0, 0, last, 0, 0, 0, 0];
        let (no_error, internal_error, refused_stream) = (0, 2, 7);
        for (frame, is_unsent) in [
            (reset(refused_stream), true),
            (go_away(0), true),
            (go_away(1), false),
            (reset(internal_error), false),
            (reset(no_error), false),
            (Vec::new(), false),
        ] {
            assert_eq!(failure(frame.clone(), true).await.is_unsent(), is_unsent, "{frame:?}");
        }
    }

    #[tokio::test]
    async fn a_connection_that_answers_no_ping_is_given_up() {
        let error = failure(Vec::new(), false).await;
        assert!(!error.is_unsent() && format!("{error:?}").contains("KeepAlive"), "{error:?}");
    }
}
