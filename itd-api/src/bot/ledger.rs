//! All that a bot must remember, and the entries by which it changes. It does no I/O.
//!
//! The types here are the journal's stored format.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::models::{ChatId, ChatMessage, CommentId, Notification, UserId};
use crate::{ChatCheckpoint, Checkpoint};

/// How long a conversation with no state is remembered after the bot's last reply in it.
const REMEMBERED_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);
/// The most ids of replies with one date that are kept.
const TIES: usize = 16;

/// A chat's state, unless that is the default.
pub(super) type StateJson = Option<Box<RawValue>>;

/// What is handled in order: a chat's messages, or one person's mentions.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Conversation {
    Chat(ChatId),
    Mentions(Option<UserId>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Incoming {
    Message {
        chat_id: ChatId,
        #[serde(deserialize_with = "read_stored_message")]
        message: ChatMessage,
        /// Whether it opens a stranger's chat that has yet to be accepted.
        is_request: bool,
    },
    Mention(Notification),
}

/// A model writes the names of its odd details, and takes them for an unknown key when it reads
/// them. Without them, a forward with an odd origin would pass for its sender's own words.
fn read_stored_message<'de, D: Deserializer<'de>>(json: D) -> Result<ChatMessage, D::Error> {
    let mut message = ChatMessage::deserialize(json)?;
    if let Some(names) = message.unknown.remove("unreadable_fields") {
        message.unreadable_fields.extend(Vec::deserialize(names).unwrap_or_default());
    }
    Ok(message)
}

/// How far one of a handler's replies has come.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ReplyRecord {
    /// It may have left.
    Begun { text: String },
    /// It has arrived, and `result` is what the handler got.
    Sent { text: String, id: String, at: Option<Timestamp>, result: Box<RawValue> },
}

/// The bot's latest reply in a conversation. Only a later one can be a reply that is in doubt.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct LatestReply {
    pub(super) at: Option<Timestamp>,
    /// Its id last, and before it those of replies with the same date.
    pub(super) ids: Vec<String>,
}

/// What outlasts a conversation's messages.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Memory {
    state: StateJson,
    latest_reply: LatestReply,
    /// The site may tell of one comment twice: as a comment, and as a mention.
    latest_comment: Option<CommentId>,
}

/// One change, which is stored whole or not at all.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    /// The chat stream has come this far, and brought these.
    Chats {
        checkpoint: ChatCheckpoint,
        incoming: Vec<Arc<Incoming>>,
    },
    Notifications {
        checkpoint: Checkpoint,
        incoming: Vec<Arc<Incoming>>,
    },
    /// News of the reply number `index` to the message or mention with the id `to`.
    Reply {
        conversation: Conversation,
        to: String,
        index: usize,
        record: ReplyRecord,
    },
    /// The handler of the conversation's first message has failed, and will run again. The replies
    /// numbered below `first_reply` are those of its failed runs.
    Rerun {
        conversation: Conversation,
        first_reply: usize,
    },
    /// The handler of the conversation's first message may have made so many `more` writes that must
    /// not be repeated. One that turns out to have done nothing is taken off again.
    Writes {
        conversation: Conversation,
        more: i32,
    },
    /// The conversation's first message is finished, and has left this state.
    Finished {
        conversation: Conversation,
        state: StateJson,
    },
    /// In a snapshot only.
    Waiting(Arc<Incoming>),
    Memory {
        conversation: Conversation,
        memory: Memory,
    },
}

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) chats: Option<ChatCheckpoint>,
    pub(super) notifications: Option<Checkpoint>,
    /// None is empty.
    queues: BTreeMap<Conversation, Queue>,
    /// How many they hold in all.
    unfinished: usize,
    memories: BTreeMap<Conversation, Memory>,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Arc<Incoming>>,
    /// The replies to the first, by number.
    replies: BTreeMap<usize, ReplyRecord>,
    /// Those numbered below this were made by runs that failed.
    first_reply: usize,
    /// How many other writes its handler may have made.
    writes: i32,
}

