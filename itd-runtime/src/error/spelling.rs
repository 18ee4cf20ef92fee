//! Finds a text whichever of its characters are escaped, as in JSON, a URL, HTML or Rust's `Debug`.

use std::ops::Range;

/// How often a text may have been escaped over, as when an error quotes JSON inside JSON.
const DEPTH: usize = 3;

/// The stretches of `text` that spell `wanted`.
pub(super) fn find<'a>(wanted: &'a str, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
    let first = wanted.bytes().next();
    let may_start = move |byte| Some(byte) == first || matches!(byte, b'\\' | b'%' | b'&' | b'+');
    // The buffers are kept from one start to the next.
    let (mut ends, mut next) = (Vec::new(), Vec::new());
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

/// What is left of `text` after each spelling of `c` at its start.
fn after(c: char, text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let plain = text.strip_prefix(c.encode_utf8(&mut [0; 4]).as_bytes());
    let plus = text.strip_prefix(b"+").filter(|_| c == ' ');
    let escaped = backslashes(text).filter_map(move |rest| escape(c, rest));
    let encoded = (0..DEPTH).filter_map(move |depth| percent(c, text, depth));
    plain.into_iter().chain(plus).chain(entity(c, text)).chain(escaped).chain(encoded)
}

/// What is left after each of the leading backslashes. Every round of escaping doubles them.
fn backslashes(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(text), |rest| rest.strip_prefix(b"\\")).skip(1).take(1 << DEPTH)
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
