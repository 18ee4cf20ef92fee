//! The one request path under clients that `itd-codegen` generates.
//!
//! It knows no API: a generated crate hands it the facts in its tables, and re-exports what its
//! users need from here. Every call goes the same way:
//!
//! ```text
//! describe ─► wait ─► sign ─► send ─► read
//!              ▲                       │
//!              └── another attempt ────┘
//! ```
//!
//! # Features
//!
//! - `local`: `LocalStore`, which shares quota between the processes of one machine.
//! - `redis`: `RedisStore`, which shares it between machines.
//! - `websocket`: streams that are WebSockets. Without it, opening one fails.
//! - `metrics`: waits, refusals and retries are reported to the `metrics` crate.

// Each module uses only those above it. The one exception is that `sign` hands the `Client` to the
// hooks that renew a token, as they make calls of their own.

// Plain tools.
#[doc(hidden)]
pub mod file;
#[doc(hidden)]
pub mod json;
mod secret;
mod surrogates;
mod time;

// The one error type, the facts that generated code states, and the network.
mod error;
#[doc(hidden)]
pub mod table;
mod transport;

// What a call is to send.
mod describe;

// Its place in the limiter's queues.
mod wait;

// Its credentials.
mod sign;

// Its request, and the wait for the reply's head.
mod send;

// What the reply amounts to.
mod read;

// The loop that takes a call through those steps, as often as it needs.
mod call;

// The handle that starts calls, and what generated code is made of.
mod client;
mod debounce;
#[doc(hidden)]
pub mod typed;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use client::{CacheOptions, Client, ClientBuilder, DownloadRequest, RawRequest};
pub use debounce::DebouncedWriter;
pub use describe::{CallOptions, Progress, RetryOptions, Upload};
pub use error::{Error, ErrorKind, FieldError};
/// The types of requests, replies and headers, which a [`Transport`] needs.
pub use http;
/// The limiter underneath, which also serves clients that are not generated.
pub use itd_limiter as limiter;
#[cfg(feature = "local")]
pub use itd_limiter::LocalStore;
#[cfg(feature = "redis")]
pub use itd_limiter::RedisStore;
pub use itd_limiter::{
    BucketContext, BucketOverride, BucketState, Counting, Event as RateLimitEvent, MemoryStore,
    Options as RateLimitOptions, Pacing, Priority, Quota, Rate, Scope, WaitReason,
};
pub use read::{Download, Event, Events, Reply};
pub use secret::Secret;
pub use table::{Method, RetryClass};
pub use transport::{Body, Transport, TransportError, Upgraded};
pub use typed::{Bookmark, WithJson};
#[doc(hidden)]
pub use {
    client::Sequence,
    describe::{Draft, WaitBudget},
    itd_limiter::bom,
    send::{WriteNews, WriteWatcher, current_watcher, watch_writes},
    sign::{Claims, CurrentToken, Freshness, Issuer, Session, SessionCall},
    time::Backoff,
};

/// Where a credential's secret comes from: fixed text, a hook of yours, or OAuth 2.
///
/// Every setter of a credential takes a [`TokenSource`](auth::TokenSource), and text converts to
/// one. A source that renews does so once for all its callers: shortly before the token ends, and
/// after a 401.
pub mod auth {
    pub use crate::sign::{HookError, OAuth2, Token, TokenSource, account_of};
}

/// The parts of a call's way that `itd-proxy` takes too.
#[doc(hidden)]
pub mod relay {
    pub use crate::describe::{Effect, base_url};
    pub use crate::read::watched;
    pub use crate::send::{NoReply, exchange};
    pub use crate::transport::{Network, NetworkSettings, Timeouts, decompress, is_loopback};
}

/// A future that can be stored and sent to another thread.
pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// No user code runs under our locks, so a panic elsewhere leaves what they guard in order.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
