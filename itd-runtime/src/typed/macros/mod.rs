//! What every generated crate needs but must define itself, in order to add methods to it.

mod call;
mod client;
mod lookups;
mod models;

pub use self::lookups::same_text;
