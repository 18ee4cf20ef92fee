//! The messenger's files: who may have them, their links, and downloads.

use std::collections::HashSet;
use std::time::Duration;

use axum::response::IntoResponse;
use http::StatusCode;
use http::header::SET_COOKIE;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::chat::Seat;
use super::history::Paging;
use super::{Messenger, bad_request, not_found, page_size};
use crate::blob::Blob;
use crate::call::Call;
use crate::itd::refusal::Refusal;
use crate::itd::wire::{Answer, body, field, ok, query};
use crate::itd::world::{Id, World, new_id};

/// Where links lead, on the API's host.
const DOWNLOADS: &str = "/v1/chat-files";
/// The real cookie's name and life are unknown.
const COOKIE: &str = "chat_file_session";
const COOKIE_LIFETIME: Duration = Duration::from_secs(5 * 60);
const MAX_LINKS: usize = 100;

pub(super) struct ChatFile {
    attachment: Attachment,
    content: Blob,
    /// Who uploaded it, and the users of the chats that it was sent to.
    readers: HashSet<Id>,
}

pub(super) struct FileSession {
    user: Id,
    expires_at: Timestamp,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attachment {
    pub(super) file_id: Id,
    url: String,
    pub(super) mime: String,
    pub(super) size_plain: u64,
    #[serde(flatten)]
    pub(super) details: Details,
}

/// What the uploader says of a file.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Details {
    pub(super) filename: Option<String>,
    width: Option<u32>,
    height: Option<u32>,
    duration_ms: Option<u64>,
    waveform: Option<String>,
    thumbhash: Option<String>,
}

impl Details {
    pub(super) fn named(filename: &str) -> Self {
        Self { filename: Some(filename.to_owned()), ..Self::default() }
    }
}

impl Attachment {
    /// Its `category` in `chats.media`.
    fn category(&self) -> u8 {
        match self.mime.split('/').next() {
            Some("image" | "video") => 0,
            Some("audio") if self.details.waveform.is_none() => 2,
            Some("audio") => 3,
            _ => 1,
        }
    }
}

impl Messenger {
    pub(super) fn add_file(
        &mut self,
        owner: Id,
        mime: String,
        details: Details,
        content: Blob,
    ) -> Attachment {
        let file_id = new_id();
        let url = format!("{DOWNLOADS}/{file_id}");
        let size_plain = content.size();
        let attachment = Attachment { file_id: file_id.clone(), url, mime, size_plain, details };
        let file = ChatFile { attachment: attachment.clone(), content, readers: [owner].into() };
        self.files.insert(file_id, file);
        attachment
    }

    fn file(&self, reader: &Id, id: &str) -> Result<&ChatFile, Refusal> {
        let file = self.files.get(id).filter(|file| file.readers.contains(reader));
        file.ok_or(not_found("No such file"))
    }

    pub(super) fn attachment(&self, reader: &Id, id: &str) -> Result<Attachment, Refusal> {
        Ok(self.file(reader, id)?.attachment.clone())
    }

    /// Lets the other side have these files.
    pub(super) fn share(&mut self, seat: Seat, attachments: &[Attachment]) {
        let other = self[seat.opposite()].user.clone();
        for attachment in attachments {
            if let Some(file) = self.files.get_mut(&attachment.file_id) {
                file.readers.insert(other.clone());
            }
        }
    }
}

/// Newest first. `limit` counts messages, so that a page never ends inside one.
pub(in crate::itd) fn media(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Query {
        category: u8,
    }

    #[derive(Serialize)]
    struct Item<'a> {
        message_id: &'a Id,
        sender_id: &'a Id,
        created_at: Timestamp,
        file: &'a Attachment,
    }

    #[derive(Serialize)]
    struct Page<'a> {
        items: Vec<Item<'a>>,
        next_before: Option<&'a Id>,
    }

    let (seat, Query { category }, paging) =
        (world.seat(call)?, query(call)?, query::<Paging>(call)?);
    let end = paging.end(&world.messenger, seat)?;
    let older = world.messenger.visible(seat).rev().filter(|(index, _)| *index < end);
    let by_message = older.map(|(_, message)| {
        let message_id = &message.id;
        let sender_id = &message.sender;
        let created_at = message.created_at;
        let files = message.draft.content.attachments.iter().filter(|it| it.category() == category);
        files.map(|file| Item { message_id, sender_id, created_at, file }).collect::<Vec<_>>()
    });
    let mut rest = by_message.filter(|items| !items.is_empty());
    let items: Vec<_> = rest.by_ref().take(page_size(paging.limit)).flatten().collect();
    let next_before = rest.next().and(items.last()).map(|item| item.message_id);
    ok(Page { items, next_before })
}

/// A file that is not in the chat gets no link.
pub(in crate::itd) fn links(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        file_ids: Vec<Id>,
    }

    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Link<'a> {
        file_id: &'a Id,
        url: &'a str,
    }

    let (seat, Body { file_ids }) = (world.seat(call)?, body(call)?);
    if file_ids.len() > MAX_LINKS {
        return Err(bad_request("Too many files in one request"));
    }
    let visible = world.messenger.visible(seat);
    let files: Vec<_> = visible.flat_map(|(_, it)| &it.draft.content.attachments).collect();
    let found = file_ids.iter().filter_map(|id| files.iter().find(|file| file.file_id == *id));
    let links = found.map(|file| Link { file_id: &file.file_id, url: &file.url });
    ok(field("links", links.collect::<Vec<_>>()))
}

pub(in crate::itd) fn session(world: &mut World, call: &Call) -> Answer {
    let user = world.caller(call)?;
    let value = new_id();
    let expires_at = world.after(COOKIE_LIFETIME);
    let age = COOKIE_LIFETIME.as_secs();
    let cookie = format!("{COOKIE}={value}; Path={DOWNLOADS}; Max-Age={age}; HttpOnly");
    world.messenger.file_sessions.retain(|_, session| world.now < session.expires_at);
    world.messenger.file_sessions.insert(value, FileSession { user, expires_at });
    Ok((StatusCode::NO_CONTENT, [(SET_COOKIE, cookie)]).into_response())
}

/// Needs the token and that account's cookie: the only way that is known to work.
pub(in crate::itd) fn download(world: &mut World, call: &Call) -> Answer {
    let me = world.caller(call)?;
    let session = call.cookie(COOKIE).and_then(|value| world.messenger.file_sessions.get(value));
    if !session.is_some_and(|session| session.user == me && world.now < session.expires_at) {
        return Err(Refusal::unauthorized("UNAUTHORIZED", "The file cookie is missing or too old"));
    }
    let file = world.messenger.file(&me, call.target())?;
    Ok(file.content.reply(&file.attachment.mime))
}
