//! A place in a list that outlasts the program.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Paged, Position};
use crate::describe::Payload;
use crate::typed::{Cursor, draft};
use crate::{Draft, Error};

/// How far a list has been read. Store it with serde, and hand it to [`Pages::resume`] to go on.
///
/// Its JSON form has a version, and every later release reads it.
///
/// [`Pages::resume`]: super::Pages::resume
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    version: Version,
    pub(super) operation: String,
    /// A digest of the path parameters, which tell one user's list from another's.
    list: String,
    /// A digest of the query and the body. Version 1 has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    query: Option<String>,
    #[serde(flatten)]
    pub(super) progress: ListProgress,
    /// How many items before this place were unreadable, and not handed over as such.
    #[serde(default)]
    pub(super) passed_over: u64,
}

/// A place between two pages.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ListProgress {
    pub next: NextPage,
    /// `None` if the list was not read from its beginning, and in version 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<ItemCount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<PreviousPage>,
    /// Who has read the list so far, if their token tells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
}

/// What the page before a place says about the next one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct PreviousPage {
    /// The next page must have another. A program built with another Rust may compute it
    /// differently, and then only misses that one repeat.
    pub fingerprint: String,
    /// Whether it had a cursor or a flag that announced more.
    pub promises_more: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_paging_object: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum NextPage {
    /// The page that the request names.
    Start,
    Cursor(Cursor),
    Page(i64),
    Offset(i64),
    End,
}

/// How many items have come, and how many the server's totals say are due.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ItemCount {
    pub received: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due: Option<u64>,
}

impl NextPage {
    pub(super) fn of(position: Position<'_>) -> Self {
        match position {
            Position::Cursor(cursor) => cursor.clone().map_or(Self::Start, Self::Cursor),
            Position::Page(number) => Self::Page(*number),
            Position::Offset(offset) => Self::Offset(*offset),
        }
    }
}

impl Bookmark {
    pub(super) fn start<R: Paged>(request: &R) -> Self {
        let is_beginning = match request.clone().position() {
            Position::Cursor(cursor) => cursor.is_none(),
            Position::Page(number) | Position::Offset(number) => *number == R::FIRST,
        };
        Self::start_of(&draft(request), is_beginning)
    }

    fn start_of(draft: &Draft, is_beginning: bool) -> Self {
        let params: Vec<&str> = draft.params.iter().map(|(_, value)| value.as_str()).collect();
        let count = is_beginning.then(ItemCount::default);
        Self {
            version: Version,
            operation: draft.endpoint.id.to_owned(),
            list: digest(params.join("/").as_bytes()),
            query: Some(query_digest(draft)),
            progress: ListProgress { next: NextPage::Start, count, previous: None, user: None },
            passed_over: 0,
        }
    }

    /// Whether the list was read to its end with no item unreadable, so that resuming gives nothing.
    pub fn is_finished(&self) -> bool {
        self.progress.next == NextPage::End && self.passed_over == 0
    }

    /// Gives a bookmark of version 1 the query of the list that it is resumed with.
    pub(super) fn adopt_query(&mut self, other: &Self) {
        if self.query.is_none() {
            self.query.clone_from(&other.query);
        }
    }

    /// `request`, moved to the page that comes next. `None` after the last.
    pub(super) fn seek<R: Paged>(&self, mut request: R) -> Result<Option<R>, Error> {
        let own = Self::start(&request);
        if self.operation != own.operation || self.list != own.list || self.query != own.query {
            return Err(self.foreign(R::ENDPOINT.id));
        }
        match &self.progress.next {
            NextPage::Start => {}
            NextPage::End => return Ok(None),
            next => match (next, request.position()) {
                (NextPage::Cursor(next), Position::Cursor(cursor)) => *cursor = Some(next.clone()),
                (NextPage::Page(next), Position::Page(number))
                | (NextPage::Offset(next), Position::Offset(number)) => *number = *next,
                _ => return Err(self.foreign(R::ENDPOINT.id)),
            },
        }
        Ok(Some(request))
    }

    fn foreign(&self, operation: &'static str) -> Error {
        let message = if self.operation == operation {
            "the bookmark is of another list: its call had other arguments".to_owned()
        } else {
            format!("the bookmark is of another list, one of {}", self.operation)
        };
        Error::invalid(message).in_operation(operation)
    }
}

fn digest(bytes: &[u8]) -> String {
    Uuid::new_v5(&Uuid::NAMESPACE_URL, bytes).simple().to_string()
}

fn query_digest(draft: &Draft) -> String {
    // The order in which a spec lists its parameters may change.
    let mut pairs: Vec<&str> = draft.query.split('&').collect();
    pairs.sort_unstable();
    let body: &[u8] = match &draft.payload {
        Payload::Json(bytes) | Payload::Text(bytes) => bytes,
        Payload::UrlEncoded(form) => form.as_bytes(),
        Payload::Empty | Payload::Multipart(_) | Payload::File(_) => &[],
    };
    digest(&[pairs.join("&").as_bytes(), b"\n", body].concat())
}

/// The version of the stored form. It is written as 2, which only adds keys to 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u64", try_from = "u64")]
struct Version;

impl From<Version> for u64 {
    fn from(_: Version) -> Self {
        2
    }
}

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(found: u64) -> Result<Self, String> {
        match found {
            1 | 2 => Ok(Self),
            _ => Err(format!("the bookmark has version {found}, but this release reads up to 2")),
        }
    }
}
