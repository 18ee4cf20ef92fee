//! The proxy in front of hosts that each test writes. The tests of `itd proxy` cover the rest.
#![allow(clippy::unwrap_used)]

mod callers;
// The command line's way from an id to a request type.
#[path = "../../../itd-cli/src/generated/mod.rs"]
#[rustfmt::skip]
mod generated;
mod hosts;
mod presets;
mod program;
mod replies;
mod same_charge;
mod stopping;
mod support;
mod vendors;
