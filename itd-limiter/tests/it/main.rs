//! The limiter through its public API, on a paused clock.

mod bursts;
mod headers;
mod misuse;
mod priorities;
mod refusals;
mod routes;
mod support;
