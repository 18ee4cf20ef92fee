//! A typed request, and sending one.

use std::fmt::Debug;

use futures_util::FutureExt;
use serde::Serialize;

use super::{Form, Sent};
use crate::table::Endpoint;
use crate::{BoxFuture, CallOptions, Client, Draft, Error, Reply};

/// The values of an operation that has one reply.
pub trait Request: Clone + Debug + Send + Sync + 'static {
    /// What the reply decodes to.
    type Output: Serialize + Debug + Send + 'static;

    /// The operation.
    const ENDPOINT: &'static Endpoint;

    /// Writes the values into `form`.
    fn fill(&self, _form: &mut Form) {}

    /// Finds the answer in a successful reply.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Decode`](crate::ErrorKind::Decode), with the path of what did not fit.
    fn decode(reply: &Reply) -> Result<Self::Output, Error>;

    /// The values that stand in for those that the reply does not repeat.
    fn sent(&self) -> Sent {
        Sent::default()
    }

    /// Like [`decode`](Self::decode), with what the request [`sent`](Self::sent).
    ///
    /// # Errors
    ///
    /// The same.
    fn decode_with(reply: &Reply, _sent: &Sent) -> Result<Self::Output, Error> {
        Self::decode(reply)
    }

    /// Makes the call. By default the reply is read whole, and then decoded.
    fn perform(&self, client: &Client, options: CallOptions) -> Pending<Self::Output> {
        let sent = self.sent();
        let reply = client.execute(draft(self), options);
        Box::pin(reply.map(move |reply| Self::decode_with(&reply?, &sent)))
    }
}

/// A call on its way. Dropping it gives up its place in the queue, or abandons its reply.
pub type Pending<T> = BoxFuture<'static, Result<T, Error>>;

/// The untyped form of `request`.
pub fn draft<R: Request>(request: &R) -> Draft {
    Form::write(R::ENDPOINT, |form| request.fill(form))
}

/// Makes the call and decodes its reply.
pub fn send<R: Request>(client: &Client, request: &R, options: CallOptions) -> Pending<R::Output> {
    request.perform(client, options)
}

/// Like [`send`], and keeps the reply beside its value.
pub fn send_for_reply<R: Request>(
    client: &Client,
    request: &R,
    options: CallOptions,
) -> Pending<(R::Output, Reply)> {
    let sent = request.sent();
    let decode = move |reply| Ok((R::decode_with(&reply, &sent)?, reply));
    Box::pin(client.execute(draft(request), options).map(move |reply| reply.and_then(decode)))
}
