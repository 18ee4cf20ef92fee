//! A typed call with its type forgotten, so that one loop can run any operation.

use std::future::ready;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::LocalBoxStream;
use futures_util::{FutureExt, Stream, StreamExt, TryFutureExt, TryStreamExt};
use itd_api::{
    CallOptions, Error, ErrorKind, ItdClient, Operation, Paged, Request, Subscribe, UnreadableItem,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{arguments, dispatch};
use crate::failure::invalid;
use crate::generated::Visitor;
use crate::terminal::{Json, stderr};

/// The typed value of a reply.
pub(crate) type Answer = Result<Box<dyn Json>, Error>;

/// The typed value of an item or an event.
pub(crate) type Element = Result<Box<dyn Json>, UnreadableItem>;

/// Makes a call. Until then it is no larger than its request.
pub(crate) type Start = Box<dyn FnOnce(CallOptions) -> LocalBoxFuture<'static, Answer>>;

/// An operation whose arguments are in order. Nothing has been sent yet.
pub(crate) enum Job {
    Call(Start),
    Stream(LocalBoxStream<'static, Result<Element, Error>>),
}

impl Job {
    /// `args` is a JSON object. With `all_pages`, a paged operation is a stream of its items.
    pub(crate) fn new(
        itd: &ItdClient,
        operation: Operation,
        args: &str,
        all_pages: bool,
    ) -> Result<Self, Error> {
        dispatch(operation, Prepare { itd, operation, args, all_pages })
    }
}

struct Prepare<'a> {
    itd: &'a ItdClient,
    operation: Operation,
    args: &'a str,
    all_pages: bool,
}

impl Visitor for Prepare<'_> {
    type Output = Result<Job, Error>;

    fn call<R: Request + DeserializeOwned>(self) -> Self::Output {
        if self.all_pages {
            return Err(invalid(format!("{} has no pages", self.operation.id())));
        }
        let call = self.itd.call(arguments::request::<R>(self.operation, self.args)?);
        Ok(Job::Call(Box::new(|options| one(call.options(options).into_future()))))
    }

    fn paged<R: Paged + DeserializeOwned>(self) -> Self::Output {
        if !self.all_pages {
            return self.call::<R>();
        }
        let call = self.itd.call(arguments::request::<R>(self.operation, self.args)?);
        Ok(many(call.items().with_unreadable()))
    }

    fn stream<R: Subscribe + DeserializeOwned>(self) -> Self::Output {
        let call = self.itd.call(arguments::request::<R>(self.operation, self.args)?);
        Ok(many(call.open().try_flatten_stream().map_ok(Ok).filter(|event| match event {
            Err(error) if error.kind() == ErrorKind::Decode => {
                stderr::say(&format!("warning: an event was skipped: {error}"));
                ready(false)
            }
            _ => ready(true),
        })))
    }
}

fn one<T: Serialize + 'static>(
    call: impl Future<Output = Result<T, Error>> + 'static,
) -> LocalBoxFuture<'static, Answer> {
    call.map_ok(erase).boxed_local()
}

fn many<T: Serialize + 'static>(
    values: impl Stream<Item = Result<Result<T, UnreadableItem>, Error>> + 'static,
) -> Job {
    Job::Stream(values.map_ok(|value| value.map(erase)).boxed_local())
}

fn erase<T: Serialize + 'static>(value: T) -> Box<dyn Json> {
    Box::new(value)
}
