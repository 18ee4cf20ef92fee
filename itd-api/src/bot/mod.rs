//! A bot: handlers for chat messages and mentions, which outlast outages and crashes.
//!
//! ```no_run
//! use itd_api::bot::Bot;
//!
//! # async fn example(itd: itd_api::ItdClient) -> Result<(), itd_api::Error> {
//! Bot::new(&itd)
//!     .command("echo", async |chat| {
//!         chat.reply(chat.args()).await?;
//!         Ok(())
//!     })
//!     .mention(async |mention| {
//!         mention.reply("I am here.").await?;
//!         Ok(())
//!     })
//!     .run()
//!     .await
//! # }
//! ```

// A message's way: `intake` takes it from a stream into the `ledger`, which the `journal` keeps on
// disk. `running` starts a `job` for it when its turn comes, which calls the handler. A `reply` goes
// out once, and `hold` waits out an outage. The ledger then strikes the message out.
mod context;
mod handlers;
mod hold;
mod intake;
mod job;
mod journal;
mod ledger;
mod loop_guard;
mod monitor;
mod notice;
mod outgoing;
mod reply;
mod running;
mod shared;
mod writes;

use std::fmt;
use std::future::pending;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use self::context::{Context, Mention};
use self::handlers::Handlers;
pub use self::handlers::{ChatState, Handler, HandlerError};
use self::monitor::BoardOwner;
pub use self::monitor::{Monitor, Obstacle, Status};
use self::notice::Listeners;
pub use self::notice::Notice;
pub use self::outgoing::PendingReply;
#[doc(hidden)]
pub use self::writes::shows_if_repeated;
use crate::{ChatWatch, Error, ItdClient, Watch};

/// Hands each new message and mention to a handler.
///
/// The messages of one chat are handled one after another, and chats side by side. When the server
/// fails, the bot holds its messages, [says so](Self::on_notice), and goes on later.
///
/// It keeps a *journal* in the client's `state_dir`: its place, the messages that wait, the replies
/// that have left, and each chat's state `S`. After a crash, a handler that had not finished runs
/// again from the state that it began with, and its replies that had left are not sent again.
///
/// A handler also runs again if it fails because a call that does not wait, such as the download of
/// a chat's file, has met an outage of the site. That goes on for as long as the bot's own reads
/// fail too, and otherwise for a few minutes.
///
/// A handler never runs again once it has made another write that would show twice, such as a post
/// but not a like, through any client. Its message is then given up, and the bot says so.
#[must_use = "a bot does nothing until it is run"]
pub struct Bot<S = ()> {
    itd: ItdClient,
    handlers: Handlers<S>,
    listeners: Listeners,
    chat_watch: ChatWatch,
    mention_watch: Watch,
    checkpoint_file: Option<PathBuf>,
    board: BoardOwner,
}

impl Bot {
    /// A bot on the account that `itd` is signed in to, with no handlers yet.
    pub fn new(itd: &ItdClient) -> Self {
        Self::with_state(itd)
    }
}

impl<S: ChatState> Bot<S> {
    /// A bot that keeps a [state](Context::state) for each chat: `Bot::<Order>::with_state(&itd)`.
    pub fn with_state(itd: &ItdClient) -> Self {
        Self {
            itd: itd.clone(),
            handlers: Handlers::default(),
            listeners: Listeners::default(),
            chat_watch: itd.chats().watch(),
            mention_watch: itd.notifications().watch(),
            checkpoint_file: None,
            board: BoardOwner::new(itd),
        }
    }

    /// Handles messages that begin with `/name`, in any letter case, and were not forwarded. It
    /// replaces an earlier handler of that name.
    pub fn command(
        mut self,
        name: &str,
        handler: impl AsyncFn(Context<S>) -> Result<(), HandlerError> + Handler<Context<S>>,
    ) -> Self {
        let name = name.trim_start_matches('/').to_lowercase();
        self.handlers.commands.insert(name, Arc::new(handler));
        self
    }

