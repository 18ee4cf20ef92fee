//! Reading a page in one pass.
//!
//! The list is nearly all of the reply, so it is decoded where it is met. Every other value on the
//! way is kept as a slice of the text, and the few that matter are decoded afterwards. Only if
//! that fails is the list read again, item by item.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::places::At;
use super::{Key, Places, below, ignore_scalars, join, link, mismatch, read_at, text};
use crate::typed::{Cursor, Page, UnreadableItem};
use crate::{Error, Reply};

/// The most unreadable items in a page. Each costs a report, and a reply has room for millions.
const MAX_UNREADABLE: usize = 1000;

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

    /// Takes the URL of the `next` link in the `Link` header for the next page's cursor.
    pub const fn by_link(mut self) -> Self {
        self.by_link = true;
        self
    }

    /// The header that holds the whole list's length.
    pub const fn total_header(mut self, name: &'static str) -> Self {
        self.total_header = Some(name);
        self
    }

    /// Reads the page. Items that do not fit go to [`Page::unreadable`], and are logged.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Decode`](crate::ErrorKind::Decode) if the list is missing, the cursor or the
    /// flag does not fit, or over 1000 items do not.
    pub fn read<T: DeserializeOwned>(self, reply: &Reply) -> Result<Page<T>, Error> {
        self.read_with(reply, |_| Ok(()))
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
        self.read_with(reply, |found| {
            let list = self.items.places.get(found.rank.unwrap_or(0)).unwrap_or(&"");
            let parent = list.rsplit_once('.').map_or("", |(parent, _)| parent);
            let siblings = found.others.iter().filter_map(|(place, json)| {
                Some((if parent.is_empty() { place } else { below(place, parent)? }, *json))
            });
            read_at(reply, parent, &text(&siblings.collect::<BTreeMap<_, _>>()))
        })
    }

    fn read_with<T: DeserializeOwned, X>(
        self,
        reply: &Reply,
        beside: impl FnOnce(&Found<'_, T>) -> Result<X, Error>,
    ) -> Result<Page<T, X>, Error> {
        let (found, unreadable) = match reply.decode(Document(self.items, PhantomData)) {
            Ok(found) => (found, Vec::new()),
            Err(_) => self.read_each(reply)?,
        };
        if found.rank.is_none() && !found.saw_null && !self.or_empty {
            let place = self.items.places.first().unwrap_or(&"");
            return Err(mismatch(reply, place, "the list is missing"));
        }
        let next_cursor =
            if self.by_link { link::next(reply)? } else { first(reply, &found.others, self.next)? };
        let next_cursor = next_cursor.filter(|cursor| !cursor.as_str().is_empty());
        let flag = first(reply, &found.others, self.has_more)?;
        let guess = match self.next {
            [] if !self.by_link => !found.items.is_empty() || !unreadable.is_empty(),
            _ => next_cursor.is_some(),
        };
        let has_more = flag.unwrap_or(guess);
        let next_cursor = match next_cursor {
            None if has_more && !self.last_item.is_empty() => {
                self.cursor_in_last_item(reply, &unreadable)?
            }
            named => named,
        };
        let in_header = || reply.headers().get(self.total_header?)?.to_str().ok()?.parse().ok();
        Ok(Page {
            next_cursor,
            has_more,
            announced: flag.is_some() || self.by_link,
            // Paging works without it, so a strange total does not cost the page.
            total: first(reply, &found.others, self.total).unwrap_or(None).or_else(in_header),
            beside: beside(&found)?,
            items: found.items,
            unreadable,
        })
    }

    /// Reads the items one by one, and sets aside those that do not fit.
    fn read_each<T: DeserializeOwned>(
        self,
        reply: &Reply,
    ) -> Result<(Found<'_, T>, Vec<UnreadableItem>), Error> {
        let Found { items: all, rank, is_wrapped, saw_null, others } = self.raw(reply)?;
        let envelope = self.items.envelope.filter(|_| is_wrapped).unwrap_or("");
        let list = join(envelope, self.items.places.get(rank.unwrap_or(0)).unwrap_or(&""));
        let (mut items, mut unreadable) = (Vec::new(), Vec::new());
        for (index, json) in all.into_iter().enumerate() {
            match read_at(reply, &format!("{list}[{index}]"), json.get()) {
                Ok(item) => items.push(item),
                Err(error) if unreadable.len() == MAX_UNREADABLE => return Err(error),
                Err(error) => {
                    unreadable.push(UnreadableItem {
                        index,
                        error,
                        json: reply.conceal(json.get()),
                    });
                }
            }
        }
        for item in &unreadable {
            tracing::warn!(target: UnreadableItem::LOG_TARGET, "an item is left out: {item}");
        }
        Ok((Found { items, rank, is_wrapped, saw_null, others }, unreadable))
    }

    /// Takes another pass, as the items' model need not have the field. An unreadable item that
    /// has no cursor leaves it to the one before.
    fn cursor_in_last_item(
        self,
        reply: &Reply,
        unreadable: &[UnreadableItem],
    ) -> Result<Option<Cursor>, Error> {
        for (index, item) in self.raw_items(reply)?.into_iter().enumerate().rev() {
            let read = |at| At::new(at).deserialize(item).map_err(|e| mismatch(reply, at, e));
            let cursor = self.last_item.iter().copied().map(read).find_map(Result::transpose);
            if matches!(cursor, Some(Ok(_))) || unreadable.iter().all(|it| it.index != index) {
                return cursor.transpose();
            }
        }
        Ok(None)
    }

    /// The text of each item, readable or not.
    pub(in crate::typed) fn raw_items(self, reply: &Reply) -> Result<Vec<&RawValue>, Error> {
        Ok(self.raw(reply)?.items)
    }

    fn raw(self, reply: &Reply) -> Result<Found<'_, &RawValue>, Error> {
        reply.decode(Document(self.items, PhantomData))
    }
}

