//! How a bot is doing, for its owner and for tests.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::Instant;

use super::ledger::Ledger;
use super::lock;
use super::loop_guard::LoopGuard;
use super::shared::stopped;
use crate::streams::{Health, Probe};
use crate::{Error, ItdClient};

/// A handle on a [`Bot`](super::Bot), from [`monitor`](super::Bot::monitor).
#[derive(Clone)]
pub struct Monitor(pub(super) Arc<Board>);

/// How a bot is doing at one moment. `Display` says it in a line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// Whether it runs, and its last reads from the server succeeded.
    pub is_connected: bool,
    /// How many messages and mentions it has received and not finished.
    pub unfinished: usize,
    /// The age of the oldest of them.
    pub behind: Duration,
    /// Why it waits, if it does. A bot that has ended waits for nothing.
    pub waits_for: Option<Obstacle>,
}

/// What a bot waits for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Obstacle {
    /// The server, which fails, refuses or asks for a long wait. This is the latest error.
    Server(Error),
    /// The usual pace of the rate limits.
    RateLimit,
    /// Your handlers.
    Handlers,
    /// A pause in [a loop](super::Bot::slow_loops). Such chats do not count as `behind`.
    Loop,
}

/// What a bot and its monitors share.
pub(super) struct Board {
    itd: ItdClient,
    pub(super) ledger: Mutex<Ledger>,
    pub(super) loop_guard: Mutex<LoopGuard>,
    /// The two share their requests.
    pub(super) chats: Probe,
    pub(super) notifications: Probe,
    pub(super) held: watch::Sender<Held>,
    pub(super) progress: watch::Sender<Progress>,
}

/// The calls that wait out an outage.
#[derive(Default)]
pub(super) struct Held {
    pub(super) calls: usize,
    pub(super) latest_error: Option<Error>,
}

#[derive(Default)]
pub(super) struct Progress {
    /// All that the server had at this request is finished.
    pub(super) idle_after: u64,
    pub(super) ended: Option<Error>,
}

impl Monitor {
    /// How the bot is doing now. It sends nothing.
    pub fn status(&self) -> Status {
        let board = &self.0;
        let failure = board.error_of_reads();
        let has_started = board.healths().iter().any(|it| matches!(it, Health::Connected));
        let has_ended = board.progress.borrow().ended.is_some();
        let is_connected = has_started && failure.is_none() && !has_ended;

        let (unfinished, oldest) = board.backlog();
        let waits_for = match failure.or_else(|| board.error_of_held_calls()) {
            _ if has_ended => None,
            Some(error) => Some(Obstacle::Server(error)),
            None if unfinished == 0 => None,
            None if oldest.is_none() => Some(Obstacle::Loop),
            None if board.has_calls_in_queue() => Some(Obstacle::RateLimit),
            None => Some(Obstacle::Handlers),
        };
        let behind = oldest.map(|oldest| board.age(oldest)).unwrap_or_default();
        Status { is_connected, unfinished, behind, waits_for }
    }

    /// Waits until the bot has asked the server for news, and has finished all that there was. In a
    /// test, await it once so that the bot listens, and again after each thing that you write to it.
    ///
    /// # Errors
    ///
    /// If the bot ends first: its error, or [`ErrorKind::Closed`](crate::ErrorKind::Closed).
    pub async fn idle(&self) -> Result<(), Error> {
        let mut request = 0;
        self.0.chats.requests.send_modify(|requests| {
            *requests += 1;
            request = *requests;
        });
        let mut progress = self.0.progress.subscribe();
        let reached = progress.wait_for(|it| it.idle_after >= request || it.ended.is_some()).await;
        match reached {
            Ok(progress) if progress.idle_after >= request => Ok(()),
            Ok(progress) => Err(progress.ended.clone().unwrap_or_else(stopped)),
            Err(_) => Err(stopped()),
        }
    }
}

impl Board {
    fn healths(&self) -> [Health; 2] {
        [&self.chats, &self.notifications].map(|it| it.health.borrow().clone())
    }

    /// Why the last read of either stream failed, if it did.
    pub(super) fn error_of_reads(&self) -> Option<Error> {
        self.healths().into_iter().find_map(|health| match health {
            Health::Failing(error) => Some(error),
            _ => None,
        })
    }

    /// How many are unfinished, and the date of the oldest that is not paused in a loop.
    fn backlog(&self) -> (usize, Option<Timestamp>) {
        let ledger = lock(&self.ledger);
        let loop_guard = lock(&self.loop_guard);
        let now = Instant::now();
        let running = ledger.firsts().filter(|(conversation, _)| {
            loop_guard.paused_until(conversation).is_none_or(|until| until <= now)
        });
        (ledger.unfinished(), running.map(|(_, first)| first.created_at()).min())
    }

    fn error_of_held_calls(&self) -> Option<Error> {
        let held = self.held.borrow();
        held.latest_error.clone().filter(|_| held.calls > 0)
    }

    fn has_calls_in_queue(&self) -> bool {
        self.itd.rate_limit_state().iter().any(|bucket| bucket.pending > 0)
    }

    fn age(&self, date: Timestamp) -> Duration {
        let now = Timestamp::try_from(self.itd.core.now()).unwrap_or_default();
        now.duration_since(date).try_into().unwrap_or_default()
    }

    /// The first reason stands.
    pub(super) fn end(&self, reason: Error) {
        self.progress.send_modify(|progress| {
            progress.ended.get_or_insert(reason);
        });
    }
}

/// The bot's own handle, whose end tells the monitors that the bot is gone.
pub(super) struct BoardOwner(pub(super) Arc<Board>);

impl BoardOwner {
    pub(super) fn new(itd: &ItdClient) -> Self {
        let chats = Probe::default();
        let notifications = Probe { requests: chats.requests.clone(), ..Probe::default() };
        Self(Arc::new(Board {
            itd: itd.clone(),
            ledger: Mutex::default(),
            loop_guard: Mutex::default(),
            chats,
            notifications,
            held: watch::Sender::default(),
            progress: watch::Sender::default(),
        }))
    }

    pub(super) fn monitor(&self) -> Monitor {
        Monitor(Arc::clone(&self.0))
    }
}

impl Drop for BoardOwner {
    fn drop(&mut self) {
        self.0.end(stopped());
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Monitor").field(&self.status()).finish()
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_connected { "connected" } else { "not connected" })?;
        if self.unfinished > 0 {
            write!(f, ", {} unfinished, {} s behind", self.unfinished, self.behind.as_secs())?;
        }
        match &self.waits_for {
            Some(Obstacle::Server(error)) => write!(f, ", waiting for the server: {error}"),
            Some(Obstacle::RateLimit) => f.write_str(", waiting for the rate limit"),
            Some(Obstacle::Handlers) => f.write_str(", waiting for handlers"),
            Some(Obstacle::Loop) => f.write_str(", pausing in a loop with another program"),
            None => Ok(()),
        }
    }
}
