//! The mock, seen from the wire.
#![allow(clippy::unwrap_used)]

mod content;
mod faults;
mod limits;
mod logins;
mod other_spec;
mod serving;
mod wire;
