//! A local server to test clients and bots against: итд.com, or any API that has a spec.
//!
//! [`Mock`] takes its routes, credentials and rate limits from a spec, records requests and plays
//! scripted [`Fault`]s. [`ItdMock`] adds the state of итд.com: users, posts, logins,
//! notifications and chats. Either one serves on loopback ([`Mock::serve`]) or, as a client's
//! [`Transport`](itd_runtime::Transport), with no socket, so that tests can pause tokio's clock.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), itd_mock::Error> {
//! let mock = itd_mock::ItdMock::new();
//! mock.user("alice")?.post("Hello, @demo")?;
//! assert_eq!(mock.demo().notifications()[0].kind, "mention");
//!
//! let server = mock.serve().await?;
//! println!("{}", server.url());
//! # Ok(())
//! # }
//! ```

mod blob;
mod call;
mod clock;
mod cost;
mod counter;
mod engine;
mod error;
mod fault;
mod itd;
mod limits;
mod mock;
mod oauth2;
mod record;
mod reply;
mod routes;
mod sample;
mod script;
mod serve;
mod signals;
mod socket;
mod unreadable;

// For the pacing benchmark.
#[doc(hidden)]
pub use counter::Counter;
pub use error::Error;
pub use fault::Fault;
pub use itd::{ChatMessage, Comment, File, Itd, ItdMock, Login, Notification, Post, User};
// For `itd proxy`.
#[doc(hidden)]
pub use itd::blueprint;
pub use mock::Mock;
pub use record::Request;
pub use serve::Server;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poison, so that a test that panics in a closure does not fail every later request too.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
