//! A message: what it may hold, and the forms in which it is shown.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::bad_request;
use super::chat::Seat;
use super::files::Attachment;
use super::reactions::{Count, Reactions};
use crate::itd::refusal::Refusal;
use crate::itd::world::{Id, World};

/// In UTF-16 code units. This and the next are the site's limits; the server's are unknown.
const MAX_TEXT: usize = 4096;
const MAX_ENTITIES: usize = 50;

pub(super) struct Message {
    pub(super) id: Id,
    pub(super) sender: Id,
    pub(super) draft: Draft,
    pub(super) created_at: Timestamp,
    pub(super) edited_at: Option<Timestamp>,
    pub(super) reactions: Reactions,
    /// Whether it is deleted, for each side.
    pub(super) hidden: [bool; 2],
    /// Whether its recipient has listened to it.
    pub(super) heard: bool,
}

/// What the sender decides.
#[derive(Default)]
pub(super) struct Draft {
    pub(super) content: Content,
    /// The index of the message that it quotes.
    pub(super) reply_to: Option<usize>,
    pub(super) origin: Option<Origin>,
    pub(super) client_id: Option<Uuid>,
}

#[derive(Clone, Default, Serialize)]
pub(super) struct Content {
    pub(super) text: String,
    pub(super) attachments: Vec<Attachment>,
    pub(super) entities: Vec<Entity>,
}

/// Offset and length are in UTF-16 code units.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Entity {
    #[serde(rename = "type")]
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    length: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    post_id: Option<Id>,
}

/// Where a forwarded message was first written.
#[derive(Clone, Serialize)]
pub(super) struct Origin {
    pub(super) forwarded_from_chat: Id,
    pub(super) forwarded_from_msg: Id,
    pub(super) forwarded_from_sender_id: Id,
    pub(super) forwarded_from_name: String,
}

/// A message as one side saw it at one moment.
#[derive(Clone, Serialize)]
pub(super) struct Shown {
    message_id: Id,
    sender_id: Id,
    created_at: Timestamp,
    edited_at: Option<Timestamp>,
    #[serde(flatten)]
    content: Content,
    reactions: Vec<Count>,
    reaction_version: String,
    reply_to: Option<Quote>,
    #[serde(flatten)]
    origin: Option<Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    client_message_id: Option<String>,
}

#[derive(Clone, Serialize)]
struct Quote {
    message_id: Id,
    sender_id: Id,
    sender_name: String,
    text: Option<String>,
}

/// A message as the list of chats shows it.
#[derive(Clone, Serialize)]
pub(super) struct Preview {
    id: Id,
    text: String,
    sender_id: Id,
    at: Timestamp,
    attachment_filename: Option<String>,
    attachment_count: usize,
}

impl Content {
    pub(super) fn check(&self) -> Result<(), Refusal> {
        let units = self.text.encode_utf16().count();
        if units > MAX_TEXT || self.entities.len() > MAX_ENTITIES {
            return Err(bad_request("A message may have 4096 UTF-16 units and 50 entities"));
        }
        if !self.entities.iter().all(|entity| entity.fits(units)) {
            return Err(bad_request("An entity is unknown, incomplete or outside the text"));
        }
        let has_card = self.entities.iter().any(|entity| entity.kind == "post");
        if self.text.trim().is_empty() && self.attachments.is_empty() && !has_card {
            return Err(bad_request("A message needs text, an attachment or a post"));
        }
        Ok(())
    }
}

impl Entity {
    fn fits(&self, units: usize) -> bool {
        let range = self.offset.zip(self.length);
        let inside =
            range.is_some_and(|(at, length)| length > 0 && at.saturating_add(length) <= units);
        match &*self.kind {
            "bold" | "italic" | "underline" | "strike" | "code" | "spoiler" => inside,
            "text_link" => inside && self.url.is_some(),
            "post" => self.post_id.is_some(),
            _ => false,
        }
    }
}

impl Message {
    pub(super) fn preview(&self) -> Preview {
        let Content { text, attachments, .. } = &self.draft.content;
        Preview {
            id: self.id.clone(),
            text: text.clone(),
            sender_id: self.sender.clone(),
            at: self.created_at,
            attachment_filename: attachments.first().and_then(|file| file.details.filename.clone()),
            attachment_count: attachments.len(),
        }
    }
}

impl World {
    pub(super) fn show_message(&self, seat: Seat, index: usize) -> Shown {
        let messages = &self.messenger.chat(seat).messages;
        let message = &messages[index];
        let quote = |quoted: &Message| Quote {
            message_id: quoted.id.clone(),
            sender_id: quoted.sender.clone(),
            sender_name: self.accounts[&quoted.sender].display_name.clone(),
            text: (!quoted.hidden[seat.side]).then(|| quoted.draft.content.text.clone()),
        };
        let own_id =
            message.draft.client_id.filter(|_| message.sender == self.messenger[seat].user);
        Shown {
            message_id: message.id.clone(),
            sender_id: message.sender.clone(),
            created_at: message.created_at,
            edited_at: message.edited_at,
            content: message.draft.content.clone(),
            reactions: message.reactions.counts(seat),
            reaction_version: message.reactions.version(),
            reply_to: message.draft.reply_to.map(|index| quote(&messages[index])),
            origin: message.draft.origin.clone(),
            client_message_id: own_id.map(|id| id.to_string()),
        }
    }
}
