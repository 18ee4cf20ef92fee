//! Notifications and chat messages as lines, and what was missed as warnings.

use std::error::Error as _;

use itd_api::models::{ChatId, ChatMessage, CommentId, Notification, PostId};
use itd_api::{ChatUpdate, Error, UnreadableItem};
use serde::Serialize;

use crate::commands::chats::gist;
use crate::failure::{cannot, report_unreadable};
use crate::terminal::{Json, handle, printable, stderr};

pub(super) fn of_notification(notification: &Notification, json: bool) -> Result<Vec<u8>, Error> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Answerable<'a> {
        #[serde(flatten)]
        notification: &'a Notification,
        post_id: Option<PostId>,
        comment_id: Option<CommentId>,
    }

    if json {
        let post_id = notification.post_id();
        let comment_id = notification.comment_id();
        return json_line(&Answerable { notification, post_id, comment_id });
    }
    let Notification { created_at, kind, preview, title, .. } = notification;
    let who = notification.sender().map(|it| handle(it.username.as_deref(), &it.display_name));
    let text = preview.as_deref().or(title.as_deref()).unwrap_or_default();
    Ok(text_line(&format!("{:.0}  {kind:<8}  {}  {text}", **created_at, who.unwrap_or_default())))
}

pub(super) fn of_message(
    chat_id: &ChatId,
    message: &ChatMessage,
    json: bool,
) -> Result<Vec<u8>, Error> {
    #[derive(Serialize)]
    struct Received<'a> {
        chat_id: &'a ChatId,
        message: &'a ChatMessage,
        /// A script must not take a forwarded command for its sender's.
        forwarded: bool,
    }

    let forwarded = message.is_forwarded();
    if json {
        return json_line(&Received { chat_id, message, forwarded });
    }
    let ChatMessage { created_at, message_id, sender_id, .. } = message;
    let mark = if forwarded { "[forwarded] " } else { "" };
    let text = gist(message);
    Ok(text_line(&format!(
        "{:.0}  {chat_id}  {message_id}  {sender_id}  {mark}{text}",
        **created_at
    )))
}

pub(super) fn warn_of_chat_update(update: &ChatUpdate, json: bool) {
    if let ChatUpdate::Unreadable { item, .. } = update {
        report_unreadable(item, json);
    } else if let Some(missed) = update.missed() {
        stderr::say(&format!("warning: {missed}"));
    }
}

pub(super) fn warn_of_notifications(error: &Error, json: bool) {
    match error.source().and_then(|cause| cause.downcast_ref::<UnreadableItem>()) {
        Some(item) => report_unreadable(item, json),
        None => stderr::say(&format!("warning: {error}")),
    }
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
        let line = of_notification(&serde_json::from_str(json).unwrap(), false).unwrap();
        assert!(line.ends_with(b"@ann\n"));
    }
}
