//! Finding the list in a reply, in one pass.
//!
//! The list is decoded where it is met. Every other value on the way is kept as a slice of the text.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::Places;
use crate::json::{Key, below, join, visit_scalars};

/// All of a reply but the items of its list.
#[derive(Default)]
pub(super) struct ListReply<'de> {
    /// Which of the places the list was at; the earlier wins.
    pub rank: Option<usize>,
    /// Whether that was inside the envelope.
    pub is_wrapped: bool,
    /// Whether one of the places held `null`, which some servers send for an empty list.
    pub saw_null: bool,
    /// Whether a value of another kind stood at one of the places, or on the way there.
    pub saw_odd: bool,
    /// By place, which never includes the envelope.
    pub others: Vec<(String, &'de RawValue)>,
}

/// Reads a reply that has a list of `T` at one of these places.
pub(super) struct ListSeed<T>(Places, PhantomData<fn() -> T>);

impl<T> ListSeed<T> {
    pub(super) fn new(places: Places) -> Self {
        Self(places, PhantomData)
    }
}

impl<T> Clone for ListSeed<T> {
    fn clone(&self) -> Self {
        Self::new(self.0)
    }
}

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for ListSeed<T> {
    type Value = (Vec<T>, ListReply<'de>);

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        let mut items = Vec::new();
        let mut reply = ListReply::default();
        let root = Node {
            list: self.0,
            place: "",
            is_root: true,
            is_wrapped: false,
            items: &mut items,
            reply: &mut reply,
        };
        root.deserialize(deserializer)?;
        Ok((items, reply))
    }
}

/// A value that is the list, or may have it inside.
struct Node<'a, 'de, T> {
    list: Places,
    place: &'a str,
    is_root: bool,
    is_wrapped: bool,
    items: &'a mut Vec<T>,
    reply: &'a mut ListReply<'de>,
}

impl<'de, T> Node<'_, 'de, T> {
    fn rank(&self) -> Option<usize> {
        self.list.places.iter().position(|place| *place == self.place)
    }

    fn child<'a>(&'a mut self, place: &'a str, is_wrapped: bool) -> Node<'a, 'de, T> {
        let Self { list, items, reply, .. } = self;
        Node { list: *list, place, is_root: false, is_wrapped, items, reply }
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

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        self.reply.saw_odd |= !self.place.is_empty() && self.rank().is_some();
        while let Some(Key(key)) = map.next_key()? {
            let place = join(self.place, &key);
            let leads_to_list = self.list.places.iter().any(|list| below(list, &place).is_some());
            if leads_to_list && !key.is_empty() {
                map.next_value_seed(self.child(&place, self.is_wrapped))?;
            } else if self.is_root && self.list.envelope == Some(&key) {
                map.next_value_seed(self.child("", true))?;
            } else {
                self.reply.others.push((place, map.next_value()?));
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let is_better = |rank: &usize| self.reply.rank.is_none_or(|best| *rank < best);
        let Some(rank) = self.rank().filter(is_better) else {
            self.reply.saw_odd = true;
            return IgnoredAny.visit_seq(list).map(drop);
        };
        self.reply.rank = Some(rank);
        self.reply.is_wrapped = self.is_wrapped;
        self.items.clear();
        while let Some(item) = list.next_element()? {
            self.items.push(item);
        }
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        // A reply that is empty altogether is no evidence that the list is.
        self.reply.saw_null |= !self.place.is_empty() && self.rank().is_some();
        Ok(())
    }

    visit_scalars!(|node| node.reply.saw_odd = true);
}