    /// Handles every other message. Without it they are passed over.
    pub fn fallback(
        mut self,
        handler: impl AsyncFn(Context<S>) -> Result<(), HandlerError> + Handler<Context<S>>,
    ) -> Self {
        self.handlers.fallback = Some(Arc::new(handler));
        self
    }

    /// Handles mentions of the account in posts and comments. Those by one person are handled one
    /// after another.
    pub fn mention(
        mut self,
        handler: impl AsyncFn(Mention) -> Result<(), HandlerError> + Handler<Mention>,
    ) -> Self {
        self.handlers.mention = Some(Arc::new(handler));
        self
    }

    /// Keeps the journal in this file, in place of the client's `state_dir`. A stream's checkpoint
    /// that is there becomes its start. With neither, each run starts from now.
    pub fn checkpoint_file(self, path: impl Into<PathBuf>) -> Self {
        Self { checkpoint_file: Some(path.into()), ..self }
    }

    /// Changes how chat events are followed, such as with [`ChatWatch::polling_only`].
    pub fn watch(self, change: impl FnOnce(ChatWatch) -> ChatWatch) -> Self {
        Self { chat_watch: change(self.chat_watch), ..self }
    }

    /// Changes how the notifications of mentions are followed.
    pub fn watch_mentions(self, change: impl FnOnce(Watch) -> Watch) -> Self {
        Self { mention_watch: change(self.mention_watch), ..self }
    }

    /// Whether to answer ever more slowly a chat in which another program seems to answer each
    /// reply: after 25 exchanges in a row in which neither side says anything new, or 200 answers
    /// that are repeats or come within 5 s each. It is on unless set.
    pub fn slow_loops(self, slows_loops: bool) -> Self {
        lock(&self.board.0.loop_guard).is_off = !slows_loops;
        self
    }

    /// Tells `listener` what the owner should know, in place of printing it to standard error.
    pub fn on_notice(mut self, listener: impl Fn(&Notice) + Send + Sync + 'static) -> Self {
        self.listeners.on_notice = Box::new(listener);
        self
    }

    /// Calls `listener` when a message is given up because its handler has failed or panicked, in
    /// place of a [`Notice`]. A mention that is given up is always a notice.
    pub fn on_error(
        mut self,
        listener: impl Fn(&Context<S>, HandlerError) + Send + Sync + 'static,
    ) -> Self {
        self.handlers.on_error = Some(Box::new(listener));
        self
    }

    /// Calls `listener` after a [reset](crate::ChatUpdate::Reset), in place of a [`Notice`].
    pub fn on_reset(mut self, listener: impl Fn() + Send + Sync + 'static) -> Self {
        self.listeners.on_reset = Some(Box::new(listener));
        self
    }

    /// A handle with which to see how the bot is doing while it runs.
    pub fn monitor(&self) -> Monitor {
        self.board.monitor()
    }

    /// Runs until it fails. Dropping it stops the handlers where they are, as a crash would.
    ///
    /// # Errors
    ///
    /// If the login is dead, the client is closed, or the journal is damaged, in use, another
    /// account's or cannot be written. The messages that are not finished stay in the journal.
    pub async fn run(self) -> Result<(), Error> {
        self.run_until(pending::<()>()).await
    }

    /// Like [`run`](Self::run), until `stop` completes. The running handlers then have 20 s to
    /// finish, and all other messages are left for the next start. So is that of a handler which
    /// cuts its work short with an error of the kind [`Closed`](crate::ErrorKind::Closed).
    ///
    /// # Errors
    ///
    /// The same.
    pub async fn run_until(self, stop: impl Future) -> Result<(), Error> {
        running::run(self, stop).await
    }
}

impl<S> fmt::Debug for Bot<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commands = self.handlers.commands.keys();
        f.debug_struct("Bot").field("commands", &commands).finish_non_exhaustive()
    }
}

/// A panic in a user's `Clone` or `Serialize` leaves what our locks guard in order.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
