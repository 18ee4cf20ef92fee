//! A typed call with its type forgotten, so that one loop can run any operation.

use std::future::ready;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::{self, LocalBoxStream};
use futures_util::{FutureExt, Stream, StreamExt, TryFutureExt, TryStreamExt};
use itd_api::runtime::table::ReplyFormat;
use itd_api::runtime::typed::draft;
use itd_api::{
    Bookmark, CallOptions, Download, Error, ErrorKind, ItdClient, Operation, Paged, Pages, Pending,
    Request, Subscribe, UnreadableItem, WithJson,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{Received, arguments, dispatch};
use crate::failure::invalid;
use crate::generated::Visitor;
use crate::terminal::{Json, stderr};

/// The typed value of a reply.
pub(crate) type Answer = Result<Box<dyn Json>, Error>;

/// The typed value of an item or an event.
pub(crate) type Element = Result<Box<dyn Json>, UnreadableItem>;

/// Makes a call. Until then it is no larger than its request.
pub(crate) type Start = Box<dyn FnOnce(CallOptions) -> LocalBoxFuture<'static, Answer>>;

/// The same for a call whose reply is a file.
pub(crate) type Fetch = Box<dyn FnOnce(CallOptions) -> Pending<Download>>;

/// Reads a list from a bookmark on. With `true`, its items are as the server wrote them.
pub(crate) type OpenList = Box<dyn FnOnce(Option<Bookmark>, bool) -> List>;

/// The items of each page, and the place after it.
type List = LocalBoxStream<'static, Result<(Vec<Element>, Bookmark), Error>>;

/// An operation whose arguments are in order. Nothing has been sent yet.
pub(crate) enum Job {
    Call(Start),
    Download(Fetch),
    List(OpenList),
    Stream(LocalBoxStream<'static, Result<Element, Error>>),
}

impl Job {
    /// `args` is a JSON object. With `all_pages`, a paged operation is a whole list.
    pub(crate) fn new(
        itd: &ItdClient,
        operation: Operation,
        args: &str,
        all_pages: bool,
    ) -> Result<Self, Error> {
        dispatch(operation, Prepare { itd, operation, args, all_pages })
    }

    /// The call, if it has one result. A file's content is then part of that.
    pub(crate) fn into_start(self) -> Option<Start> {
        match self {
            Self::Call(start) => Some(start),
            Self::Download(fetch) => {
                Some(Box::new(|options| one(fetch(options).and_then(Received::inline))))
            }
            Self::List(_) | Self::Stream(_) => None,
        }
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
        let request = arguments::request::<R>(self.operation, self.args)?;
        if const { matches!(R::ENDPOINT.reply_format, ReplyFormat::Bytes) } {
            let (client, draft) = (self.itd.runtime().clone(), draft(&request));
            return Ok(Job::Download(Box::new(move |options| client.fetch(draft, options))));
        }
        let call = self.itd.call(request);
        Ok(Job::Call(Box::new(|options| one(call.options(options).into_future()))))
    }

    fn paged<R: Paged + DeserializeOwned>(self) -> Self::Output {
        if !self.all_pages {
            return self.call::<R>();
        }
        let call = self.itd.call(arguments::request::<R>(self.operation, self.args)?);
        Ok(list(call.pages()))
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

fn list<T: Serialize + Send + 'static, X: Send + 'static>(pages: Pages<T, X>) -> Job {
    Job::List(Box::new(|bookmark, raw| {
        let item =
            move |WithJson { value, json, .. }| if raw { verbatim(json) } else { erase(value) };
        // The end is a page too, with no items, as it may move the bookmark.
        let read = move |pages: Option<Pages<_, _>>| async move {
            let Some(mut pages) = pages else { return Ok(None) };
            let page = pages.try_next().await?;
            let (goes_on, bookmark) = (page.is_some(), pages.bookmark().clone());
            let items = page.into_iter().flat_map(|page| page.with_unreadable());
            let items = items.map(|read| read.map(item)).collect();
            Ok(Some(((items, bookmark), goes_on.then_some(pages))))
        };
        stream::try_unfold(Some(pages.resume(bookmark).with_json()), read).boxed_local()
    }))
}

/// JSON text on one line. Its strings hold none of these characters unescaped.
fn verbatim(json: String) -> Box<dyn Json> {
    RawValue::from_string(json.replace(['\n', '\r', '\t'], "")).map_or_else(|_| erase(json), erase)
}

fn many<T: Serialize + 'static>(
    values: impl Stream<Item = Result<Result<T, UnreadableItem>, Error>> + 'static,
) -> Job {
    Job::Stream(values.map_ok(|value| value.map(erase)).boxed_local())
}

fn erase<T: Serialize + 'static>(value: T) -> Box<dyn Json> {
    Box::new(value)
}