/// The value at the first of `places` that has one.
fn first<T: DeserializeOwned>(
    reply: &Reply,
    others: &[(String, &RawValue)],
    places: &[&str],
) -> Result<Option<T>, Error> {
    for place in places {
        for (parent, json) in others {
            let Some(rest) = below(place, parent) else { continue };
            let value = At::new(rest).deserialize(*json).map_err(|e| mismatch(reply, place, e))?;
            if value.is_some() {
                return Ok(value);
            }
        }
    }
    Ok(None)
}

struct Found<'de, T> {
    items: Vec<T>,
    /// Which of the places the list was at; the earlier wins.
    rank: Option<usize>,
    /// Whether that was inside the envelope.
    is_wrapped: bool,
    /// Whether one of them held `null`, which stands for an empty list.
    saw_null: bool,
    /// By place, which never includes the envelope.
    others: Vec<(String, &'de RawValue)>,
}

struct Document<T>(Places, PhantomData<fn() -> T>);

impl<T> Clone for Document<T> {
    fn clone(&self) -> Self {
        Self(self.0, self.1)
    }
}

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for Document<T> {
    type Value = Found<'de, T>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        let mut found =
            Found { items: vec![], rank: None, is_wrapped: false, saw_null: false, others: vec![] };
        Node { list: self.0, place: "", is_root: true, is_wrapped: false, found: &mut found }
            .deserialize(deserializer)?;
        Ok(found)
    }
}

/// A value that is the list, or may have it inside.
struct Node<'a, 'de, T> {
    list: Places,
    place: &'a str,
    is_root: bool,
    is_wrapped: bool,
    found: &'a mut Found<'de, T>,
}

impl<T> Node<'_, '_, T> {
    fn rank(&self) -> Option<usize> {
        self.list.places.iter().position(|place| *place == self.place)
    }
}

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for Node<'_, 'de, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Node<'_, 'de, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(Key(key)) = map.next_key()? {
            let place = join(self.place, &key);
            let on_the_way =
                !key.is_empty() && self.list.places.iter().any(|at| below(at, &place).is_some());
            if on_the_way || self.is_root && self.list.envelope == Some(&key) {
                let place = if on_the_way { &place } else { "" };
                let (is_wrapped, found) = (self.is_wrapped || !on_the_way, &mut *self.found);
                map.next_value_seed(Node {
                    list: self.list,
                    place,
                    is_root: false,
                    is_wrapped,
                    found,
                })?;
            } else {
                self.found.others.push((place, map.next_value()?));
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let is_better = |rank: &usize| self.found.rank.is_none_or(|best| *rank < best);
        let Some(rank) = self.rank().filter(is_better) else {
            return IgnoredAny.visit_seq(list).map(drop);
        };
        self.found.rank = Some(rank);
        self.found.is_wrapped = self.is_wrapped;
        self.found.items.clear();
        while let Some(item) = list.next_element()? {
            self.found.items.push(item);
        }
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        // A reply that is empty altogether is no evidence that the list is.
        self.found.saw_null |= !self.is_root && self.rank().is_some();
        Ok(())
    }

    ignore_scalars!(());
}
