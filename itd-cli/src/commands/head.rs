//! The first items of a list, as a table or as JSON.

use std::future::ready;
use std::num::NonZeroUsize;

use futures_util::{StreamExt, TryStreamExt};
use itd_api::Items;
use serde::Serialize;

use crate::failure::{Failure, report_unreadable};
use crate::terminal::{Table, stdout};

/// The most posts that the server puts on a page. Other lists are asked for no more.
const PAGE: usize = 50;

pub(super) fn page_size(limit: NonZeroUsize) -> i64 {
    limit.get().min(PAGE) as i64
}

pub(super) async fn print_head<T: Serialize + Send + 'static, const N: usize>(
    list: Items<T>,
    limit: NonZeroUsize,
    json: bool,
    table: impl FnOnce(&[T]) -> Table<N>,
) -> Result<(), Failure> {
    let mut items = Vec::new();
    let readable =
        |item: Result<T, _>| ready(Ok(item.inspect_err(|item| report_unreadable(item, json)).ok()));
    let head = list.with_unreadable().try_filter_map(readable).take(limit.get());
    let ended = head.map_ok(|item| items.push(item)).try_collect::<()>().await;

    // The pages before a failure were paid for, so they are shown.
    if ended.is_ok() || !items.is_empty() {
        if json { stdout::json(&items).await? } else { table(&items).print().await? }
    }
    Ok(ended?)
}
