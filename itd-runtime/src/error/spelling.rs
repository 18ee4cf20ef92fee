//! Finds a text whichever of its characters are escaped, as in JSON, a URL, HTML or Rust's `Debug`.

use std::ops::Range;

/// How often a text may have been escaped over, as when an error quotes JSON inside JSON.
const DEPTH: usize = 3;

/// The stretches of `text` that spell `wanted`.
pub(super) fn find<'a>(wanted: &'a str, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
    let first = wanted.bytes().next();
    let may_start = move |byte| Some(byte) == first || matches!(byte, b'\\' | b'%' | b'&' | b'+');
    // The buffers are kept from one start to the next.
    let mut ends = Vec::new();
    let mut next = Vec::new();
    (0..text.len()).filter(move |&at| may_start(text[at])).filter_map(move |start| {
        // A backslash may stand for itself or begin an escape, so there can be several readings.
        ends.clear();
        ends.push(start);
        for c in wanted.chars() {
            for at in ends.drain(..) {
                next.extend(after(c, &text[at..]).map(|rest| text.len() - rest.len()));
            }
            next.sort_unstable();
            next.dedup();
            std::mem::swap(&mut ends, &mut next);
            ends.first()?;
        }
        Some(start..*ends.last()?)
    })
}

/// Whether a stretch of `text` is not part of a longer word or number.
pub(super) fn is_word(text: &[u8], at: &Range<usize>) -> bool {
    let joins = |a: Option<&u8>, b: Option<&u8>| {
        a.zip(b).is_some_and(|(a, b)| {
            (a.is_ascii_digit() && b.is_ascii_digit())
                || (a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
        })
    };
    let before = &text[..at.start];
    let word = &text[at.clone()];
    let follows_escape = matches!(
        before,
        [.., b'\\', _]
            | [.., b'%', _, _]
            | [.., b'%', b'2', b'5', _, _]
            | [.., b'\\', b'u', _, _, _, _]
    );
    (follows_escape || !joins(before.last(), word.first())) && !joins(word.last(), text.get(at.end))
}

/// What is left of `text` after each spelling of `c` at its start.
fn after(c: char, text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let plain = text.strip_prefix(c.encode_utf8(&mut [0; 4]).as_bytes());
    let plus = text.strip_prefix(b"+").filter(|_| c == ' ');
    let escaped = backslashes(text).filter_map(move |rest| escape(c, rest));
    // Escaped JSON may be put into a URL or a page as a whole, which gives `%5C%22` or `\&quot;`.
    let starts = std::iter::once(text).chain(backslashes(text));
    let encoded = starts.flat_map(move |rest| {
        (0..DEPTH).filter_map(move |depth| percent(c, rest, depth)).chain(entity(c, rest))
    });
    plain.into_iter().chain(plus).chain(escaped).chain(encoded)
}

/// What is left after each of the leading backslashes. Every round of escaping doubles them.
fn backslashes(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    fn after_one(text: &[u8]) -> Option<&[u8]> {
        text.strip_prefix(b"\\").or_else(|| percent('\\', text, 0))
    }
    std::iter::successors(after_one(text), |rest| after_one(rest)).take(1 << DEPTH)
}

/// `/`, `n`, `u002f` or `u{2f}`, after a backslash.
fn escape(c: char, text: &[u8]) -> Option<&[u8]> {
    if let Some(rest) = text.strip_prefix(b"u{") {
        return number(c, rest, 16, b'}');
    }
    if text.starts_with(b"u") {
        let mut units = [0; 2];
        let (first, second) = c.encode_utf16(&mut units).split_first()?;
        let unit = |text, unit: u16| hex(<[u8]>::strip_prefix(text, b"u")?, 4, unit.into());
        let rest = unit(text, *first)?;
        return second.first().map_or(Some(rest), |&low| unit(backslashes(rest).last()?, low));
    }
    let letter = match c {
        '\n' => b'n',
        '\r' => b'r',
        '\t' => b't',
        '\u{8}' => b'b',
        '\u{c}' => b'f',
        _ => u8::try_from(c).ok().filter(u8::is_ascii_punctuation)?,
    };
    text.strip_prefix(&[letter])
}

/// `%2F`, or with a `depth` of one `%252F`.
fn percent(c: char, text: &[u8], depth: usize) -> Option<&[u8]> {
    c.encode_utf8(&mut [0; 4]).bytes().try_fold(text, |rest, byte| {
        let rest = rest.strip_prefix(b"%")?;
        hex((0..depth).try_fold(rest, |rest, _| rest.strip_prefix(b"25"))?, 2, byte.into())
    })
}

/// `&amp;`, `&#47;` or `&#x2F;`.
fn entity(c: char, text: &[u8]) -> Option<&[u8]> {
    match (text.strip_prefix(b"&")?, c) {
        ([b'#', b'x' | b'X', rest @ ..], _) => number(c, rest, 16, b';'),
        ([b'#', rest @ ..], _) => number(c, rest, 10, b';'),
        (rest, '&') => rest.strip_prefix(b"amp;"),
        (rest, '<') => rest.strip_prefix(b"lt;"),
        (rest, '>') => rest.strip_prefix(b"gt;"),
        (rest, '"') => rest.strip_prefix(b"quot;"),
        (rest, '\'') => rest.strip_prefix(b"apos;"),
        _ => None,
    }
}

fn hex(text: &[u8], length: usize, value: u32) -> Option<&[u8]> {
    let (digits, rest) = text.split_at_checked(length)?;
    (parse(digits, 16)? == value).then_some(rest)
}

/// The number of `c`, closed by `end`. The highest has seven decimal digits.
fn number(c: char, text: &[u8], radix: u32, end: u8) -> Option<&[u8]> {
    let length = text.iter().take(8).position(|&byte| byte == end)?;
    (parse(&text[..length], radix)? == u32::from(c)).then(|| &text[length + 1..])
}

fn parse(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}
