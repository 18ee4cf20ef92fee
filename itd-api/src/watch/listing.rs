//! One page of the list, read so that a notification of an unknown shape spoils no other.

use itd_runtime::Client;
use itd_runtime::typed::{Paged, draft};
use serde_json::value::RawValue;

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
        let error = match List::decode(&reply) {
            Ok(page) => {
                let has_more = page.has_more;
                return Ok(Self { slots: page.into_iter().map(Some).collect(), has_more });
            }
            Err(error) => error,
        };
        let page = List::LAYOUT.read::<Box<RawValue>>(&reply)?;
        let slots: Vec<_> =
            page.items.iter().map(|it| serde_json::from_str(it.get()).ok()).collect();
        // With nothing to go by, a walk would skip its way down the whole list.
        if page.has_more && slots.iter().all(Option::is_none) {
            return Err(error);
        }
        tracing::warn!(%error, "skipping a notification that cannot be read");
        Ok(Self { slots, has_more: page.has_more })
    }
}
