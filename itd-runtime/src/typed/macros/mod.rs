//! What every generated crate needs but must define itself, in order to add methods to it.
//!
//! These methods stand beside names from users' specs, so the generator lists each of them among its
//! reserved words.

mod call;
mod client;
mod lookups;
mod models;

pub use self::lookups::same_text;
