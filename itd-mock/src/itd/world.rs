//! All that the mock of итд.com remembers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use uuid::Uuid;

use super::chats::Messenger;
use super::comments::Comment;
use super::files::File;
use super::notifications::Notification;
use super::phone::Phones;
use super::posts::Post;
use super::qr::Qr;
use super::sessions::Sessions;
use super::shop::Shop;
use super::sign_in::Flow;
use super::streams::Streams;
use super::users::Account;

/// A UUID as text. Tokens are made the same way.
pub(super) type Id = Arc<str>;

pub(super) fn new_id() -> Id {
    Uuid::new_v4().to_string().into()
}

/// Every `IndexMap` is in order of creation. Accounts are never removed, and posts and comments
/// only all at once, so indexing by a stored id cannot fail.
#[derive(Default)]
pub(super) struct World {
    /// The time of the request or action in hand.
    pub(super) now: Timestamp,
    /// How far the site's clock has stepped back in all.
    pub(super) clock_behind: Duration,
    pub(super) next_notification_ahead: Duration,
    pub(super) accounts: IndexMap<Id, Account>,
    pub(super) sessions: Sessions,
    /// Flows that wait for a mailed code, by flow token.
    pub(super) flows: HashMap<Id, Flow>,
    pub(super) phones: Phones,
    pub(super) qr_codes: HashMap<Id, Qr>,
    pub(super) qr_needs_captcha: bool,
    pub(super) posts: IndexMap<Id, Post>,
    pub(super) comments: IndexMap<Id, Comment>,
    pub(super) files: IndexMap<Id, File>,
    /// Each account's notifications.
    pub(super) inboxes: HashMap<Id, Vec<Notification>>,
    pub(super) streams: Streams,
    pub(super) messenger: Messenger,
    pub(super) shop: Shop,
}

impl World {
    /// The time `duration` from now, or the end of time.
    pub(super) fn after(&self, duration: Duration) -> Timestamp {
        self.now.checked_add(duration).unwrap_or(Timestamp::MAX)
    }
}
