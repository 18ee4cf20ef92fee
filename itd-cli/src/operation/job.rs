//! A typed call with its type forgotten, so that one loop can run any operation.

use futures_util::future::LocalBoxFuture;
use futures_util::stream::{self, LocalBoxStream};
use futures_util::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use itd_api::runtime::table::ReplyFormat;
use itd_api::runtime::typed::draft;
use itd_api::{
    Bookmark, CallOptions, Download, Error, ItdClient, Operation, Paged, Pages, Pending, Request,
    Subscribe, UnreadableItem,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::download::fetch;
use super::{Received, arguments, dispatch};
use crate::failure::invalid;
use crate::generated::Visitor;
use crate::terminal::Json;

/// The typed value of a reply.
pub(crate) type Answer = Result<Box<dyn Json>, Error>;

/// The typed value of an item of a list.
type Item = Result<Box<dyn Json>, UnreadableItem>;

/// Makes a call. Until then it is no larger than its request.
pub(crate) type Start = Box<dyn FnOnce(CallOptions) -> LocalBoxFuture<'static, Answer>>;

/// The same for a call whose reply is a file.
pub(crate) type Fetch = Box<dyn FnOnce(CallOptions) -> Pending<Download>>;

/// Reads a list from a bookmark on.
pub(crate) type OpenList = Box<dyn FnOnce(Option<Bookmark>, ItemForm) -> List>;

/// The items of each page, and the place after it.
type List = LocalBoxStream<'static, Result<(Vec<Item>, Bookmark), Error>>;

/// How the items of a list are given.
pub(crate) enum ItemForm {
    Typed,
    /// As the server wrote them, whether they fit their model or not.
    Raw,
}

/// An operation whose arguments are in order. Nothing has been sent yet.
pub(crate) enum Job {
    Call(Start),
    Download(Fetch),
    List(OpenList),
    /// An event that cannot be read is a `Decode` error, and the stream goes on.
    Stream(LocalBoxStream<'static, Answer>),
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
            let itd = self.itd.clone();
            let draft = draft(&request);
            return Ok(Job::Download(Box::new(|options| fetch(itd, draft, options).boxed())));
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
        let events = call.open().try_flatten_stream();
        Ok(Job::Stream(events.map_ok(erase).boxed_local()))
    }
}

fn one<T: Serialize + 'static>(
    call: impl Future<Output = Result<T, Error>> + 'static,
) -> LocalBoxFuture<'static, Answer> {
    call.map_ok(erase).boxed_local()
}

fn list<T: Serialize + Send + 'static, X: Send + 'static>(pages: Pages<T, X>) -> Job {
    Job::List(Box::new(|bookmark, form| {
        let pages = pages.resume(bookmark);
        match form {
            ItemForm::Typed => with_bookmarks(pages, erase),
            ItemForm::Raw => {
                with_bookmarks(pages.with_unreadable().with_json(), |item| verbatim(item.json))
            }
        }
    }))
}

/// The end counts as a page with no items, as it may move the bookmark.
fn with_bookmarks<T: 'static, X: 'static>(
    pages: Pages<T, X>,
    show: fn(T) -> Box<dyn Json>,
) -> List {
    let next = move |pages: Option<Pages<T, X>>| async move {
        let Some(mut pages) = pages else { return Ok(None) };
        let page = pages.try_next().await?;
        let bookmark = pages.bookmark().clone();
        let Some(page) = page else { return Ok(Some(((Vec::new(), bookmark), None))) };
        let items = page.with_unreadable().map(|item| item.map(show)).collect();
        Ok(Some(((items, bookmark), Some(pages))))
    };
    stream::try_unfold(Some(pages), next).boxed_local()
}

/// JSON text on one line. Its strings hold none of these characters unescaped.
fn verbatim(json: String) -> Box<dyn Json> {
    RawValue::from_string(json.replace(['\n', '\r', '\t'], "")).map_or_else(|_| erase(json), erase)
}

fn erase<T: Serialize + 'static>(value: T) -> Box<dyn Json> {
    Box::new(value)
}
