//! Writing messages: sending, forwarding and editing.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::chat::Seat;
use super::event::{Event, Numbers};
use super::files::Attachment;
use super::message::{Content, Draft, Entity, Message, Origin};
use super::reactions::Reactions;
use super::{bad_request, denied};
use crate::call::Call;
use crate::itd::refusal::Refusal;
use crate::itd::wire::{Answer, body, created, ok};
use crate::itd::world::{Id, World, new_id};

/// How far the time in a `client_message_id` may be from now. The real figure is unknown.
const FRESH: SignedDuration = SignedDuration::from_mins(5);

/// The body of a send or an edit.
#[derive(Deserialize)]
struct Written {
    text: String,
    attachments: Option<Vec<Id>>,
    entities: Option<Vec<Entity>>,
    reply_to_id: Option<Id>,
    client_message_id: Option<String>,
}

impl World {
    /// Adds messages to a chat and tells both sides. Returns the first one's index, and the
    /// numbers that they took in the sender's log.
    pub(super) fn deliver(&mut self, from: Seat, drafts: Vec<Draft>) -> (usize, Numbers) {
        let messenger = &mut self.messenger;
        let first = messenger.chat(from).messages.len();
        messenger.configure(from, |settings| settings.is_request = false);
        messenger.activity += 1;
        messenger.chat_mut(from).activity = messenger.activity;
        for (index, draft) in (first..).zip(drafts) {
            messenger[from].sent.extend(draft.client_id.map(|id| (id, index)));
            messenger.share(from, &draft.content.attachments);
            let message = Message {
                id: new_id(),
                sender: messenger[from].user.clone(),
                draft,
                created_at: self.now,
                edited_at: None,
                reactions: Reactions::default(),
                hidden: [false; 2],
                heard: false,
            };
            messenger.chat_mut(from).messages.insert(message.id.clone(), message);
        }
        let [_, numbers] = [from.opposite(), from].map(|seat| {
            let new = first..self.messenger.chat(seat).messages.len();
            let messages = new.map(|index| self.show_message(seat, index)).collect();
            let event = match std::mem::replace(&mut self.messenger[seat].listed, true) {
                false => Event::ChatCreated { chat: Box::new(self.summary(seat)), messages },
                true if seat == from => Event::OwnMessages { messages },
                true => Event::arrival(messages),
            };
            self.messenger.tell(seat, event)
        });
        (first, numbers)
    }

    /// `old` with what a request writes over it.
    fn content(&self, me: &Id, written: Written, old: Content) -> Result<Content, Refusal> {
        let files = |ids: Vec<Id>| ids.iter().map(|id| self.messenger.attachment(me, id)).collect();
        let content = Content {
            text: written.text,
            attachments: written.attachments.map_or(Ok(old.attachments), files)?,
            entities: written.entities.unwrap_or(old.entities),
        };
        content.check().map(|()| content)
    }

    /// Reads a `client_message_id`, and finds the message that it has made already, if any.
    fn client_id(&self, seat: Seat, text: &str) -> Result<(Uuid, Option<usize>), Refusal> {
        let id = Uuid::try_parse(text).ok().filter(|id| id.get_version_num() == 7);
        let id = id.ok_or(bad_request("client_message_id must be a UUID v7"))?;
        let known = self.messenger[seat].sent.get(&id).copied();
        // Its first 48 bits are Unix milliseconds.
        let made = Timestamp::from_millisecond((id.as_u128() >> 80) as i64);
        if known.is_none() && !made.is_ok_and(|made| self.now.duration_since(made).abs() <= FRESH) {
            return Err(bad_request("client_message_id is stale or clock is incorrect"));
        }
        Ok((id, known))
    }

    fn send(&mut self, seat: Seat, call: &Call, name_chat: bool) -> Answer {
        #[derive(Serialize)]
        struct Sent<'a> {
            #[serde(skip_serializing_if = "Option::is_none")]
            chat_id: Option<&'a Id>,
            message_id: &'a Id,
            #[serde(skip_serializing_if = "Option::is_none")]
            client_message_id: Option<String>,
            created_at: Timestamp,
            attachments: &'a [Attachment],
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            replayed: bool,
            #[serde(flatten)]
            numbers: Option<Numbers>,
        }

