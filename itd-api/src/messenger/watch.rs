//! Chat events as one stream that survives dropped sockets and restarts.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::Stream;
use itd_runtime::BoxFuture;

use super::ChatCheckpoint;
use super::follower::{self, latest_number};
use crate::client::ask_user_id;
use crate::models::{ChatEvent, ChatId, ChatMessage};
use crate::watch::Deliveries;
use crate::{Error, ErrorKind, chats};

impl chats::Resource {
    /// Follows the events of all the account's chats, each once and in order. Await it for the stream.
    pub fn watch(&self) -> ChatWatch {
        ChatWatch {
            chats: self.clone(),
            resume: None,
            poll_interval: Duration::from_secs(5),
            polling_only: false,
        }
    }
}

/// The options of a [`ChatStream`]. Await it to start one.
///
/// Starting finds out whose account it is and, with no checkpoint, marks the present. It fails if
/// those calls do, or if the checkpoint is another account's.
#[derive(Clone, Debug)]
#[must_use = "a watch does nothing unless awaited"]
pub struct ChatWatch {
    pub(super) chats: chats::Resource,
    resume: Option<ChatCheckpoint>,
    pub(super) poll_interval: Duration,
    pub(super) polling_only: bool,
}

impl ChatWatch {
    /// Starts right after `checkpoint`. `None` starts from now.
    pub fn resume(self, checkpoint: impl Into<Option<ChatCheckpoint>>) -> Self {
        Self { resume: checkpoint.into(), ..self }
    }

    /// How often the feed is read while there is no socket: 5 s unless set. It is read at most once
    /// a second, and at least daily.
    pub fn poll_interval(self, interval: Duration) -> Self {
        Self { poll_interval: interval.min(Duration::from_hours(24)), ..self }
    }

    /// Never opens a socket, for networks that cannot keep one. Typing and presence are then missed.
    pub fn polling_only(self, polling_only: bool) -> Self {
        Self { polling_only, ..self }
    }

    async fn start(mut self) -> Result<ChatStream, Error> {
        let closed = self.chats.client.closed();
        let user_id = ask_user_id(&self.chats.client).await?;
        let checkpoint = match self.resume.take() {
            Some(checkpoint) if checkpoint.user_id == user_id => checkpoint,
            Some(_) => {
                return Err(Error::new(ErrorKind::Config, "the checkpoint is another account's"));
            }
            None => ChatCheckpoint::new(user_id, latest_number(&self.chats).await?),
        };
        let follow = |sink| follower::run(self, checkpoint.clone(), sink);
        Ok(ChatStream(Deliveries::spawn(closed, checkpoint.clone(), follow)))
    }
}

impl IntoFuture for ChatWatch {
    type Output = Result<ChatStream, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.start())
    }
}

/// An item of a [`ChatStream`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "nearly every update is the large variant")]
pub enum ChatUpdate {
    /// Something happened.
    Event(ChatEvent),
    /// The server no longer has the events that were next, so some are missed. The stream goes on
    /// from the present; read the chats and any history that you need afresh.
    Reset,
}

impl ChatUpdate {
    /// The new messages in it, each with its chat. This account's own are among them.
    pub fn messages(&self) -> impl Iterator<Item = (&ChatId, &ChatMessage)> {
        let event = match self {
            Self::Event(event) => event.chat_id().map(|chat_id| (chat_id, event.messages())),
            Self::Reset => None,
        };
        event
            .into_iter()
            .flat_map(|(chat_id, messages)| messages.iter().map(move |it| (chat_id, it)))
    }
}

/// One account's chat events. Those with a number come once each, oldest first.
///
/// It listens on a WebSocket, polls while it cannot, and fills every gap from the feed. Network and
/// server faults are `tracing` warnings and never end it. An `Err` is its last item: the login is
/// dead, the account is barred, or the client was closed.
///
/// A slow reader loses nothing that has a number, and neither does dropping a pending `next()`.
/// Dropping the stream closes its socket and ends its task.
#[derive(Debug)]
#[must_use = "dropping the stream stops it"]
pub struct ChatStream(Deliveries<ChatUpdate, ChatCheckpoint>);

impl ChatStream {
    /// The place just after the last update that this stream returned, or where it started.
    pub fn checkpoint(&self) -> &ChatCheckpoint {
        &self.0.checkpoint
    }
}

impl Stream for ChatStream {
    type Item = Result<ChatUpdate, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next(cx)
    }
}
