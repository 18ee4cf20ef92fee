//! The byte order mark that some editors and servers put before a text.

const MARK: &str = "\u{feff}";

/// `text` without it.
pub fn strip(text: &str) -> &str {
    text.strip_prefix(MARK).unwrap_or(text)
}

/// The same for text that is not yet known to be UTF-8.
pub fn strip_bytes(text: &[u8]) -> &[u8] {
    text.strip_prefix(MARK.as_bytes()).unwrap_or(text)
}
