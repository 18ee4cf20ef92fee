//! What every generated crate needs but must define itself, in order to add methods to it.
//!
//! The methods of calls, clients and builders are frozen. They stand beside names from users' specs,
//! so one more could break a crate that was generated earlier. The generator writes later options.

mod call;
mod client;
mod lookups;
mod models;

pub use self::lookups::same_text;
