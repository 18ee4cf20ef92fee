//! What changes in the headers on their way through. All others pass as they are.

use hyper::HeaderMap;
use hyper::header::{
    CONNECTION, EXPECT, HOST, HeaderName, HeaderValue, LINK, LOCATION, ORIGIN, PROXY_AUTHENTICATE,
    PROXY_AUTHORIZATION, REFERER, SET_COOKIE, TE, TRAILER, TRANSFER_ENCODING, UPGRADE,
};
use itd_limiter::Priority;
use reqwest::Url;

use super::api::{Destination, path_under};
use super::problem::Problem;

const PRIORITY: HeaderName = HeaderName::from_static("x-itd-priority");

/// They are about one connection, as are those that `Connection` names.
static HOP_BY_HOP: [HeaderName; 9] = [
    CONNECTION,
    HeaderName::from_static("keep-alive"),
    HeaderName::from_static("proxy-connection"),
    PROXY_AUTHENTICATE,
    PROXY_AUTHORIZATION,
    TE,
    TRAILER,
    TRANSFER_ENCODING,
    UPGRADE,
];

pub(super) fn priority(headers: &HeaderMap) -> Result<Priority, Problem> {
    let Some(value) = headers.get(PRIORITY) else { return Ok(Priority::Normal) };
    let priority = value.to_str().ok().and_then(|name| name.parse().ok());
    priority.ok_or_else(|| Problem::bad_request("X-Itd-Priority is low, normal or high"))
}

/// No other upgrade is passed on: after one to HTTP/2, requests would go by unpaced.
pub(super) fn asks_for_websocket(headers: &HeaderMap) -> bool {
    headers
        .get(UPGRADE)
        .is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

/// The proxy's URL as the caller knows it. Without it, a path alone does as a link.
pub(super) fn own_url(headers: &HeaderMap) -> String {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok());
    host.map(|host| format!("http://{host}")).unwrap_or_default()
}

/// The headers to send to the host.
pub(super) fn for_host(given: &HeaderMap, own_url: &str, base: &Url) -> HeaderMap {
    let mut headers = HeaderMap::with_capacity(given.len());
    for (name, value) in given.iter().filter(|(name, _)| ![HOST, EXPECT, PRIORITY].contains(name)) {
        // The original would keep the connection's whole read buffer alive while the request waits.
        let copy = HeaderValue::from_bytes(value.as_bytes()).unwrap_or_else(|_| value.clone());
        headers.append(name, copy);
    }
    remove_hop_by_hop(&mut headers, asks_for_websocket(given));
    for name in [ORIGIN, REFERER] {
        edit(&mut headers, name, |url| {
            let rest = url.strip_prefix(own_url).filter(|_| !own_url.is_empty())?;
            (rest.is_empty() || rest.starts_with('/'))
                .then(|| base.origin().ascii_serialization() + rest)
        });
    }
    headers
}

/// Makes a reply's links and cookies work for a caller that sees the proxy in place of the host.
pub(super) fn for_caller(
    headers: &mut HeaderMap,
    is_upgrade: bool,
    own_url: &str,
    from: &Destination<'_>,
) {
    remove_hop_by_hop(headers, is_upgrade);
    let through_proxy = |link: &str| {
        let url = from.url.join(link).ok().filter(|url| url.origin() == from.base.origin())?;
        let (path, rest) = (path_under(from.base, url.path())?, &url[url::Position::AfterPath..]);
        Some(format!("{own_url}{}{rest}", if path.is_empty() { "/" } else { path }))
    };
    edit(headers, LOCATION, through_proxy);
    edit(headers, LINK, |links| {
        let pieces = links.split_inclusive('<').map(|piece| {
            let moved = piece
                .split_once('>')
                .and_then(|(link, rest)| Some(format!("{}>{rest}", through_proxy(link)?)));
            moved.unwrap_or_else(|| piece.to_owned())
        });
        Some(pieces.collect())
    });
    edit(headers, SET_COOKIE, |cookie| Some(for_plain_http(cookie, from.base)));
}

/// A jar drops a cookie of another domain, and never sends a secure one over plain HTTP.
fn for_plain_http(cookie: &str, base: &Url) -> String {
    // A jar that knows these prefixes rejects such a cookie without `Secure`, and trusts loopback.
    let stays_secure = cookie.starts_with("__Secure-") || cookie.starts_with("__Host-");
    let mut parts = cookie.split(';');
    let pair = parts.next().map(str::to_owned);
    let attributes = parts.filter_map(|attribute| {
        let (name, value) = attribute.split_once('=').unwrap_or((attribute, ""));
        match (name.trim().to_ascii_lowercase().as_str(), value.trim()) {
            ("domain", _) => None,
            ("secure" | "partitioned", _) if !stays_secure => None,
            ("samesite", value) if value.eq_ignore_ascii_case("none") && !stays_secure => None,
            ("path", path) => Some(match path_under(base, path) {
                Some("") => format!("{name}=/"),
                Some(rest) => format!("{name}={rest}"),
                None if base.path().starts_with(path) => format!("{name}=/"),
                None => attribute.to_owned(),
            }),
            _ => Some(attribute.to_owned()),
        }
    });
    pair.into_iter().chain(attributes).collect::<Vec<_>>().join(";")
}

fn remove_hop_by_hop(headers: &mut HeaderMap, is_upgrade: bool) {
    let named = headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let named =
        named.flat_map(|names| names.split(',')).filter_map(|name| name.trim().parse().ok());
    for name in named.collect::<Vec<HeaderName>>().iter().chain(&HOP_BY_HOP) {
        headers.remove(name);
    }
    if is_upgrade {
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
    }
}

/// Replaces each value of a header for which `change` has another.
fn edit(headers: &mut HeaderMap, name: HeaderName, change: impl Fn(&str) -> Option<String>) {
    if !headers.contains_key(&name) {
        return;
    }
    for (_, value) in headers.iter_mut().filter(|(other, _)| **other == name) {
        let changed = std::str::from_utf8(value.as_bytes()).ok().and_then(&change);
        if let Some(changed) =
            changed.and_then(|text| HeaderValue::try_from(text.into_bytes()).ok())
        {
            *value = changed;
        }
    }
}
