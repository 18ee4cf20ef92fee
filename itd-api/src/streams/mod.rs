//! What the streams of notifications and of chat events share.
//!
//! Each has a *follower*: a task with an algorithm of its own, which listens on a connection and
//! reads from the server whatever that misses. The rest is here. `reconnect` keeps the connection
//! open, `deliveries` carries what the follower finds to the stream's reader, `start` finds the
//! checkpoint to begin at, `checkpoint_file` keeps it, and a `probe` lets a bot watch the follower.

mod checkpoint_file;
mod deliveries;
mod locked_file;
mod probe;
mod reconnect;
mod start;
mod version;

pub use self::checkpoint_file::CheckpointFile;
pub(crate) use self::deliveries::{Deliveries, Found, Sink, Step};
pub(crate) use self::locked_file::LockedFile;
pub(crate) use self::probe::{Health, Probe};
pub(crate) use self::reconnect::{Link, Retries, is_final, reconnecting};
pub(crate) use self::start::{
    Place, Start, StreamDefaults, account_file, foreign_checkpoint, whose_notifications,
};
pub(crate) use self::version::Version;
