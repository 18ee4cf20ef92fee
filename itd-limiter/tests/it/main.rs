//! The limiter through its public API, on a paused clock.

#![allow(clippy::unwrap_used)]

mod bursts;
mod counters;
mod headers;
mod misuse;
mod named;
mod priorities;
mod refusals;
mod routes;
mod settling;
mod slots;
mod support;
mod unlimited;
