//! The hook for credentials that change while the client runs.

use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, Uri};

use crate::table::{Credential, Endpoint};
use crate::{BoxFuture, CallOptions, Client, Draft, Error, Reply, Secret};

/// Supplies and renews credentials, such as a token that expires and the cookie that refreshes it.
///
/// Each attempt runs `prepare`, waits in the queue, runs `sign`, leaves, and runs `observe`.
/// The call holds no slot during `prepare` and `recover`, so they may make calls of their own.
/// Their time counts against its `max_wait`.
pub trait Authenticator: Send + Sync + 'static {
    /// Whose ceilings and cached reads the calls are. It is stored and shown, so it is no secret.
    fn account(&self) -> Option<String> {
        None
    }

    /// The secret that the [`account`](Self::account) was read from, if anyone could have written
    /// it. Cached reads are then served only to the holders of that very secret.
    fn proof(&self) -> Option<Secret> {
        None
    }

    /// Finds out the [`account`](Self::account) without a request, for reports made before any call.
    fn identify(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }

    /// Whether calls of this operation change the credentials, and so go to [`Self::take_over`].
    fn takes_over(&self, _endpoint: &Endpoint) -> bool {
        false
    }

    /// Makes such a call, usually through a [`Client::with_authenticator`] view.
    fn take_over(
        &self,
        _client: &Client,
        _draft: Draft,
        _options: CallOptions,
    ) -> BoxFuture<'static, Result<Reply, Error>> {
        Box::pin(async { Err(Error::config("the authenticator cannot make this call")) })
    }

    /// Makes the credentials ready, refreshing them if need be.
    fn prepare<'a>(&'a self, call: Attempt<'a>) -> BoxFuture<'a, Result<(), Error>>;

    /// Adds the current credentials to a request that is about to leave. Values that are marked
    /// sensitive are kept out of errors.
    fn sign(&self, call: Attempt<'_>, headers: &mut HeaderMap) -> Signed;

    /// Sees the head of every reply before its body is read, such as for its cookies.
    fn observe(&self, call: Attempt<'_>, status: StatusCode, headers: &HeaderMap);

    /// Answers a call's first 401, given the headers that were sent: `true` repeats the call.
    fn recover<'a>(
        &'a self,
        call: Attempt<'a>,
        sent: &'a HeaderMap,
    ) -> BoxFuture<'a, Result<bool, Error>>;

    /// Finishes work that must not be lost, such as storing a new token. Closing the client awaits it.
    fn settle(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// The call that an [`Authenticator`] is asked about.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Attempt<'a> {
    /// The client that makes it.
    pub client: &'a Client,
    /// The operation. A raw request has the id `request`.
    pub endpoint: &'static Endpoint,
    /// Where it goes.
    pub uri: &'a Uri,
    /// Whether that is the API's first host. Two hosts may share a URL, but not a login.
    pub on_default_host: bool,
    /// The credentials that it carries. For a raw request these are not the endpoint's.
    pub auth: &'static [Credential],
    /// Its own headers, which replace those from [`Authenticator::sign`].
    pub headers: &'a [(HeaderName, HeaderValue)],
    /// What is left of its `max_wait`.
    pub max_wait: Option<Duration>,
}

/// The result of [`Authenticator::sign`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Signed {
    /// The request may leave.
    Ready,
    /// The credentials ran out while the call waited. It gives its slot back, keeps its place in
    /// the queue, and is prepared again. After three times in a row it leaves as it was signed.
    Stale,
}