impl Ledger {
    pub(super) fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Chats { checkpoint, incoming } => {
                self.chats = Some(checkpoint);
                incoming.into_iter().for_each(|it| self.receive(it));
            }
            Entry::Notifications { checkpoint, incoming } => {
                self.notifications = Some(checkpoint);
                incoming.into_iter().for_each(|it| self.receive(it));
            }
            Entry::Reply { conversation, to, index, record } => {
                self.note_reply(conversation, &to, index, record);
            }
            Entry::Rerun { conversation, first_reply } => {
                if let Some(queue) = self.queues.get_mut(&conversation) {
                    queue.first_reply = first_reply;
                }
            }
            Entry::Writes { conversation, more } => {
                if let Some(queue) = self.queues.get_mut(&conversation) {
                    queue.writes = queue.writes.saturating_add(more);
                }
            }
            Entry::Finished { conversation, state } => self.finish(conversation, state),
            Entry::Waiting(incoming) => self.enqueue(incoming),
            Entry::Memory { conversation, memory } => {
                self.memories.insert(conversation, memory);
            }
        }
    }

    fn receive(&mut self, incoming: Arc<Incoming>) {
        if let Incoming::Mention(notification) = &*incoming
            && let Some(comment) = notification.comment_id()
        {
            let memory = self.memories.entry(incoming.conversation()).or_default();
            if memory.latest_comment.replace(comment.clone()) == Some(comment) {
                return;
            }
        }
        self.enqueue(incoming);
    }

    fn enqueue(&mut self, incoming: Arc<Incoming>) {
        self.queues.entry(incoming.conversation()).or_default().waiting.push_back(incoming);
        self.unfinished += 1;
    }

    fn note_reply(
        &mut self,
        conversation: Conversation,
        to: &str,
        index: usize,
        record: ReplyRecord,
    ) {
        if let ReplyRecord::Sent { id, at, .. } = &record {
            self.memories.entry(conversation.clone()).or_default().latest_reply.replace(id, *at);
        }
        if let Some(queue) = self.queues.get_mut(&conversation)
            && queue.waiting.front().is_some_and(|first| first.id() == to)
        {
            queue.replies.insert(index, record);
        }
    }

    fn finish(&mut self, conversation: Conversation, state: StateJson) {
        let Some(queue) = self.queues.get_mut(&conversation) else { return };
        queue.waiting.pop_front();
        queue.replies.clear();
        queue.first_reply = 0;
        queue.writes = 0;
        if queue.waiting.is_empty() {
            self.queues.remove(&conversation);
        }
        self.unfinished -= 1;
        self.memories.entry(conversation).or_default().state = state;
    }

    /// Forgets the conversations that have no state and have long been quiet.
    pub(super) fn prune(&mut self, now: Timestamp) {
        self.memories.retain(|conversation, memory| {
            // One that has no date is kept.
            let is_recent = |at| now.duration_since(at) < REMEMBERED_FOR;
            let reply = &memory.latest_reply;
            let has_recent_reply = !reply.ids.is_empty() && reply.at.is_none_or(is_recent);
            memory.state.is_some() || has_recent_reply || self.queues.contains_key(conversation)
        });
    }

    /// The fewest entries that make this ledger from an empty one.
    pub(super) fn snapshot(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        if let Some(checkpoint) = self.chats.clone() {
            entries.push(Entry::Chats { checkpoint, incoming: Vec::new() });
        }
        if let Some(checkpoint) = self.notifications.clone() {
            entries.push(Entry::Notifications { checkpoint, incoming: Vec::new() });
        }
        for (conversation, Queue { waiting, replies, first_reply, writes }) in &self.queues {
            entries.extend(waiting.iter().cloned().map(Entry::Waiting));
            let to = waiting.front().map_or("", |first| first.id());
            entries.extend(replies.iter().map(|(&index, record)| Entry::Reply {
                conversation: conversation.clone(),
                to: to.to_owned(),
                index,
                record: record.clone(),
            }));
            if *first_reply > 0 {
                let conversation = conversation.clone();
                entries.push(Entry::Rerun { conversation, first_reply: *first_reply });
            }
            if *writes > 0 {
                entries.push(Entry::Writes { conversation: conversation.clone(), more: *writes });
            }
        }
        entries.extend(self.memories.iter().map(|(conversation, memory)| Entry::Memory {
            conversation: conversation.clone(),
            memory: memory.clone(),
        }));
        entries
    }

    pub(super) fn unfinished(&self) -> usize {
        self.unfinished
    }

    /// The first unfinished one of each conversation.
    pub(super) fn firsts(&self) -> impl Iterator<Item = (&Conversation, &Arc<Incoming>)> {
        self.queues.iter().filter_map(|(key, queue)| Some((key, queue.waiting.front()?)))
    }

    pub(super) fn first(&self, conversation: &Conversation) -> Option<Arc<Incoming>> {
        self.queues.get(conversation)?.waiting.front().cloned()
    }

    /// Whether another run of the handler of its first message might repeat a write.
    pub(super) fn has_written(&self, conversation: &Conversation) -> bool {
        self.queues.get(conversation).is_some_and(|queue| queue.writes > 0)
    }

    /// The entry to store before a handler that has failed runs again, unless it changes nothing.
    pub(super) fn rerun(&self, conversation: &Conversation) -> Option<Entry> {
        let queue = self.queues.get(conversation)?;
        let (last, _) = queue.replies.range(queue.first_reply..).next_back()?;
        Some(Entry::Rerun { conversation: conversation.clone(), first_reply: last + 1 })
    }

    /// The number of a reply with this text, in a run that has `taken` some already.
    ///
    /// A run that failed went another way, so its reply counts only for the same text. One that a
    /// crash cut off went the same way, so its replies count in their order, whatever their wording.
    pub(super) fn reply_number(
        &self,
        conversation: &Conversation,
        text: &str,
        taken: &BTreeSet<usize>,
    ) -> usize {
        let Some(queue) = self.queues.get(conversation) else { return taken.len() };
        let mut of_failed_runs = queue.replies.range(..queue.first_reply);
        match of_failed_runs.find(|&(index, it)| it.text() == text && !taken.contains(index)) {
            Some((&index, _)) => index,
            None => queue.first_reply + taken.range(queue.first_reply..).count(),
        }
    }

    pub(super) fn reply(&self, conversation: &Conversation, index: usize) -> Option<ReplyRecord> {
        self.queues.get(conversation)?.replies.get(&index).cloned()
    }

    pub(super) fn latest_reply(&self, conversation: &Conversation) -> LatestReply {
        self.memories.get(conversation).map(|it| it.latest_reply.clone()).unwrap_or_default()
    }

    pub(super) fn state(&self, conversation: &Conversation) -> StateJson {
        self.memories.get(conversation)?.state.clone()
    }

    pub(super) fn states(&self) -> impl Iterator<Item = &RawValue> {
        self.memories.values().filter_map(|memory| memory.state.as_deref())
    }
}

