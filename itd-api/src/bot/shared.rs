//! What the tasks of a running bot share.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, MutexGuard, Weak};

use futures_util::FutureExt;
use futures_util::future::Shared as SharedFuture;
use itd_runtime::BoxFuture;
use tokio::sync::{Mutex, Notify, OwnedMutexGuard, Semaphore, SetOnce};
use tokio::time::Instant;

use super::journal::Journal;
use super::ledger::{Conversation, Entry, Ledger};
use super::lock;
use super::monitor::Board;
use super::notice::Listeners;
use crate::models::AuthUser;
use crate::streams::LockedFile;
use crate::{Error, ErrorKind, ItdClient};

/// How many replies may be under way at once, and so be in doubt after a crash. In an outage, only
/// these keep trying. Both are more than the site's limits can use.
const CHAT_SLOTS: usize = 16;
const COMMENT_SLOTS: usize = 4;

/// Completes when the client is closed.
pub(super) type Closed = SharedFuture<BoxFuture<'static, ()>>;

/// It is empty for a bot with no file.
pub(super) type JournalSlot = Mutex<Option<Journal>>;

pub(super) struct Shared {
    pub(super) itd: ItdClient,
    pub(super) me: AuthUser,
    /// When it was told to run, which may be long before the server first answered.
    pub(super) started_at: Instant,
    pub(super) board: Arc<Board>,
    pub(super) listeners: Arc<Listeners>,
    closed: Closed,
    /// Set when no more handlers are to start.
    pub(super) stopping: SetOnce<()>,
    /// Wakes the jobs that the loop guard has paused.
    pub(super) loop_ended: Notify,
    /// Weak, so that a context which outlives the bot does not keep the file locked.
    journal: Weak<JournalSlot>,
    chat_lane: Lane,
    comment_lane: Lane,
}

/// The replies of one kind.
pub(super) struct Lane {
    pub(super) slots: Semaphore,
    /// How many have arrived.
    pub(super) sent: AtomicU64,
}

impl Lane {
    fn new(slots: usize) -> Self {
        Self { slots: Semaphore::new(slots), sent: AtomicU64::new(0) }
    }
}

impl Shared {
    pub(super) fn new(
        itd: &ItdClient,
        me: AuthUser,
        started_at: Instant,
        board: &Arc<Board>,
        listeners: &Arc<Listeners>,
        closed: &Closed,
        journal: &Arc<JournalSlot>,
    ) -> Self {
        Self {
            itd: itd.clone(),
            me,
            started_at,
            board: Arc::clone(board),
            listeners: Arc::clone(listeners),
            closed: closed.clone(),
            stopping: SetOnce::new(),
            loop_ended: Notify::new(),
            journal: Arc::downgrade(journal),
            chat_lane: Lane::new(CHAT_SLOTS),
            comment_lane: Lane::new(COMMENT_SLOTS),
        }
    }

    pub(super) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.board.ledger)
    }

    pub(super) fn lane(&self, conversation: &Conversation) -> &Lane {
        match conversation {
            Conversation::Chat(_) => &self.chat_lane,
            Conversation::Mentions(_) => &self.comment_lane,
        }
    }

    /// Stores `entry` and applies it. If the future is dropped, it does both or neither.
    pub(super) async fn record(&self, entry: Entry) -> Result<(), Error> {
        let slot = self.journal.upgrade().ok_or_else(stopped)?.lock_owned().await;
        let Ok(mut journal) = OwnedMutexGuard::try_map(slot, Option::as_mut) else {
            self.ledger().apply(entry);
            return Ok(());
        };
        let board = Arc::clone(&self.board);
        LockedFile::run(move || journal.record(entry, &board.ledger)).await
    }

    /// Why no call can succeed any more, if that is so. A handler's own error may not show it.
    pub(super) fn end_of_client(&self) -> Option<Error> {
        match self.closed.clone().now_or_never() {
            Some(()) => Some(client_closed()),
            None => self.itd.login().dead(),
        }
    }
}

pub(super) fn stopped() -> Error {
    Error::new(ErrorKind::Closed, "the bot has stopped")
}

pub(super) fn client_closed() -> Error {
    Error::new(ErrorKind::Closed, "the client was closed")
}
