//! A typed request, and sending one.

use std::fmt::Debug;

use futures_util::FutureExt;
use serde::Serialize;

use super::{Assumptions, Form};
use crate::table::Endpoint;
use crate::{BoxFuture, CallOptions, Client, Draft, Error, Reply, Sequence};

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

    /// What success proves, for a reply that does not say it.
    fn assumptions(&self) -> Assumptions {
        Assumptions::default()
    }

    /// Like [`decode`](Self::decode), with the request's [`assumptions`](Self::assumptions).
    ///
    /// # Errors
    ///
    /// The same.
    fn decode_assuming(reply: &Reply, _assumptions: &Assumptions) -> Result<Self::Output, Error> {
        Self::decode(reply)
    }

    /// Makes the call. By default the reply is read whole, and then decoded.
    fn perform(&self, client: &Client, options: CallOptions) -> Pending<Self::Output> {
        let assumptions = self.assumptions();
        let reply = client.execute(draft(self), options);
        Box::pin(reply.map(move |reply| Self::decode_assuming(&reply?, &assumptions)))
    }
}

/// A call on its way. Dropping it gives up its place in the queue, or abandons its reply.
pub type Pending<T> = BoxFuture<'static, Result<T, Error>>;

/// The untyped form of `request`.
pub fn draft<R: Request>(request: &R) -> Draft {
    Form::write(R::ENDPOINT, |form| request.fill(form))
}

/// Makes the call, and keeps the reply beside its value.
pub fn send_for_reply<R: Request>(
    client: &Client,
    request: &R,
    options: CallOptions,
) -> Pending<(R::Output, Reply)> {
    let assumptions = request.assumptions();
    let decode = move |reply| Ok((R::decode_assuming(&reply, &assumptions)?, reply));
    Box::pin(client.execute(draft(request), options).map(move |reply| reply.and_then(decode)))
}

impl Sequence {
    /// Makes a step, when the sequence's turn has come.
    ///
    /// # Errors
    ///
    /// Those of the call. As a step is harmless, its outcome never counts as unknown.
    pub async fn step<R: Request>(&mut self, request: &R) -> Result<R::Output, Error> {
        let reply = self.send_step(draft(request)).await;
        let output = reply.and_then(|reply| R::decode_assuming(&reply, &request.assumptions()));
        output.map_err(|error| error.with(|error| error.outcome_unknown = false))
    }

    /// Makes the last call, and lets the next sequence begin.
    ///
    /// # Errors
    ///
    /// Those of the call.
    pub async fn finish<R: Request>(self, request: &R) -> Result<R::Output, Error> {
        R::decode_assuming(&self.send_last(draft(request)).await?, &request.assumptions())
    }
}
