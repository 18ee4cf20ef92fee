//! The mock, seen from the wire.
#![allow(clippy::unwrap_used)]

mod content;
mod credentials;
mod fault_run;
mod faults;
mod limits;
mod logins;
mod other_spec;
mod pacing;
mod serving;
mod signals;
mod wire;
