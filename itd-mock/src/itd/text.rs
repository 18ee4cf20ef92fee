//! Text with spans, to which the server adds hashtags and mentions.

use serde::{Deserialize, Serialize};

use super::refusal::Refusal;
use super::world::{Id, World};

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Text {
    pub(super) content: String,
    spans: Vec<Span>,
}

/// Offset and length are in UTF-16 code units.
#[derive(Clone, Default, Deserialize, Serialize)]
struct Span {
    #[serde(rename = "type")]
    kind: String,
    offset: usize,
    length: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tag: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    username: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Id>,
}

const HASHTAG: &str = "hashtag";
const MENTION: &str = "mention";

impl From<&str> for Text {
    fn from(content: &str) -> Self {
        Self { content: content.to_owned(), spans: Vec::new() }
    }
}

impl Text {
    pub(super) fn is_blank(&self) -> bool {
        self.content.trim().is_empty()
    }

    pub(super) fn has_hashtag(&self, name: &str) -> bool {
        let hashtags = self.spans.iter().filter(|span| span.kind == HASHTAG);
        hashtags
            .filter_map(|span| span.tag.as_ref())
            .any(|tag| tag.to_lowercase() == name.to_lowercase())
    }

    /// The users mentioned, each once.
    pub(super) fn mentions(&self) -> Vec<Id> {
        let mentions = self.spans.iter().filter(|span| span.kind == MENTION);
        let mut ids: Vec<Id> = mentions.filter_map(|span| span.id.clone()).collect();
        ids.sort();
        ids.dedup();
        ids
    }
}

impl World {
    /// Checks a client's text, and puts the server's hashtags and mentions in place of its own.
    pub(super) fn mark_up(&self, mut text: Text, max_length: usize) -> Result<Text, Refusal> {
        let length = units(&text.content);
        if length > max_length {
            return Err(Refusal::invalid("The text is too long"));
        }
        if text
            .spans
            .iter()
            .any(|span| span.length == 0 || span.offset.saturating_add(span.length) > length)
        {
            return Err(Refusal::invalid("A span is empty or ends outside the text"));
        }
        text.spans.retain(|span| span.kind != HASHTAG && span.kind != MENTION);
        for (at, sign) in text.content.match_indices(['#', '@']) {
            let before = &text.content[..at];
            let after = &text.content[at + 1..];
            let word = after.split(|c| !is_word(c)).next().unwrap_or_default();
            if word.is_empty() || before.ends_with(is_word) {
                continue;
            }
            let offset = units(before);
            let length = units(word) + 1;
            let tag = Some(word.to_owned());
            let span = Span { offset, length, tag, ..Span::default() };
            if sign == "#" {
                text.spans.push(Span { kind: HASHTAG.to_owned(), ..span });
            } else if let Ok(user) = self.user(word) {
                let username = Some(user.username.clone());
                let id = Some(user.id.clone());
                text.spans.push(Span { kind: MENTION.to_owned(), username, id, ..span });
            }
        }
        Ok(text)
    }
}

fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
