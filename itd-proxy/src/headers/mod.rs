//! What changes in the headers on their way through. All others pass as they are.

pub(crate) mod cookies;
mod links;

use hyper::HeaderMap;
use hyper::header::{
    ACCEPT_ENCODING, CONNECTION, CONTENT_LOCATION, COOKIE, EXPECT, HOST, HeaderName, HeaderValue,
    LINK, LOCATION, ORIGIN, PROXY_AUTHENTICATE, PROXY_AUTHORIZATION, REFERER, SET_COOKIE, TE,
    TRAILER, TRANSFER_ENCODING, UPGRADE,
};
use itd_limiter::Priority;
use url::form_urlencoded;

use crate::api::{Destination, Host};
use crate::problem::Problem;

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

pub(crate) fn priority(headers: &HeaderMap) -> Result<Priority, Problem> {
    let Some(value) = headers.get(PRIORITY) else { return Ok(Priority::Normal) };
    let priority = value.to_str().ok().and_then(|name| name.parse().ok());
    priority.ok_or_else(|| Problem::bad_request("X-Itd-Priority is low, normal or high"))
}

/// No other upgrade is passed on: after one to HTTP/2, requests would go by unpaced.
pub(crate) fn asks_for_websocket(headers: &HeaderMap) -> bool {
    headers
        .get(UPGRADE)
        .is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

/// The proxy's URL as the caller knows it. Without it, a path alone does as a link.
pub(crate) fn own_url(headers: &HeaderMap) -> String {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok());
    host.map(|host| format!("http://{host}")).unwrap_or_default()
}

/// The headers to send to the host.
pub(crate) fn for_host(
    given: &HeaderMap,
    own_url: &str,
    to: &Destination<'_>,
    hosts: &[Host],
) -> HeaderMap {
    let mut headers = HeaderMap::with_capacity(given.len());
    for (name, value) in given.iter().filter(|(name, _)| ![HOST, EXPECT, PRIORITY].contains(name)) {
        // The original would keep the connection's whole read buffer alive while the request waits.
        let copy = HeaderValue::from_bytes(value.as_bytes()).unwrap_or_else(|_| value.clone());
        headers.append(name, copy);
    }
    remove_hop_by_hop(&mut headers, asks_for_websocket(given));
    for credential in to.foreign_credentials.iter().filter(|it| it.header != COOKIE.as_str()) {
        headers.remove(&*credential.header);
    }
    edit(&mut headers, COOKIE, |cookies| cookies::for_host(cookies, to, hosts));
    edit(&mut headers, ACCEPT_ENCODING, |accepted| readable_coding(accepted).to_owned());
    edit(&mut headers, ORIGIN, |url| links::for_host(url, own_url, to.host));
    edit(&mut headers, REFERER, |url| {
        without_foreign_keys(&links::for_host(url, own_url, to.host), to)
    });
    headers
}

/// `url` without other hosts' keys in its query. The rest keeps its spelling.
pub(crate) fn without_foreign_keys(url: &str, to: &Destination<'_>) -> String {
    let Some((start, query)) = url.split_once('?') else { return url.to_owned() };
    let is_foreign = |pair: &str| {
        let (name, _) = form_urlencoded::parse(pair.as_bytes()).next().unwrap_or_default();
        to.foreign_credentials.iter().any(|credential| credential.query.as_deref() == Some(&name))
    };
    let kept: Vec<&str> = query.split('&').filter(|pair| !is_foreign(pair)).collect();
    if kept.is_empty() { start.to_owned() } else { format!("{start}?{}", kept.join("&")) }
}

/// Makes a reply's links and cookies work for a caller that sees the proxy in place of the host.
pub(crate) fn for_caller(headers: &mut HeaderMap, is_upgrade: bool, own_url: &str, from: &Host) {
    remove_hop_by_hop(headers, is_upgrade);
    for name in [LOCATION, CONTENT_LOCATION] {
        edit(headers, name, |link| links::for_caller(link, own_url, from));
    }
    edit(headers, LINK, |list| links::list_for_caller(list, own_url, from));
    edit(headers, SET_COOKIE, |cookie| cookies::for_caller(cookie, from));
}

/// The coding to ask for in place of those that the caller accepts. The proxy must be able to read
/// a refusal, and gzip is all that it can unpack.
fn readable_coding(accepted: &str) -> &'static str {
    let is_gzip = |entry: &str| {
        let (name, weight) = entry.split_once(';').unwrap_or((entry, "q=1"));
        let weight = weight.trim().strip_prefix("q=").and_then(|weight| weight.parse().ok());
        (name.trim().eq_ignore_ascii_case("gzip") || name.trim() == "*") && weight != Some(0.0)
    };
    if accepted.split(',').any(is_gzip) { "gzip" } else { "identity" }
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

/// Replaces each value of a header by what `change` makes of it. An empty result removes it.
fn edit(headers: &mut HeaderMap, name: HeaderName, change: impl Fn(&str) -> String) {
    if !headers.contains_key(&name) {
        return;
    }
    let old: Vec<HeaderValue> = headers.get_all(&name).iter().cloned().collect();
    headers.remove(&name);
    for value in old {
        // One character for each byte, so that bytes which are not UTF-8 pass unchanged.
        let text: String = value.as_bytes().iter().copied().map(char::from).collect();
        let bytes: Vec<u8> = change(&text).chars().filter_map(|c| u8::try_from(c).ok()).collect();
        if let Some(changed) = HeaderValue::try_from(bytes).ok().filter(|it| !it.is_empty()) {
            headers.append(&name, changed);
        }
    }
}
