//! Generates a typed, rate-limited Rust client from a YAML spec.
//!
//! A spec is parsed, then checked into one model. Only the checker can refuse it; everything that
//! is made from a [`Spec`] reads that model.

#[doc(hidden)]
pub mod blueprint;
mod check;
mod diagnostics;
mod diff;
mod emit;
mod files;
#[cfg(feature = "cli")]
mod import;
mod model;
mod openapi;
mod parse;
mod spec;

#[doc(hidden)]
pub use blueprint::Blueprint;
pub use diagnostics::{Diagnostic, Diagnostics};
pub use diff::Diff;
#[cfg(feature = "generate")]
pub use emit::Runtime;
#[doc(hidden)]
pub use files::Files;
pub use files::{Changes, WriteError};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use import::Import;
pub use spec::Spec;
