//! The client against in-memory transports and the mock.

#[rustfmt::skip]
mod generated;
mod mock;
