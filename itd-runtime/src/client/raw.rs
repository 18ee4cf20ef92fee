//! Requests to routes that the spec does not have.

use std::future::IntoFuture;

use serde::Serialize;

use crate::describe::DescribedBy;
use crate::table::{Endpoint, Method, RetryClass};
use crate::{BoxFuture, CallOptions, Client, Draft, Error, Events, Reply, Upload};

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
        let mut draft = Draft {
            described_by: DescribedBy::Caller,
            method,
            retry: method.retry(),
            path: path.to_owned(),
            query: query.to_owned(),
            ..Draft::new(&RAW)
        };
        if !target.starts_with('/') || target.contains('#') || has_dot_segment(path) {
            let rule = r##"a path starts with "/" and has no ".", ".." or "#""##;
            draft.fail(Error::invalid(rule));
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

    crate::call_option_setters!(options);

    /// Reads the reply as server-sent events.
    ///
    /// # Errors
    ///
    /// As any call, if the stream cannot be opened.
    pub async fn events(mut self) -> Result<Events, Error> {
        self.draft.conceal_by_name();
        self.client.open(self.draft, self.options).await
    }
}

fn has_dot_segment(path: &str) -> bool {
    let path = path.to_ascii_lowercase().replace("%2e", ".");
    path.split(['/', '\\']).any(|segment| matches!(segment, "." | ".."))
}

impl IntoFuture for RawRequest {
    type Output = Result<Reply, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(mut self) -> Self::IntoFuture {
        self.draft.conceal_by_name();
        self.client.execute(self.draft, self.options)
    }
}