impl ReplyRecord {
    fn text(&self) -> &str {
        let (Self::Begun { text } | Self::Sent { text, .. }) = self;
        text
    }
}

impl LatestReply {
    fn replace(&mut self, id: &str, at: Option<Timestamp>) {
        if at.is_some() && at != self.at {
            self.at = at;
            self.ids.clear();
        }
        if self.ids.len() == TIES {
            self.ids.remove(0);
        }
        self.ids.push(id.to_owned());
    }

    /// Whether the reply with this id and date is the latest, or came before it.
    pub(super) fn covers(&self, id: &str, at: Timestamp) -> bool {
        self.ids.iter().any(|known| known == id) || self.at.is_some_and(|latest| at < latest)
    }
}

impl Incoming {
    pub(super) fn conversation(&self) -> Conversation {
        match self {
            Self::Message { chat_id, .. } => Conversation::Chat(chat_id.clone()),
            Self::Mention(it) => Conversation::Mentions(it.sender().map(|it| it.id.clone())),
        }
    }

    pub(super) fn id(&self) -> &str {
        match self {
            Self::Message { message, .. } => message.message_id.as_str(),
            Self::Mention(it) => it.id.as_str(),
        }
    }

    pub(super) fn text(&self) -> &str {
        match self {
            Self::Message { message, .. } => &message.text,
            Self::Mention(it) => it.preview.as_deref().unwrap_or_default(),
        }
    }

    pub(super) fn created_at(&self) -> Timestamp {
        match self {
            Self::Message { message, .. } => *message.created_at,
            Self::Mention(it) => *it.created_at,
        }
    }
}

impl fmt::Display for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chat(chat_id) => write!(f, "the chat {chat_id}"),
            Self::Mentions(Some(user_id)) => write!(f, "the mentions by the user {user_id}"),
            Self::Mentions(None) => f.write_str("the mentions that name no sender"),
        }
    }
}
