//! What the messenger's generated calls lack: formatted text, whole files, and one stream of events.

mod checkpoint;
mod event;
mod files;
mod follower;
mod text;
mod transfer;
mod watch;

pub use self::checkpoint::ChatCheckpoint;
pub use self::transfer::ChatTransfer;
pub use self::watch::{ChatStream, ChatUpdate, ChatWatch};
