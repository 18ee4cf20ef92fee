//! The runtime against a scripted server, on a paused clock wherever no socket or file is involved.
#![allow(clippy::unwrap_used)]

mod cache;
mod cancellation;
mod ceilings;
mod compression;
mod costs;
mod credentials;
mod debounce;
mod downloads;
mod errors;
mod events;
mod lifecycle;
mod network;
mod pacing;
mod priorities;
mod queues;
mod redirects;
mod refusals;
mod renewal;
mod requests;
mod secrets;
mod settling;
mod stores;
mod support;
mod uploads;
mod waits;
mod whole;
