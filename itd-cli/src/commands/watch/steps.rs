//! A stream as a sequence of lines, each with the place after it.

use std::future::ready;
use std::time::Duration;

use futures_util::stream::{self, LocalBoxStream};
use futures_util::{StreamExt, TryStreamExt};
use itd_api::{
    ChatCheckpoint, ChatStream, ChatUpdate, ChatWatch, Checkpoint, Error, ErrorKind, ItdClient,
    NotificationStream, Watch,
};

use super::lines;

pub(super) struct Step<C> {
    pub content: Content,
    /// Where to go on from once the step is done.
    pub place: C,
}

pub(super) enum Content {
    /// Ready to print.
    Line(Vec<u8>),
    /// Something could not be had, and the user has been told.
    Missed,
    /// The start, or an event that is not shown.
    Nothing,
}

/// The first is the start.
pub(super) type Steps<C> = LocalBoxStream<'static, Result<Step<C>, Error>>;

pub(super) fn polling_notifications(watch: Watch, poll: Option<Duration>) -> Watch {
    match poll {
        Some(interval) => watch.polling_only(true).poll_interval(interval),
        None => watch,
    }
}

pub(super) fn polling_chats(watch: ChatWatch, poll: Option<Duration>) -> ChatWatch {
    match poll {
        Some(interval) => watch.polling_only(true).poll_interval(interval),
        None => watch,
    }
}

pub(super) async fn notifications(
    itd: &ItdClient,
    from: Option<Checkpoint>,
    poll: Option<Duration>,
    json: bool,
) -> Result<Steps<Checkpoint>, Error> {
    let source = polling_notifications(itd.notifications().watch(), poll).resume(from).await?;
    let start = Step { content: Content::Nothing, place: source.checkpoint().clone() };
    let next = move |mut source: NotificationStream| async move {
        let content = match source.next().await {
            Some(Ok(notification)) => Content::Line(lines::of_notification(&notification, json)?),
            Some(Err(error)) if error.kind() == ErrorKind::Incomplete => {
                lines::warn_of_notifications(&error, json);
                Content::Missed
            }
            Some(Err(error)) => return Err(error),
            None => return Ok(None),
        };
        Ok(Some((Step { content, place: source.checkpoint().clone() }, source)))
    };
    Ok(stream::once(ready(Ok(start))).chain(stream::try_unfold(source, next)).boxed_local())
}

pub(super) async fn messages(
    itd: &ItdClient,
    from: Option<ChatCheckpoint>,
    poll: Option<Duration>,
    json: bool,
) -> Result<Steps<ChatCheckpoint>, Error> {
    let source = polling_chats(itd.chats().watch(), poll).resume(from).await?;
    let start = Step { content: Content::Nothing, place: source.checkpoint().clone() };
    let next = move |mut source: ChatStream| async move {
        let before = source.checkpoint().clone();
        let Some(update) = source.try_next().await? else { return Ok::<_, Error>(None) };
        let steps = steps_of(&update, before, source.checkpoint().clone(), json);
        Ok(Some((steps, source)))
    };
    let steps = stream::try_unfold(source, next).try_flatten();
    Ok(stream::once(ready(Ok(start))).chain(steps).boxed_local())
}

/// A step for each message of the update, so that a restart in its middle repeats none.
fn steps_of(
    update: &ChatUpdate,
    mut place: ChatCheckpoint,
    after: ChatCheckpoint,
    json: bool,
) -> Steps<ChatCheckpoint> {
    // A bot that saw its own answers would answer them.
    let of_others = update.messages().filter(|(_, message)| message.sender_id != *after.user_id());
    let received: Vec<_> = of_others
        .map(|(chat, message)| (message.message_id.clone(), lines::of_message(chat, message, json)))
        .collect();
    if received.is_empty() {
        lines::warn_of_chat_update(update, json);
        // The server may skip numbers by design, so a gap alone is no failure.
        let is_missed = !matches!(update, ChatUpdate::Event(_) | ChatUpdate::Gap(_));
        let content = if is_missed { Content::Missed } else { Content::Nothing };
        return stream::once(ready(Ok(Step { content, place: after }))).boxed_local();
    }
    let last = received.len() - 1;
    let steps = received.into_iter().enumerate().map(move |(index, (id, line))| {
        place.note_through(id, after.event_seq());
        let place = if index == last { after.clone() } else { place.clone() };
        Ok(Step { content: Content::Line(line?), place })
    });
    stream::iter(steps).boxed_local()
}
