//! What the mock remembers of the requests it got.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, Uri};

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
            self.requests.push_back((self.total, request.clone()));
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
