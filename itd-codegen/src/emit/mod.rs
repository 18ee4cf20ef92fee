//! From the checked model to text. No emitter can fail.

mod mock;
#[cfg(feature = "generate")]
mod package;
mod prose;
mod reference;
mod rust;

#[cfg(feature = "generate")]
pub use self::package::Runtime;
pub(crate) use self::rust::view_names;
use crate::{Blueprint, Files, Spec};

/// The pieces that `xtask` and `itd-mock` arrange themselves. They are not promised to stay.
#[doc(hidden)]
impl Spec {
    /// The module `generated` of a client crate, whose root re-exports all of it.
    pub fn client(&self) -> Files {
        rust::client(&self.api, rust::Structs::Generated)
    }

    /// Like [`client`](Self::client), for a crate that defines the client and its builder itself.
    /// Both are in the crate's root, and hold the runtime's in a field `core`.
    pub fn client_extension(&self) -> Files {
        rust::client(&self.api, rust::Structs::HandWritten)
    }

    /// A module that leads from an operation to its request type and its help, for a program that
    /// takes operations by id.
    pub fn dispatch(&self) -> Files {
        rust::dispatch(&self.api)
    }

    /// A Markdown page that lists the operations.
    pub fn operations_page(&self) -> String {
        reference::operations(&self.api)
    }

    /// A Markdown page that lists the buckets and ceilings.
    pub fn buckets_page(&self) -> String {
        reference::buckets(&self.api)
    }

    /// What a mock server needs to serve this API.
    pub fn blueprint(&self) -> Blueprint {
        mock::blueprint(&self.api)
    }

    /// The [`blueprint`](Self::blueprint) as JSON.
    pub fn blueprint_json(&self) -> String {
        let mut json = serde_json::json!(self.blueprint());
        json["$comment"] = crate::files::NOTICE.into();
        format!("{json:#}\n")
    }
}
