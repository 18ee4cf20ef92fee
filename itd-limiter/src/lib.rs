//! Keeps any HTTP client inside a server's rate limits, without wasting quota.
//!
//! On a tokio runtime, ask for a permit, send the request, and show the permit the reply:
//!
//! ```no_run
//! use itd_limiter::{Bucket, Charge, Limiter, Limits};
//!
//! # async fn search(client: reqwest::Client) -> Result<(), Box<dyn std::error::Error>> {
//! // The API allows 30 searches a minute.
//! let limiter = Limiter::new(Limits::new("acme").bucket(Bucket::new("search", 30)))?;
//! for page in 1..=100 {
//!     let permit = limiter.acquire(Charge::bucket("search")).await?;
//!     let reply = client.get(format!("https://api.example.com/search/{page}")).send().await?;
//!     permit.settle(reply.status(), reply.headers());
//! }
//! # Ok(()) }
//! ```
//!
//! The limiter reads the reply's limit headers, learns how the server counts, and grants only what
//! is certain to be admitted. [`Permit::settle`] shows how to repeat a call that is refused anyway.
//!
//! # Words
//!
//! | Word | Meaning |
//! |---|---|
//! | [bucket](Bucket) | A group of operations that the server counts together |
//! | counter | One count of a bucket. A bucket may have one for each user or chat |
//! | unit | What a counter counts. A call costs one, unless its [`Charge`] says more |
//! | reserve, settle | A call reserves units from each of its counters as it leaves. Its reply may say what it truly cost |
//! | [ceiling](Ceiling) | A further limit, over many buckets, that no header shows |
//! | granted | Allowed to leave by the limiter |
//! | admitted, refused | Let in, or turned away for its rate, by the server |
//!
//! # Features
//!
//! - `local`: `LocalStore`, which shares quota between the processes of one machine.
//! - `redis`: `RedisStore`, which shares it between machines.
//! - `metrics`: waits, refusals and retries are reported to the `metrics` crate.
//! - `tower`: `LimiterLayer`, which paces any tower service that sends HTTP requests.
//! - `reqwest-middleware`: `LimiterMiddleware`, which paces a reqwest client.

// Each module uses only those above it. From `limits` to `reply` they read no clock and do no I/O.

// Arithmetic on times, and the clock.
mod time;

// Text, values in JSON, and a hash to tell them apart.
#[doc(hidden)]
pub mod bom;
mod digest;
#[doc(hidden)]
pub mod json;

// What the user declares.
mod limits;

// When the next call of one counter may leave.
mod counter;

// All the counters of a call together: it reserves from each, or from none.
mod admission;

// The format in which a store holds the records of `admission`.
mod stored;

// What a reply means.
mod reply;

// What the user is told.
mod error;
mod event;

// Where the records are kept.
mod store;

// Which call is next: queues, timers and permits.
mod queue;

// The handle, and what it can tell of calls that are still to be made.
mod estimate;
mod limiter;

// The handle, fitted into other libraries' clients.
mod middleware;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use admission::{Quota, Wait, WaitReason};
pub use error::Error;
pub use event::Event;
/// The types of statuses, methods and headers.
pub use http;
pub use limiter::Limiter;
pub use limits::{
    Arguments, Bucket, BucketContext, BucketOverride, Ceiling, Charge, Cost, CountSources,
    Counting, DEFAULT_BUCKET, ErrorCase, ErrorPlaces, Host, InvalidLimits, KeyPart, Limits,
    Options, Pacing, Priority, Rate, RefusalRule, RefusalScope, Route, Router, Scope, ScopeHeader,
    Signals, TimeHeader, TimeUnit, Turn, UnknownName,
};
#[cfg(feature = "reqwest-middleware")]
pub use middleware::reqwest::LimiterMiddleware;
#[cfg(feature = "tower")]
pub use middleware::tower::{LimiterLayer, LimiterService};
pub use queue::{BucketState, Permit, Refusal};
pub use reply::ErrorParts;
#[cfg(feature = "local")]
pub use store::LocalStore;
#[cfg(feature = "redis")]
pub use store::RedisStore;
pub use store::{Change, MemoryStore, Snapshot, Store, StoreError, StoreFuture, Swap};

/// No user code runs under our locks, so a panic elsewhere leaves what they guard in order.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
