//! Downloading what a reply links to.

use std::fmt;
use std::future::IntoFuture;

use crate::describe::{DescribedBy, Link, Trust};
use crate::table::{Endpoint, Method};
use crate::{BoxFuture, CallOptions, Client, Download, Draft, Error};

static DOWNLOAD: Endpoint = Endpoint::new("download", Method::Get, "");

/// A GET of a URL, made by [`Client::download`]. Await it for a [`Download`].
///
/// The URL may be a stranger's choice. So the request has no credentials and none of the client's
/// headers but `User-Agent`, and it reaches no private address but the API's own. On one of the
/// API's hosts it is paced in the `default` bucket. Its own headers go to the first host only.
#[derive(Clone)]
#[must_use = "a request does nothing until it is awaited"]
pub struct DownloadRequest {
    client: Client,
    url: Box<str>,
    operation: Option<&'static Endpoint>,
    trust: Trust,
    options: CallOptions,
}

impl DownloadRequest {
    pub(crate) fn new(client: Client, url: &str) -> Self {
        Self {
            client,
            url: url.into(),
            operation: None,
            trust: Trust::default(),
            options: CallOptions::default(),
        }
    }

    /// Sends the client's credentials and headers, if the URL is on the origin of the API's first
    /// host. Whoever chooses the URL can then read all that the client can.
    pub fn signed(mut self) -> Self {
        self.trust.credentials = true;
        self
    }

    /// Lets the URL, or a redirect from it, lead to this machine or its private network.
    pub fn allow_private_network(mut self) -> Self {
        self.trust.private_network = true;
        self
    }

    /// Makes it count as this operation, with its host, bucket and timeout. It is then
    /// [`signed`](Self::signed) with that operation's credentials.
    pub fn operation(self, endpoint: &'static Endpoint) -> Self {
        Self { operation: Some(endpoint), ..self.signed() }
    }

    crate::call_option_setters!(options);
}

impl IntoFuture for DownloadRequest {
    type Output = Result<Download, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let mut draft = Draft::new(self.operation.unwrap_or(&DOWNLOAD));
        if self.operation.is_none() {
            draft.described_by = DescribedBy::Caller;
        }
        draft.method = Method::Get;
        draft.retry = Method::Get.retry();
        draft.link = Some(Link::File(self.url, self.trust));
        self.client.fetch(draft, self.options)
    }
}

/// The URL is left out, as its query may be a signature.
impl fmt::Debug for DownloadRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DownloadRequest").field("options", &self.options).finish_non_exhaustive()
    }
}
