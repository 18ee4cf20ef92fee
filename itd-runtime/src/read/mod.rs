//! What a reply amounts to.
//!
//! `incoming` judges it: a success, a refusal, or another error. A success is then handed over as a
//! whole [`Reply`], a [`Download`] or a stream of [`Events`].

mod download;
mod events;
mod incoming;
mod reply;
mod streaming;
mod web_page;

pub use self::download::Download;
pub use self::events::{Event, Events};
pub(crate) use self::incoming::{Outcome, Success, judge};
pub use self::reply::Reply;
pub use self::streaming::watched;
