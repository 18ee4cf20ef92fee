//! A place in a list that outlasts the program.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Paged, Position};
use crate::Error;
use crate::typed::{Cursor, draft};

/// How far a list has been read. Store it with serde, and hand it to [`Pages::resume`] to go on.
///
/// Its JSON form has a version, and every later release reads it.
///
/// [`Pages::resume`]: super::Pages::resume
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    version: Version,
    operation: String,
    /// A digest of the path parameters, which tell one user's list from another's.
    list: String,
    next: Mark,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mark {
    /// The page that the request names.
    Start,
    Cursor(Cursor),
    Page(i64),
    Offset(i64),
    End,
}

impl Mark {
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
        let values: Vec<_> = draft(request).params.into_iter().map(|(_, value)| value).collect();
        let list = Uuid::new_v5(&Uuid::NAMESPACE_URL, values.join("/").as_bytes());
        let (operation, list) = (R::ENDPOINT.id.to_owned(), list.simple().to_string());
        Self { version: Version, operation, list, next: Mark::Start }
    }

    /// Whether the list was read to its end, so that resuming gives nothing.
    pub fn is_finished(&self) -> bool {
        self.next == Mark::End
    }

    pub(super) fn advance(&mut self, next: Mark) {
        self.next = next;
    }

    /// `request`, moved to the page that comes next. `None` after the last.
    pub(super) fn seek<R: Paged>(&self, mut request: R) -> Result<Option<R>, Error> {
        let (own, foreign) = (Self::start(&request), || {
            let message = format!("the bookmark is of another list, one of {}", self.operation);
            Err(Error::invalid(message).in_operation(R::ENDPOINT.id))
        });
        if (&self.operation, &self.list) != (&own.operation, &own.list) {
            return foreign();
        }
        match &self.next {
            Mark::Start => {}
            Mark::End => return Ok(None),
            next => match (next, request.position()) {
                (Mark::Cursor(next), Position::Cursor(cursor)) => *cursor = Some(next.clone()),
                (Mark::Page(next), Position::Page(number))
                | (Mark::Offset(next), Position::Offset(number)) => *number = *next,
                _ => return foreign(),
            },
        }
        Ok(Some(request))
    }
}

/// The version of the stored form: 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u64", try_from = "u64")]
struct Version;

impl From<Version> for u64 {
    fn from(_: Version) -> Self {
        1
    }
}

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(found: u64) -> Result<Self, String> {
        let newer =
            || format!("the bookmark has version {found}, but this release reads version 1");
        (found == u64::from(Self)).then_some(Self).ok_or_else(newer)
    }
}
