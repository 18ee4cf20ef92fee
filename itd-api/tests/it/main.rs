//! The client against in-memory transports and the mock.
#![allow(clippy::unwrap_used)]

mod auto_spans;
mod bot;
mod chats;
mod conformance;
mod content;
mod details;
mod every_operation;
// The command line's way from an id to a request type, which is no part of the library.
#[path = "../../../itd-cli/src/generated/mod.rs"]
#[rustfmt::skip]
mod generated;
mod inbox;
mod login;
mod mock;
mod models;
mod notifications;
mod paging;
mod scheduling;
mod scripted;
mod secrets;
mod soak;
mod spoiled_lists;
mod spoiled_streams;
mod text;
mod watch;
mod writes;
