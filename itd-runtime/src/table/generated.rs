//! The ids that the client makes for a request.

use super::setters;

/// A key of a JSON body that gets a fresh id, unless the caller gives one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Generated {
    /// The key.
    pub field: &'static str,
    /// The key of a list. The field is then a map from each of its items to an id.
    pub for_each: Option<&'static str>,
    pub(crate) version: UuidVersion,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum UuidVersion {
    V4,
    V7,
}

impl Generated {
    /// A random UUID.
    pub const fn uuid_v4(field: &'static str) -> Self {
        Self { field, for_each: None, version: UuidVersion::V4 }
    }

    /// A UUID that starts with the time at which the first attempt leaves.
    pub const fn uuid_v7(field: &'static str) -> Self {
        Self { field, for_each: None, version: UuidVersion::V7 }
    }

    setters! { for_each: &'static str => Some }
}
