//! Unofficial typed client for итд.com that stays inside the server's rate limits.
//!
//! ```no_run
//! use futures_util::{StreamExt, TryStreamExt};
//! use itd_api::{ItdClient, RateLimitOptions};
//!
//! # async fn example(token: &str) -> Result<(), itd_api::Error> {
//! let itd = ItdClient::builder()
//!     .access_token(token)
//!     .rate_limit(RateLimitOptions::recommended())
//!     .build()?;
//!
//! // Required values are arguments; the rest are setters.
//! let page = itd.posts().list().limit(20).await?;
//! println!("{} posts", page.items.len());
//!
//! let mut posts = itd.posts().by_user("alice").items().take(100);
//! while let Some(post) = posts.try_next().await? {
//!     println!("{}", post.content);
//! }
//! # Ok(())
//! # }
//! ```
//!
//! Each resource has a module with its requests, such as [`posts`], and replies are in [`models`].
//! The spec's limits can be looked up without a client:
//!
//! ```
//! use itd_api::{BUCKET_LIMITS, Bucket, Operation, operation_bucket};
//!
//! const FEED: Bucket = Operation::PostsList.bucket();
//! assert_eq!(operation_bucket("posts.list"), FEED);
//! assert_eq!(BUCKET_LIMITS.get(FEED.as_str()), Some(BUCKET_LIMITS[FEED]));
//! ```
//!
//! # Features
//!
//! - `websocket`, on by default: chat events come over a socket. Without it they are polled.
//! - `local`, on by default: `state_dir`, and `LocalStore`, which shares quota between the processes
//!   of one machine. It builds SQLite.
//! - `redis`: `RedisStore`, which shares it between machines.
//! - `metrics`: waits, refusals and retries are reported to the `metrics` crate.

mod accounts;
pub mod bot;
mod client;
mod content;
#[rustfmt::skip]
mod generated;
pub mod login;
mod messenger;
mod notification;
#[cfg(feature = "local")]
mod state_dir;
mod streams;
mod text;
mod watch;

pub use itd_runtime as runtime;
pub use itd_runtime::typed::exports::*;

pub use self::accounts::{ItdAccounts, RateLimitScope};
pub use self::client::{ItdClient, ItdClientBuilder};
pub use self::content::{AttachError, UploadProgress, WithFiles};
pub use self::generated::*;
#[doc(hidden)]
pub use self::messenger::check_chat_file;
pub use self::messenger::{ChatCheckpoint, ChatStream, ChatTransfer, ChatUpdate, ChatWatch};
#[cfg(feature = "local")]
pub use self::state_dir::StateDir;
pub use self::streams::CheckpointFile;
pub use self::text::Text;
pub use self::watch::{Checkpoint, NotificationStream, Watch};
