//! Finding one value in a reply.

use serde::de::DeserializeOwned;

use super::envelope::{Wrapping, from_empty_object};
use super::{mismatch, read_at, text};
use crate::json::{At, join};
use crate::{Error, Reply};

/// Where a reply may hold its value.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Places {
    pub(super) places: &'static [&'static str],
    pub(super) envelope: Option<&'static str>,
}

impl Places {
    /// The whole reply.
    pub const BODY: Self = Self::new(&[""]);

    /// The first of these that is there and not `null`. Each is a chain of keys joined by dots;
    /// the empty one is the whole reply.
    pub const fn new(places: &'static [&'static str]) -> Self {
        Self { places, envelope: None }
    }

    /// Allows the reply to be wrapped in an object with this key.
    pub const fn envelope(mut self, key: &'static str) -> Self {
        self.envelope = Some(key);
        self
    }

    /// Reads the value. An empty reply will do for a type that needs no field.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Decode`](crate::ErrorKind::Decode) if it is missing or does not fit.
    pub fn required<T: DeserializeOwned>(self, reply: &Reply) -> Result<T, Error> {
        if let Some(value) = self.optional(reply)? {
            return Ok(value);
        }
        if let Ok(null) = serde_json::from_str("null") {
            return Ok(null);
        }
        if self.places.contains(&"")
            && let Some(empty) = from_empty_object()
        {
            return Ok(empty);
        }
        Err(mismatch(reply, self.places.first().unwrap_or(&""), "the value is missing"))
    }

    /// Reads the value, if there is one.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Decode`](crate::ErrorKind::Decode) if it does not fit.
    pub fn optional<T: DeserializeOwned>(self, reply: &Reply) -> Result<Option<T>, Error> {
        Ok(self.find::<T, T>(reply)?.map(|(_, value)| value))
    }

    /// Looks for a `T`, and gives its place and its value as a `U`.
    pub(super) fn find<T: DeserializeOwned, U: DeserializeOwned>(
        self,
        reply: &Reply,
    ) -> Result<Option<(String, U)>, Error> {
        let Some(envelope) = self.envelope else { return self.read(reply, "") };
        match self.wrapping::<T>(reply, envelope) {
            Wrapping::Bare => self.read(reply, ""),
            Wrapping::Wrapped => self.read(reply, envelope),
            Wrapping::Both(entries) => {
                let value = read_at(reply, envelope, &text(&entries))?;
                Ok(Some((envelope.to_owned(), value)))
            }
        }
    }

    pub(super) fn read<T: DeserializeOwned>(
        self,
        reply: &Reply,
        parent: &str,
    ) -> Result<Option<(String, T)>, Error> {
        for place in self.places.iter().map(|at| join(parent, at)) {
            if let Some(value) = reply.decode(At::new(&place))? {
                return Ok(Some((place, value)));
            }
        }
        Ok(None)
    }
}
