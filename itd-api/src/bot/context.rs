//! What a handler is given.

use crate::models::{ChatAction, ChatId, ChatMessage};
use crate::{Call, ItdClient, Text, chats};

/// A message to the bot, and the means to answer it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Context {
    /// The bot's client, for any other call.
    pub itd: ItdClient,
    /// The chat that the message came in.
    pub chat_id: ChatId,
    /// The message.
    pub message: ChatMessage,
}

impl Context {
    /// The message's plain text. It is empty for a file with no caption.
    pub fn text(&self) -> &str {
        &self.message.text
    }

    /// What follows the command: `a b` for `/name a b`. With no command it is the whole text.
    pub fn args(&self) -> &str {
        self.command().map_or(self.text(), |(_, args)| args)
    }

    /// Sends a message to the chat. To quote this one, set `reply_to_id` on the call.
    pub fn reply(&self, text: impl Into<Text>) -> Call<chats::SendMessage> {
        self.itd.chats().send(&self.chat_id, text)
    }

    /// Shows for about five seconds that the bot is typing.
    pub fn show_typing(&self) -> Call<chats::SendAction> {
        self.itd.chats().send_action(&self.chat_id, ChatAction::Typing)
    }

    /// Marks the message, and all before it, as read.
    pub fn mark_read(&self) -> Call<chats::MarkRead> {
        self.itd.chats().mark_read(&self.chat_id, &self.message.message_id)
    }

    /// The name and the arguments in `/name arguments` or `/name@bot arguments`.
    pub(super) fn command(&self) -> Option<(&str, &str)> {
        let line = self.text().trim().strip_prefix('/')?;
        let (word, args) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        // A chat has no third member, so whoever is named is this bot.
        Some((word.split_once('@').map_or(word, |(name, _)| name), args.trim_start()))
    }
}
