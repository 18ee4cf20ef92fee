//! The two kinds of reply: how each is sent, and how it is found again.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use futures_util::TryStreamExt;
use jiff::Timestamp;

use super::job::Job;
use super::ledger::LatestReply;
use super::reply::{Doubt, Outgoing, send_once};
use super::shared::Shared;
use crate::models::{
    ChatFileId, ChatId, ChatMessage, ChatMessageId, ChatSent, Comment, NewComment, Notification,
};
use crate::{Call, CallOptions, Error, ErrorKind, Pending, Text, chats};

/// A reply in a chat. Await it to send it.
///
/// It waits out an outage, and fails only if the server declines it, as when the user has blocked
/// the bot. A handler that runs again after a crash gets the first run's results for as many
/// replies as had left, marked as [`replayed`](ChatSent::replayed). Those are not sent again, even
/// [in other words](super::Notice::EarlierReplyStands). One that runs again because it has failed
/// sends every reply whose text it has not sent before, such as the answer after an apology.
#[must_use = "a reply is not sent until it is awaited"]
pub struct PendingReply {
    job: Arc<Job>,
    chat_id: ChatId,
    /// The message that the handler was given, and its date.
    answered: (ChatMessageId, Timestamp),
    call: Call<chats::SendMessage>,
}

impl PendingReply {
    pub(super) fn new(job: &Arc<Job>, chat_id: &ChatId, to: &ChatMessage, text: Text) -> Self {
        Self {
            job: Arc::clone(job),
            chat_id: chat_id.clone(),
            answered: (to.message_id.clone(), *to.created_at),
            call: job.shared.itd.chats().send(chat_id, text),
        }
    }

    /// The message to quote.
    pub fn reply_to_id(self, id: impl Into<ChatMessageId>) -> Self {
        Self { call: self.call.reply_to_id(id), ..self }
    }

    /// Files from [`upload_file`](chats::Resource::upload_file).
    pub fn attachments(self, files: impl IntoIterator<Item = impl Into<ChatFileId>>) -> Self {
        Self { call: self.call.attachments(files), ..self }
    }

    /// Whether this message, and so all below it in the history, came before the reply in doubt.
    fn is_earlier(&self, message: &ChatMessage, latest: &LatestReply) -> bool {
        let (answered_id, answered_at) = &self.answered;
        message.message_id == *answered_id
            || *message.created_at < *answered_at
            || latest.covers(message.message_id.as_str(), *message.created_at)
    }
}

impl IntoFuture for PendingReply {
    type Output = Result<ChatSent, Error>;
    type IntoFuture = Pending<ChatSent>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { send_once(&self.job, &self).await })
    }
}

impl fmt::Debug for PendingReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PendingReply").field(&self.call.request).finish()
    }
}

impl Outgoing for PendingReply {
    type Sent = ChatSent;

    fn text(&self) -> &str {
        &self.call.request.text
    }

    async fn send(
        &self,
        _: &Shared,
        earlier: Option<&Doubt>,
        options: CallOptions,
    ) -> Result<ChatSent, Error> {
        let call = self.call.clone().options(options);
        // Should the earlier attempt arrive late, the server is meant to know it by its id.
        if let Some(id) = earlier.and_then(Doubt::client_id) {
            match call.clone().client_message_id(id).await {
                // The id has grown too old.
                Err(error) if error.kind() == ErrorKind::Validation => {}
                outcome => return outcome,
            }
        }
        call.await
    }

    async fn find(
        &self,
        shared: &Shared,
        doubt: &Doubt,
        latest: &LatestReply,
    ) -> Result<Option<ChatSent>, Error> {
        let client_id = doubt.client_id();
        // Nobody has seen the history show these ids, so without one the text decides.
        let is_the_reply = |message: &ChatMessage| match (&message.client_message_id, &client_id) {
            (Some(shown), Some(sent)) if shown == sent => true,
            _ => message.sender_id == shared.me.id && doubt.has_text(&message.text),
        };
        let mut unreadable = None;
        let history = shared.itd.chats().messages(&self.chat_id).fresh().items();
        let mut history = pin!(history.with_unreadable());
        while let Some(message) = history.try_next().await? {
            match message {
                Ok(message) if self.is_earlier(&message, latest) => break,
                Ok(message) if is_the_reply(&message) => return Ok(Some(as_sent(message))),
                Err(item) if item.json().contains(shared.me.id.as_str()) => unreadable = Some(item),
                _ => {}
            }
        }
        // One of ours that cannot be read may be the reply.
        unreadable.map_or(Ok(None), |item| Err(item.into()))
    }

    fn id_and_date(sent: &ChatSent) -> (&str, Option<Timestamp>) {
        (sent.message_id.as_str(), sent.created_at.map(Timestamp::from))
    }

    fn replayed(sent: ChatSent) -> ChatSent {
        ChatSent { replayed: true, ..sent }
    }
}

fn as_sent(message: ChatMessage) -> ChatSent {
    ChatSent {
        message_id: message.message_id,
        chat_id: None,
        client_message_id: message.client_message_id,
        created_at: Some(message.created_at),
        attachments: Some(message.attachments),
        replayed: true,
        event_seq: None,
        event_seq_count: None,
        unreadable_fields: Vec::new(),
    }
}

pub(super) struct CommentReply<'a> {
    pub(super) to: &'a Notification,
    pub(super) text: String,
}

impl Outgoing for CommentReply<'_> {
    type Sent = NewComment;

    fn text(&self) -> &str {
        &self.text
    }

    async fn send(
        &self,
        shared: &Shared,
        _: Option<&Doubt>,
        options: CallOptions,
    ) -> Result<NewComment, Error> {
        shared.itd.notifications().reply_with(self.to, self.text.clone(), options).await
    }

    async fn find(
        &self,
        shared: &Shared,
        doubt: &Doubt,
        latest: &LatestReply,
    ) -> Result<Option<NewComment>, Error> {
        let replies = shared.itd.notifications().possible_replies(self.to, &shared.me.id).await?;
        let found = replies.into_iter().find(|reply| {
            doubt.has_text(&reply.content) && !latest.covers(reply.id.as_str(), *reply.created_at)
        });
        Ok(found.map(as_new))
    }

    fn id_and_date(sent: &NewComment) -> (&str, Option<Timestamp>) {
        (sent.id.as_str(), sent.created_at.map(Timestamp::from))
    }
}

fn as_new(comment: Comment) -> NewComment {
    NewComment {
        id: comment.id,
        content: comment.content,
        spans: Some(comment.spans),
        author: Some(comment.author),
        created_at: Some(comment.created_at),
        attachments: Some(comment.attachments),
        reply_to: comment.reply_to,
        post_id: comment.post_id,
        unreadable_fields: comment.unreadable_fields,
    }
}
