//! The first items of a list, as a table or as JSON.

use std::num::NonZeroUsize;

use futures_util::TryStreamExt;
use itd_api::{Error, ErrorKind, Pages};
use serde::Serialize;

use crate::failure::{Failure, report_unreadable};
use crate::terminal::{Table, stdout};

/// The most posts that the server puts on a page. Other lists are asked for no more.
const PAGE: usize = 50;

pub(super) fn page_size(limit: NonZeroUsize) -> i64 {
    limit.get().min(PAGE) as i64
}

pub(super) async fn print_head<T: Serialize, X, const N: usize>(
    pages: Pages<T, X>,
    limit: NonZeroUsize,
    json: bool,
    table: impl FnOnce(&[T]) -> Table<N>,
) -> Result<(), Failure> {
    let mut items = Vec::new();
    let ended = read_head(pages, limit.get(), &mut items, json).await;

    // The pages before a failure were paid for, so they are shown.
    if ended.is_ok() || !items.is_empty() {
        if json { stdout::json(&items).await? } else { table(&items).print().await? }
    }
    Ok(ended?)
}

/// Fills `items` up to `limit`. It fails if an unreadable item belongs among them.
async fn read_head<T, X>(
    mut pages: Pages<T, X>,
    limit: usize,
    items: &mut Vec<T>,
    json: bool,
) -> Result<(), Error> {
    let mut left_out = 0;
    while items.len() < limit
        && let Some(page) = pages.try_next().await?
    {
        for item in page.with_unreadable() {
            match item {
                _ if items.len() == limit => break,
                Ok(item) => items.push(item),
                Err(item) => {
                    report_unreadable(&item, json);
                    left_out += 1;
                }
            }
        }
    }
    if left_out > 0 {
        let message = format!("{left_out} of the list's items could not be read");
        return Err(Error::new(ErrorKind::Incomplete, message));
    }
    Ok(())
}
