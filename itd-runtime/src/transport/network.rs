//! The default transport.

use std::collections::HashMap;
use std::error::Error as StdError;
use std::sync::Mutex;
use std::time::Duration;
use std::{fmt, io};

use futures_util::TryStreamExt;
use http::header::UPGRADE;
use http::{StatusCode, Uri};
use url::{Host, Url};

use super::body::Content;
use super::public_only::{self, PublicResolver};
use super::{Body, PublicOnly, Transport, TransportError, Upgraded, Withdrawal, causes};
use crate::{BoxFuture, Error, Secret, lock};

/// After this much silence an HTTP/2 connection is pinged. With the wait for the answer it is under
/// the default timeout, so a dead connection is gone before a call's second attempt.
const PING_AFTER: Duration = Duration::from_secs(10);
/// How long the answer may take. On a slow line a ping queues behind an upload's bytes.
const PING_WAIT: Duration = Duration::from_secs(15);
/// A shorter timeout shortens both, but not below this: a live connection must have time to answer.
const PING_FLOOR: Duration = Duration::from_secs(1);
/// A connection that has been idle this long takes no more requests that cannot be repeated. Servers
/// close one after 2 s (gunicorn) or 5 s (Node, Apache), and a request that meets the closing is lost.
const SAFE_IDLE: Duration = Duration::from_secs(1);

/// Sends requests with reqwest, and hands replies over as they come.
pub struct Network {
    /// Most programs need few of the kinds, so each client is made on first use.
    clients: Mutex<HashMap<ClientKind, reqwest::Client>>,
    /// Whether all the API's hosts are on this machine. A link may still lead elsewhere.
    is_local: bool,
    /// Whether its user sends a read again that got no reply.
    repeats_reads: bool,
    settings: Box<dyn Fn(ClientKind) -> reqwest::ClientBuilder + Send + Sync>,
}

/// What reqwest can set only for a whole client.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ClientKind {
    is_local: bool,
    purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Purpose {
    Read,
    /// A write, or another request that is not sent again if its reply is lost.
    Once,
    Upgrade,
    /// A read that may go to public addresses only.
    PublicRead,
}

/// All that a [`Network`]'s connections depend on.
#[derive(Debug, PartialEq)]
pub struct NetworkSettings {
    /// The API's hosts.
    pub hosts: Vec<Url>,
    /// An HTTP or SOCKS5 proxy, in place of the one that the environment names.
    pub proxy: Option<Secret>,
    /// When to give a connection up.
    pub timeouts: Timeouts,
}

/// When to give a connection up.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Timeouts {
    /// For making one, with its proxy and TLS handshakes.
    pub connect: Duration,
    /// The usual time for an attempt, which says how soon silence is suspect.
    pub attempt: Duration,
}

impl Network {
    /// Opens no connection yet.
    ///
    /// # Errors
    ///
    /// If the proxy's URL is wrong, or TLS cannot be set up.
    pub fn new(network: &NetworkSettings) -> Result<Self, Error> {
        let proxy = network.proxy.as_ref().map(parse_proxy).transpose()?;
        let timeouts = network.timeouts;
        let is_local = network.hosts.iter().all(is_plain_loopback);
        let network = Self::with(is_local, move |kind| match &proxy {
            Some(proxy) => settings(timeouts).proxy(proxy.clone()),
            // A local server is out of a proxy's reach, and needs no root certificates loaded.
            None if kind.is_local => settings(timeouts).no_proxy().tls_certs_only([]),
            None if kind.purpose == Purpose::PublicRead => {
                settings(timeouts).dns_resolver(PublicResolver { exempt: proxies_of_environment() })
            }
            None => settings(timeouts),
        });
        network.map_err(|cause| Error::config("cannot set up HTTP").with_source(cause))
    }

    /// For a user that never repeats a read either. Reads then avoid idle connections, as writes do.
    #[must_use]
    pub fn without_repeats(self) -> Self {
        Self { repeats_reads: false, ..self }
    }

