//! What the mock remembers of the requests it got.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Uri};

/// How many requests are kept.
const CAPACITY: usize = 10_000;

/// A request as it arrived. `Debug` hides its query, headers and body, where secrets travel.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// The id of its operation, which is never an alias. `None` for an unknown route.
    pub operation: Option<String>,
    /// The HTTP method.
    pub method: Method,
    /// The path and query, as sent.
    pub uri: Uri,
    /// All its headers.
    pub headers: HeaderMap,
    /// Its body. Empty for a multipart upload and for raw bytes over 2 MiB, which are not kept.
    pub body: Bytes,
    /// When it had arrived in full, counted from the mock's creation.
    pub at: Duration,
    /// The status of its reply, if it has had one.
    pub status: Option<u16>,
}

impl Request {
    /// The first value of a header, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// A copy that shares no memory. A clone would keep the connection's whole read buffer alive,
    /// which is hundreds of KiB during an upload.
    fn detached(&self) -> Self {
        let mut copy = self.clone();
        copy.body = Bytes::copy_from_slice(&self.body);
        copy.uri = self.uri.to_string().parse().unwrap_or(copy.uri);
        for value in copy.headers.values_mut() {
            if let Ok(mut own) = HeaderValue::from_bytes(value.as_bytes()) {
                own.set_sensitive(value.is_sensitive());
                *value = own;
            }
        }
        copy
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("operation", &self.operation)
            .field("method", &self.method)
            .field("path", &self.uri.path())
            .field("at", &self.at)
            .field("status", &self.status)
            .finish_non_exhaustive()
    }
}

#[derive(Default)]
pub(crate) struct Log {
    pub(crate) paused: bool,
    /// Each with its number, which only rises.
    requests: VecDeque<(u64, Request)>,
    total: u64,
    calls: HashMap<String, u64>,
}

impl Log {
    /// Notes a request, and returns its number.
    pub(crate) fn push(&mut self, request: &Request) -> u64 {
        self.total += 1;
        if let Some(operation) = &request.operation {
            *self.calls.entry(operation.clone()).or_default() += 1;
        }
        if !self.paused {
            if self.requests.len() == CAPACITY {
                self.requests.pop_front();
            }
            self.requests.push_back((self.total, request.detached()));
        }
        self.total
    }

    pub(crate) fn set_status(&mut self, number: u64, status: u16) {
        if let Ok(index) = self.requests.binary_search_by_key(&number, |(number, _)| *number) {
            self.requests[index].1.status = Some(status);
        }
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.iter().map(|(_, request)| request.clone()).collect()
    }

    pub(crate) fn calls(&self, operation: &str) -> u64 {
        self.calls.get(operation).copied().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_request_does_not_hold_the_buffer_that_it_was_read_from() {
        let buffer = Bytes::from(b"/path?query value body".to_vec());
        let value = HeaderValue::from_maybe_shared(buffer.slice(12..17)).unwrap();
        let mut log = Log::default();
        log.push(&Request {
            operation: None,
            method: Method::PUT,
            uri: Uri::from_maybe_shared(buffer.slice(..11)).unwrap(),
            headers: HeaderMap::from_iter([(http::header::ACCEPT, value)]),
            body: buffer.slice(18..),
            at: Duration::ZERO,
            status: None,
        });

        assert!(buffer.is_unique());
        let kept = &log.requests()[0];
        assert_eq!(kept.uri, "/path?query");
        assert_eq!((kept.header("accept"), &*kept.body), (Some("value"), &b"body"[..]));
    }
}
