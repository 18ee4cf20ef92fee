//! JSON in which an emoji was cut in half.
//!
//! A JavaScript server that shortens a text can leave half of a surrogate pair, such as `\ud83d`.
//! That is valid JSON but fits no Rust string, so one such preview would cost a whole reply.

use std::borrow::Cow;

/// The length of `\uXXXX`.
const ESCAPE: usize = 6;

/// Replaces each lone surrogate with U+FFFD.
pub(crate) fn mend(json: &[u8]) -> Cow<'_, [u8]> {
    let mut mended = Cow::Borrowed(json);
    let mut next = 0;
    for at in memchr::memchr_iter(b'\\', json) {
        if at < next {
            continue;
        }
        next = at + 2;
        match (unit(json, at), unit(json, at + ESCAPE)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => next = at + 2 * ESCAPE,
            (Some(0xD800..0xE000), _) => {
                mended.to_mut()[at..at + ESCAPE].copy_from_slice(br"\ufffd");
            }
            _ => {}
        }
    }
    mended
}

/// The UTF-16 unit whose escape starts at `at`.
fn unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_halves_are_replaced() {
        for (json, expected) in [
            (r"a\ud83d", r"a\ufffd"),
            (r"\uDE00\uD83D\n", r"\ufffd\ufffd\n"),
            (r"\ud83d\ud83d\ude00", r"\ufffd\ud83d\ude00"),
            (r"\\ud83d \\\ud83d", r"\\ud83d \\\ufffd"),
            (r"\u044f \ud83 \", r"\u044f \ud83 \"),
        ] {
            assert_eq!(mend(json.as_bytes()), expected.as_bytes(), "{json}");
        }
    }
}
