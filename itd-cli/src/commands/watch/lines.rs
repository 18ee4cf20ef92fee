//! Notifications and chat messages as lines.

use std::future::ready;
use std::time::Duration;

use futures_util::stream::{self, LocalBoxStream};
use futures_util::{StreamExt, TryStreamExt};
use itd_api::models::{ChatId, ChatMessage, CommentId, Notification, PostId};
use itd_api::{
    ChatCheckpoint, ChatStream, ChatUpdate, Checkpoint, Error, ItdClient, NotificationStream,
};
use serde::Serialize;

use crate::commands::chats::gist;
use crate::failure::cannot;
use crate::terminal::{Json, handle, printable, stderr};

pub(super) struct Step<C> {
    /// Ready to print. There is none for the start, or for an event that is not shown.
    pub line: Option<Vec<u8>>,
    /// Where to go on from once the line is done.
    pub place: C,
}

/// The first is the start.
pub(super) type Steps<C> = LocalBoxStream<'static, Result<Step<C>, Error>>;

pub(super) async fn notifications(
    itd: &ItdClient,
    from: Option<Checkpoint>,
    poll: Option<Duration>,
    json: bool,
) -> Result<Steps<Checkpoint>, Error> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Answerable<'a> {
        #[serde(flatten)]
        notification: &'a Notification,
        post_id: Option<PostId>,
        comment_id: Option<CommentId>,
    }

    let mut watch = itd.notifications().watch().resume(from);
    if let Some(interval) = poll {
        watch = watch.polling_only(true).poll_interval(interval);
    }
    let source = watch.await?;
    let start = Step { line: None, place: source.checkpoint().clone() };
    let next = move |mut source: NotificationStream| async move {
        let Some(notification) = &source.try_next().await? else { return Ok(None) };
        let (post_id, comment_id) = (notification.post_id(), notification.comment_id());
        let line = match json {
            true => json_line(&Answerable { notification, post_id, comment_id })?,
            false => text_line(&describe(notification)),
        };
        Ok(Some((Step { line: Some(line), place: source.checkpoint().clone() }, source)))
    };
    Ok(stream::once(ready(Ok(start))).chain(stream::try_unfold(source, next)).boxed_local())
}

pub(super) async fn messages(
    itd: &ItdClient,
    from: Option<ChatCheckpoint>,
    poll: Option<Duration>,
    json: bool,
) -> Result<Steps<ChatCheckpoint>, Error> {
    let mut watch = itd.chats().watch().resume(from);
    if let Some(interval) = poll {
        watch = watch.polling_only(true).poll_interval(interval);
    }
    let source = watch.await?;
    let start = Step { line: None, place: source.checkpoint().clone() };
    let next = move |mut source: ChatStream| async move {
        let before = source.checkpoint().clone();
        let Some(update) = source.try_next().await? else { return Ok::<_, Error>(None) };
        if let ChatUpdate::Reset = update {
            stderr::say("warning: the server no longer has some events, so messages may be missed");
        }
        let steps = steps_of(&update, before, source.checkpoint().clone(), json);
        Ok(Some((stream::iter(steps), source)))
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
) -> impl Iterator<Item = Result<Step<ChatCheckpoint>, Error>> + use<> {
    #[derive(Serialize)]
    struct Received {
        chat_id: ChatId,
        message: ChatMessage,
    }

    // A bot that saw its own answers would answer them.
    let of_others = update.messages().filter(|(_, message)| message.sender_id != *after.user_id());
    let received: Vec<_> = of_others
        .map(|(chat, message)| Received { chat_id: chat.clone(), message: message.clone() })
        .collect();
    let silent = received.is_empty().then(|| Ok(Step { line: None, place: after.clone() }));
    let count = received.len();
    let step = move |(number, received): (usize, Received)| {
        let Received { chat_id, message } = &received;
        let ChatMessage { created_at, message_id, sender_id, .. } = message;
        let line = match json {
            true => json_line(&received)?,
            false => text_line(&format!(
                "{:.0}  {chat_id}  {message_id}  {sender_id}  {}",
                **created_at,
                gist(message)
            )),
        };
        place.note(message_id.clone(), after.event_seq());
        Ok(Step { line: Some(line), place: if number == count { &after } else { &place }.clone() })
    };
    (1..).zip(received).map(step).chain(silent)
}

fn describe(notification: &Notification) -> String {
    let Notification { created_at, kind, preview, title, .. } = notification;
    let who = notification.sender().map(|it| handle(it.username.as_deref(), &it.display_name));
    let text = preview.as_deref().or(title.as_deref()).unwrap_or_default();
    format!("{:.0}  {kind:<8}  {}  {text}", **created_at, who.unwrap_or_default())
}

fn text_line(text: &str) -> Vec<u8> {
    format!("{}\n", printable(text.trim_end())).into()
}

fn json_line(value: &dyn Json) -> Result<Vec<u8>, Error> {
    let mut line = Vec::new();
    value.write(&mut line).map_err(|cause| cannot("write the result", cause))?;
    line.push(b'\n');
    Ok(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grouped_notification_names_its_first_actor() {
        let json = r#"{"id": "n", "type": "like", "createdAt": "2026-01-01T00:00:00Z",
            "actors": [{"id": "u", "username": "ann", "displayName": "Ann"}]}"#;
        assert!(text_line(&describe(&serde_json::from_str(json).unwrap())).ends_with(b"@ann\n"));
    }
}
