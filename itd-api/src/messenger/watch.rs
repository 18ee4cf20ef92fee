//! Chat events as one stream that survives dropped sockets and restarts.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::Stream;
use itd_runtime::BoxFuture;
use jiff::Timestamp;

use super::follower::{self, latest_number};
use super::{ChatCheckpoint, history};
use crate::client::ask_user_id;
use crate::models::{ChatEvent, ChatId, ChatMessage, UserId};
use crate::streams::{Deliveries, Probe, Start, foreign_checkpoint};
use crate::{Error, UnreadableItem, chats};

impl chats::Resource {
    /// Follows the events of all the account's chats, each once and in order. Await it for the stream.
    pub fn watch(&self) -> ChatWatch {
        ChatWatch {
            chats: self.clone(),
            start: Start::Default,
            poll_interval: Duration::from_secs(5),
            polling_only: false,
            probe: Probe::default(),
        }
    }
}

/// The options of a [`ChatStream`]. Await it to start one.
///
/// If the client has a `state_dir`, the stream keeps its checkpoint there, and goes on from it.
/// With no checkpoint it starts from now. Starting fails if the server cannot be asked, or if the
/// checkpoint is damaged, in use or another account's.
#[derive(Clone, Debug)]
#[must_use = "a watch does nothing unless awaited"]
pub struct ChatWatch {
    pub(super) chats: chats::Resource,
    pub(crate) start: Start<ChatCheckpoint>,
    pub(super) poll_interval: Duration,
    pub(super) polling_only: bool,
    pub(crate) probe: Probe,
}

impl ChatWatch {
    /// Keeps the checkpoint in this file, in place of the client's `state_dir`.
    pub fn checkpoint_file(self, path: impl Into<PathBuf>) -> Self {
        Self { start: Start::File(path.into()), ..self }
    }

    /// Starts right after `checkpoint`, or with `None` from now, and leaves the keeping to you.
    pub fn resume(self, checkpoint: impl Into<Option<ChatCheckpoint>>) -> Self {
        Self { start: Start::Given(checkpoint.into()), ..self }
    }

    /// How often the feed is read while there is no socket: 5 s unless set. It is read at most once
    /// a second, and at least daily.
    pub fn poll_interval(self, interval: Duration) -> Self {
        Self { poll_interval: interval.min(Duration::from_hours(24)), ..self }
    }

    /// Never opens a socket, for networks that cannot keep one. Typing and presence come only on one.
    pub fn polling_only(self, polling_only: bool) -> Self {
        Self { polling_only, ..self }
    }

    /// Starts the follower for the account that is signed in.
    pub(crate) async fn follow(
        self,
        user_id: UserId,
    ) -> Result<Deliveries<ChatUpdate, ChatCheckpoint>, Error> {
        let closed = self.chats.client.closed();
        let (stored, file) = self.start.load(&self.chats.client, Some(&user_id)).await?;
        let is_resumed = stored.is_some();
        let checkpoint = match stored {
            Some(checkpoint) if *checkpoint.user_id() == user_id => checkpoint,
            Some(checkpoint) => return Err(foreign_checkpoint(checkpoint.user_id())),
            None => {
                let now = follower::now(&self.chats);
                ChatCheckpoint::new(user_id, latest_number(&self.chats).await?, now)
            }
        };
        let follow = |sink| follower::run(self, checkpoint.clone(), is_resumed, sink);
        Deliveries::spawn(closed, checkpoint.clone(), follow).kept_in(file).await
    }

    /// The present place, and from the chats' histories the messages dated `time` or later.
    pub(crate) async fn messages_since(
        &self,
        user_id: UserId,
        time: Timestamp,
    ) -> Result<(ChatCheckpoint, Vec<ChatUpdate>), Error> {
        let began = follower::now(&self.chats);
        let mut checkpoint = ChatCheckpoint::new(user_id, latest_number(&self.chats).await?, time);
        let recovery = history::recover(&self.chats, &checkpoint).await?;
        let mut updates = recovery.shortfalls;
        updates.extend(recovery.messages.into_iter().map(|it| it.deliver(&mut checkpoint, began)));
        Ok((checkpoint, updates))
    }
}

