//! `itd chats`.

use std::future::ready;
use std::num::NonZeroUsize;
use std::str::FromStr;

use futures_util::TryStreamExt;
use itd_api::models::{Chat, ChatId, ChatMessage, ChatPreview, UserId};
use itd_api::{Error, ErrorKind, ItdClient};

use super::head::{page_size, print_head};
use crate::failure::Failure;
use crate::terminal::{Table, age};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Show the latest messages of this chat: its id, or @username
    chat: Option<Address>,

    /// How many chats or messages
    #[arg(long, short = 'n', value_name = "N", default_value = "20")]
    limit: NonZeroUsize,
}

/// A chat, as a command line names it.
#[derive(Clone)]
pub(super) enum Address {
    Chat(ChatId),
    User(String),
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_prefix('@') {
            _ if matches!(text.trim(), "" | "@") => Err("write a chat's id, or @username"),
            Some(name) => Ok(Self::User(name.to_owned())),
            None => Ok(Self::Chat(text.into())),
        }
    }
}

impl Args {
    pub(super) async fn run(self, itd: &ItdClient, json: bool) -> Result<(), Failure> {
        let chat = match &self.chat {
            Some(Address::Chat(id)) => itd.chats().get(id).await?,
            Some(Address::User(name)) => chat_with(itd, name).await?,
            None => return self.print_chats(itd, json).await,
        };
        let messages = itd.chats().messages(&chat.chat_id).limit(page_size(self.limit)).pages();
        let table = |messages: &[ChatMessage]| {
            let rows = messages.iter().map(|message| message_row(&chat, message));
            Table::new(["ID", "AGE", "MESSAGE"], rows)
        };
        print_head(messages, self.limit, json, table).await
    }

    async fn print_chats(&self, itd: &ItdClient, json: bool) -> Result<(), Failure> {
        let chats = itd.chats().list().limit(page_size(self.limit)).pages();
        let table = |chats: &[Chat]| {
            Table::new(["ID", "AGE", "UNREAD", "LAST MESSAGE"], chats.iter().map(chat_row))
        };
        print_head(chats, self.limit, json, table).await
    }
}

/// Looks the chat up in the list, since `chats.createDirect` would open one.
pub(super) async fn chat_with(itd: &ItdClient, username: &str) -> Result<Chat, Error> {
    let user = Some(itd.users().get(username).await?.id);
    let mut found = itd.chats().list().items().try_filter(|it| ready(it.other_user_id == user));
    let none = || Error::new(ErrorKind::NotFound, format!("you have no chat with @{username}"));
    found.try_next().await?.ok_or_else(none)
}

fn chat_row(chat: &Chat) -> [String; 4] {
    let last = chat.last_message.as_ref();
    let title = chat.title.as_deref().unwrap_or("?");
    let said = last.map(|last| preview(chat, last)).unwrap_or_default();
    [
        chat.chat_id.to_string(),
        last.and_then(|last| last.at).map(|at| age(*at)).unwrap_or_default(),
        chat.unread_count.map(|count| count.to_string()).unwrap_or_default(),
        format!("{title}: {said}"),
    ]
}

fn preview(chat: &Chat, message: &ChatPreview) -> String {
    let mut text = String::new();
    if message.sender_id.as_ref().is_some_and(|id| is_own(chat, id)) {
        text += "(you) ";
    }
    if message.attachment_count.is_some_and(|count| count > 0) {
        text += &tag(message.attachment_filename.as_deref());
    }
    text + &message.text
}

fn message_row(chat: &Chat, message: &ChatMessage) -> [String; 3] {
    let text = format!("{}: {}", sender(chat, &message.sender_id), gist(message));
    [message.message_id.to_string(), age(*message.created_at), text]
}

fn is_own(chat: &Chat, sender: &UserId) -> bool {
    chat.other_user_id.as_ref().is_some_and(|other| other != sender)
}

fn sender<'a>(chat: &'a Chat, id: &'a UserId) -> &'a str {
    match (&chat.other_user_id, &chat.title) {
        _ if is_own(chat, id) => "(you)",
        (Some(_), Some(title)) => title,
        _ => id.as_str(),
    }
}

/// A message's files and its text.
pub(super) fn gist(message: &ChatMessage) -> String {
    let files = message.attachments.iter().map(|file| tag(file.filename.as_deref()));
    files.collect::<String>() + &message.text
}

fn tag(filename: Option<&str>) -> String {
    format!("[{}] ", filename.unwrap_or("file"))
}
