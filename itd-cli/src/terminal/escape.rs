//! Keeping other people's text from steering the terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

/// Whether `c` can start an escape sequence, break a line or reorder the text around it.
fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` as one line that does nothing but show.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let harmless = |c: char| match c {
        _ if !is_control(c) => c,
        _ if c.is_whitespace() => ' ',
        _ => char::REPLACEMENT_CHARACTER,
    };
    text.chars().map(harmless).collect()
}

/// Any value that can be printed as JSON, with its type forgotten.
pub(crate) trait Json {
    /// Appends the value, with every control character in its strings written as `\uXXXX`.
    fn write(&self, out: &mut Vec<u8>) -> io::Result<()>;
}

impl<T: Serialize> Json for T {
    fn write(&self, out: &mut Vec<u8>) -> io::Result<()> {
        let start = out.len();
        serde_json::to_writer(&mut *out, self)?;
        escape_from(start, out)
    }
}

/// Lays out JSON that [`Json::write`] wrote on several lines, with its keys in their order.
pub(super) fn indent(json: &[u8]) -> io::Result<Vec<u8>> {
    let mut indented = Vec::new();
    serde_transcode::transcode(
        &mut serde_json::Deserializer::from_slice(json),
        &mut serde_json::Serializer::pretty(&mut indented),
    )?;
    escape_from(0, &mut indented)?;
    Ok(indented)
}

/// serde_json escapes only the controls below a space. The others can stand only in strings, so
/// they can be replaced afterwards.
fn escape_from(start: usize, out: &mut Vec<u8>) -> io::Result<()> {
    if may_need_escapes(&out[start..]) {
        let json = out.split_off(start);
        for c in String::from_utf8_lossy(&json).chars() {
            if c > ' ' && is_control(c) {
                write!(out, "\\u{:04x}", u32::from(c))?;
            } else {
                write!(out, "{c}")?;
            }
        }
    }
    Ok(())
}

/// Looks for the last two bytes of each such character. It has no branches, so that it vectorises.
fn may_need_escapes(json: &[u8]) -> bool {
    let within = |byte: u8, first: u8, last: u8| byte.wrapping_sub(first) <= last - first;
    json.iter().zip(json.get(1..).unwrap_or_default()).fold(false, |found, (&a, &b)| {
        found
            | (b == 0x7f)
            | (a == 0xc2) & within(b, 0x80, 0x9f)
            | (a == 0xd8) & (b == 0x9c)
            | (a == 0x80) & (within(b, 0x8e, 0x8f) | within(b, 0xa8, 0xae))
            | (a == 0x81) & within(b, 0xa6, 0xa9)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_holds_no_control_character_and_reads_back_the_same() {
        for c in ('\0'..'\u{3000}').chain(['🦀']) {
            let mut json = Vec::new();
            c.write(&mut json).unwrap();
            assert!(!str::from_utf8(&json).unwrap().contains(is_control), "{c:?}");
            assert_eq!(serde_json::from_slice::<char>(&json).unwrap(), c);
        }
    }

    #[test]
    fn text_keeps_its_letters_and_loses_its_controls() {
        let family = "👩\u{200d}👧";
        assert_eq!(printable(family), family);
        assert_eq!(printable("да\r\n\x1b[2J\u{9b}\u{202e}нет"), "да  �[2J��нет");
    }
}
