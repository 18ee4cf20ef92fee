//! What all handlers share: reading a request, envelopes and paging.

use axum::extract::Query;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::refusal::Refusal;
use super::world::Id;
use crate::call::Call;
use crate::reply;

pub(super) type Answer = Result<Response, Refusal>;

pub(super) fn body<T: DeserializeOwned>(call: &Call) -> Result<T, Refusal> {
    serde_json::from_slice(&call.request.body).map_err(|_| Refusal::Schema("body"))
}

pub(super) fn query<T: DeserializeOwned>(call: &Call) -> Result<T, Refusal> {
    let Query(query) =
        Query::try_from_uri(&call.request.uri).map_err(|_| Refusal::Schema("query"))?;
    Ok(query)
}

pub(super) fn ok(body: impl Serialize) -> Answer {
    Ok(reply::json(StatusCode::OK, body))
}

/// A reply inside the `data` envelope.
pub(super) fn data(data: impl Serialize) -> Answer {
    ok(field("data", data))
}

pub(super) fn created(body: impl Serialize) -> Answer {
    Ok(reply::json(StatusCode::CREATED, body))
}

pub(super) fn no_content() -> Answer {
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// An object with one key.
pub(super) fn field(key: &'static str, value: impl Serialize) -> impl Serialize {
    std::collections::BTreeMap::from([(key, value)])
}

/// The spelling that the server's database gives some times of posts and polls.
pub(super) fn sql_time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S%.f+00").to_string()
}

/// The query of any paged list.
#[derive(Deserialize)]
pub(super) struct Paging {
    limit: Option<usize>,
    cursor: Option<String>,
    page: Option<usize>,
    offset: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CursorPagination {
    limit: usize,
    next_cursor: Option<Id>,
    has_more: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PagePagination {
    page: usize,
    limit: usize,
    total: usize,
    has_more: bool,
}

impl Paging {
    pub(super) fn limit(&self, max: usize) -> usize {
        self.limit.unwrap_or(20).clamp(1, max)
    }

    /// The page after the cursor, which is the id of the last item seen. `items` yields each id
    /// with its item, or with `None` if it is hidden: a cursor outlives the item it names.
    ///
    /// As on the real server, the last page has a cursor too.
    pub(super) fn by_cursor<'a, T>(
        &self,
        max: usize,
        mut items: impl Iterator<Item = (&'a Id, Option<T>)>,
    ) -> Result<(Vec<T>, CursorPagination), Refusal> {
        if let Some(cursor) = &self.cursor {
            items.find(|(id, _)| ***id == **cursor).ok_or(Refusal::invalid("Unknown cursor"))?;
        }
        let limit = self.limit(max);
        let mut shown = items.filter_map(|(id, item)| Some((id, item?)));
        let (ids, page): (Vec<&Id>, _) = shown.by_ref().take(limit).unzip();
        let next_cursor = ids.last().copied().cloned();
        Ok((page, CursorPagination { limit, next_cursor, has_more: shown.next().is_some() }))
    }

    pub(super) fn by_page<T>(&self, max: usize, items: Vec<T>) -> (Vec<T>, PagePagination) {
        let page = self.page.unwrap_or(1).max(1);
        let limit = self.limit(max);
        let total = items.len();
        let items = items.into_iter().skip((page - 1).saturating_mul(limit)).take(limit).collect();
        (items, PagePagination { page, limit, total, has_more: page.saturating_mul(limit) < total })
    }

    /// The page at the offset, and whether more follows.
    pub(super) fn by_offset<T>(
        &self,
        max: usize,
        items: impl Iterator<Item = T>,
    ) -> (Vec<T>, bool) {
        let mut items = items.skip(self.offset.unwrap_or(0));
        (items.by_ref().take(self.limit(max)).collect(), items.next().is_some())
    }
}

/// The reply to liking a post or comment, and to taking that back.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LikeResult {
    pub(super) liked: bool,
    pub(super) likes_count: usize,
}

#[derive(Deserialize)]
pub(super) struct Ids {
    pub(super) ids: Vec<Id>,
}
