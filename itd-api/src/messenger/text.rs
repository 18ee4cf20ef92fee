//! Messages with the formatted text of posts. Both count UTF-16 units, but name styles differently.

use crate::models::{
    ChatEntity, ChatEntityKind, ChatId, ChatMessage, ChatMessageId, Span, SpanType, UserId,
};
use crate::{Call, Text, chats};

/// Hashtags and mentions have no entity, and need none. A quote gets [`QUOTE_MARK`] instead.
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

const QUOTE_MARK: &str = "> ";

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
    let text = with_quote_marks(text);
    let entities = text.chat_entities();
    (text.into_parts().0, entities)
}

/// Marks each line of a quote, or another's words would pass for the sender's.
fn with_quote_marks(text: Text) -> Text {
    let (content, spans) = text.into_parts();
    let mut quotes = spans.iter().filter(|span| span.kind == SpanType::Quote).peekable();
    let mut marked = String::new();
    // These count the UTF-16 units of `content`.
    let mut marks = Vec::new();
    let mut offset = 0;
    let mut quote_end = 0;
    for character in content.chars() {
        while let Some(quote) = quotes.next_if(|quote| quote.offset <= offset) {
            quote_end = quote_end.max(quote.offset + quote.length);
        }
        if offset < quote_end && (marked.is_empty() || marked.ends_with('\n')) {
            marked += QUOTE_MARK;
            marks.push(offset);
        }
        marked.push(character);
        offset += character.len_utf16() as i64;
    }

    let added_before =
        |at: i64| (QUOTE_MARK.len() * marks.partition_point(|&mark| mark < at)) as i64;
    let moved = spans.iter().map(|span| {
        let offset = span.offset + added_before(span.offset + 1);
        let end = span.offset + span.length;
        Span { offset, length: end + added_before(end) - offset, ..span.clone() }
    });
    Text::from_parts(marked, moved)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_keeps_its_marks_and_the_styles_their_words() {
        let (text, entities) = parts(Text::from_markdown("> **🦀 a**\n> b\n\nmy *own*"));
        assert_eq!(text, "> 🦀 a\n> b\n\nmy own");
        let places: Vec<_> = entities.iter().map(|it| (it.offset, it.length)).collect();
        assert_eq!(places, [(Some(2), Some(4)), (Some(15), Some(3))]);
    }
}