        let mut written: Written = body(call)?;
        let client_message_id = written.client_message_id.take();
        let read = client_message_id.as_deref().map(|text| self.client_id(seat, text));
        let (client_id, known) = read.transpose()?.unzip();
        let (index, numbers) = match known.flatten() {
            Some(index) => (index, None),
            None => {
                let quoted = written.reply_to_id.as_ref().map(|id| self.messenger.find(seat, id));
                let reply_to = quoted.transpose()?;
                let content =
                    self.content(&self.messenger[seat].user, written, Content::default())?;
                let draft = Draft { content, reply_to, origin: None, client_id };
                let (index, numbers) = self.deliver(seat, vec![draft]);
                (index, Some(numbers))
            }
        };
        let chat = self.messenger.chat(seat);
        let message = &chat.messages[index];
        created(Sent {
            chat_id: name_chat.then_some(&chat.id),
            message_id: &message.id,
            client_message_id,
            created_at: message.created_at,
            attachments: &message.draft.content.attachments,
            replayed: numbers.is_none(),
            numbers,
        })
    }

    /// A copy of a message to forward. A forward of a forward names the first author.
    fn copy(&self, source: Seat, index: usize, client_id: Option<Uuid>) -> Draft {
        let chat = self.messenger.chat(source);
        let Message { id, sender, draft, .. } = &chat.messages[index];
        let origin = draft.origin.clone().unwrap_or_else(|| Origin {
            forwarded_from_chat: chat.id.clone(),
            forwarded_from_msg: id.clone(),
            forwarded_from_sender_id: sender.clone(),
            forwarded_from_name: self.accounts[sender].display_name.clone(),
        });
        Draft { content: draft.content.clone(), reply_to: None, origin: Some(origin), client_id }
    }
}

pub(in crate::itd) fn send(world: &mut World, call: &Call) -> Answer {
    world.send(world.seat(call)?, call, false)
}

pub(in crate::itd) fn send_to_user(world: &mut World, call: &Call) -> Answer {
    let seat = world.open_chat(&world.caller(call)?, call.target())?;
    world.send(seat, call, true)
}

/// A message that the caller cannot see fails by itself; a bad client id fails them all.
pub(in crate::itd) fn forward(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        source_chat_id: Id,
        message_ids: Vec<Id>,
        client_message_ids: Option<HashMap<Id, String>>,
    }

    #[derive(Serialize)]
    struct Forwarded<'a> {
        source_message_id: Id,
        message_id: &'a Id,
        created_at: Timestamp,
        #[serde(flatten)]
        origin: &'a Option<Origin>,
    }

    #[derive(Serialize)]
    struct Failed {
        source_message_id: Id,
    }

    #[derive(Serialize)]
    struct Outcome<'a> {
        ok: Vec<Forwarded<'a>>,
        failed: Vec<Failed>,
        #[serde(flatten)]
        numbers: Option<Numbers>,
    }

    let seat = world.seat(call)?;
    let Body { source_chat_id, message_ids, client_message_ids } =
        body(call).map_err(|_| bad_request("Malformed body"))?;
    let source = world.messenger.seat(&world.messenger[seat].user, &source_chat_id)?;
    let next = world.messenger.chat(seat).messages.len();
    let mut drafts = Vec::new();
    let mut made = Vec::new();
    let mut failed = Vec::new();
    for id in message_ids {
        let given = client_message_ids.as_ref().and_then(|ids| ids.get(&id));
        let (client_id, known) = given.map(|it| world.client_id(seat, it)).transpose()?.unzip();
        match (known.flatten(), world.messenger.find(source, &id)) {
            (Some(index), _) => made.push((id, index)),
            (None, Ok(index)) => {
                made.push((id, next + drafts.len()));
                drafts.push(world.copy(source, index, client_id));
            }
            (None, Err(_)) => failed.push(Failed { source_message_id: id }),
        }
    }
    let numbers = (!drafts.is_empty()).then(|| world.deliver(seat, drafts).1);
    let forwarded = |(source_message_id, index): (Id, usize)| {
        let Message { id, created_at, draft, .. } = &world.messenger.chat(seat).messages[index];
        Forwarded {
            source_message_id,
            message_id: id,
            created_at: *created_at,
            origin: &draft.origin,
        }
    };
    created(Outcome { ok: made.into_iter().map(forwarded).collect(), failed, numbers })
}

/// Files and entities that the request leaves out stay as they were.
pub(in crate::itd) fn edit(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    struct Edited<'a> {
        message_id: &'a str,
        edited_at: Timestamp,
        attachments: Vec<Attachment>,
        entities: Vec<Entity>,
        #[serde(flatten)]
        numbers: Numbers,
    }

    let seat = world.seat(call)?;
    let index = world.messenger.find(seat, call.subject())?;
    let Message { id, sender, draft, .. } = &world.messenger.chat(seat).messages[index];
    if *sender != world.messenger[seat].user || draft.origin.is_some() {
        return Err(denied("Only a message that you wrote can be edited"));
    }
    let id = id.clone();
    let content = world.content(sender, body(call)?, draft.content.clone())?;
    world.messenger.share(seat, &content.attachments);
    let message = &mut world.messenger.chat_mut(seat).messages[index];
    (message.draft.content, message.edited_at) = (content.clone(), Some(world.now));

    let numbers = world.tell_viewers(seat, index, |world, seat| {
        let message = Box::new(world.show_message(seat, index));
        Event::MessageEdited { message_id: id.clone(), message }
    });
    let Content { attachments, entities, .. } = content;
    ok(Edited { message_id: &id, edited_at: world.now, attachments, entities, numbers })
}
