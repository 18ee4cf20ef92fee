//! The default transport.

use std::io;

use futures_util::TryStreamExt;
use url::{Host, Url};

use super::body::Content;
use super::{Body, Transport, TransportError};
use crate::{BoxFuture, Error, Secret};

pub(crate) struct Network(reqwest::Client);

impl Network {
    pub(crate) fn new(hosts: &[Url], proxy: Option<&Secret>) -> Result<Self, Error> {
        // A redirect could carry a credential elsewhere, and a retry would bypass the limiter.
        let builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        let builder = match proxy {
            Some(url) => builder.proxy(parse_proxy(url)?),
            // A local server is out of a proxy's reach, and needs no root certificates loaded.
            None if hosts.iter().all(is_plain_loopback) => builder.no_proxy().tls_certs_only([]),
            None => builder,
        };
        let client = builder.build();
        client.map(Self).map_err(|cause| Error::config("cannot set up HTTP").with_source(cause))
    }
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
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let request = request.map(|body| match body.0 {
                Content::Whole(bytes) => reqwest::Body::from(bytes),
                Content::Streamed(chunks) => reqwest::Body::wrap_stream(chunks),
            });
            let request = reqwest::Request::try_from(request).map_err(classify)?;
            let mut response = self.0.execute(request).await.map_err(classify)?;

            let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
            let chunks = response.bytes_stream().map_err(|e| io::Error::other(e.without_url()));
            let mut reply = http::Response::new(Body::from_stream(chunks));
            (*reply.status_mut(), *reply.headers_mut()) = (status, headers);
            Ok(reply)
        })
    }
}

fn classify(error: reqwest::Error) -> TransportError {
    // The URL's query may hold a secret.
    let error = error.without_url();
    if error.is_connect() || error.is_builder() {
        TransportError::unsent(error)
    } else {
        TransportError::lost(error)
    }
}
