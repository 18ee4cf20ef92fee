//! The messages that have arrived and are not finished, and the checkpoint that follows from them.

use std::collections::{HashMap, VecDeque};

use super::Context;
use crate::ChatCheckpoint;
use crate::models::ChatId;

/// With this many messages unfinished, or finished behind an unfinished one, no more are taken in.
/// They stay on the server meanwhile.
const CAPACITY: usize = 4096;

pub(super) struct Backlog {
    /// Each chat's unfinished messages, in order. No queue is empty.
    chats: HashMap<ChatId, VecDeque<Unfinished>>,
    /// The chats whose first message is yet to be handed out.
    ready: Vec<ChatId>,
    /// The stream's place.
    read_to: i64,
    checkpoint: ChatCheckpoint,
}

struct Unfinished {
    context: Context,
    /// The stream's place before its event, and after.
    before: i64,
    after: i64,
}

impl Backlog {
    pub(super) fn new(checkpoint: ChatCheckpoint) -> Self {
        let read_to = checkpoint.event_seq();
        Self { chats: HashMap::new(), ready: Vec::new(), read_to, checkpoint }
    }

    pub(super) fn has_room(&self) -> bool {
        let unfinished: usize = self.chats.values().map(VecDeque::len).sum();
        unfinished == 0 || unfinished + self.checkpoint.seen_ahead() < CAPACITY
    }

    /// Takes in the messages of an update that has brought the stream to `read_to`.
    pub(super) fn add(&mut self, messages: impl Iterator<Item = Context>, read_to: i64) {
        for context in messages {
            let queue = self.chats.entry(context.chat_id.clone()).or_default();
            if queue.is_empty() {
                self.ready.push(context.chat_id.clone());
            }
            queue.push_back(Unfinished { context, before: self.read_to, after: read_to });
        }
        self.read_to = read_to;
    }

    /// The messages whose turn has come: at most one of each chat.
    pub(super) fn take_ready(&mut self) -> impl Iterator<Item = Context> {
        let first = |chat_id| Some(self.chats.get(&chat_id)?.front()?.context.clone());
        self.ready.drain(..).filter_map(first)
    }

    /// Strikes out a chat's first message.
    pub(super) fn finish(&mut self, chat_id: &ChatId) {
        let Some(queue) = self.chats.get_mut(chat_id) else { return };
        if let Some(Unfinished { context, after, .. }) = queue.pop_front() {
            self.checkpoint.note(context.message.message_id, after);
        }
        if queue.is_empty() {
            self.chats.remove(chat_id);
        } else {
            self.ready.push(chat_id.clone());
        }
    }

    /// The place before the oldest unfinished message. It names those finished beyond it.
    pub(super) fn checkpoint(&mut self) -> &ChatCheckpoint {
        let unfinished = self.chats.values().filter_map(VecDeque::front);
        self.checkpoint.move_to(unfinished.map(|it| it.before).fold(self.read_to, i64::min));
        &self.checkpoint
    }
}
