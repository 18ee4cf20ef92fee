//! The built `itd`, run against a mock on loopback.

#![allow(clippy::unwrap_used, reason = "helpers fail a test as the test itself would")]

mod attach;
mod batch;
#[cfg(unix)]
mod bots;
mod call;
mod chats;
mod content;
#[cfg(unix)]
mod interrupt;
mod login;
mod offline;
mod proxy;
mod quota;
mod request;
mod secrets;
mod support;
