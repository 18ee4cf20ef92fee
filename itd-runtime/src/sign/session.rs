//! The hook for what a site keeps with a client beside its credentials, such as cookies.

use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue, Uri};

use crate::table::Endpoint;
use crate::{BoxFuture, CallOptions, Client, Draft, Error, Reply};

/// Headers that the API's first host sets and expects back. No other host sees them.
pub trait Session: Send + Sync + 'static {
    /// Reads what was stored, unless that has been done. It sends nothing.
    fn load(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async { Ok(()) })
    }

    /// Adds its headers to a request that is about to leave. Values that are marked sensitive are
    /// kept out of errors.
    fn add_headers(&self, call: SessionCall<'_>, headers: &mut HeaderMap);

    /// Sees the headers of every reply, before its body is read.
    fn read_headers(&self, call: SessionCall<'_>, headers: &HeaderMap);

    /// Whether calls of this operation change the session, and so go to [`Self::take_over`].
    fn takes_over(&self, _endpoint: &Endpoint) -> bool {
        false
    }

    /// Makes such a call, through a [`Client::with_session`] view.
    fn take_over(
        self: Arc<Self>,
        _client: &Client,
        _draft: Draft,
        _options: CallOptions,
    ) -> BoxFuture<'static, Result<Reply, Error>> {
        Box::pin(async { Err(Error::config("the session cannot make this call")) })
    }

    /// Stores what must not be lost. Closing the client awaits it.
    fn close(self: Arc<Self>) -> BoxFuture<'static, ()> {
        Box::pin(async {})
    }
}

/// The call that a [`Session`] is asked about.
#[derive(Debug, Clone, Copy)]
pub struct SessionCall<'a> {
    /// The client that makes it.
    pub client: &'a Client,
    /// The operation.
    pub endpoint: &'static Endpoint,
    /// Where it goes.
    pub uri: &'a Uri,
    /// Its own headers, which replace the session's.
    pub headers: &'a [(HeaderName, HeaderValue)],
}
