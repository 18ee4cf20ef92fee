//! Reading a page: its items, and the facts about the next one.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;

use super::list::{ListReply, ListSeed};
use super::{Places, link, mismatch, read_at, text};
use crate::json::{self, below, join};
use crate::typed::{Cursor, Page, UnreadableItem};
use crate::{Error, Reply};

/// Where a reply holds a list and the facts about the next page.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct PageLayout {
    items: Places,
    or_empty: bool,
    next: &'static [&'static str],
    last_item: &'static [&'static str],
    has_more: &'static [&'static str],
    total: &'static [&'static str],
    by_link: bool,
    total_header: Option<&'static str>,
}

impl PageLayout {
    /// A list at `items`. The other places are inside its envelope or outside it.
    pub const fn new(items: Places) -> Self {
        Self {
            items,
            or_empty: false,
            next: &[],
            last_item: &[],
            has_more: &[],
            total: &[],
            by_link: false,
            total_header: None,
        }
    }

    /// Takes a reply with no list for an empty page.
    pub const fn or_empty(mut self) -> Self {
        self.or_empty = true;
        self
    }

    /// The places of the next page's cursor.
    pub const fn next(mut self, places: &'static [&'static str]) -> Self {
        self.next = places;
        self
    }

    /// The places in a page's last item that serve as the cursor when the reply names none.
    pub const fn last_item(mut self, places: &'static [&'static str]) -> Self {
        self.last_item = places;
        self
    }

    /// The places of the flag that announces more.
    pub const fn has_more(mut self, places: &'static [&'static str]) -> Self {
        self.has_more = places;
        self
    }

    /// The places of the whole list's length.
    pub const fn total(mut self, places: &'static [&'static str]) -> Self {
        self.total = places;
        self
    }

    /// Makes the next page's cursor a URL: the one at [`next`](Self::next) if that has places, and
    /// otherwise the `next` link of the `Link` header.
    pub const fn by_link(mut self) -> Self {
        self.by_link = true;
        self
    }

    /// The header that holds the whole list's length.
    pub const fn total_header(mut self, name: &'static str) -> Self {
        self.total_header = Some(name);
        self
    }

    /// Reads the page. Items that do not fit go to [`Page::unreadable`].
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Decode`](crate::ErrorKind::Decode) if the list is missing, or over 1000 of its
    /// items do not fit.
    pub fn read<T: DeserializeOwned>(self, reply: &Reply) -> Result<Page<T>, Error> {
        self.read_with(reply, |_, _| Ok(()))
    }

    /// Reads the page, and an `X` from the object that holds the list.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read), and if `X` does not fit.
    pub fn read_beside<T, X>(self, reply: &Reply) -> Result<Page<T, X>, Error>
    where
        T: DeserializeOwned,
        X: DeserializeOwned,
    {
        self.read_with(reply, |list, others| {
            let parent = list.rsplit_once('.').map_or("", |(parent, _)| parent);
            read_at(reply, parent, &object_at(parent, others))
        })
    }

    /// `read_beside` is given the place of the list, and the other values.
    fn read_with<T: DeserializeOwned, X>(
        self,
        reply: &Reply,
        read_beside: impl FnOnce(&str, &Others<'_>) -> Result<X, Error>,
    ) -> Result<Page<T, X>, Error> {
        // The list is nearly all of the reply, so it is read item by item only if it has to be.
        let (items, unreadable, found) = match reply.decode(ListSeed::new(self.items)) {
            Ok((items, found)) => (items, Vec::new(), found),
            Err(_) => self.read_each(reply)?,
        };
        let place = self.place(&found);
        let may_be_empty = (found.saw_null || self.or_empty) && !found.saw_odd;
        if found.rank.is_none() && !may_be_empty {
            return Err(mismatch(reply, place, "the list is missing"));
        }
        let has_items = !items.is_empty() || !unreadable.is_empty();
        let NextPageFacts { cursor, has_more, has_flag } =
            self.next_page(reply, &found.others, has_items)?;
        Ok(Page {
            items,
            unreadable,
            next_cursor: cursor,
            has_more,
            total: self.read_total(reply, &found.others),
            beside: read_beside(place, &found.others)?,
            has_flag,
            has_paging_object: self.has_paging_object(&found.others),
            has_list: found.rank.is_some(),
        })
    }

    /// Reads the items one by one, and sets aside those that do not fit.
    fn read_each<T: DeserializeOwned>(
        self,
        reply: &Reply,
    ) -> Result<(Vec<T>, Vec<UnreadableItem>, ListReply<'_>), Error> {
        let (all, found) = reply.decode(ListSeed::<&RawValue>::new(self.items))?;
        let envelope = self.items.envelope.filter(|_| found.is_wrapped).unwrap_or("");
        let list = join(envelope, self.place(&found));
        let mut items = Vec::new();
        let mut unreadable = Vec::new();
        for (index, json) in all.into_iter().enumerate() {
            match read_at(reply, &format!("{list}[{index}]"), json.get()) {
                Ok(item) => items.push(item),
                Err(error) if unreadable.len() == UnreadableItem::MAX_IN_LIST => return Err(error),
                Err(error) => {
                    let json = reply.conceal(json.get());
                    unreadable.push(UnreadableItem { index, error, json });
                }
            }
        }
        Ok((items, unreadable, found))
    }

    /// Where the list is, or was best expected.
    fn place(self, found: &ListReply<'_>) -> &'static str {
        self.items.places.get(found.rank.unwrap_or(0)).unwrap_or(&"")
    }

    fn next_page(
        self,
        reply: &Reply,
        others: &Others<'_>,
        has_items: bool,
    ) -> Result<NextPageFacts, Error> {
        if self.by_link && self.next.is_empty() {
            let cursor = link::next(reply)?;
            return Ok(NextPageFacts { has_more: cursor.is_some(), has_flag: true, cursor });
        }
        let flag = Fact::<bool>::find(others, self.has_more);
        let named = Fact::<Cursor>::find(others, self.next);
        let mut cursor = named.value.filter(|cursor| !cursor.as_str().is_empty());
        let has_more = match flag.value {
            Some(flag) => flag,
            None if self.next.is_empty() => has_items,
            // What cannot be read must not pass for the end.
            None => cursor.is_some() || flag.is_odd || named.is_odd,
        };
        if self.by_link {
            cursor = cursor.map(|url| link::cursor(reply, url.as_str())).transpose()?;
        }
        if has_more && cursor.is_none() && !self.last_item.is_empty() {
            cursor = self.cursor_in_last_item(reply)?;
        }
        Ok(NextPageFacts { cursor, has_more, has_flag: flag.value.is_some() })
    }

    fn has_paging_object(self, others: &Others<'_>) -> bool {
        let mut objects = self.has_more.iter().filter_map(|flag| Some(flag.rsplit_once('.')?.0));
        objects.any(|place| {
            Fact::<BTreeMap<String, IgnoredAny>>::find(others, &[place]).value.is_some()
        })
    }

    /// Takes another pass, as the items' model need not have the field. An item that has no cursor
    /// leaves it to the one before.
    fn cursor_in_last_item(self, reply: &Reply) -> Result<Option<Cursor>, Error> {
        let cursor_in = |item: &RawValue| {
            self.last_item.iter().find_map(|place| json::at(item.get(), place).ok().flatten())
        };
        Ok(self.raw_items(reply)?.into_iter().rev().find_map(cursor_in))
    }

    fn read_total(self, reply: &Reply, others: &Others<'_>) -> Option<u64> {
        let in_header = || reply.headers().get(self.total_header?)?.to_str().ok()?.parse().ok();
        Fact::find(others, self.total).value.or_else(in_header)
    }

    /// The text of each item, readable or not.
    pub(in crate::typed) fn raw_items(self, reply: &Reply) -> Result<Vec<&RawValue>, Error> {
        let (items, _) = reply.decode(ListSeed::new(self.items))?;
        Ok(items)
    }
}

/// The values of a reply beside its list, by their places.
type Others<'a> = [(String, &'a RawValue)];

struct NextPageFacts {
    cursor: Option<Cursor>,
    has_more: bool,
    has_flag: bool,
}

/// A value that says something about a list.
struct Fact<T> {
    value: Option<T>,
    /// Whether something that does not fit stood at one of its places, or on the way there.
    is_odd: bool,
}

impl<T: DeserializeOwned> Fact<T> {
    /// Looks at each of `places` in turn.
    fn find(others: &Others<'_>, places: &[&str]) -> Self {
        let mut is_odd = false;
        for place in places {
            for (parent, json) in others {
                let Some(rest) = below(place, parent) else { continue };
                match json::at(json.get(), rest) {
                    Ok(Some(value)) => return Self { value: Some(value), is_odd },
                    Ok(None) => is_odd |= !json.get().starts_with('{') && json.get() != "null",
                    Err(_) => is_odd = true,
                }
            }
        }
        Self { value: None, is_odd }
    }
}

/// The text of the object at `place`, with all its entries but the list.
fn object_at(place: &str, others: &Others<'_>) -> String {
    let entries = others.iter().filter_map(|(other, json)| {
        let key = if place.is_empty() { other } else { below(other, place)? };
        Some((key, *json))
    });
    text(&entries.collect::<BTreeMap<_, _>>())
}
