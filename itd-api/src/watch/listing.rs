//! One page of the list, read so that a notification of an unknown shape spoils no other.

use itd_runtime::Client;
use itd_runtime::typed::draft;

use crate::models::Notification;
use crate::notifications::List;
use crate::{CallOptions, Error, Request};

/// How many notifications a page is asked for.
const PAGE: i64 = 50;

pub(super) struct Listing {
    /// Newest first. An unreadable one keeps its slot, as it counts towards the server's offsets.
    pub(super) slots: Vec<Option<Notification>>,
    pub(super) has_more: bool,
}

impl Listing {
    pub(super) async fn fetch(
        client: &Client,
        offset: usize,
        options: CallOptions,
    ) -> Result<Self, Error> {
        let offset = i64::try_from(offset).unwrap_or(i64::MAX);
        let request = List { limit: Some(PAGE), offset: Some(offset) };
        let reply = client.execute(draft(&request), options.fresh()).await?;
        let page = List::decode(&reply)?;
        let has_more = page.has_more;
        // With nothing to go by, a walk would skip its way down the whole list.
        if let Some(item) = page.unreadable.first().filter(|_| has_more && page.items.is_empty()) {
            return Err(item.error().clone());
        }
        Ok(Self { slots: page.with_unreadable().map(Result::ok).collect(), has_more })
    }
}
