//! Gets from the chats' histories the messages that the feed cannot give.

use futures_util::StreamExt;
use jiff::Timestamp;

use super::{ChatCheckpoint, ChatUpdate};
use crate::models::{Chat, ChatCreated, ChatEvent, ChatId, ChatMessage, ChatNewMessage};
use crate::{Error, ErrorKind, UnreadableItem, chats};

const ATTEMPTS: usize = 3;

/// What the histories have of the time after the checkpoint.
#[derive(Default)]
pub(super) struct Recovery {
    /// Oldest first.
    pub(super) messages: Vec<Recovered>,
    /// One for each list that the server would not show whole.
    pub(super) shortfalls: Vec<ChatUpdate>,
}

/// A message that came after the checkpoint.
pub(super) struct Recovered {
    chat_id: ChatId,
    message: Result<ChatMessage, UnreadableItem>,
    /// Its date, but never before that of an earlier message of its chat.
    order: Timestamp,
}

impl Recovered {
    /// Notes it in `checkpoint`, whose number stays. The recovery `began` before it was read.
    pub(super) fn deliver(self, checkpoint: &mut ChatCheckpoint, began: Timestamp) -> ChatUpdate {
        let Self { chat_id, message, .. } = self;
        match message {
            Ok(message) => {
                let place = checkpoint.event_seq();
                checkpoint.note_delivered(&message, place, began);
                checkpoint.move_to(place);
                ChatUpdate::Event(ChatEvent::NewMessage(ChatNewMessage::of(chat_id, message)))
            }
            Err(item) => ChatUpdate::Unreadable { chat_id: Some(chat_id), item },
        }
    }
}

pub(super) async fn recover(
    chats: &chats::Resource,
    checkpoint: &ChatCheckpoint,
) -> Result<Recovery, Error> {
    let mut recovery = Recovery::default();
    let (changed, error) = as_much_as_shown(|| changed_chats(chats, checkpoint)).await?;
    recovery.shortfalls.extend(error.map(|error| shortfall(None, &error)));
    for chat_id in changed {
        let (newest_first, error) =
            as_much_as_shown(|| messages_after(chats, &chat_id, checkpoint)).await?;
        recovery.shortfalls.extend(error.map(|error| shortfall(Some(&chat_id), &error)));
        let mut order = Timestamp::MIN;
        for message in newest_first.into_iter().rev() {
            if let Ok(message) = &message {
                order = order.max(*message.created_at);
            }
            recovery.messages.push(Recovered { chat_id: chat_id.clone(), message, order });
        }
    }
    recovery.messages.sort_by_key(|it| it.order);
    Ok(recovery)
}

fn shortfall(chat_id: Option<&ChatId>, error: &Error) -> ChatUpdate {
    ChatUpdate::HistoryCutShort { chat_id: chat_id.cloned(), reason: error.to_string() }
}

/// What was read of a list, and the error that cut it short.
type Partial<T> = (Vec<T>, Option<Error>);

/// Settles for a part of a list if the server, asked several times, will not show more.
async fn as_much_as_shown<T, F>(read: impl Fn() -> F) -> Result<Partial<T>, Error>
where
    F: Future<Output = Partial<T>>,
{
    let mut best = (Vec::new(), None);
    for _ in 0..ATTEMPTS {
        let (items, error) = read().await;
        let Some(error) = error else { return Ok((items, None)) };
        if !is_useless_answer(&error) && error.kind() != ErrorKind::Forbidden {
            return Err(error);
        }
        if items.len() >= best.0.len() {
            best = (items, Some(error));
        }
    }
    Ok(best)
}

async fn changed_chats(chats: &chats::Resource, checkpoint: &ChatCheckpoint) -> Partial<ChatId> {
    let is_unchanged = |chat: &Chat| {
        chat.last_message.as_ref().is_some_and(|last| {
            checkpoint.has_seen(&last.id) || last.at.is_some_and(|at| is_before(*at, checkpoint))
        })
    };
    let mut changed = Vec::new();
    // Pinned chats may come first, so the whole list is read.
    let mut pages = chats.list().fresh().pages();
    while let Some(page) = pages.next().await {
        let Ok(page) = page else { return (changed, page.err()) };
        changed.extend(page.items.into_iter().filter(|it| !is_unchanged(it)).map(|it| it.chat_id));
    }
    (changed, None)
}

/// Newest first.
async fn messages_after(
    chats: &chats::Resource,
    chat_id: &ChatId,
    checkpoint: &ChatCheckpoint,
) -> Partial<Result<ChatMessage, UnreadableItem>> {
    let is_old = |message: &ChatMessage| {
        checkpoint.has_seen(&message.message_id) || is_before(*message.created_at, checkpoint)
    };
    let mut messages = Vec::new();
    let mut pages = chats.messages(chat_id).fresh().pages();
    while let Some(page) = pages.next().await {
        let Ok(page) = page else { return (messages, page.err()) };
        for message in page.with_unreadable() {
            if message.as_ref().is_ok_and(is_old) {
                return (messages, None);
            }
            messages.push(message);
        }
        // With no time and no known message, nothing tells the new from the old.
        if checkpoint.time().is_none() {
            return (Vec::new(), None);
        }
    }
    (messages, None)
}

fn is_before(time: Timestamp, checkpoint: &ChatCheckpoint) -> bool {
    checkpoint.time().is_some_and(|checkpoint| time < checkpoint)
}

/// Adds a newcomer's first message to an event that shows it only in the chat's preview.
pub(super) async fn add_first_message(
    chats: &chats::Resource,
    event: &mut ChatCreated,
) -> Result<(), Error> {
    let Some(id) = event.message_left_out().cloned() else { return Ok(()) };
    let excerpt = match chats.messages_around(&event.chat_id, &id).fresh().await {
        // It has been deleted since, or its sender blocked.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Forbidden) => {
            return Ok(());
        }
        excerpt => excerpt?,
    };
    let Some(message) = excerpt.messages.into_iter().find(|it| it.message_id == id) else {
        return Err(Error::new(ErrorKind::Decode, "a new chat's history lacks its first message"));
    };
    event.messages.push(message);
    Ok(())
}

/// Whether the server works, and has no usable answer to this very request.
pub(super) fn is_useless_answer(error: &Error) -> bool {
    use ErrorKind::{Conflict, Decode, Incomplete, NotFound, Rejected, TooLarge, Validation};
    matches!(
        error.kind(),
        Conflict | Decode | Incomplete | NotFound | Rejected | TooLarge | Validation
    )
}
