//! Generates a typed, rate-limited Rust client from a YAML spec.

pub mod blueprint;
mod model;

pub use blueprint::Blueprint;