impl IntoFuture for ChatWatch {
    type Output = Result<ChatStream, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let user_id = ask_user_id(&self.chats.client).await?;
            self.follow(user_id).await.map(ChatStream)
        })
    }
}

/// An item of a [`ChatStream`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "nearly every update is the large variant")]
pub enum ChatUpdate {
    /// Something happened.
    Event(ChatEvent),
    /// A message or an event lacks something essential, such as its id or its sender.
    #[non_exhaustive]
    Unreadable {
        /// Its chat, if that could be read.
        chat_id: Option<ChatId>,
        /// Its JSON, and what is wrong with it.
        item: UnreadableItem,
    },
    /// The feed, asked twice, has no event with these numbers.
    Gap(RangeInclusive<i64>),
    /// Missed messages were looked for in a history that the server would not show whole.
    #[non_exhaustive]
    HistoryCutShort {
        /// Its chat, or `None` for the list of chats.
        chat_id: Option<ChatId>,
        /// The server's error, in words.
        reason: String,
    },
    /// The server has lost the events that were next. The messages that the chats' histories have
    /// of that time were delivered before this; edits, reactions and the like are gone.
    Reset,
}

impl ChatUpdate {
    /// The new messages in it, each with its chat. This account's own are among them.
    pub fn messages(&self) -> impl Iterator<Item = (&ChatId, &ChatMessage)> {
        let event = match self {
            Self::Event(event) => Some(event),
            _ => None,
        };
        let chat_id = event.and_then(ChatEvent::chat_id);
        let messages = event.map(ChatEvent::messages).unwrap_or_default();
        messages.iter().filter_map(move |message| Some((chat_id?, message)))
    }

    /// What the stream could not deliver, in words for the owner. `None` for an event.
    pub fn missed(&self) -> Option<String> {
        Some(match self {
            Self::Event(_) => return None,
            Self::Unreadable { chat_id: Some(chat_id), item } => {
                format!("something in the chat {:?} cannot be read: {item}", chat_id.as_str())
            }
            Self::Unreadable { chat_id: None, item } => {
                format!("a chat event cannot be read: {item}")
            }
            Self::Gap(numbers) => {
                format!("the server has no chat events {} to {}", numbers.start(), numbers.end())
            }
            Self::HistoryCutShort { chat_id: Some(chat_id), reason } => {
                format!("messages of the chat {:?} may be missing: {reason}", chat_id.as_str())
            }
            Self::HistoryCutShort { chat_id: None, reason } => {
                format!("the messages of some chats may be missing: {reason}")
            }
            Self::Reset => "the server has lost chat events; the messages that the chats' \
                            histories have of that time were read from there"
                .to_owned(),
        })
    }
}

/// One account's chat events. Those with a number come once each, oldest first.
///
/// It listens on a WebSocket, polls while it cannot, and fills every gap from the feed. It outlasts
/// faults of the network and the server. An `Err` is its last item: the login is dead, the account
/// is barred, the client was closed, or the checkpoint cannot be saved.
///
/// A slow reader loses nothing that has a number, and neither does dropping a pending `next()`.
/// Dropping the stream closes its socket and ends its task.
#[derive(Debug)]
#[must_use = "dropping the stream stops it"]
pub struct ChatStream(Deliveries<ChatUpdate, ChatCheckpoint>);

impl ChatStream {
    /// The place just after the last update that this stream returned, or where it started.
    pub fn checkpoint(&self) -> &ChatCheckpoint {
        self.0.checkpoint()
    }

    /// Saves the checkpoint, if the stream keeps it in a file. Asking for the next update does so
    /// too, so call this only before you stop reading.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`](crate::ErrorKind::Storage) if the file cannot be written.
    pub async fn save(&mut self) -> Result<(), Error> {
        self.0.save().await
    }
}

impl Stream for ChatStream {
    type Item = Result<ChatUpdate, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next(cx)
    }
}
