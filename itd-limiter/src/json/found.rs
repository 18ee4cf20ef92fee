//! What is kept of a value.

use std::ops::Range;

use crate::digest::Outline;

/// A value that a [`Scanner`](super::Scanner) has found. It is never `null`.
#[derive(Debug, Clone, Default)]
pub struct Found {
    pub(super) range: Range<usize>,
    /// Its JSON, as far as there was room. Of a list or an object, only the opening bracket.
    pub(super) start: Vec<u8>,
    pub(super) items: u64,
    pub(super) text_size: u64,
    pub(super) outline: Outline,
}

impl Found {
    /// Where its JSON stands in the document.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The text of a string.
    pub fn text(&self) -> Option<String> {
        let inside = self.start.strip_prefix(b"\"")?;
        // One that was cut short, or has half of an emoji, is still of use with its escapes.
        let as_written =
            || String::from_utf8_lossy(inside.strip_suffix(b"\"").unwrap_or(inside)).into_owned();
        Some(serde_json::from_slice(&self.start).unwrap_or_else(|_| as_written()))
    }

    /// The text of a string, or a number or a boolean as it is written.
    pub(crate) fn scalar(&self) -> Option<String> {
        if self.is_container() {
            return None;
        }
        self.text().or_else(|| String::from_utf8(self.start.clone()).ok())
    }

    /// A number, which may stand in a string.
    pub(crate) fn number(&self) -> Option<f64> {
        self.scalar()?.trim().parse().ok()
    }

    /// The length of a list. Any other value is one item.
    pub(crate) fn items(&self) -> u64 {
        if self.is_list() { self.items } else { 1 }
    }

    /// About how many bytes of text its strings and keys have. A `data:` URL is a file, not text, and
    /// so is long base64 under the key `data`.
    pub(crate) fn text_size(&self) -> u64 {
        self.text_size
    }

    /// Tells it from other values. The strings inside a list or an object make no difference, nor
    /// does what a text has in quotes.
    pub(crate) fn digest(&self) -> u64 {
        self.outline.value()
    }

    pub(crate) fn is_list(&self) -> bool {
        self.start.starts_with(b"[")
    }

    pub(super) fn is_container(&self) -> bool {
        matches!(self.start.first(), Some(b'[' | b'{'))
    }
}
