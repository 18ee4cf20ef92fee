//! Unofficial typed backend client for the Chastify Extensions API.
//!
//! The API key belongs to the client, and a session's id and main token to a handle. Each session
//! has its own quota, so a busy one delays no other.
//!
//! ```no_run
//! use chastify_api::ChastifyClient;
//!
//! # async fn example(key: &str, id: &str, token: &str) -> Result<(), chastify_api::Error> {
//! let chastify = ChastifyClient::builder().api_key(key).build()?;
//! let session = chastify.session(id, token);
//!
//! if session.get().await?.lock_data.is_some_and(|lock| lock.frozen == Some(false)) {
//!     session.action().run("add_time", 600).await?;
//! }
//! # Ok(())
//! # }
//! ```

#[rustfmt::skip]
mod generated;

pub use itd_runtime as runtime;
pub use itd_runtime::typed::exports::*;

pub use self::generated::*;
