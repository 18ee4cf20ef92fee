//! What a test can do in the messenger, and to it.

use bytes::Bytes;

use super::files::{Attachment, Details};
use super::message::{Content, Draft, Message};
use super::{bad_request, not_found};
use crate::itd::refusal::Refusal;
use crate::itd::world::{Id, World};
use crate::{Error, File, ItdMock, User};

/// A message of a chat, as it stood when it was asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChatMessage {
    /// Its id.
    pub id: String,
    /// Its sender's username.
    pub sender: String,
    /// Its text.
    pub text: String,
    /// The id of the message that it quotes.
    pub reply_to: Option<String>,
    /// Its files.
    pub attachments: Vec<File>,
    /// Whether its recipient has marked it as read.
    pub read: bool,
}

impl World {
    /// Sends messages as one event, and returns their ids.
    fn write(
        &mut self,
        from: &Id,
        to: &Id,
        contents: Vec<Content>,
    ) -> Result<Vec<String>, Refusal> {
        contents.first().ok_or(bad_request("There is nothing to send"))?;
        contents.iter().try_for_each(Content::check)?;
        let seat = self.open_chat(from, to)?;
        let drafts = contents.into_iter().map(|content| Draft { content, ..Draft::default() });
        let (first, _) = self.deliver(seat, drafts.collect());
        Ok(self.messenger.chat(seat).messages[first..].keys().map(Id::to_string).collect())
    }

    pub(in crate::itd) fn write_texts(
        &mut self,
        from: &Id,
        to: &Id,
        texts: &[&str],
    ) -> Result<Vec<String>, Refusal> {
        let content = |text: &&str| Content { text: (*text).to_owned(), ..Content::default() };
        self.write(from, to, texts.iter().map(content).collect())
    }
}

impl User {
    /// Sends a message and returns its id. The first one opens the chat, and so reaches `to`
    /// inside `chat_created`.
    pub fn send_message(&self, to: &User, text: &str) -> Result<String, Error> {
        Ok(self.send_messages(to, &[text])?.remove(0))
    }

    /// Sends messages as one event that takes a number for each, and returns their ids.
    pub fn send_messages(&self, to: &User, texts: &[&str]) -> Result<Vec<String>, Error> {
        Ok(self.itd.world().write_texts(&self.id, &to.id, texts)?)
    }

    /// Sends a message that has a file and no text, and returns the message's id.
    pub fn send_file(
        &self,
        to: &User,
        name: &str,
        mime_type: &str,
        bytes: impl Into<Bytes>,
    ) -> Result<String, Error> {
        let details = Details::named(name);
        let blob = bytes.into().into();
        let mut world = self.itd.world();
        let file = world.messenger.add_file(self.id.clone(), mime_type.to_owned(), details, blob);
        let content = Content { attachments: vec![file], ..Content::default() };
        Ok(world.write(&self.id, &to.id, vec![content])?.remove(0))
    }

    /// Shows on the sockets of `to` that this user is typing. Fails if the two have no chat.
    pub fn show_typing(&self, to: &User) -> Result<(), Error> {
        let messenger = &mut self.itd.world().messenger;
        let seat = messenger.seat_facing(&self.id, &to.id).ok_or(not_found("No such chat"))?;
        messenger.show_action(seat, "typing", None);
        Ok(())
    }

    /// The id of the chat with `other`, if it is in this user's list.
    pub fn chat_with(&self, other: &User) -> Option<String> {
        let messenger = &self.itd.world().messenger;
        let seat = messenger.seat_facing(&self.id, &other.id)?;
        messenger[seat].listed.then(|| messenger.chat(seat).id.to_string())
    }

    /// The messages that this user sees in the chat with `other`, oldest first.
    pub fn messages_with(&self, other: &User) -> Vec<ChatMessage> {
        let world = self.itd.world();
        let messenger = &world.messenger;
        let Some(seat) = messenger.seat_facing(&self.id, &other.id) else { return Vec::new() };
        let file = |file: &Attachment| File {
            id: file.file_id.to_string(),
            name: file.details.filename.clone().unwrap_or_default(),
            mime_type: file.mime.clone(),
            size: file.size_plain,
        };
        let snapshot =
            |(index, Message { id, sender, draft, .. }): (usize, &Message)| ChatMessage {
                id: id.to_string(),
                sender: world.accounts[sender].username.clone(),
                text: draft.content.text.clone(),
                reply_to: draft.reply_to.map(|at| messenger.chat(seat).messages[at].id.to_string()),
                attachments: draft.content.attachments.iter().map(file).collect(),
                read: messenger
                    .has_read(if *sender == self.id { seat.opposite() } else { seat }, index),
            };
        messenger.visible(seat).map(snapshot).collect()
    }

    /// The number of the user's latest chat event.
    pub fn event_seq(&self) -> u64 {
        self.itd.world().messenger.event_seq(&self.id)
    }

    /// Uses up numbers of the user's log with no event for them. The feed's cursor then passes its
    /// last event, and the socket's next frame follows a gap.
    pub fn skip_event_numbers(&self, numbers: u32) {
        self.itd.world().messenger.logs.entry(self.id.clone()).or_default().skip(numbers);
    }
}

impl ItdMock {
    /// Forgets all chats, the demo user's first two included, and their events.
    pub fn clear_chats(&self) {
        self.state.world().messenger.chats.clear();
        self.forget_events();
    }

    /// Forgets every account's events so far. The feed answers an older cursor with
    /// `reset_required`.
    pub fn forget_events(&self) {
        self.state.world().messenger.logs.values_mut().for_each(|log| log.forget());
    }

    /// How many of the messenger's sockets are open.
    pub fn open_sockets(&self) -> usize {
        self.state.world().messenger.sockets.count()
    }

    /// Breaks every open socket with no close frame, after what it has been sent so far.
    pub fn drop_sockets(&self) {
        let mut world = self.state.world();
        world.messenger.sockets.drop_all();
        world.tend_sockets();
    }

    /// Leaves the open sockets open, but sends nothing more on them, not even `pong`. Later
    /// sockets work as usual.
    pub fn silence_sockets(&self) {
        self.state.world().messenger.sockets.silence_all();
    }

    /// Loses the next `count` numbered events that would go to a socket. The feed still has them.
    pub fn lose_frames(&self, count: u32) {
        self.state.world().messenger.sockets.to_lose = count;
    }

    /// Lets `edit` change each numbered event on its way to a socket. The feed has it unchanged.
    /// `edit` runs under a lock, and must not use the mock.
    pub fn edit_frames(&self, edit: impl FnMut(&mut serde_json::Value) + Send + 'static) {
        self.state.world().messenger.sockets.edit = Some(Box::new(edit));
    }

    /// Sends twice each of the next `count` numbered events that go to a socket.
    pub fn repeat_frames(&self, count: u32) {
        self.state.world().messenger.sockets.to_repeat = count;
    }

    /// Makes each of the next `count` numbered events that go to a socket also cover the numbers of
    /// the event before it. If both bring messages to one chat, the frame has those of both.
    pub fn overlap_frames(&self, count: u32) {
        self.state.world().messenger.sockets.to_overlap = count;
    }
}