    fn with(
        is_local: bool,
        settings: impl Fn(ClientKind) -> reqwest::ClientBuilder + Send + Sync + 'static,
    ) -> reqwest::Result<Self> {
        let network = Self {
            clients: Mutex::default(),
            is_local,
            repeats_reads: true,
            settings: Box::new(settings),
        };
        network.client(ClientKind { is_local, purpose: Purpose::Read })?;
        Ok(network)
    }

    fn client_for(
        &self,
        request: &reqwest::Request,
        is_public_only: bool,
    ) -> reqwest::Result<reqwest::Client> {
        let purpose = if is_public_only {
            Purpose::PublicRead
        } else if request.headers().contains_key(UPGRADE) {
            Purpose::Upgrade
        } else if self.repeats_reads && request.method().is_safe() {
            Purpose::Read
        } else {
            Purpose::Once
        };
        let is_local = self.is_local && is_plain_loopback(request.url());
        self.client(ClientKind { is_local, purpose })
    }

    fn client(&self, kind: ClientKind) -> reqwest::Result<reqwest::Client> {
        let mut clients = lock(&self.clients);
        if let Some(client) = clients.get(&kind) {
            return Ok(client.clone());
        }
        let settings = (self.settings)(kind);
        let settings = match kind.purpose {
            Purpose::Read | Purpose::PublicRead => settings,
            Purpose::Once => settings.pool_idle_timeout(SAFE_IDLE),
            // Only HTTP/1 can upgrade, and a server may choose HTTP/2 unless the client forbids it.
            Purpose::Upgrade => settings.http1_only(),
        };
        Ok(clients.entry(kind).or_insert(settings.build()?).clone())
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network").finish_non_exhaustive()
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

/// Their host names. A proxy may be written with no scheme.
fn proxies_of_environment() -> Vec<String> {
    let names =
        ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "all_proxy", "http_proxy", "https_proxy"];
    let urls = names.iter().filter_map(|name| std::env::var(name).ok()?.parse::<Uri>().ok());
    urls.filter_map(|url| url.host().map(str::to_owned)).collect()
}

fn is_plain_loopback(url: &Url) -> bool {
    url.scheme() == "http" && is_loopback(url)
}

/// Whether `url` names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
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
            let is_marked = request.extensions().get::<PublicOnly>().is_some();
            let request = request.map(|body| {
                withdrawal.watch(match body.0 {
                    Content::Whole(bytes) => reqwest::Body::from(bytes),
                    Content::Streamed(chunks) => reqwest::Body::wrap_stream(chunks),
                })
            });
            let classify = |error| classify(error, &withdrawal);
            let request = reqwest::Request::try_from(request).map_err(classify)?;
            // A client of a local server, such as a mock, finds its files on this machine too.
            let is_public_only = is_marked && !(self.is_local && is_loopback(request.url()));
            if is_public_only {
                public_only::check(request.url()).map_err(TransportError::unsent)?;
            }
            let client = self.client_for(&request, is_public_only).map_err(classify)?;
            let mut response = client.execute(request).await.map_err(classify)?;

            let mut reply = http::Response::new(Body::default());
            *reply.status_mut() = response.status();
            *reply.headers_mut() = std::mem::take(response.headers_mut());
            if reply.status() == StatusCode::SWITCHING_PROTOCOLS {
                let connection = response.upgrade().await.map_err(classify)?;
                reply.extensions_mut().insert(Upgraded::new(connection));
            } else {
                let chunks = response.bytes_stream().map_err(|e| io::Error::other(e.without_url()));
                *reply.body_mut() = Body::from_stream(chunks);
            }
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
        || was_not_processed(&error)
    {
        TransportError::unsent(error)
    } else {
        TransportError::lost(error)
    }
}

/// Whether an HTTP/2 server has promised that it did not process the request (RFC 9113, 8.7). Only
/// streams above the last one that a GOAWAY names fail with its reason.
fn was_not_processed(error: &(dyn StdError + 'static)) -> bool {
    causes(error).filter_map(|cause| cause.downcast_ref::<h2::Error>()).any(|error| {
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
        let no_error = 0;
        let internal_error = 2;
        let refused_stream = 7;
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
