//! What the messenger's generated calls lack: formatted text, whole files, and one stream of events.
//!
//! Behind that stream, the `follower` does the I/O. `feed` puts a page of events in order and finds
//! its flaws, and `history` gets the messages that the feed cannot give.

mod checkpoint;
mod event;
mod feed;
mod files;
mod follower;
mod history;
mod text;
mod transfer;
mod watch;

pub use self::checkpoint::ChatCheckpoint;
pub use self::files::check_chat_file;
pub use self::transfer::ChatTransfer;
pub use self::watch::{ChatStream, ChatUpdate, ChatWatch};
