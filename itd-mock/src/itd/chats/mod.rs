//! The messenger: chats of two, each account's log of events, its sockets and its files.

pub(super) mod actions;
mod chat;
mod event;
pub(super) mod feed;
pub(super) mod files;
mod handles;
pub(super) mod history;
pub(super) mod list;
mod message;
pub(super) mod reactions;
pub(super) mod sending;
pub(super) mod sockets;
pub(super) mod uploads;

use std::collections::HashMap;

use http::StatusCode;
use indexmap::IndexMap;

use self::chat::Chat;
use self::feed::Log;
use self::files::{ChatFile, FileSession};
pub use self::handles::ChatMessage;
use self::sockets::Sockets;
use self::uploads::Upload;
use super::refusal::Refusal;
use super::world::Id;

/// All that the messenger remembers.
#[derive(Default)]
pub(super) struct Messenger {
    /// Removed only all at once, so a [`Seat`](chat::Seat) can hold an index.
    chats: IndexMap<Id, Chat>,
    /// Rises with each new chat and message, and orders the lists of chats.
    activity: u64,
    /// By account.
    logs: HashMap<Id, Log>,
    sockets: Sockets,
    uploads: HashMap<Id, Upload>,
    files: HashMap<Id, ChatFile>,
    /// By the value of their cookie.
    file_sessions: HashMap<Id, FileSession>,
}

fn bad_request(message: &'static str) -> Refusal {
    Refusal::bad_request("BAD_REQUEST", message)
}

fn not_found(message: &'static str) -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "ENTITY_NOT_FOUND", message)
}

fn denied(message: &'static str) -> Refusal {
    Refusal::new(StatusCode::FORBIDDEN, "ACCESS_DENIED", message)
}

/// The size of a page: what was asked for, within reason.
fn page_size(limit: Option<usize>) -> usize {
    limit.unwrap_or(50).clamp(1, 100)
}
