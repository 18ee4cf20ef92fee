//! A chat bot: handlers for commands, run in order for each chat.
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
//!     .checkpoint_file("echo.json")
//!     .run()
//!     .await
//! # }
//! ```

mod backlog;
mod context;
mod running;

use std::collections::HashMap;
use std::fmt;
use std::future::pending;
use std::path::PathBuf;
use std::sync::Arc;

use itd_runtime::BoxFuture;
use tracing::warn;

pub use self::context::Context;
use crate::{ChatWatch, Error, ItdClient};

/// Why a handler failed. `?` makes one of any error.
pub type HandlerError = Box<dyn std::error::Error + Send + Sync>;

type Handler = Arc<dyn Fn(Context) -> BoxFuture<'static, Result<(), HandlerError>> + Send + Sync>;
type ErrorListener = Box<dyn Fn(&Context, HandlerError) + Send + Sync>;

/// Hands each new message from another user to a handler.
///
/// The messages of one chat are handled one after another, and chats side by side. With a
/// [checkpoint file](Self::checkpoint_file), a crash loses no message and repeats at most one for
/// each chat: the one whose handler had started and was not yet on record as finished.
#[must_use = "a bot does nothing until it is run"]
pub struct Bot {
    itd: ItdClient,
    watch: ChatWatch,
    commands: HashMap<String, Handler>,
    fallback: Option<Handler>,
    checkpoint_file: Option<PathBuf>,
    on_error: ErrorListener,
    on_reset: Box<dyn Fn() + Send + Sync>,
}

impl Bot {
    /// A bot on the account that `itd` is signed in to, with no handlers yet.
    pub fn new(itd: &ItdClient) -> Self {
        Self {
            itd: itd.clone(),
            watch: itd.chats().watch(),
            commands: HashMap::new(),
            fallback: None,
            checkpoint_file: None,
            on_error: Box::new(|chat, error| warn!(%chat.chat_id, %error, "a handler failed")),
            on_reset: Box::new(|| warn!("the server has lost events, so messages may be missed")),
        }
    }

    /// Handles messages that begin with `/name`, in any letter case. It replaces an earlier handler
    /// of that name.
    pub fn command<F>(
        mut self,
        name: &str,
        handler: impl Fn(Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), HandlerError>> + Send + 'static,
    {
        self.commands.insert(name.trim_start_matches('/').to_lowercase(), boxed(handler));
        self
    }

    /// Handles every other message. Without it they are passed over.
    pub fn fallback<F>(self, handler: impl Fn(Context) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), HandlerError>> + Send + 'static,
    {
        Self { fallback: Some(boxed(handler)), ..self }
    }

    /// Keeps the bot's place in this file, so that a restart goes on from there. Without one, or
    /// while the file does not exist, the bot starts from now.
    pub fn checkpoint_file(self, path: impl Into<PathBuf>) -> Self {
        Self { checkpoint_file: Some(path.into()), ..self }
    }

    /// Changes how events are followed, such as with [`ChatWatch::polling_only`].
    pub fn watch(self, change: impl FnOnce(ChatWatch) -> ChatWatch) -> Self {
        Self { watch: change(self.watch), ..self }
    }

    /// Calls `listener` when a handler fails or panics, in place of a `tracing` warning. The message
    /// then counts as finished.
    pub fn on_error(
        self,
        listener: impl Fn(&Context, HandlerError) + Send + Sync + 'static,
    ) -> Self {
        Self { on_error: Box::new(listener), ..self }
    }

    /// Calls `listener` after a [reset](crate::ChatUpdate::Reset), in place of a `tracing` warning.
    pub fn on_reset(self, listener: impl Fn() + Send + Sync + 'static) -> Self {
        Self { on_reset: Box::new(listener), ..self }
    }

    /// Runs until it fails. Dropping it stops the handlers where they are, as a crash would.
    ///
    /// # Errors
    ///
    /// If the login is dead, the client is closed, or the checkpoint file cannot be read or written.
    /// A message whose handler met one of the first two stays unfinished.
    pub async fn run(self) -> Result<(), Error> {
        self.run_until(pending::<()>()).await
    }

    /// Like [`run`](Self::run), but once `stop` completes it lets the running handlers finish and
    /// returns. Nothing is repeated after such a stop.
    ///
    /// # Errors
    ///
    /// The same.
    pub async fn run_until(self, stop: impl Future) -> Result<(), Error> {
        running::run(self, stop).await
    }

    fn handler(&self, context: &Context) -> Option<Handler> {
        let command =
            context.command().and_then(|(name, _)| self.commands.get(&name.to_lowercase()));
        command.or(self.fallback.as_ref()).cloned()
    }
}

impl fmt::Debug for Bot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bot").field("commands", &self.commands.keys()).finish_non_exhaustive()
    }
}

fn boxed<F>(handler: impl Fn(Context) -> F + Send + Sync + 'static) -> Handler
where
    F: Future<Output = Result<(), HandlerError>> + Send + 'static,
{
    Arc::new(move |context| Box::pin(handler(context)))
}
