//! A spec's text as Markdown that shows that text and does nothing else.
//!
//! Paragraphs, `- ` lists and `code` spans are kept. Everything else is escaped, so no description
//! can become a doc test, a link, a heading or HTML.

use std::time::Duration;

use itd_limiter::{Bucket, Cost};

use crate::model::Api;

/// Leaves room for `    /// ` in a line of 100.
const WIDTH: usize = 92;

/// `text` as wrapped lines.
pub(super) fn lines(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut after_item = false;
    for paragraph in paragraphs(text) {
        let item = paragraph.strip_prefix("- ");
        if !(lines.is_empty() || after_item && item.is_some()) {
            lines.push(String::new());
        }
        after_item = item.is_some();
        let (mut margin, next_margin) = if after_item { ("- ", "  ") } else { ("", "") };
        let mut line = String::new();
        for word in words(item.unwrap_or(&paragraph)) {
            if !line.is_empty() && line.chars().count() + word.chars().count() < WIDTH {
                line = format!("{line} {word}");
                continue;
            }
            if !line.is_empty() {
                lines.push(line);
                margin = next_margin;
            }
            line = format!("{margin}{}", at_line_start(&word));
        }
        lines.push(line);
    }
    lines
}

/// The first paragraph of `text`, for a cell of a table.
pub(super) fn cell(text: &str) -> String {
    let first = paragraphs(text).into_iter().next().unwrap_or_default();
    words(&first).join(" ").replace('|', "\\|")
}

/// `text` as a code span, in the form that a spec's text has.
pub(super) fn code(text: &str) -> String {
    format!("`{}`", text.replace('`', "'").split_whitespace().collect::<Vec<_>>().join(" "))
}

/// `1 minute`, `90 seconds`.
pub(super) fn duration(duration: Duration) -> String {
    let units = [(3_600_000, "hour"), (60_000, "minute"), (1000, "second")];
    let millis = duration.as_millis();
    let (size, unit) = units
        .into_iter()
        .find(|(size, _)| millis.is_multiple_of(*size))
        .unwrap_or((1, "millisecond"));
    format!("{} {unit}{}", millis / size, if millis == size { "" } else { "s" })
}

/// `5 per minute`, `100 per 10 seconds`.
pub(super) fn rate(limit: u32, window: Duration) -> String {
    let window = duration(window);
    format!("{limit} per {}", window.strip_prefix("1 ").unwrap_or(&window))
}

/// `30 per minute`, `30 per minute, 5 in a row`, `unlimited`.
pub(super) fn quota(api: &Api, bucket: &Bucket) -> String {
    if bucket.is_unlimited() {
        return if bucket.counts.is_empty() { "unlimited" } else { "as replies say" }.to_owned();
    }
    let burst = bucket.burst.map(|burst| match burst {
        Bucket::WHOLE_LIMIT => ", coming back evenly".to_owned(),
        burst => format!(", {burst} in a row"),
    });
    rate(bucket.limit, api.window(bucket)) + &burst.unwrap_or_default()
}

/// `2 units`, `a unit for each item of ids`, or the greatest of several such amounts.
pub(super) fn cost(cost: &Cost) -> String {
    let names =
        |names: &[String], word| names.iter().map(|it| code(it)).collect::<Vec<_>>().join(word);
    let mut amounts = Vec::new();
    amounts.extend(cost.items.iter().map(|list| format!("a unit for each item of {}", code(list))));
    if !cost.number.is_empty() {
        let what = if cost.steps.is_empty() { "the number in" } else { "units in steps by" };
        amounts.push(format!("{what} {}", names(&cost.number, " or ")));
    }
    if !cost.size.is_empty() {
        let text = names(&cost.size, " and ");
        amounts.push(format!("a unit for every {} bytes of {text}", cost.bytes_per_unit));
    }
    match cost.units {
        1 if amounts.is_empty() => amounts.push("1 unit".to_owned()),
        1 => {}
        units => amounts.insert(0, format!("{units} units")),
    }
    let suffix = if amounts.len() > 1 { ", whichever is most" } else { "" };
    amounts.join(", or ") + suffix
}

/// Without control characters, and without the direction marks that rustc refuses in a comment.
pub(super) fn printable(text: &str) -> String {
    let is_mark = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| c != '\n' && (c.is_control() || is_mark(c)), " ")
}

/// Each on one line, with single spaces. An item of a list is a paragraph.
fn paragraphs(text: &str) -> Vec<String> {
    let mut paragraphs: Vec<String> = Vec::new();
    let mut is_open = false;
    for line in printable(text).lines() {
        let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
        let was_open = std::mem::replace(&mut is_open, !line.is_empty());
        match paragraphs.last_mut() {
            _ if line.is_empty() => {}
            Some(last) if was_open && !line.starts_with("- ") => last.extend([" ", &line]),
            _ => paragraphs.push(line),
        }
    }
    paragraphs
}

/// The escaped pieces between which a line may break.
fn words(paragraph: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut rest = paragraph;
    let mut previous = ' ';
    while let Some(next) = rest.chars().next() {
        let mut taken = &rest[..next.len_utf8()];
        let after = &rest[taken.len()..];
        if let Some(span) = code_span(rest).filter(|_| previous != '`') {
            taken = span;
            word.push_str(span);
        } else if let Some(url) = url(rest) {
            taken = url;
            word.extend(["<", url, ">"]);
        } else if next == ' ' {
            words.push(std::mem::take(&mut word));
        } else {
            let in_word = previous.is_alphanumeric() && after.starts_with(char::is_alphanumeric);
            let ends_scheme = next == ':' && after.starts_with("//");
            if ends_scheme {
                word.push_str("&#58;");
            } else if "\\`*[]<>~&#".contains(next) || next == '_' && !in_word {
                word.extend(['\\', next]);
            } else {
                word.push(next);
            }
        }
        previous = taken.chars().next_back().unwrap_or(next);
        rest = &rest[taken.len()..];
    }
    words.push(word);
    words
}

fn code_span(text: &str) -> Option<&str> {
    let (code, after) = text.strip_prefix('`')?.split_once('`')?;
    (!code.is_empty() && !after.starts_with('`')).then(|| &text[..code.len() + 2])
}

fn url(text: &str) -> Option<&str> {
    let host = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"))?;
    let url = text.split([' ', '<', '>', '`', '"', '|', '\\']).next()?;
    let url = url.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
    host.starts_with(char::is_alphanumeric).then_some(url)
}

/// Keeps a line from starting a list, a table's rule or a heading's underline.
fn at_line_start(word: &str) -> String {
    let (digits, rest) = word.split_at(word.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
    let is_marker = match digits {
        "" => rest.starts_with(['-', '+', '=', '|', ':', '!']),
        _ => matches!(rest, "." | ")"),
    };
    if is_marker { format!("{digits}\\{rest}") } else { word.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        for (text, markdown) in [
            ("Keeps `Vec<T>` and snake_case.", "Keeps `Vec<T>` and snake_case."),
            ("```\npanic!()\n```", r"\`\`\` panic!() \`\`\`"),
            ("One\r\n\r\n    indented\tcode", "One\n\nindented code"),
            ("# <b>[link]</b> *x*", r"\# \<b\>\[link\]\</b\> \*x\*"),
            ("See https://example.com/a_b.", "See <https://example.com/a_b>."),
            ("Kinds:\n- one\n  more\n- two\n\nEnd", "Kinds:\n\n- one more\n- two\n\nEnd"),
            ("1. first\u{202e}", r"1\. first"),
        ] {
            assert_eq!(lines(text).join("\n"), markdown);
        }
    }
}
