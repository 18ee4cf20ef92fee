//! An item of a list that does not fit its model.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::Error;

/// An item that does not fit its model, and was set aside from its list. `Display` and `Debug` leave
/// its JSON out.
#[derive(Clone)]
pub struct UnreadableItem {
    pub(in crate::typed) index: usize,
    pub(in crate::typed) error: Error,
    pub(in crate::typed) json: String,
}

impl UnreadableItem {
    /// The most of them in one list. Each costs a report, and a reply has room for millions.
    pub(in crate::typed) const MAX_IN_LIST: usize = 1000;

    /// How many items of its list, readable or not, come before it.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Where it does not fit, such as `data.posts[3].createdAt`. The path starts at the reply for an
    /// item of a page, and otherwise at the model that holds the list.
    pub fn json_path(&self) -> &str {
        self.error.json_path().unwrap_or_default()
    }

    /// The whole item, as the server wrote it.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// Why it does not fit: an error of the kind [`Decode`](crate::ErrorKind::Decode).
    pub fn error(&self) -> &Error {
        &self.error
    }
}

// It never changes, whatever its error's source may hold. Without these, a `Page` would lack them.
impl UnwindSafe for UnreadableItem {}
impl RefUnwindSafe for UnreadableItem {}

impl PartialEq for UnreadableItem {
    fn eq(&self, other: &Self) -> bool {
        self.json_path() == other.json_path() && self.json == other.json
    }
}

impl Eq for UnreadableItem {}

impl fmt::Display for UnreadableItem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl fmt::Debug for UnreadableItem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UnreadableItem").field("error", &self.error).finish_non_exhaustive()
    }
}

impl std::error::Error for UnreadableItem {}

impl From<UnreadableItem> for Error {
    fn from(item: UnreadableItem) -> Self {
        item.error
    }
}

/// As `{"jsonPath", "message", "json"}`. An item too deep for a JSON parser is given as a string.
impl Serialize for UnreadableItem {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Report<'a> {
            json_path: &'a str,
            message: &'a str,
            json: Value,
        }

        let json = serde_json::from_str(&self.json).unwrap_or_else(|_| self.json().into());
        Report { json_path: self.json_path(), message: self.error.message(), json }
            .serialize(serializer)
    }
}
