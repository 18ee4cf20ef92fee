//! One attempt's request, and the wait for the head of its reply.

mod exchange;
mod handshake;
mod outgoing;
mod writes;

pub(crate) use self::exchange::timed_out;
pub use self::exchange::{NoReply, exchange};
pub(crate) use self::handshake::ask_for_websocket;
pub(crate) use self::outgoing::{JSON, request};
pub use self::writes::{WriteNews, WriteWatcher, current_watcher, watch_writes};
