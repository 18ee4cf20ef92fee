//! The client against in-memory transports and the mock.
#![allow(clippy::unwrap_used)]

mod auto_spans;
mod bots;
mod chats;
mod conformance;
mod content;
mod every_operation;
// The command line's way from an id to a request type, which is no part of the library.
#[path = "../../../itd-cli/src/generated/mod.rs"]
#[rustfmt::skip]
mod generated;
mod inbox;
mod login;
mod mock;
mod models;
mod paging;
mod scheduling;
mod scripted;
mod soak;
mod text;
mod watch;
mod writes;
