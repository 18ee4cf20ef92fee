//! What a handler is given.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::job::Job;
use super::outgoing::CommentReply;
use super::{PendingReply, lock, reply};
use crate::models::{ChatAction, ChatId, ChatMessage, NewComment, Notification};
use crate::{Call, Error, ItdClient, Text, chats};

/// A message to the bot, and the means to answer it. Clones share the chat's state.
pub struct Context<S = ()> {
    /// The bot's client, for any other call. Its calls wait out an outage, unless they are writes
    /// whose outcome is unknown or have a `max_wait` of their own.
    pub itd: ItdClient,
    /// The chat that the message came in.
    pub chat_id: ChatId,
    /// The message.
    pub message: ChatMessage,
    state: Arc<Mutex<S>>,
    job: Arc<Job>,
}

impl<S> Context<S> {
    pub(super) fn new(job: &Arc<Job>, chat_id: &ChatId, message: &ChatMessage, state: S) -> Self {
        Self {
            itd: job.patient_client(),
            chat_id: chat_id.clone(),
            message: message.clone(),
            state: Arc::new(Mutex::new(state)),
            job: Arc::clone(job),
        }
    }

    /// The message's plain text. It is empty for a file with no caption.
    pub fn text(&self) -> &str {
        &self.message.text
    }

    /// What follows the command: `a b` for `/name a b`. With no command it is the whole text.
    pub fn args(&self) -> &str {
        command(&self.message).map_or(self.text(), |(_, args)| args)
    }

    /// A copy of the chat's state.
    pub fn state(&self) -> S
    where
        S: Clone,
    {
        lock(&self.state).clone()
    }

    /// Replaces the chat's state. It is saved when the handler returns `Ok`, in one step with the
    /// message being finished, and dropped if the handler fails.
    pub fn set_state(&self, state: S) {
        *lock(&self.state) = state;
    }

    /// Sends a message to the chat, once, whatever outages and crashes come between.
    pub fn reply(&self, text: impl Into<Text>) -> PendingReply {
        PendingReply::new(&self.job, &self.chat_id, &self.message, text.into())
    }

    /// Shows for about five seconds that the bot is typing.
    pub fn show_typing(&self) -> Call<chats::SendAction> {
        self.itd.chats().send_action(&self.chat_id, ChatAction::Typing)
    }

    /// Marks the message, and all before it, as read.
    pub fn mark_read(&self) -> Call<chats::MarkRead> {
        self.itd.chats().mark_read(&self.chat_id, &self.message.message_id)
    }
}

/// The name and the arguments in `/name arguments` or `/name@bot arguments`.
pub(super) fn command(message: &ChatMessage) -> Option<(&str, &str)> {
    // Whoever forwards "/ban bob" to complain of it has given no order.
    if message.is_forwarded() {
        return None;
    }
    let line = message.text.trim().strip_prefix('/')?;
    let (word, args) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    // A chat has no third member, so whoever is named is this bot.
    let name = word.split_once('@').map_or(word, |(name, _)| name);
    Some((name, args.trim_start()))
}

impl<S> Clone for Context<S> {
    fn clone(&self) -> Self {
        Self {
            itd: self.itd.clone(),
            chat_id: self.chat_id.clone(),
            message: self.message.clone(),
            state: Arc::clone(&self.state),
            job: Arc::clone(&self.job),
        }
    }
}

impl<S> fmt::Debug for Context<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("chat_id", &self.chat_id)
            .field("message", &self.message)
            .finish_non_exhaustive()
    }
}

/// A mention of the bot in a post or a comment, and the means to answer it.
#[derive(Clone)]
pub struct Mention {
    /// The bot's client, for any other call. It waits as [a chat's](Context::itd) does.
    pub itd: ItdClient,
    /// The notification that told of it.
    pub notification: Notification,
    job: Arc<Job>,
}

impl Mention {
    pub(super) fn new(job: &Arc<Job>, notification: &Notification) -> Self {
        Self { itd: job.patient_client(), notification: notification.clone(), job: Arc::clone(job) }
    }

    /// The text of the post or the comment, as far as the notification shows it.
    pub fn text(&self) -> &str {
        self.notification.preview.as_deref().unwrap_or_default()
    }

    /// Replies to the comment, or else comments on the post: once, whatever outages and crashes
    /// come between.
    ///
    /// # Errors
    ///
    /// If the server declines it, as when the post has been deleted.
    pub async fn reply(&self, text: impl Into<String>) -> Result<NewComment, Error> {
        let comment = CommentReply { to: &self.notification, text: text.into() };
        reply::send_once(&self.job, &comment).await
    }
}

impl fmt::Debug for Mention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mention").field("notification", &self.notification).finish_non_exhaustive()
    }
}
