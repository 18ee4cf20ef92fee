//! The limiter with a store that is busy, far away, down or shared with a process that died.
#![allow(clippy::unwrap_used)]

mod allowances;
mod contention;
#[cfg(feature = "redis")]
mod failover;
mod fleets;
mod lifetime;
#[cfg(feature = "local")]
mod local;
mod outage;
#[cfg(feature = "redis")]
mod redis;
mod support;
