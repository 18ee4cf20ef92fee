//! The client against in-memory transports and the mock.

mod content;
#[rustfmt::skip]
mod generated;
mod inbox;
mod login;
mod mock;
mod text;
mod watch;
