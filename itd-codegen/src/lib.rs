//! Generates a typed, rate-limited Rust client from a YAML spec.
