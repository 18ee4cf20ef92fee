//! The one request path under clients that `itd-codegen` generates.
//!
//! It knows no API: a generated crate hands it the facts in [`table`], and re-exports what its
//! users need from here. Every request goes the same way:
//!
//! ```text
//! retry ─► auth ─► limiter ─► transport ─► decode
//! ```
//!
//! # Features
//!
//! - `local`: `LocalStore`, which shares quota between the processes of one machine.
//! - `redis`: `RedisStore`, which shares it between machines.
//! - `websocket`: streams that are WebSockets. Without it, opening one fails.
//! - `metrics`: waits, refusals and retries are reported to the `metrics` crate.

pub mod auth;
mod cache;
mod client;
mod debounce;
mod error;
#[doc(hidden)]
pub mod json;
mod rate_limit;
mod request;
mod secret;
mod surrogates;
pub mod table;
mod time;
mod transport;
pub mod typed;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cache::CacheOptions;
pub use client::{Client, ClientBuilder};
pub use debounce::DebouncedWriter;
pub use error::{Error, ErrorKind, FieldError};
/// The types of requests, replies and headers, which a [`Transport`] needs.
pub use http;
/// The limiter underneath, which also serves clients that are not generated.
pub use itd_limiter as limiter;
#[cfg(feature = "local")]
pub use itd_limiter::LocalStore;
pub use itd_limiter::{
    BucketOverride, Change, Counting, MemoryStore, Pacing, Priority, Snapshot, UnknownName,
};
#[cfg(feature = "redis")]
pub use rate_limit::RedisStore;
pub use rate_limit::{
    BucketContext, BucketState, Quota, QuotaStore, RateLimitEvent, RateLimitOptions, WaitReason,
};
pub use request::{
    Attempt, Authenticator, CallOptions, Chain, Draft, Event, Events, Progress, RawRequest, Reply,
    RetryOptions, Signed, Upload,
};
pub use request::{Download, DownloadRequest};
pub use secret::Secret;
pub use table::{Method, Rate, RetryClass, Scope};
pub use transport::{Body, Transport, TransportError, Upgraded};
pub use typed::{Bookmark, WithJson};

/// A future that can be stored and sent to another thread.
pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// No user code runs under our locks, so a panic elsewhere leaves what they guard in order.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Text without the byte order mark that some servers put before it.
fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
