//! Downloading what a reply links to.

use std::fmt;
use std::future::IntoFuture;
use std::time::Duration;

use super::Download;
use crate::request::{Link, Origin};
use crate::table::{Endpoint, Method};
use crate::{BoxFuture, CallOptions, Client, Draft, Error};

static DOWNLOAD: Endpoint = Endpoint::new("download", Method::Get, "");

/// A GET of a URL, made by [`Client::download`]. Await it for a [`Download`].
///
/// On the origin of the API's first host it is paced in the `default` bucket, and carries the
/// client's credentials and headers. Any other origin gets none of them but `User-Agent`, and is
/// paced only if it is one of the API's hosts. Redirects are followed by the same rule.
#[derive(Clone)]
#[must_use = "a request does nothing until it is awaited"]
pub struct DownloadRequest {
    client: Client,
    url: Box<str>,
    operation: Option<&'static Endpoint>,
    options: CallOptions,
}

impl DownloadRequest {
    pub(crate) fn new(client: Client, url: &str) -> Self {
        Self { client, url: url.into(), operation: None, options: CallOptions::default() }
    }

    /// Makes it count as this operation, with its host, bucket, credentials and timeout.
    pub fn operation(self, endpoint: &'static Endpoint) -> Self {
        Self { operation: Some(endpoint), ..self }
    }

    /// Replaces all the options of this call.
    pub fn options(self, options: CallOptions) -> Self {
        Self { options, ..self }
    }

    /// Sets a header for the API's own origin. See [`CallOptions::header`].
    pub fn header(self, name: &str, value: &str) -> Self {
        Self { options: self.options.header(name, value), ..self }
    }

    /// See [`CallOptions::timeout`].
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { options: self.options.timeout(timeout), ..self }
    }

    /// See [`CallOptions::max_wait`].
    pub fn max_wait(self, max_wait: Duration) -> Self {
        Self { options: self.options.max_wait(max_wait), ..self }
    }
}

impl IntoFuture for DownloadRequest {
    type Output = Result<Download, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let mut draft = Draft::new(self.operation.unwrap_or(&DOWNLOAD));
        draft.origin = if self.operation.is_some() { Origin::Spec } else { Origin::Raw };
        (draft.method, draft.retry) = (Method::Get, Method::Get.retry());
        draft.link = Some(Link::File(self.url));
        self.client.fetch(draft, self.options)
    }
}

/// The URL is left out, as its query may be a signature.
impl fmt::Debug for DownloadRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DownloadRequest").field("options", &self.options).finish_non_exhaustive()
    }
}
