//! Pages and items beside the JSON that they were read from.

use std::fmt;

use super::Page;
use crate::typed::PageLayout;
use crate::{Error, Reply};

/// A value and its JSON as the server wrote it, with the keys that the model lacks. `Debug` leaves
/// the JSON out.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct WithJson<T> {
    /// The decoded value.
    pub value: T,
    /// Its text. Half of a surrogate pair reads as U+FFFD.
    pub json: String,
}

impl<T: fmt::Debug> fmt::Debug for WithJson<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WithJson").field("value", &self.value).finish_non_exhaustive()
    }
}

/// Where a page was read from.
pub(super) struct Source {
    pub reply: Reply,
    pub layout: PageLayout,
    /// For each of the page's items, its index in the reply's list.
    pub indexes: Vec<usize>,
}

impl Source {
    pub(super) fn attach<T, X>(
        &self,
        page: Page<T, X>,
    ) -> Result<Page<WithJson<T>, WithJson<X>>, Error> {
        let Page { items, unreadable, next_cursor, has_more, total, beside, announced } = page;
        let all = self.layout.raw_items(&self.reply)?;
        let texts = self.indexes.iter().filter_map(|&index| all.get(index));
        let items = items.into_iter().zip(texts);
        let items =
            items.map(|(value, json)| WithJson { value, json: json.get().into() }).collect();
        let json = String::from_utf8_lossy(self.reply.mended()).into_owned();
        let beside = WithJson { value: beside, json };
        Ok(Page { items, unreadable, next_cursor, has_more, total, beside, announced })
    }
}
