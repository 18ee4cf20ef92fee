//! Replies that are no JSON value: text, a file, "not modified", and the body of an error.

use std::marker::PhantomData;

use futures_util::TryFutureExt;
use http::StatusCode;
use serde::de::DeserializeOwned;

use super::Pending;
use crate::{Download, Error, ErrorKind, Reply, bom, json, surrogates};

/// The body as text, without a byte order mark.
///
/// # Errors
///
/// [`ErrorKind::Decode`] if it is not UTF-8.
pub fn text(reply: &Reply) -> Result<String, Error> {
    str::from_utf8(bom::strip_bytes(reply.body())).map(str::to_owned).map_err(|cause| {
        reply.annotate(Error::new(ErrorKind::Decode, format!("the reply is not text: {cause}")))
    })
}

/// What `decode` finds, or `None` for a 304.
///
/// # Errors
///
/// Those of `decode`.
pub fn if_modified<T>(
    reply: &Reply,
    decode: impl FnOnce(&Reply) -> Result<T, Error>,
) -> Result<Option<T>, Error> {
    (reply.status() != StatusCode::NOT_MODIFIED).then(|| decode(reply)).transpose()
}

/// The download, or `None` for a 304.
pub fn download_if_modified(download: Pending<Download>) -> Pending<Option<Download>> {
    Box::pin(download.map_ok(|it| (it.status() != StatusCode::NOT_MODIFIED).then_some(it)))
}

/// A model that a spec names as the body of error replies. [`Error::body_as`] reads one.
pub trait ErrorModel: DeserializeOwned {
    /// The ids of the operations whose errors have this body.
    const OPERATIONS: &'static [&'static str] = &[];

    /// The ids of the operations whose [`NotReady`](ErrorKind::NotReady) has this body.
    const NOT_READY: &'static [&'static str] = &[];
}

impl Error {
    /// The body of an error reply as the model that the spec names for it, with the request's
    /// secrets masked.
    ///
    /// `None` if no error reply came, if its operation has another model, or if the body does not
    /// fit, like a gateway's page.
    pub fn body_as<M: ErrorModel>(&self) -> Option<M> {
        let operation = self.operation()?;
        let is_described = match self.kind() {
            ErrorKind::NotReady => M::NOT_READY.contains(&operation),
            _ => M::OPERATIONS.contains(&operation) && !self.status()?.is_success(),
        };
        let body = self.body().filter(|_| is_described)?;
        let body = surrogates::mend(bom::strip_bytes(body));
        json::read(str::from_utf8(&body).ok()?, PhantomData).ok()
    }
}
