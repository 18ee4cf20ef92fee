//! The connections to the hosts, and the first look at what comes back.

use std::error::Error as _;
use std::iter;
use std::time::Duration;

use async_compression::tokio::bufread::GzipDecoder;
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use hyper::header::CONTENT_ENCODING;
use reqwest::{Client, ClientBuilder, Url};
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, timeout_at};
use url::Host;

use super::problem::Problem;
use super::{Reply, headers};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Node and Apache close a connection that has been idle for 5 s. A request that meets the closing
/// is lost, and cannot be repeated.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// Nothing but a ping takes a silent HTTP/2 connection out of use.
const PING_AFTER: Duration = Duration::from_secs(10);
/// How much of an error's body is searched for a code and a wait.
const LONGEST_ERROR: usize = 64 * 1024;

pub(super) struct Upstream {
    requests: Client,
    /// Speaks HTTP/1 only, as HTTP/2 has no upgrades.
    websockets: Client,
}

impl Upstream {
    pub(super) fn new(hosts: &[Url]) -> reqwest::Result<Self> {
        Ok(Self {
            requests: settings(hosts).build()?,
            websockets: settings(hosts).http1_only().build()?,
        })
    }

    pub(super) async fn send(&self, request: reqwest::Request) -> Result<Reply, Problem> {
        let is_upgrade = headers::asks_for_websocket(request.headers());
        let client = if is_upgrade { &self.websockets } else { &self.requests };
        client.execute(request).await.map(Reply::from).map_err(|error| {
            // The outermost error shows the URL, whose query may hold a secret.
            let cause = iter::successors(error.source(), |&cause| cause.source()).last();
            let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
            if error.is_connect() || error.is_builder() {
                Problem::Unreachable(format!("cannot reach the host{cause}"))
            } else {
                Problem::NoReply(format!(
                    "the request may have been carried out, but no reply came{cause}"
                ))
            }
        })
    }
}

/// As a generated client's, with the same regard for the proxy variables.
fn settings(hosts: &[Url]) -> ClientBuilder {
    let builder = Client::builder()
        // A redirect could lead to another host, and a retry would bypass the limiter.
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .http2_keep_alive_interval(PING_AFTER);
    if hosts.iter().all(|url| url.scheme() == "http" && is_loopback(url)) {
        // A local server is out of a proxy's reach, and needs no root certificates loaded.
        return builder.no_proxy().tls_certs_only([]);
    }
    builder
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// The start of a reply's body, unpacked, as far as it comes by the `deadline`. The reply keeps
/// its whole body.
pub(super) async fn peek(reply: &mut Reply, deadline: Instant) -> Vec<u8> {
    let mut rest = std::mem::take(reply.body_mut()).into_data_stream().fuse();
    let (mut seen, mut start) = (Vec::new(), Vec::new());
    while start.len() < LONGEST_ERROR
        && seen.last().is_none_or(Result::is_ok)
        && let Ok(Some(chunk)) = timeout_at(deadline, rest.next()).await
    {
        start.extend_from_slice(chunk.as_deref().unwrap_or_default());
        seen.push(chunk);
    }
    *reply.body_mut() = reqwest::Body::wrap_stream(stream::iter(seen).chain(rest));

    if reply.headers().get(CONTENT_ENCODING).is_none_or(|coding| coding != "gzip") {
        return start;
    }
    let mut unpacked = Vec::new();
    // A body that does not unpack names no code.
    let _ = GzipDecoder::new(&*start).take(LONGEST_ERROR as u64).read_to_end(&mut unpacked).await;
    unpacked
}
