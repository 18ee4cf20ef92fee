//! Messages with the formatted text of posts. Both count UTF-16 units, but name styles differently.

use crate::models::{
    ChatEntity, ChatEntityKind, ChatId, ChatMessage, ChatMessageId, Span, SpanType, UserId,
};
use crate::{Call, Text, chats};

/// Quotes, hashtags and mentions have no entity, so in a message they are plain text.
const STYLES: [(SpanType, ChatEntityKind); 11] = [
    (SpanType::Bold, ChatEntityKind::Bold),
    (SpanType::Italic, ChatEntityKind::Italic),
    (SpanType::Underline, ChatEntityKind::Underline),
    (SpanType::Strike, ChatEntityKind::Strike),
    (SpanType::Spoiler, ChatEntityKind::Spoiler),
    (SpanType::Monospace, ChatEntityKind::Code),
    (SpanType::Link, ChatEntityKind::TextLink),
    // Other spellings, which some posts have.
    (SpanType::Strikethrough, ChatEntityKind::Strike),
    (SpanType::Code, ChatEntityKind::Code),
    (SpanType::Pre, ChatEntityKind::Code),
    (SpanType::TextLink, ChatEntityKind::TextLink),
];

impl chats::Resource {
    /// [`send_message`](Self::send_message) with formatted text. A string is never read as markup.
    pub fn send(
        &self,
        chat_id: impl Into<ChatId>,
        text: impl Into<Text>,
    ) -> Call<chats::SendMessage> {
        let (text, entities) = parts(text.into());
        let call = self.send_message(chat_id, text);
        if entities.is_empty() { call } else { call.entities(entities) }
    }

    /// [`send_message_to_user`](Self::send_message_to_user) with formatted text.
    pub fn send_to_user(
        &self,
        user_id: impl Into<UserId>,
        text: impl Into<Text>,
    ) -> Call<chats::SendMessageToUser> {
        let (text, entities) = parts(text.into());
        let call = self.send_message_to_user(user_id, text);
        if entities.is_empty() { call } else { call.entities(entities) }
    }

    /// [`edit_message`](Self::edit_message) with formatted text, which replaces the message's
    /// formatting too.
    pub fn edit(
        &self,
        chat_id: impl Into<ChatId>,
        message_id: impl Into<ChatMessageId>,
        text: impl Into<Text>,
    ) -> Call<chats::EditMessage> {
        let (text, entities) = parts(text.into());
        self.edit_message(chat_id, message_id, text).entities(entities)
    }
}

impl ChatMessage {
    /// The message's text with its formatting.
    pub fn formatted(&self) -> Text {
        Text::from_parts(&self.text, self.entities.iter().filter_map(span))
    }
}

impl Text {
    /// Its formatting as the `entities` of a chat message.
    pub fn chat_entities(&self) -> Vec<ChatEntity> {
        self.spans().iter().cloned().filter_map(entity).collect()
    }
}

fn parts(text: Text) -> (String, Vec<ChatEntity>) {
    let entities = text.chat_entities();
    (text.into_parts().0, entities)
}

fn entity(span: Span) -> Option<ChatEntity> {
    let (_, kind) = STYLES.into_iter().find(|(style, _)| *style == span.kind)?;
    let offset = Some(span.offset);
    let length = Some(span.length);
    Some(ChatEntity { offset, length, url: span.url, ..ChatEntity::new(kind) })
}

fn span(entity: &ChatEntity) -> Option<Span> {
    let (style, _) = STYLES.into_iter().find(|(_, kind)| *kind == entity.kind)?;
    Some(Span { url: entity.url.clone(), ..Span::new(style, entity.offset?, entity.length?) })
}
