//! What a bot tells its owner.

use std::convert::Infallible;
use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use tokio::time::{Instant, MissedTickBehavior, interval};

use super::{HandlerError, Monitor, Obstacle, Status, lock};
use crate::models::{ChatId, ChatMessage, Notification};
use crate::{ChatUpdate, Error};

/// How often the bot looks at how it is doing.
const CHECK: Duration = Duration::from_secs(15);
/// A message that has waited this long is worth a notice.
const LATE: Duration = Duration::from_secs(300);
/// How often a delay that lasts is told again.
const REMINDER: Duration = Duration::from_secs(600);

/// Something that the bot's owner should know. It is printed to standard error, unless the bot has
/// [a listener](super::Bot::on_notice). `Display` gives one line, with ids and no message's text.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice {
    /// The server fails, or a message has waited for five minutes. It comes again every ten minutes.
    Delayed(Status),
    /// That is over.
    Resumed,
    /// A handler has failed or panicked, and its message is not tried again.
    #[non_exhaustive]
    MessageGivenUp {
        /// Its chat.
        chat_id: ChatId,
        /// The message.
        message: ChatMessage,
        /// The handler's error.
        error: HandlerError,
    },
    /// The same for a mention.
    #[non_exhaustive]
    MentionGivenUp {
        /// The mention.
        notification: Notification,
        /// The handler's error.
        error: HandlerError,
    },
    /// The chat stream could not deliver something. It is any update but an event.
    ChatEventsMissed(ChatUpdate),
    /// The stream of notifications could not deliver something.
    NotificationsMissed(Error),
    /// Another program seems to answer each reply here, so the bot answers
    /// [ever more slowly](super::Bot::slow_loops).
    #[non_exhaustive]
    Loop {
        /// The chat or the person, in words.
        conversation: String,
    },
    /// A handler that ran again after a crash has worded a reply anew. The first wording had left,
    /// so the new one is not sent.
    #[non_exhaustive]
    EarlierReplyStands {
        /// The chat or the person, in words.
        conversation: String,
    },
    /// The bot has stopped with so many messages unfinished, and has no journal to keep them in.
    Dropped(usize),
}

impl Notice {
    fn describe(&self) -> String {
        match self {
            Self::Delayed(status) => status.to_string(),
            Self::Resumed => "going on as usual".to_owned(),
            Self::MessageGivenUp { chat_id, message, error } => {
                format!("gave up the message {} in the chat {chat_id}: {error}", message.message_id)
            }
            Self::MentionGivenUp { notification, error } => {
                format!("gave up the mention in the notification {}: {error}", notification.id)
            }
            Self::ChatEventsMissed(update) => update.missed().unwrap_or_default(),
            Self::NotificationsMissed(error) => error.to_string(),
            Self::Loop { conversation } => {
                format!("a program seems to answer each reply in {conversation}; slowing down")
            }
            Self::EarlierReplyStands { conversation } => {
                format!("a reply in {conversation} had left in other words, and is not sent again")
            }
            Self::Dropped(count) => {
                format!("stopped with {count} unfinished, and has no state_dir to keep them in")
            }
        }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A handler's error may quote a stranger.
        f.write_str(&self.describe().replace(char::is_control, " "))
    }
}

pub(super) struct Listeners {
    pub(super) on_notice: Box<dyn Fn(&Notice) + Send + Sync>,
    pub(super) on_reset: Option<Box<dyn Fn() + Send + Sync>>,
}

impl Default for Listeners {
    fn default() -> Self {
        // `eprintln!` would panic if nobody reads it.
        let print = |notice: &Notice| drop(writeln!(io::stderr(), "bot: {notice}"));
        Self { on_notice: Box::new(print), on_reset: None }
    }
}

impl Listeners {
    pub(super) fn tell(&self, notice: &Notice) {
        match (notice, &self.on_reset) {
            (Notice::ChatEventsMissed(ChatUpdate::Reset), Some(on_reset)) => on_reset(),
            _ => (self.on_notice)(notice),
        }
    }
}

/// Tells of a delay at once, and of its end only at the next check, so that a server which fails
/// now and then does not fill the log.
pub(super) async fn report_delays(monitor: Monitor, listeners: &Listeners) -> Infallible {
    let board = &monitor.0;
    let mut chats = board.chats.health.subscribe();
    let mut notifications = board.notifications.health.subscribe();
    let mut held = board.held.subscribe();
    let mut checks = interval(CHECK);
    checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut told_at: Option<Instant> = None;
    loop {
        tokio::select! {
            biased;
            now = checks.tick() => lock(&board.loop_guard).prune(now),
            Ok(()) = chats.changed(), if told_at.is_none() => {}
            Ok(()) = notifications.changed(), if told_at.is_none() => {}
            Ok(()) = held.changed(), if told_at.is_none() => {}
        }
        let status = monitor.status();
        let is_delayed =
            matches!(status.waits_for, Some(Obstacle::Server(_))) || status.behind > LATE;
        if is_delayed && told_at.is_none_or(|at| at.elapsed() >= REMINDER) {
            told_at = Some(Instant::now());
            listeners.tell(&Notice::Delayed(status));
        } else if !is_delayed && told_at.take().is_some() {
            listeners.tell(&Notice::Resumed);
        }
    }
}
