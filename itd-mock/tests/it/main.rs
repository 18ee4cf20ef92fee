//! The mock, seen from the wire.
#![allow(clippy::unwrap_used)]

mod chats;
mod content;
mod credentials;
mod fault_run;
mod faults;
mod files;
mod limits;
mod logins;
mod other_spec;
mod pacing;
mod presets;
mod serving;
mod signals;
mod wire;
