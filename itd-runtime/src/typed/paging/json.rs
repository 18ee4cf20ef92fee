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
pub(super) struct PageSource {
    pub reply: Reply,
    pub layout: PageLayout,
    /// For each of the page's entries, its index in the reply's list. Repeats are left out.
    pub indexes: Vec<usize>,
}

impl PageSource {
    pub(super) fn attach<T, X>(
        &self,
        page: Page<T, X>,
    ) -> Result<Page<WithJson<T>, WithJson<X>>, Error> {
        let all = self.layout.raw_items(&self.reply)?;
        let mut texts = self.indexes.iter().filter_map(|&index| all.get(index));
        let reply = String::from_utf8_lossy(self.reply.mended()).into_owned();
        Ok(page.map(
            |entry| {
                let json = texts.next().map(ToString::to_string).unwrap_or_default();
                entry.map(|value| WithJson { value, json })
            },
            |value| WithJson { value, json: reply },
        ))
    }
}
