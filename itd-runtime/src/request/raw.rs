//! Requests to routes that the spec does not have.

use std::future::IntoFuture;
use std::time::Duration;

use serde::Serialize;

use super::draft::Origin;
use crate::table::{Endpoint, Method, RetryClass};
use crate::{
    BoxFuture, CallOptions, Client, Draft, Error, Events, Priority, Reply, RetryOptions, Upload,
};

static RAW: Endpoint = Endpoint::new("request", Method::Get, "");

/// A request to any path of the first host, made by [`Client::request`]. Await it for a [`Reply`].
///
/// It is paced like any call, in the `default` bucket unless it names another, and carries the
/// credentials that the client has. Only GET, HEAD and OPTIONS are retried unless it says otherwise.
#[derive(Debug)]
#[must_use = "a request does nothing until it is awaited"]
pub struct RawRequest {
    client: Client,
    draft: Draft,
    options: CallOptions,
}

impl RawRequest {
    pub(crate) fn new(client: Client, method: Method, target: &str) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (path, query) = (path.to_owned(), query.to_owned());
        let (origin, retry) = (Origin::Raw, method.retry());
        let mut draft = Draft { origin, method, retry, path, query, ..Draft::new(&RAW) };
        let path = draft.path.to_ascii_lowercase().replace("%2e", ".");
        let climbs = path.split(['/', '\\']).any(|segment| matches!(segment, "." | ".."));
        if !target.starts_with('/') || target.contains('#') || climbs {
            draft
                .fail(Error::invalid("a path starts with \"/\" and has no \".\", \"..\" or \"#\""));
        }
        Self { client, draft, options: CallOptions::default() }
    }

    /// Adds a query parameter.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        self.draft.query(name, &value.to_string());
        self
    }

    /// Sets a JSON body.
    pub fn json(mut self, body: &(impl Serialize + ?Sized)) -> Self {
        self.draft.json(body);
        self
    }

    /// Adds a file to a multipart body.
    pub fn file(mut self, name: &str, file: impl Into<Upload>) -> Self {
        self.draft.file(name, file.into());
        self
    }

    /// Says when the request may be sent again.
    pub fn retry_class(mut self, class: RetryClass) -> Self {
        self.draft.retry = class;
        self
    }

    /// See [`CallOptions::header`].
    pub fn header(self, name: &str, value: &str) -> Self {
        Self { options: self.options.header(name, value), ..self }
    }

    /// See [`CallOptions::rate_limit_bucket`].
    pub fn rate_limit_bucket(self, bucket: impl AsRef<str>) -> Self {
        Self { options: self.options.rate_limit_bucket(bucket), ..self }
    }

    /// See [`CallOptions::cost`].
    pub fn cost(self, units: u32) -> Self {
        Self { options: self.options.cost(units), ..self }
    }

    /// See [`CallOptions::priority`].
    pub fn priority(self, priority: Priority) -> Self {
        Self { options: self.options.priority(priority), ..self }
    }

    /// See [`CallOptions::timeout`].
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { options: self.options.timeout(timeout), ..self }
    }

    /// See [`CallOptions::max_wait`].
    pub fn max_wait(self, max_wait: Duration) -> Self {
        Self { options: self.options.max_wait(max_wait), ..self }
    }

    /// See [`CallOptions::retry`].
    pub fn retry(self, retry: RetryOptions) -> Self {
        Self { options: self.options.retry(retry), ..self }
    }

    /// Reads the reply as server-sent events.
    ///
    /// # Errors
    ///
    /// As any call, if the stream cannot be opened.
    pub async fn events(self) -> Result<Events, Error> {
        self.client.open(self.draft, self.options).await
    }
}

impl IntoFuture for RawRequest {
    type Output = Result<Reply, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.client.execute(self.draft, self.options)
    }
}
